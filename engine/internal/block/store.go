package block

import (
	"container/list"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/headwater/headwater/engine/internal/memory"
	"github.com/headwater/headwater/engine/internal/scratch"
)

// An ID names a block among all of an engine's.
type ID struct {
	// Owner is the shuffle, cached dataset or result that the block is part of.
	Owner     int64
	Partition int
	// Version tells apart blocks of one partition that may hold different rows.
	Version int64
}

// A Store holds one process's blocks. It may be used concurrently.
type Store struct {
	budget  *memory.Budget
	folder  scratch.Folder
	spilled atomic.Int64
	// checking is held while every file is checked for damage.
	checking sync.Mutex

	mu      sync.Mutex
	entries map[int64]map[ID]*entry // by owner
	recent  list.List               // the entries that hold memory, least recently used first
}

type entry struct {
	id      ID
	block   *Block
	level   Level
	users   int
	dropped bool
	place   *list.Element
}

// NewStore returns a store that the budget evicts from, and that spills into a
// private folder under dir.
func NewStore(budget *memory.Budget, dir string) *Store {
	s := &Store{budget: budget, folder: scratch.Folder{Parent: dir, Kind: scratch.Spill}, entries: map[int64]map[ID]*entry{}}
	budget.Evict = s.evict
	return s
}

// Close drops every block, and removes the store's folder.
func (s *Store) Close() error {
	s.DropIf(func(ID) bool { return true })
	return s.folder.Remove()
}

// TakeSpilled returns the bytes spilled since the last call.
func (s *Store) TakeSpilled() int64 { return s.spilled.Swap(0) }

// Free releases a block that was never put in the store.
func (s *Store) Free(b *Block) {
	s.budget.Return(b.held)
	b.removeFiles()
}

// Put stores a block, in place of any with that ID.
func (s *Store) Put(id ID, b *Block, level Level) {
	_, done := s.PutAndGet(id, b, level)
	done()
}

// PutAndGet is Put and Get in one step, so that the block is not evicted between them.
func (s *Store) PutAndGet(id ID, b *Block, level Level) (_ *Block, done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.entries[id.Owner][id]; old != nil {
		s.drop(old)
	}
	if s.entries[id.Owner] == nil {
		s.entries[id.Owner] = map[ID]*entry{}
	}
	e := &entry{id: id, block: b, level: level}
	s.entries[id.Owner][id] = e
	if b.held > 0 {
		e.place = s.recent.PushBack(e)
	}
	return s.use(e)
}

// Get returns a block, or nil. It is not evicted until done is called.
func (s *Store) Get(id ID) (b *Block, done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries[id.Owner][id]; e != nil {
		return s.use(e)
	}
	return nil, func() {}
}

// Has reports whether the store holds a block, without counting as a use.
func (s *Store) Has(id ID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.entries[id.Owner][id] != nil
}

func (s *Store) use(e *entry) (*Block, func()) {
	e.users++
	if e.place != nil {
		s.recent.MoveToBack(e.place)
	}
	return e.block, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.release(e)
	}
}

func (s *Store) release(e *entry) {
	if e.users--; e.users == 0 && e.dropped {
		s.Free(e.block)
	}
}

// Drop removes one block.
func (s *Store) Drop(id ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries[id.Owner][id]; e != nil {
		s.drop(e)
	}
}

// DropOwner removes the blocks of one owner.
func (s *Store) DropOwner(owner int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.entries[owner] {
		s.drop(e)
	}
}

// DropIf removes the blocks that match.
func (s *Store) DropIf(match func(ID) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, entries := range s.entries {
		for id, e := range entries {
			if match(id) {
				s.drop(e)
			}
		}
	}
}

// DropDamaged removes a block that was found damaged. Damage seldom comes alone,
// so it checks the files of all others too, and what they lost can be computed in one go.
func (s *Store) DropDamaged(ctx context.Context, found ID) {
	s.checking.Lock()
	defer s.checking.Unlock()
	if !s.Has(found) {
		return // another reader's check has just taken it
	}
	s.Drop(found)
	blocks := map[*entry]*Block{}
	s.mu.Lock()
	for _, entries := range s.entries {
		for _, e := range entries {
			blocks[e] = e.block
		}
	}
	s.mu.Unlock()
	for e, b := range blocks {
		if errors.Is(b.check(ctx), ErrDamaged) {
			s.mu.Lock()
			if !e.dropped {
				s.drop(e)
			}
			s.mu.Unlock()
		}
	}
}

func (s *Store) drop(e *entry) {
	if delete(s.entries[e.id.Owner], e.id); len(s.entries[e.id.Owner]) == 0 {
		delete(s.entries, e.id.Owner)
	}
	s.unlist(e)
	if e.dropped = true; e.users == 0 {
		s.Free(e.block)
	}
}

func (s *Store) unlist(e *entry) {
	if e.place != nil {
		s.recent.Remove(e.place)
		e.place = nil
	}
}

// evict spills or drops the least recently used block that is not in use.
func (s *Store) evict(spare int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for place := s.recent.Front(); place != nil; place = place.Next() {
		e := place.Value.(*entry)
		switch {
		case e.users > 0, !e.level.Disk && e.id.Owner == spare:
			// A dataset that evicted its own partitions would never find any.
		case e.level.Disk:
			return s.moveToDisk(e)
		default:
			s.drop(e)
			return true
		}
	}
	return false
}

// moveToDisk lets go of the lock while it writes. If the disk fails, the block
// stays in memory for good, and the writer that wanted room meets the error itself.
func (s *Store) moveToDisk(e *entry) bool {
	s.unlist(e)
	e.users++
	defer s.release(e)
	s.mu.Unlock()
	spilled, err := s.spill(e.block, e.level)
	s.mu.Lock()
	if err != nil {
		return false
	}
	s.budget.Return(e.block.held)
	e.block = spilled
	return true
}

func (s *Store) spill(b *Block, level Level) (*Block, error) {
	spilled, err := b.spill(&s.folder, level.Compressed)
	if err == nil && level.Memory {
		s.spilled.Add(spilled.OnDisk() - b.OnDisk())
	}
	return spilled, err
}

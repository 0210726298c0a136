package task

import (
	"errors"
	"fmt"
	"sync"

	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// throughCache emits a partition from the cache, and puts it there first if need be.
func (c *Context) throughCache(n *Node, partition int, emit Emit) error {
	id := block.ID{Owner: n.Cache.Owner, Partition: partition}
	release, err := c.claim(id)
	if err != nil {
		return err
	}
	defer release()
	if b, done := c.Worker.Blocks.Get(id); b != nil {
		defer done()
		release()
		c.Result.CacheHits[n.ID]++
		return c.readStored(id, b, c.Receiving(emit))
	}
	if spool, err := c.fetchCached(n, id); err != nil {
		return err
	} else if spool != nil {
		defer spool.Drop()
		release()
		c.Result.CacheHits[n.ID]++
		return spool.Bucket(0)(c.Receiving(emit))
	}
	c.Result.Evicted = append(c.Result.Evicted, id)
	return c.fillCache(n, id, release, emit)
}

// claim waits until no other task of this worker is computing a block. The
// claim is given up before any row goes downstream, where waits have no bound.
func (c *Context) claim(id block.ID) (release func(), err error) {
	mine := make(chan struct{})
	for {
		theirs, taken := c.Worker.caching.LoadOrStore(id, mine)
		if !taken {
			return sync.OnceFunc(func() {
				c.Worker.caching.Delete(id)
				close(mine)
			}), nil
		}
		c.Idle(func() { // the other task may have lent its core, and need it back
			select {
			case <-theirs.(chan struct{}):
			case <-c.Done():
			}
		})
		if err := c.Err(); err != nil {
			return nil, err
		}
	}
}

func (c *Context) readStored(id block.ID, b *block.Block, emit Emit) error {
	_, err := c.Worker.readOrDrop(c, id, emit, func(emit Emit) error { return b.Read(0, 1, emit) })
	return err
}

// fetchCached returns a copy of a block that another worker holds, or nil.
func (c *Context) fetchCached(n *Node, id block.ID) (*Spool, error) {
	for _, worker := range n.Cache.Holders[id.Partition] {
		if worker == c.Worker.Name {
			continue
		}
		spool := c.NewSpool(n.Schema, 1)
		err := c.Worker.Peers.Fetch(c, worker, n.Schema, []block.ID{id}, 0, 1, func(_, _ int, b *column.Batch) error { return spool.Append(b) })
		if err == nil {
			return spool, spool.Close()
		}
		if spool.Discard(); !errors.As(err, new(*LostError)) {
			return nil, err
		}
	}
	return nil, nil
}

// fillCache computes a partition whole, stores it, and then emits it. If it
// proves not to fit, its rows flow on without being kept.
func (c *Context) fillCache(n *Node, id block.ID, release func(), emit Emit) error {
	store, level := c.Worker.Blocks, n.Cache.Level
	w := store.NewWriter(id.Owner, n.Schema, 1, level)
	defer w.Discard()
	var needed int64 // not zero once the partition has proved too large
	overflow := func(kept *block.Block) error {
		defer store.Free(kept)
		release()
		needed = kept.Held()
		return kept.Read(0, 1, emit)
	}
	defer func() {
		if needed > 0 {
			c.Result.Cached = append(c.Result.Cached, event.CachedPartition{Node: n.ID, Partition: id.Partition, Memory: needed, NoRoom: true})
		}
	}()
	err := c.compute(n, id.Partition, func(b *column.Batch) error {
		if needed > 0 {
			needed += int64(b.Size())
			return emit(b)
		}
		if err := w.Append(b); !errors.Is(err, block.ErrNoRoom) {
			return err
		}
		kept, err := w.Finish()
		if kept == nil {
			return err
		}
		return overflow(kept)
	})
	if err != nil || needed > 0 {
		return err
	}
	b, err := w.Finish()
	if errors.Is(err, block.ErrNoRoom) {
		return overflow(b)
	} else if err != nil {
		return err
	}
	b, done := store.PutAndGet(id, b, level)
	defer done()
	release()
	c.Result.Stored = append(c.Result.Stored, Stored{id, c.Worker.Name})
	c.Result.Cached = append(c.Result.Cached, event.CachedPartition{Node: n.ID, Partition: id.Partition, Memory: b.Held(), Disk: b.OnDisk()})
	if n.Cache.Replicas > 1 && c.Worker.Peers != nil {
		if worker, err := c.Worker.Peers.Replicate(c, id, b, level); err != nil {
			return err
		} else if worker != "" {
			c.Result.Stored = append(c.Result.Stored, Stored{id, worker})
		}
	}
	return c.readStored(id, b, emit)
}

func errLocalCheckpoint(n *Node, partition int) error {
	name := "a dataset"
	if n.Dataset != "" {
		name = "the dataset " + n.Dataset
	}
	return sdk.Permanent(fmt.Errorf("partition %d of %s is lost: a local checkpoint cut its lineage, and then its block was damaged or its worker stopped; "+
		"a reliable checkpoint survives that", partition, name))
}

package plan

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/engine/internal/checkpoint"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/sdk"
)

// Marks are what a user has asked of a dataset beyond its rows, and how far that has got.
type Marks struct {
	// Name is the dataset that this is a step of, and Final says that it is the last.
	Name  string
	Final bool
	// Visible says that the user holds this dataset, which is not just part of a step.
	Visible bool

	persistence Persistence
	local       bool
	reliable    *task.Checkpoint
	cut         bool

	// Of the nodes planned for a dataset, only the one with all of its rows and
	// columns can be stored.
	whole   *Node
	cache   *cacheState
	version int64 // of whole, that the blocks and files were made from
}

type cacheState struct {
	owner   int64
	holders map[int][]string
}

// Persistence is a storage level. The zero value keeps nothing.
type Persistence struct {
	block.Level
	Replicas int
}

func (p Persistence) String() string {
	name := map[[2]bool]string{{true, false}: "memory", {true, true}: "memory_and_disk", {false, true}: "disk"}[[2]bool{p.Memory, p.Disk}]
	if p.Compressed {
		name += " compressed"
	}
	if p.Replicas > 1 {
		name += fmt.Sprintf(" x%d", p.Replicas)
	}
	return name
}

// Name says that m is a step of a dataset, and reports false if it already was.
func (g *Graph) Name(m *Marks, name string, final bool) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if m.Name != "" {
		return false
	}
	m.Name, m.Final = name, final
	return true
}

// Persist sets the level at which a dataset is cached.
func (g *Graph) Persist(m *Marks, p Persistence) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if m.persistence != (Persistence{}) && m.persistence != p {
		return fmt.Errorf("the dataset is persisted as %s, and cannot change to %s without being unpersisted", m.persistence, p)
	}
	m.persistence = p
	return nil
}

// Unpersist drops a dataset's cache, unless that is its local checkpoint.
func (g *Graph) Unpersist(m *Marks) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if m.persistence = (Persistence{}); !m.local {
		g.dropCache(m)
	}
}

func (g *Graph) dropCache(m *Marks) {
	if m.cache != nil {
		g.Drop(m.cache.owner)
		m.cache = nil
	}
}

var errTwoCheckpoints = errors.New("a dataset cannot have both a local and a reliable checkpoint")

// Checkpoint has a dataset written to the folder at url.
func (g *Graph) Checkpoint(m *Marks, url string, settings map[string]sdk.Options) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if m.local {
		return errTwoCheckpoints
	}
	if m.reliable == nil {
		m.reliable = &task.Checkpoint{URL: url, Settings: settings, Files: map[int]checkpoint.File{}}
	}
	return nil
}

// LocalCheckpoint has a dataset kept in blocks that are never evicted.
func (g *Graph) LocalCheckpoint(m *Marks) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if m.reliable != nil {
		return errTwoCheckpoints
	}
	if !m.local && !m.persistence.Disk {
		g.dropCache(m) // its blocks could be evicted
	}
	m.local = true
	return nil
}

// A State is a dataset's marks at one moment.
type State struct {
	// Name is the dataset's, if these are the marks of its last step.
	Name string
	// Level is the storage level, and Checkpoint "reliable" or "local". Either may be empty.
	Level, Checkpoint string
	// URL is where a reliable checkpoint goes.
	URL string
	// Cut says that the checkpoint is complete, and the lineage forgotten.
	Cut bool
	// Filled says that some partition has been stored.
	Filled bool
}

// Stored reports whether the dataset's partitions are to be kept.
func (s State) Stored() bool { return s.Level != "" || s.Checkpoint != "" }

// State returns the state of m.
func (g *Graph) State(m *Marks) State {
	g.mu.Lock()
	defer g.mu.Unlock()
	return m.state()
}

func (m *Marks) state() State {
	s := State{Level: m.persistence.String(), Cut: m.cut, Filled: m.cut || m.cache != nil && len(m.cache.holders) > 0}
	if m.Final {
		s.Name = m.Name
	}
	if m.local {
		s.Checkpoint = "local"
	} else if m.reliable != nil {
		s.Checkpoint, s.URL, s.Filled = "reliable", m.reliable.URL, s.Filled || len(m.reliable.Files) > 0
	}
	return s
}

// SetWhole says which node has all of a dataset's rows and columns. What
// another stored is forgotten, since its partitions may differ.
func (g *Graph) SetWhole(m *Marks, n *Node) {
	g.mu.Lock()
	defer g.mu.Unlock()
	m.whole = n
	g.forgetStored(m)
}

func (g *Graph) forgetStored(m *Marks) {
	if g.dropCache(m); m.reliable != nil {
		clear(m.reliable.Files)
	}
}

// storage returns n's marks, brought up to date, if n is to be stored.
func (g *Graph) storage(n *Node) *Marks {
	m := n.Marks
	if m == nil || m.whole != n || !m.state().Stored() {
		return nil
	}
	if version := g.currentVersion(n); version != m.version && !m.cut {
		m.version = version
		g.forgetStored(m)
	}
	if m.cache == nil && (m.local || m.persistence != Persistence{}) {
		m.cache = &cacheState{owner: g.NewID(), holders: map[int][]string{}}
		runtime.AddCleanup(m.cache, g.Drop, m.cache.owner)
	}
	return m
}

// cachedOn returns the live workers that are thought to cache a partition.
func (g *Graph) cachedOn(m *Marks, partition int) []string {
	if m == nil || m.cache == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(m.cache.holders[partition]), func(worker string) bool { return !g.holds(worker) })
}

func (m *Marks) written(partition int) bool {
	if m == nil || m.reliable == nil {
		return false
	}
	_, ok := m.reliable.Files[partition]
	return ok
}

// describe fills in what tasks need to know.
func (g *Graph) describe(m *Marks, spec *task.Spec) {
	if m.cache != nil {
		spec.Cache = &task.Cache{Owner: m.cache.owner, Level: m.persistence.Level, Replicas: m.persistence.Replicas, Holders: map[int][]string{}}
		if level := &spec.Cache.Level; m.local && !level.Disk {
			level.Memory, level.Disk = true, true
		}
		for partition := range m.cache.holders {
			spec.Cache.Holders[partition] = g.cachedOn(m, partition)
		}
	}
	if m.reliable != nil {
		spec.Checkpoint = &task.Checkpoint{URL: m.reliable.URL, Settings: m.reliable.Settings, Files: maps.Clone(m.reliable.Files)}
	}
}

// Unsaved returns the partitions that a node's checkpoint still lacks and, if
// it is a reliable one, what it has.
func (g *Graph) Unsaved(n *Node) (partitions []int, saved *task.Checkpoint) {
	g.mu.Lock()
	defer g.mu.Unlock()
	m := g.storage(n)
	if m == nil || m.cut {
		return nil, nil
	}
	var spec task.Spec
	g.describe(m, &spec)
	return slices.DeleteFunc(Every(n.Partitions), func(p int) bool { return m.written(p) || m.local && len(g.cachedOn(m, p)) > 0 }), spec.Checkpoint
}

// Cut forgets all that is upstream of a node whose checkpoint is complete.
func (g *Graph) Cut(n *Node) {
	g.mu.Lock()
	defer g.mu.Unlock()
	n.Marks.cut = true
	n.Label, n.Op, n.Inputs, n.Hosts, n.exchange, n.choice = "Checkpoint", nil, nil, nil, nil, nil
}

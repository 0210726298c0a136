package engine

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/engine/internal/checkpoint"
	"github.com/headwater/headwater/engine/internal/lineage"
	"github.com/headwater/headwater/engine/internal/plan"
)

// A Level says how a persisted dataset is kept.
type Level struct {
	// With Memory alone, a partition that does not fit is computed again when needed.
	Memory, Disk bool
	Compressed   bool
	// Replicas is 2 to keep a copy on another worker, if there is one. The default is 1.
	Replicas int
}

// The usual levels.
var (
	Memory        = Level{Memory: true}
	MemoryAndDisk = Level{Memory: true, Disk: true}
	Disk          = Level{Disk: true}
)

// mark changes how d itself is stored, for every dataset made from it, earlier or later.
func (d Dataset[T]) mark(change func(*plan.Graph, *plan.Marks) error) Dataset[T] {
	return derive[T](func() (*lineage.Node, error) {
		if d.engine == nil { // storage is the driver's business
			return d.node, nil
		}
		return d.node, d.engine.planner.Mark(d.node, func(m *plan.Marks) error { return change(d.engine.planner.Graph, m) })
	}, d.dataset)
}

// Persist has each partition of d kept when it is next computed, and returns d.
// Nothing is pushed down past it. Changing the level takes an Unpersist first.
func (d Dataset[T]) Persist(level Level) Dataset[T] {
	return d.mark(func(g *plan.Graph, m *plan.Marks) error {
		replicas := cmp.Or(level.Replicas, 1)
		switch {
		case !level.Memory && !level.Disk:
			return errors.New("a storage level needs memory, disk or both")
		case replicas != 1 && replicas != 2:
			return fmt.Errorf("there can be 1 or 2 replicas, not %d", replicas)
		}
		return g.Persist(m, plan.Persistence{Level: block.Level{Memory: level.Memory, Disk: level.Disk, Compressed: level.Compressed}, Replicas: replicas})
	})
}

// Unpersist frees the partitions that Persist kept, and returns d. They are also
// freed when d and the datasets made from it are garbage.
func (d Dataset[T]) Unpersist() Dataset[T] {
	if d.Err() == nil && d.engine != nil {
		d.engine.planner.Graph.Unpersist(d.node.Marks)
	}
	return d
}

// Checkpoint has d written to a new folder under [Options.CheckpointDir], and
// returns d. The next job that uses d writes it as it computes it, and then d
// forgets its lineage. The engine never deletes a complete checkpoint.
func (d Dataset[T]) Checkpoint() Dataset[T] {
	return d.mark(func(g *plan.Graph, m *plan.Marks) error {
		dir := d.engine.options.CheckpointDir
		if dir == "" {
			return errors.New("a reliable checkpoint needs a folder: give --checkpoint-dir, or Options.CheckpointDir in Go")
		}
		name := time.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:10]) + checkpoint.Suffix
		return g.Checkpoint(m, strings.TrimSuffix(dir, "/")+"/"+name, d.engine.options.Settings)
	})
}

// LocalCheckpoint is Checkpoint into the workers' own memory and disk. It is
// faster, but if a worker stops, jobs that need d fail.
func (d Dataset[T]) LocalCheckpoint() Dataset[T] {
	return d.mark((*plan.Graph).LocalCheckpoint)
}

// CheckpointURL returns where d's reliable checkpoint is, for a later [Read],
// or "" if none is complete.
func (d dataset) CheckpointURL() string {
	if d.Err() != nil || d.engine == nil {
		return ""
	}
	if state := d.engine.planner.Graph.State(d.node.Marks); state.Cut {
		return state.URL
	}
	return ""
}

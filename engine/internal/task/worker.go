package task

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/engine/internal/checkpoint"
	"github.com/headwater/headwater/engine/internal/host"
	"github.com/headwater/headwater/engine/internal/memory"
	"github.com/headwater/headwater/engine/internal/scratch"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// A Worker is one process's means to run tasks.
type Worker struct {
	// Name is how other workers and the driver know this one.
	Name string
	// Cores is how many tasks run at once.
	Cores   int
	Plugins *host.Host
	Budget  *memory.Budget
	Blocks  *block.Store
	// Peers is nil if there is no other worker.
	Peers Peers
	// Turn, if set, waits until fewer than so many tasks, on all workers, are computing a scan.
	Turn func(ctx context.Context, scan int64, turns int) (release func(), err error)

	caching sync.Map // block.ID -> chan struct{}, closed when its computation ends
}

// NewWorker returns a worker that holds at most budget bytes, and spills under dir.
func NewWorker(name string, cores int, budget int64, dir string, plugins *host.Host) *Worker {
	w := &Worker{Name: name, Cores: cores, Plugins: plugins, Budget: memory.NewBudget(budget)}
	w.Blocks = block.NewStore(w.Budget, dir)
	scratch.Sweep(dir)
	return w
}

// Close stops the worker's plugins and removes its blocks.
func (w *Worker) Close() error { return errors.Join(w.Plugins.Close(), w.Blocks.Close()) }

// Peers reaches the blocks of other workers.
type Peers interface {
	// Fetch emits buckets [from, to) of each block in turn, with the block's
	// position in ids. If a block or the worker is gone, the error is a
	// *[LostError]. An error of emit is returned as it is.
	Fetch(ctx context.Context, worker string, schema *arrow.Schema, ids []block.ID, from, to int, emit func(at, bucket int, b *column.Batch) error) error
	// Replicate copies a block to some other worker, and returns its name, or
	// "" if there is none that can take it.
	Replicate(ctx context.Context, id block.ID, b *block.Block, level block.Level) (worker string, err error)
}

// A LostError says that a task's input is gone, so that trying it again is of
// no use until the scheduler has recomputed that.
type LostError struct {
	Blocks []block.ID
	// Worker is set if all of that worker's blocks are gone.
	Worker string
}

func (e *LostError) Error() string {
	if e.Worker != "" {
		return fmt.Sprintf("the worker %s is gone, with its blocks", e.Worker)
	}
	return "stored blocks are gone or damaged"
}

// An Attempt is one try at one partition of a stage.
type Attempt struct {
	Partition, Number int
	// Idle, if set, is called around a wait that has no bound, during which the
	// backend may give the task's core to another.
	Idle func(wait func())
}

// A Result is what an attempt tells the driver. It is plain data.
type Result struct {
	Partition, Attempt int
	Worker             string
	Start, End         time.Time
	event.Metrics

	// Version is that of the block written, if any, and Sizes its bytes by bucket.
	Version int64
	Sizes   []int64
	// Sample is a frame of some of the rows written.
	Sample []byte
	// Streamed is how many rows went to a [Stream], and so are not in the block.
	Streamed int64
	Receipt  []byte
	// Counts is what the user's functions added to each counter.
	Counts map[int64]int64

	// These hold even if the attempt failed.
	Stored       []Stored
	Evicted      []block.ID // cached blocks that were not where the stage said
	Checkpointed []Checkpointed

	// Lost is set, and Failure too, if the attempt lacked its input.
	Lost    *LostError
	Failure *Failure
}

// Stored says that a worker now caches a block.
type Stored struct {
	Block  block.ID
	Worker string
}

// Checkpointed says that a partition of a node was written to its checkpoint.
type Checkpointed struct {
	Node      int64
	Partition int
	File      checkpoint.File
}

// A Failure is an error that can travel. In the process where it arose, it
// unwraps to the original.
type Failure struct {
	Message   string
	Permanent bool
	// Polite says that the source asked to be tried again after Delay.
	Polite bool
	Delay  time.Duration
	// SharedCrash says that a plugin died while it served other calls too.
	SharedCrash bool
	cause       error
}

// Cancelled is the failure of an attempt that was stopped through no fault of its own.
var Cancelled = &Failure{Message: context.Canceled.Error(), cause: context.Canceled}

func (f *Failure) Error() string { return f.Message }
func (f *Failure) Unwrap() error { return f.cause }

// Err returns the attempt's Failure, or nil.
func (r *Result) Err() error {
	if r.Failure == nil {
		return nil
	}
	return r.Failure
}

// Run makes one attempt.
func (w *Worker) Run(ctx context.Context, stage *Stage, attempt Attempt) *Result {
	r := &Result{Partition: attempt.Partition, Attempt: attempt.Number, Worker: w.Name, Start: time.Now(), Counts: map[int64]int64{}}
	r.Metrics = event.Metrics{
		Counters: map[string]int64{}, PluginTime: map[string]time.Duration{}, Computed: map[int64]int{}, CacheHits: map[int64]int{},
	}
	c := &Context{
		Context: context.WithValue(ctx, attemptKey{}, true),
		Attempt: attempt, Worker: w, Memory: w.Budget.Share(w.Cores), Result: r, stage: stage, owner: -1 - rand.Int64(),
	}
	err := Guard(func() error { return stage.Output.Consume(c, stage.Nodes[len(stage.Nodes)-1], attempt.Partition) })
	for _, callback := range slices.Backward(c.callbacks) {
		if failed := Guard(func() error { return callback(err) }); err == nil {
			err = failed
		}
	}
	c.Memory.Close()
	w.Blocks.DropOwner(c.owner)
	if err != nil {
		r.Failure = &Failure{Message: err.Error(), Permanent: sdk.IsPermanent(err), cause: err}
		r.Failure.Delay, r.Failure.Polite = sdk.RetryDelay(err)
		if crash, ok := errors.AsType[*host.CrashError](err); ok {
			r.Failure.SharedCrash = crash.Shared
		}
		if errors.As(err, &r.Lost) {
			r.Lost.Blocks = append(r.Lost.Blocks, w.missing(stage)...)
		}
	}
	r.Spilled, r.End = w.Blocks.TakeSpilled(), time.Now()
	return r
}

// missing lists every block that the stage expects of this worker in vain, so
// that the scheduler learns of them all in one round.
func (w *Worker) missing(stage *Stage) (ids []block.ID) {
	for _, n := range stage.Nodes {
		if n.Shuffle == nil {
			continue
		}
		for m, holder := range n.Shuffle.Maps {
			if id := n.Shuffle.block(m); holder.Worker == w.Name && !w.Blocks.Has(id) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

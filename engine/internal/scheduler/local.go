package scheduler

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/engine/internal/memory"
	"github.com/headwater/headwater/engine/internal/plan"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/sdk"
)

// Local is the backend that runs tasks on this process's cores.
type Local struct {
	Worker *task.Worker
	cores  *semaphore.Weighted
}

// NewLocal returns a backend with one worker. Closing it leaves the worker open.
func NewLocal(w *task.Worker) *Local {
	return &Local{Worker: w, cores: semaphore.NewWeighted(int64(w.Cores))}
}

const (
	// TaskAttempts is how often a task is tried before its job fails.
	TaskAttempts = 4
	// patience is how long a task may wait on the user's code before it lends
	// its core out: that code may be waiting for another job.
	patience = 50 * time.Millisecond
	// localBroadcast is the size past which one shared table loses to cache-sized ones.
	localBroadcast = 256 << 20
)

// Capacity implements [Backend].
func (l *Local) Capacity() plan.Capacity {
	capacity := CapacityOf(l.Worker.Budget, l.Worker.Cores)
	capacity.OneProcess = true
	return capacity
}

// CapacityOf returns the capacity of one worker.
func CapacityOf(budget *memory.Budget, cores int) plan.Capacity {
	return plan.Capacity{Parallelism: cores, TaskMemory: budget.Share(cores).Limit(), Broadcast: min(budget.Limit()/8, localBroadcast)}
}

// Run implements [Backend].
func (l *Local) Run(ctx context.Context, set TaskSet) error {
	defer set.Stage.Close()
	running, runCtx := errgroup.WithContext(ctx)
	for _, t := range set.Tasks {
		if set.Gate != nil && !set.Gate(runCtx, t) || l.cores.Acquire(runCtx, 1) != nil {
			break
		}
		running.Go(func() error { return l.try(runCtx, set, t) })
	}
	if err := running.Wait(); ctx.Err() == nil {
		return err
	}
	return context.Cause(ctx)
}

// try makes attempts at a task. It starts with one core, and ends with none.
func (l *Local) try(ctx context.Context, set TaskSet, t Task) error {
	cores, retries := int64(1), Retries{}
	for number := 0; ; number++ {
		r := l.Worker.Run(ctx, set.Stage, task.Attempt{Partition: t.Partition, Number: number, Idle: l.lend(cores)})
		if ctx.Err() != nil && r.Failure != nil {
			r.Failure, r.Lost = task.Cancelled, nil
		}
		set.Report(r, locality(t))
		err := r.Err()
		if err == nil || r.Lost != nil {
			l.cores.Release(cores)
			return nil
		}
		if ctx.Err() != nil || r.Failure.Permanent {
			defer l.cores.Release(cores)
			return err
		}
		wait, _ := retries.After(r.Failure, cores < int64(l.Worker.Cores))
		if l.cores.Release(cores); retries.Charged == TaskAttempts {
			return fmt.Errorf("after %d attempts: %w", TaskAttempts, err)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
		if retries.Alone {
			cores = int64(l.Worker.Cores)
		}
		if l.cores.Acquire(ctx, cores) != nil {
			return ctx.Err()
		}
	}
}

func (l *Local) lend(cores int64) func(wait func()) {
	return func(wait func()) {
		timer := time.AfterFunc(patience, func() { l.cores.Release(cores) })
		if wait(); !timer.Stop() {
			_ = l.cores.Acquire(context.Background(), cores) // cannot fail
		}
	}
}

func locality(t Task) event.Locality {
	name, _ := os.Hostname()
	switch {
	case len(t.Workers) > 0:
		return event.ProcessLocal
	case len(t.Near) > 0, slices.ContainsFunc(t.Hosts, func(l sdk.Location) bool { return l.Host == name || l.Host == "localhost" }):
		return event.NodeLocal
	case len(t.Hosts) == 0:
		return event.NoPreference
	}
	return event.Anywhere
}

// Read implements [Backend].
func (l *Local) Read(ctx context.Context, _ string, id block.ID, _ *arrow.Schema, emit task.Emit) error {
	return l.Worker.ReadBlock(ctx, id, emit, func(b *block.Block, emit task.Emit) error { return b.Read(0, 1, emit) })
}

// Free implements [Backend].
func (l *Local) Free(_ string, id block.ID) { l.Worker.Blocks.Drop(id) }

// Drop implements [Backend].
func (l *Local) Drop(owner int64) { l.Worker.Blocks.DropOwner(owner) }

// Close implements [Backend].
func (l *Local) Close() error { return nil }

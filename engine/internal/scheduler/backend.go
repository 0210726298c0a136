// Package scheduler runs jobs: it works out which stages are missing, hands
// their tasks to a backend, and recomputes what gets lost.
package scheduler

import (
	"context"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/engine/internal/plan"
	"github.com/headwater/headwater/engine/internal/task"
)

// A Backend places tasks on workers and retries them. Its methods are called concurrently.
type Backend interface {
	// Run tries each task until it succeeds or its input is lost, and returns
	// when none is running. A task that fails for good ends the others, and its
	// error is Run's.
	Run(ctx context.Context, set TaskSet) error
	// Read emits a block of one bucket. If the block is gone, the error is
	// a *[task.LostError].
	Read(ctx context.Context, worker string, id block.ID, schema *arrow.Schema, emit task.Emit) error
	// Free frees one block. It does not wait.
	Free(worker string, id block.ID)
	// Drop frees an owner's blocks on every worker. It does not wait.
	Drop(owner int64)
	// Capacity says what plans should be made for.
	Capacity() plan.Capacity
	Close() error
}

// A TaskSet is some partitions of a stage.
type TaskSet struct {
	Stage *task.Stage
	Tasks []Task
	// Gate, if set, waits until a task is near enough to being needed that it
	// should start. It reports false if the tasks left should not start at all.
	// A backend may ignore it.
	Gate func(ctx context.Context, t Task) bool
	// Report takes the result of every attempt. It may be called concurrently.
	Report func(*task.Result, event.Locality)
}

// A Task is a partition, and where it would best run.
type Task struct {
	Partition int
	plan.Preference
}

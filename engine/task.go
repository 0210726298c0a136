package engine

import (
	"context"
	"encoding/binary"
	"runtime"
	"sync/atomic"
	"weak"

	"github.com/headwater/headwater/engine/internal/task"
)

// A Task is one attempt at one partition, as a Go function sees it. Its context
// ends when the job does. It serves the function's own goroutine.
type Task struct {
	context.Context
	// Partition is the index in the dataset that the function was given.
	Partition int
	// Attempt counts from 0.
	Attempt int

	running *task.Context
}

func newTask(c *task.Context, partition int) *Task {
	return &Task{Context: c.Context, Partition: partition, Attempt: c.Attempt.Number, running: c}
}

// OnComplete has f called when the attempt ends, with its error or nil.
// Callbacks run last first, and an error of theirs fails the attempt.
func (t *Task) OnComplete(f func(error) error) { t.running.OnComplete(f) }

// A Counter is a total that tasks add to and the driver reads. A task counts
// once however often it is retried or recomputed within a job; a partition that
// another job computes again counts again.
type Counter struct {
	id    int64
	total atomic.Int64
}

// NewCounter returns a counter at zero.
func (e *Engine) NewCounter() *Counter {
	c := &Counter{id: e.planner.Graph.NewID()}
	e.counters.Store(c.id, weak.Make(c))
	runtime.AddCleanup(c, func(id int64) { e.counters.Delete(id) }, c.id)
	return c
}

func (e *Engine) count(counts map[int64]int64) {
	for id, n := range counts {
		if held, ok := e.counters.Load(id); ok {
			if c := held.(weak.Pointer[Counter]).Value(); c != nil {
				c.total.Add(n)
			}
		}
	}
}

// Add adds n, if the task succeeds.
func (c *Counter) Add(t *Task, n int64) { t.running.Result.Counts[c.id] += n }

// Value returns the total of the tasks that have succeeded.
func (c *Counter) Value() int64 { return c.total.Load() }

// GobEncode lets a counter be among the arguments of a registered function.
func (c *Counter) GobEncode() ([]byte, error) { return binary.AppendVarint(nil, c.id), nil }

// GobDecode is the inverse of GobEncode.
func (c *Counter) GobDecode(data []byte) error {
	c.id, _ = binary.Varint(data)
	return nil
}

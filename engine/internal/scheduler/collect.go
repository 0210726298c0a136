package scheduler

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/engine/internal/operator"
	"github.com/headwater/headwater/engine/internal/plan"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

var errDelivered = errors.New("rows that do not repeat were lost after some had been delivered, so the job cannot go on without losing or doubling a row; " +
	"a reliable checkpoint before the action prevents this")

// A collection hands the rows of a stage to the driver in partition order.
//
// Tasks run a few partitions ahead, into blocks. Only if its rows repeat in
// order does the partition that is due skip the block, since a retry can then
// pass over the rows already delivered.
type collection struct {
	job      *Job
	root     *plan.Node
	owner    int64
	handoffs chan handoff
	due      atomic.Int64
	// behind is how much longer the driver has lately spent on rows than waiting for them.
	behind atomic.Int64

	mu      sync.Mutex
	changed chan struct{} // closed and replaced whenever anything below changes
	results []*task.Result
	version int64
	begun   bool // some row has been delivered
	broken  bool // something was lost, so the tasks not yet started must wait for another round
	failure error
}

type handoff struct {
	position int64
	batch    *column.Batch
	done     chan struct{}
}

// Collect calls emit, on this goroutine, with the rows of each partition in turn.
func (j *Job) Collect(ctx context.Context, root *plan.Node, emit func(partition int, b *column.Batch) error) error {
	c := &collection{
		job: j, root: root, owner: j.Graph.NewID(), handoffs: make(chan handoff),
		changed: make(chan struct{}), results: make([]*task.Result, root.Partitions),
	}
	var producer sync.WaitGroup
	ctx, cancel := context.WithCancel(ctx)
	defer j.Backend.Drop(c.owner)
	defer producer.Wait()
	defer cancel()
	producer.Go(func() { c.produce(ctx) })
	idleSince := time.Now()
	for partition := range root.Partitions {
		err := c.deliver(ctx, partition, func(b *column.Batch) error {
			start, err := time.Now(), emit(partition, b)
			c.behind.Store(c.behind.Load()*7/8 + int64(time.Since(start)-start.Sub(idleSince)))
			idleSince = time.Now()
			return err
		})
		if err != nil {
			return err
		}
		c.update(func() { c.due.Add(1) })
	}
	return nil
}

// update changes the state and wakes all who wait on it.
func (c *collection) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	close(c.changed)
	c.changed = make(chan struct{})
}

// look reads the state, and returns a channel that is closed when that changes.
func (c *collection) look(read func()) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	read()
	return c.changed
}

// await reports whether ready came true before ctx ended.
func (c *collection) await(ctx context.Context, ready func() bool) bool {
	for {
		var ok bool
		changed := c.look(func() { ok = ready() })
		if ok {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

func (c *collection) produce(ctx context.Context) {
	counted, ahead := make([]bool, c.root.Partitions), 2*int64(c.job.Graph.Parallelism)
	g := goal{
		id: c.job.Graph.NewID(), kind: "result", root: c.root, missing: c.missing, begin: c.begin,
		succeeded: func(_ *plan.Stage, r *task.Result) (first bool) {
			c.update(func() {
				if c.results[r.Partition] == nil {
					c.results[r.Partition] = r
				}
			})
			first, counted[r.Partition] = !counted[r.Partition], true
			return first
		},
		gate: func(ctx context.Context, t Task) (open bool) {
			return c.await(ctx, func() bool {
				open = !c.broken
				return c.broken || c.root.Volatile() || int64(t.Partition) < c.due.Load()+ahead
			}) && open
		},
		lost: func() { c.update(func() { c.broken = true }) },
	}
	for {
		if err := c.job.reach(ctx, g); err != nil {
			c.update(func() { c.failure = err })
			return
		}
		if !c.await(ctx, func() bool { return c.broken }) {
			return
		}
	}
}

func (c *collection) missing() (partitions []int) {
	c.look(func() {
		c.broken = false
		for partition, r := range c.results {
			if r == nil {
				partitions = append(partitions, partition)
			}
		}
	})
	return partitions
}

func (c *collection) begin(stage *plan.Stage, _ []int) (output task.Output, err error) {
	c.update(func() {
		switch {
		case stage.Version == c.version:
			blocks := &operator.Blocks{Owner: c.owner, Buckets: 1}
			if output = blocks; c.root.Repeats == sdk.SameOrder && !c.root.Volatile() {
				blocks.StreamTo(c)
			}
		case c.begun:
			err = errDelivered
		default:
			c.version = stage.Version
			clear(c.results)
		}
	})
	return output, err
}

// deliver emits one partition.
func (c *collection) deliver(ctx context.Context, partition int, emit task.Emit) error {
	var delivered int64
	from := func(position int64, b *column.Batch) error {
		seen := int(min(delivered-position, int64(b.Len)))
		if seen == b.Len {
			return nil
		}
		delivered += int64(b.Len - seen)
		return emit(b.Slice(seen, b.Len))
	}
	for losses := 1; ; losses++ {
		r, err := c.result(ctx, partition, from)
		if err != nil {
			return err
		}
		var downstream error
		position := r.Streamed
		id := block.ID{Owner: c.owner, Partition: partition, Version: r.Version}
		err = c.job.Backend.Read(ctx, r.Worker, id, c.root.Schema, func(b *column.Batch) error {
			position += int64(b.Len)
			downstream = errors.Join(from(position-int64(b.Len), b), ctx.Err())
			return downstream
		})
		c.job.Backend.Free(r.Worker, id)
		var lost *task.LostError
		if downstream != nil || !errors.As(err, &lost) || losses == stageAttempts {
			return err
		}
		if delivered > 0 && c.root.Repeats != sdk.SameOrder {
			return errDelivered
		}
		if lost.Worker != "" {
			c.job.Graph.LoseWorker(lost.Worker)
		}
		c.update(func() { c.results[partition], c.broken = nil, true })
	}
}

// result waits for a partition's task to succeed, and meanwhile takes the rows that it streams.
func (c *collection) result(ctx context.Context, partition int, take func(int64, *column.Batch) error) (r *task.Result, err error) {
	for {
		changed := c.look(func() {
			r, err = c.results[partition], c.failure
			// Rows that do not repeat wait for the whole stage, which can then still start over.
			if r != nil && c.root.Volatile() && !c.begun && slices.Contains(c.results, nil) {
				r = nil
			}
			c.begun = c.begun || r != nil
		})
		if r != nil || err != nil {
			return r, err
		}
		select {
		case h := <-c.handoffs:
			if err := h.accept(take); err != nil {
				return nil, err
			}
		case <-changed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (h handoff) accept(take func(int64, *column.Batch) error) error {
	defer close(h.done)
	return take(h.position, h.batch)
}

// aheadBytes is what a task may hold for a driver that cannot keep up.
const aheadBytes = 4 << 20

// Awaits implements [operator.Stream].
func (c *collection) Awaits(t *task.Context, partition int, held int64) bool {
	due := func() bool { return c.due.Load() == int64(partition) }
	if held > aheadBytes && !due() && !t.HasTurn && c.behind.Load() > 0 {
		t.Attempt.Idle(func() { c.await(t, func() bool { return due() || c.broken }) })
	}
	return due()
}

// Send implements [operator.Stream].
func (c *collection) Send(t *task.Context, position int64, b *column.Batch) error {
	h := handoff{position, b, make(chan struct{})}
	select {
	case c.handoffs <- h:
		t.Attempt.Idle(func() { <-h.done })
		return nil
	case <-t.Done():
		return t.Err()
	}
}

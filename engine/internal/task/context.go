package task

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/engine/internal/memory"
	"github.com/headwater/headwater/sdk/column"
)

// A Context is one running attempt. It serves one goroutine.
type Context struct {
	context.Context
	Attempt Attempt
	Worker  *Worker
	Memory  *memory.Share
	Result  *Result
	// Streams says that the attempts of this stage wait for the driver to take their rows.
	Streams bool
	// HasTurn says that other attempts may be waiting for this one to finish with
	// a source, so that it must not wait for them.
	HasTurn bool

	stage     *Stage
	owner     int64 // of the blocks that go with the attempt
	spools    int
	callbacks []func(error) error
}

// An Input emits some rows each time that it is called.
type Input = func(Emit) error

// A Stop is the error with which an operator says that it wants no more rows.
// Each is distinct, and the operator that made it turns it back into success.
type Stop struct{ _ byte }

func (*Stop) Error() string { return "no more rows are needed" }

// Clear returns nil if err is s, and otherwise err.
func (s *Stop) Clear(err error) error {
	if errors.Is(err, s) {
		return nil
	}
	return err
}

// Batches returns input as a sequence. When that ends, *err says whether input failed.
func Batches(input Input, err *error) iter.Seq[*column.Batch] {
	return func(yield func(*column.Batch) bool) {
		stop := new(Stop)
		*err = stop.Clear(input(func(b *column.Batch) error {
			if !yield(b) {
				return stop
			}
			return nil
		}))
	}
}

// Read emits a partition of n: from the cache, else the checkpoint, else by computing it.
func (c *Context) Read(n *Node, partition int, emit Emit) error {
	if _, written := c.checkpointFile(n, partition); n.Checkpoint != nil && !written {
		return c.writeCheckpoint(n, partition, emit)
	}
	return c.readCached(n, partition, emit)
}

func (c *Context) readCached(n *Node, partition int, emit Emit) error {
	if n.Cache != nil {
		return c.throughCache(n, partition, emit)
	}
	return c.compute(n, partition, emit)
}

func (c *Context) compute(n *Node, partition int, emit Emit) error {
	if file, written := c.checkpointFile(n, partition); written {
		return c.ReadCheckpoint(n.Checkpoint, file, emit)
	}
	if n.Op == nil && n.Shuffle == nil {
		return errLocalCheckpoint(n, partition)
	}
	c.Result.Computed[n.ID]++
	if n.Shuffle != nil {
		return c.readShuffle(n, partition, emit)
	}
	return n.Op.Compute(c, n, partition, emit)
}

// Bypass reports whether n is neither cached nor checkpointed, so that the
// caller may ask its operator for rows in some other form than batches. The
// caller must then do so, as the partition counts as computed.
func (c *Context) Bypass(n *Node) bool {
	if n.Cache != nil || n.Checkpoint != nil {
		return false
	}
	c.Result.Computed[n.ID]++
	return true
}

// Receiving returns emit for rows that enter the task. It counts them, and
// fails once the task is cancelled.
func (c *Context) Receiving(emit Emit) Emit {
	return func(b *column.Batch) error {
		if err := c.Err(); err != nil || b.Len == 0 {
			return err
		}
		rows, bytes := int64(b.Len), int64(b.Size())
		c.Result.RowsIn += rows
		c.Result.BytesIn += bytes
		c.stage.RowsIn.Add(rows)
		c.stage.BytesIn.Add(bytes)
		return emit(b)
	}
}

// Allowance reserves the memory that one call to a plugin may use.
func (c *Context) Allowance() (size int64, release func()) {
	size = min(c.Memory.Limit()/4, 256<<20)
	c.Worker.Budget.Take(size, 0)
	return size, func() { c.Worker.Budget.Return(size) }
}

// Idle calls wait, during which the backend may give the attempt's core to another.
func (c *Context) Idle(wait func()) {
	if c.Attempt.Idle == nil {
		wait()
	} else {
		c.Attempt.Idle(wait)
	}
}

// Waiting adds the time since start to a plugin's account.
func (c *Context) Waiting(plugin string, start time.Time) {
	c.Result.PluginTime[plugin] += time.Since(start)
}

// OnComplete has f called when the attempt ends, with its error. Callbacks run
// last first, and an error of theirs fails an attempt that had succeeded.
func (c *Context) OnComplete(f func(error) error) { c.callbacks = append(c.callbacks, f) }

// A Spool holds rows that an operator has no room for, until the attempt ends.
// It is written, then closed, then read.
type Spool struct {
	*block.Writer
	c  *Context
	id block.ID
}

// NewSpool returns an empty spool.
func (c *Context) NewSpool(schema *arrow.Schema, buckets int) *Spool {
	c.spools++
	s := &Spool{c.Worker.Blocks.NewWriter(c.owner, schema, buckets, block.Spillable), c, block.ID{Owner: c.owner, Partition: c.spools}}
	c.OnComplete(func(error) error {
		s.Discard()
		return nil
	})
	return s
}

// Close ends the writing.
func (s *Spool) Close() error {
	b, err := s.Finish()
	if err == nil {
		s.c.Worker.Blocks.Put(s.id, b, block.Spillable)
	}
	return err
}

// Bucket returns the rows of one bucket.
func (s *Spool) Bucket(i int) Input {
	return func(emit Emit) error {
		b, done := s.c.Worker.Blocks.Get(s.id)
		defer done()
		if b == nil {
			return block.ErrDamaged
		}
		return b.Read(i, i+1, func(b *column.Batch) error {
			if err := s.c.Err(); err != nil {
				return err
			}
			return emit(b)
		})
	}
}

// Drop frees the rows before the attempt ends.
func (s *Spool) Drop() { s.c.Worker.Blocks.Drop(s.id) }

package sdk

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/rows"
)

const (
	// maxDelay is about the longest that a row waits for others.
	maxDelay = 50 * time.Millisecond
	// Rows are turned into columns in runs that stay in the processor's cache.
	runRows, runBytes = 1024, 32 << 10
	// A batch is sent once it is this large.
	batchRows, batchBytes = 8192, 1 << 20
)

// Rows takes the rows of one partition of a [Table], from one goroutine.
type Rows[R any] struct {
	// Add fills run without a lock, and publishes each row through added. That
	// lets a timer send the rows while their source waits for the next.
	run     []R
	added   atomic.Int64
	stopped atomic.Bool

	mu      sync.Mutex
	codec   *rows.Codec[R]
	longest int // the most rows that a run may have
	encoded int // the rows of run that are in batch, or sent
	wanted  int64
	values  *column.Vector
	batch   column.Batch // a view of values
	out     *Emitter
	cancel  context.CancelFunc
	err     error
}

// Add sends a row to the engine within about 50 ms, along with others. The
// caller may go on to change what the row refers to.
func (r *Rows[R]) Add(row R) error {
	at := r.added.Load()
	r.run[at] = row
	r.added.Store(at + 1)
	if int(at)+1 == len(r.run) || r.stopped.Load() {
		return r.endRun()
	}
	return nil
}

// Count adds n to a counter of the run report, such as [BytesRead].
func (r *Rows[R]) Count(counter string, n int64) { r.out.Count(counter, n) }

// gather calls read, and sends out the rows that it adds.
func gather[R any](ctx context.Context, codec *rows.Codec[R], limit int64, out *Emitter, read func(context.Context, *Rows[R]) error) error {
	ctx, cancel := context.WithCancel(ctx)
	r := &Rows[R]{run: make([]R, 1), codec: codec, longest: runRows, wanted: cmp.Or(limit, 1<<63-1), values: column.New(codec.Type), out: out, cancel: cancel}
	if r.batch = (column.Batch{Schema: codec.Schema, Columns: r.values.Children}); !codec.IsStruct() {
		r.batch.Columns = []*column.Vector{r.values}
	}
	if canChange(reflect.TypeFor[R]()) {
		r.longest = 1
	}
	var timer sync.WaitGroup
	defer timer.Wait()
	defer cancel()
	timer.Go(func() {
		for ticks := time.Tick(maxDelay); r.flush(ctx.Err()) == nil; {
			select {
			case <-ticks:
			case <-ctx.Done():
			}
		}
	})
	return r.flush(read(ctx, r))
}

// canChange reports whether a copy of a value is changed by a write through the original.
func canChange(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return true
	case reflect.Array:
		return canChange(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if canChange(f.Type) {
				return !t.ConvertibleTo(reflect.TypeFor[time.Time]())
			}
		}
	}
	return false
}

// endRun starts a new run, which is longer while rows prove small.
func (r *Rows[R]) endRun() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var length int
	r.attempt(func() error {
		r.encode()
		size := 1
		if r.longest > 1 || r.values.Len%8 == 1 { // measuring costs as much as a short run
			size += r.values.Size()
		}
		length = min(2*len(r.run), r.longest, runBytes*r.values.Len/size)
		if size >= batchBytes || r.values.Len >= batchRows || r.wanted <= 0 {
			return r.send()
		}
		return nil
	})
	r.run, r.encoded = column.Resize(r.run[:0], int(max(1, min(int64(length), r.wanted)))), 0
	r.added.Store(0)
	return r.err
}

// flush sends every row so far or, given a failure, stops. It returns the first failure.
func (r *Rows[R]) flush(failure error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.attempt(func() error {
		if failure != nil {
			return failure
		}
		r.encode()
		return r.send()
	})
	return r.err
}

// attempt runs a step unless one has failed. A panic fails the partition alone,
// even on the timer's goroutine.
func (r *Rows[R]) attempt(step func() error) {
	if r.err != nil {
		return
	}
	defer func() {
		if p := recover(); p != nil {
			r.err = Permanent(fmt.Errorf("a row cannot be sent: %v", p))
		}
		if r.err != nil {
			r.stopped.Store(true)
			r.cancel()
		}
	}()
	r.err = step()
}

func (r *Rows[R]) encode() {
	if added := int(r.added.Load()); added > r.encoded {
		r.codec.AppendValues(r.values, r.run[r.encoded:added])
		r.wanted -= int64(added - r.encoded)
		r.encoded = added
	}
}

func (r *Rows[R]) send() error {
	defer r.values.Reset()
	r.batch.Len = r.values.Len
	return r.out.Emit(&r.batch)
}

package operator

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/engine/internal/host"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/internal/frame"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// output reads the root of a stage, and counts its rows.
func output(c *task.Context, root *task.Node, partition int, emit task.Emit) error {
	return c.Read(root, partition, func(b *column.Batch) error {
		c.Result.RowsOut += int64(b.Len)
		c.Result.BytesOut += int64(b.Size())
		return emit(b)
	})
}

// Discard computes rows for their count, or for what caching them leaves behind.
type Discard byte

// Consume implements [task.Output].
func (Discard) Consume(c *task.Context, root *task.Node, partition int) error {
	return output(c, root, partition, func(*column.Batch) error { return nil })
}

// Blocks stores each task's rows as one block: the map side of a shuffle, or a result.
type Blocks struct {
	Owner   int64
	Buckets int
	// Router may be nil if there is one bucket.
	Router Router
	// Sampled names the columns of which to return about SampleRows evenly drawn rows.
	Sampled    []string
	SampleRows int

	stream Stream
}

// A Stream is a driver, in this process, that takes a result while it is computed.
type Stream interface {
	// Awaits reports whether the driver has had every earlier partition. If the
	// task has many bytes in hand and the driver is behind, it waits for that.
	Awaits(c *task.Context, partition int, held int64) bool
	// Send hands over rows that start at a position in that partition.
	Send(c *task.Context, position int64, b *column.Batch) error
}

// StreamTo has tasks in this process skip the block when s awaits their rows.
func (o *Blocks) StreamTo(s Stream) { o.stream = s }

// Consume implements [task.Output].
func (o *Blocks) Consume(c *task.Context, root *task.Node, partition int) error {
	c.Streams = o.stream != nil
	store := c.Worker.Blocks
	w := store.NewWriter(o.Owner, root.Schema, o.Buckets, block.Spillable)
	defer func() { w.Discard() }()
	write, err := o.writer(c, root, partition, w)
	if err != nil {
		return err
	}
	send := func(b *column.Batch) error {
		c.Result.Streamed += int64(b.Len)
		return o.stream.Send(c, c.Result.Streamed-int64(b.Len), b)
	}
	sample := newSampler(root, o.Sampled, o.SampleRows, partition)
	err = output(c, root, partition, func(b *column.Batch) error {
		if o.stream == nil || !o.stream.Awaits(c, partition, c.Result.BytesOut) {
			sample.add(b)
			return write(b)
		}
		if w.Rows() > 0 {
			held, err := w.Finish()
			if err != nil {
				return err
			}
			defer store.Free(held)
			w = store.NewWriter(o.Owner, root.Schema, 1, block.Spillable)
			if err := held.Read(0, 1, send); err != nil {
				return err
			}
		}
		return send(b)
	})
	if err != nil {
		return err
	}
	b, err := w.Finish()
	if err != nil {
		return err
	}
	c.Result.Version, c.Result.Sizes, c.Result.Sample = rand.Int64(), w.Sizes, sample.frame()
	store.Put(block.ID{Owner: o.Owner, Partition: partition, Version: c.Result.Version}, b, block.Spillable)
	return nil
}

func (o *Blocks) writer(c *task.Context, root *task.Node, partition int, w *block.Writer) (task.Emit, error) {
	if o.Router == nil {
		return w.Append, nil
	}
	route, err := o.Router.Start(c, root, partition, o.Buckets)
	var buckets []int32
	return func(b *column.Batch) error {
		buckets = column.Resize(buckets, b.Len)
		if err := route(b, buckets); err != nil {
			return err
		}
		return w.Scatter(b, buckets)
	}, err
}

// A sampler draws one row at random from each stride. When it has twice the
// rows asked for, it drops every other one and doubles the stride.
type sampler struct {
	positions    []int
	target       int
	stride       int64
	end, next    int64 // of the current stride, and the row to draw from it; both relative to the next batch
	random       *rand.Rand
	drawn, spare *column.Batch
	rows         []int32
}

func newSampler(n *task.Node, names []string, target, partition int) *sampler {
	schema := SampleSchema(n.Schema, names)
	return &sampler{
		positions: n.Positions(names), target: target, stride: 1, end: 1,
		random: rand.New(rand.NewPCG(0, uint64(partition))), drawn: column.NewBatch(schema), spare: column.NewBatch(schema),
	}
}

// SampleSchema returns the schema of a sample of the named columns.
func SampleSchema(schema *arrow.Schema, names []string) *arrow.Schema {
	fields := make([]arrow.Field, len(names))
	for i, name := range names {
		fields[i] = schema.Field(schema.FieldIndices(name)[0])
	}
	return arrow.NewSchema(fields, nil)
}

func (s *sampler) add(b *column.Batch) {
	for s.target > 0 && s.next < int64(b.Len) {
		for s.rows = s.rows[:0]; s.next < int64(b.Len) && s.drawn.Len+len(s.rows) < 2*s.target; s.end += s.stride {
			s.rows = append(s.rows, int32(s.next))
			s.next = s.end + s.random.Int64N(s.stride)
		}
		if s.drawn.AppendRows(&column.Batch{Columns: b.Pick(nil, s.positions)}, s.rows); s.drawn.Len == 2*s.target {
			s.rows = s.rows[:0]
			for i := range int32(s.target) {
				s.rows = append(s.rows, 2*i+s.random.Int32N(2))
			}
			s.drawn, s.spare, s.stride = s.spare.Take(s.drawn, s.rows), s.drawn, 2*s.stride
		}
	}
	s.next, s.end = s.next-int64(b.Len), s.end-int64(b.Len)
}

func (s *sampler) frame() []byte {
	if s.drawn.Len == 0 {
		return nil
	}
	for i, v := range s.drawn.Columns {
		s.drawn.Columns[i] = v.Plain(s.spare.Columns[i])
	}
	return new(frame.Encoder).Append(nil, s.drawn)
}

// Write sends each task's rows to a sink.
type Write struct {
	Endpoint    host.Endpoint
	Mode        sdk.Mode
	PartitionBy []string
	Run         sdk.Run
	State       []byte
	// Round tells apart the attempts of each time that the stage is run.
	Round int
}

// Output returns the write as a sink sees it.
func (w *Write) Output(schema *arrow.Schema, partitions int) sdk.Output {
	return sdk.Output{Schema: schema, Mode: w.Mode, PartitionBy: w.PartitionBy, Partitions: partitions, Run: w.Run, State: w.State}
}

// attemptsARound is more than any backend makes, counting those that are not charged.
const attemptsARound = 1 << 20

// Consume implements [task.Output].
func (w *Write) Consume(c *task.Context, root *task.Node, partition int) (err error) {
	allowance, release := c.Allowance()
	defer release()
	attempt := sdk.Attempt{Output: w.Output(root.Schema, root.Partitions), Partition: partition, Number: w.Round*attemptsARound + c.Attempt.Number, Memory: allowance}
	var upstream, sending error
	c.Result.Receipt, err = c.Worker.Plugins.Sink(w.Endpoint).Write(c, attempt, func(send task.Emit) error {
		upstream = output(c, root, partition, func(b *column.Batch) error {
			defer c.Waiting(w.Endpoint.Plugin, time.Now())
			sending = send(b)
			return sending
		})
		return upstream
	})
	if err != nil && (upstream == nil || sending != nil) && !sdk.IsPermanent(err) {
		return fmt.Errorf("partition %d of %s: %w", partition, w.Endpoint, err)
	}
	return err
}

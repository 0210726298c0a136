package operator

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/engine/internal/checkpoint"
	"github.com/headwater/headwater/engine/internal/host"
	"github.com/headwater/headwater/engine/internal/keys"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/internal/frame"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// Scan asks a plugin to compute the node's columns.
type Scan struct {
	Endpoint host.Endpoint
	Source   task.Schema
	// Filters are the conditions that the source took on.
	Filters                    []*expr.Expr
	Limit                      int64
	MinPartitions, Parallelism int

	State          []byte
	Partitions     []sdk.Partition
	MaxConcurrency int

	hints []sdk.Filter // from joins of the same task
}

// Request returns the scan as a source sees it.
func (s *Scan) Request(columns []string) sdk.Scan {
	scan := sdk.Scan{Schema: s.Source.Schema, Columns: columns, Limit: s.Limit, MinPartitions: s.MinPartitions, Parallelism: s.Parallelism}
	for _, condition := range s.Filters {
		filter, _ := expr.ToFilter(condition)
		scan.Filters = append(scan.Filters, filter)
	}
	return scan
}

// scanning is what the tasks of a scan share.
type scanning struct {
	turns    *semaphore.Weighted
	lexicons []keys.Lexicon // by column
}

// awaitTurn lends the task's core if the one ahead of it may have lent its own, and need it back.
func (s *scanning) awaitTurn(c *task.Context) (err error) {
	if !c.Streams {
		return s.turns.Acquire(c, 1)
	}
	c.Idle(func() { err = s.turns.Acquire(c, 1) })
	return err
}

// Compute implements [task.Operator].
func (s *Scan) Compute(c *task.Context, n *task.Node, partition int, emit task.Emit) error {
	shared, _ := task.Shared(c, n, func() (*scanning, int, error) {
		return &scanning{semaphore.NewWeighted(int64(cmp.Or(s.MaxConcurrency, math.MaxInt))), make([]keys.Lexicon, n.Schema.NumFields())}, 0, nil
	})
	if err := shared.awaitTurn(c); err != nil {
		return err
	}
	defer shared.turns.Release(1)
	c.HasTurn = s.MaxConcurrency > 0
	defer func() { c.HasTurn = false }()
	if s.MaxConcurrency > 0 && c.Worker.Turn != nil {
		release, err := c.Worker.Turn(c, n.ID, s.MaxConcurrency)
		if err != nil {
			return err
		}
		defer release()
	}
	merged, translators := outputOf(n), make([]keys.Translator, len(shared.lexicons))
	for i := range translators {
		translators[i].Lexicon = &shared.lexicons[i]
	}
	allowance, release := c.Allowance()
	defer release()
	request := sdk.Task{Scan: s.Request(column.Names(n.Schema)), State: s.State, Partition: s.Partitions[partition], Memory: allowance, Hints: s.hints}
	var downstream error
	emit, waiting := c.Receiving(emit), time.Now()
	counters, err := c.Worker.Plugins.Source(s.Endpoint).Compute(c, request, func(b *column.Batch) error {
		c.Waiting(s.Endpoint.Plugin, waiting)
		merged.Len = b.Len
		for i, v := range b.Columns {
			merged.Columns[i] = translators[i].Translate(v)
		}
		downstream, waiting = emit(merged), time.Now()
		return downstream
	})
	c.Waiting(s.Endpoint.Plugin, waiting)
	for name, count := range counters {
		c.Result.Counters[name] += count
	}
	if err != nil && downstream == nil && !sdk.IsPermanent(err) {
		return fmt.Errorf("partition %d of %s: %w", partition, s.Endpoint, err)
	}
	return err
}

// Values emits rows that came with the stage.
type Values struct {
	// Frames has each partition's batches, from one [frame.Encoder].
	Frames [][][]byte
}

// Compute implements [task.Operator].
func (v *Values) Compute(c *task.Context, n *task.Node, partition int, emit task.Emit) error {
	decoder, emit := frame.NewDecoder(n.Schema), c.Receiving(emit)
	for _, data := range v.Frames[partition] {
		b, err := decoder.Decode(data)
		if err != nil {
			return err
		}
		if err := emit(b); err != nil {
			return err
		}
	}
	return nil
}

// ReadCheckpoint emits a checkpoint that an earlier process wrote.
type ReadCheckpoint struct {
	Checkpoint task.Checkpoint
	Files      []checkpoint.File
}

// Compute implements [task.Operator].
func (r *ReadCheckpoint) Compute(c *task.Context, _ *task.Node, partition int, emit task.Emit) error {
	return c.ReadCheckpoint(&r.Checkpoint, r.Files[partition], emit)
}

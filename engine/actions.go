package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/headwater/headwater/engine/internal/host"
	"github.com/headwater/headwater/engine/internal/lineage"
	"github.com/headwater/headwater/engine/internal/operator"
	"github.com/headwater/headwater/engine/internal/pace"
	"github.com/headwater/headwater/engine/internal/plan"
	"github.com/headwater/headwater/engine/internal/scheduler"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// A job is an action in progress.
type job struct {
	*scheduler.Job
	root *plan.Node
	// settle completes the checkpoints that the dataset's lineage is marked for.
	settle func() error
}

// refuseNested fails an action within a task, which could wait for ever for the core that the task holds.
func refuseNested(ctx context.Context) error {
	if !task.Within(ctx) {
		return nil
	}
	return sdk.Permanent(&Error{task.Caller(), errors.New("an action cannot run inside a task's function: run it first and use its result, or join the datasets")})
}

func (d dataset) run(ctx context.Context, action string, demand func(*lineage.Node) lineage.Demand, act func(job) error) error {
	if err := refuseNested(ctx); err != nil {
		return err
	}
	root, err := d.plan(ctx, demand)
	if err != nil {
		return err
	}
	e := d.engine
	if err := e.checkTravel(root); err != nil {
		return err
	}
	if err := e.checkPaths(ctx, root); err != nil {
		return err
	}
	return e.scheduler.Run(action, e.planner.Graph.State(d.node.Marks).Name, func(j *scheduler.Job) error {
		settle := func() error {
			return e.planner.Checkpoint(ctx, d.node, func(n *plan.Node) error { return j.Checkpoint(ctx, n) })
		}
		if err := act(job{j, root, settle}); err != nil {
			return err
		}
		return settle()
	})
}

// batches calls emit with every batch, in partition order. A *task.Stop from it is no failure.
func (d dataset) batches(ctx context.Context, action string, emit func(partition int, b *column.Batch) error) error {
	return d.run(ctx, action, lineage.Whole, func(j job) error {
		err := j.Collect(ctx, j.root, func(partition int, b *column.Batch) error {
			return emit(partition, &column.Batch{Schema: d.node.Schema, Len: b.Len, Columns: b.Columns})
		})
		if errors.As(err, new(*task.Stop)) {
			return nil
		}
		return err
	})
}

// Count returns the number of rows.
func (d dataset) Count(ctx context.Context) (rows int64, err error) {
	demand := func(n *lineage.Node) lineage.Demand {
		if n.Shuffles() { // so that other actions can use what this one shuffles
			return lineage.Whole(n)
		}
		return lineage.Demand{}
	}
	err = d.run(ctx, "count", demand, func(j job) (err error) {
		rows, err = j.CountRows(ctx, j.root)
		return err
	})
	return rows, err
}

// chunks calls emit with the rows of each batch, in a slice that it may not keep.
func (d Dataset[T]) chunks(ctx context.Context, action string, emit func(partition int, rows []T) error) error {
	var chunk []T
	decode := decoderFor[T]()
	return d.batches(ctx, action, func(partition int, b *column.Batch) (err error) {
		if chunk, err = decode(chunk, b); err != nil {
			return err
		}
		return emit(partition, chunk)
	})
}

// Collect returns every row, in partition order.
func (d Dataset[T]) Collect(ctx context.Context) ([]T, error) {
	var all []T
	err := d.chunks(ctx, "collect", func(_ int, rows []T) error {
		all = append(all, rows...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

// Take returns the first n rows. It computes one partition, then more only as needed.
func (d Dataset[T]) Take(ctx context.Context, n int) ([]T, error) {
	return d.Limit(int64(n)).Collect(ctx)
}

// ErrUsedTwice is the error of an iterator that can be ranged over only once.
var ErrUsedTwice = errors.New("a one-pass iterator was used twice")

// All returns an iterator over the rows, in partition order, that runs the job
// a little ahead of the loop and stops it with the loop. If the job fails, the
// last pair has the error. It can be ranged over once.
func (d Dataset[T]) All(ctx context.Context) iter.Seq2[T, error] {
	var used atomic.Bool
	return func(yield func(T, error) bool) {
		err, stopped := ErrUsedTwice, false
		if !used.Swap(true) {
			err = d.chunks(ctx, "iterate", func(_ int, rows []T) error {
				return pace.Runs(ctx, len(rows), func(from, to int) error {
					for _, row := range rows[from:to] {
						if stopped = !yield(row, nil); stopped {
							return new(task.Stop)
						}
					}
					return nil
				})
			})
		}
		if err != nil && !stopped {
			yield(*new(T), err)
		}
	}
}

// ErrEmpty is the error of reducing no rows.
var ErrEmpty = errors.New("the dataset has no rows")

// Reduce combines all rows into one with f, which must be associative.
func (d Dataset[T]) Reduce(ctx context.Context, f func(a, b T) T) (result T, err error) {
	type reduced struct {
		value T
		any   bool
	}
	fold := func(rows iter.Seq[T]) (r reduced) {
		for row := range rows {
			if r.any {
				row = f(r.value, row)
			}
			r = reduced{row, true}
		}
		return r
	}
	partitions, err := RunJob(ctx, d, nil, func(_ *Task, rows iter.Seq[T]) (reduced, error) { return fold(rows), nil })
	if err != nil {
		return result, err
	}
	if partitions = slices.DeleteFunc(partitions, func(r reduced) bool { return !r.any }); len(partitions) == 0 {
		return result, ErrEmpty
	}
	err = task.Guard(func() error {
		total := partitions[0].value
		for _, r := range partitions[1:] {
			total = f(total, r.value)
		}
		result = total
		return nil
	})
	return result, err
}

// RunJob calls f on the rows of each of the given partitions, or of all if nil,
// and returns its results in that order. It may be called again for a partition
// whose task fails. On a cluster, f runs in the driver, and the rows come to it.
func RunJob[T, R any](ctx context.Context, d Dataset[T], partitions []int, f func(t *Task, rows iter.Seq[T]) (R, error)) ([]R, error) {
	indexes := slices.Clone(partitions)
	if partitions != nil {
		d = d.OnlyPartitions(partitions...)
	}
	var results []R
	err := d.run(ctx, "run job", lineage.Whole, func(j job) error {
		j.Graph.Observe(j.root)
		if results = make([]R, j.root.Partitions); indexes == nil {
			indexes = plan.Every(j.root.Partitions)
		}
		return j.Visit(ctx, j.root, func(c *task.Context, n *task.Node, partition int) error {
			t := newTask(c, indexes[partition])
			return overRows(c, readChunks[T](c, n, partition), func(rows iter.Seq[T]) (err error) {
				results[partition], err = f(t, rows)
				return err
			})
		})
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// A Sink is somewhere to write.
type Sink struct {
	// URL's scheme picks the plugin. For files it names a folder.
	URL string
	// Format is that of the files. The default is "parquet".
	Format string
	// Mode says what happens to what the target holds. By default it must not exist.
	Mode sdk.Mode
	// PartitionBy names columns whose values become key=value folders.
	PartitionBy []string
	Options     sdk.Options
}

// CheckWrite reports why Write would refuse s whatever the target holds. It changes nothing.
func (d dataset) CheckWrite(ctx context.Context, s Sink) error {
	_, err := d.writer(ctx, s)
	return err
}

func (d dataset) writer(ctx context.Context, s Sink) (w operator.Write, err error) {
	if err := d.Err(); err != nil {
		return w, err
	}
	if w.Mode = cmp.Or(s.Mode, sdk.ModeError); !slices.Contains(sdk.Modes, w.Mode) {
		return w, &RequestError{Message: fmt.Sprintf("unknown mode %s; choose from %s", s.Mode, sdk.Modes)}
	}
	c := d.checker()
	for _, name := range s.PartitionBy {
		if at := c.column(name); at >= 0 {
			w.PartitionBy = append(w.PartitionBy, c.schema.Field(at).Name)
		}
	}
	if err := c.err(); err != nil {
		return w, err
	}
	plugins := d.engine.worker.Plugins
	request := host.Request{URL: s.URL, Format: cmp.Or(s.Format, "parquet"), Options: s.Options, Settings: d.engine.options.Settings}
	if w.Endpoint, err = plugins.ResolveSink(ctx, request); err != nil {
		return w, err
	}
	return w, plugins.Sink(w.Endpoint).Check(ctx, w.Output(d.node.Schema, 0))
}

// ErrInDoubt is part of the error of a write that was stopped within its commit.
// The output may be in place, so appending the same rows again could double them.
var ErrInDoubt = scheduler.ErrInDoubt

// Write stores the rows, so that they appear whole or not at all.
func (d dataset) Write(ctx context.Context, s Sink) error {
	w, err := d.writer(ctx, s)
	if err != nil {
		return err
	}
	return d.run(ctx, "write", lineage.Whole, func(j job) error {
		if err := d.engine.checkEndpoint(ctx, w.Endpoint, true); err != nil {
			return err
		}
		return j.Write(ctx, j.root, w, j.settle)
	})
}

package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/internal/lineage"
	"github.com/headwater/headwater/engine/internal/plan"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/sdk"
)

// A Dataset is a recipe for rows of type T, in partitions. It is a small value,
// to be copied freely.
type Dataset[T any] struct{ dataset }

// dataset is a Dataset of any type.
type dataset struct {
	engine *Engine // nil for the arguments of a registered function on a worker
	node   *lineage.Node
	err    error
}

// Any is a [Dataset] of any type.
type Any interface{ untyped() dataset }

func (d dataset) untyped() dataset { return d }

// A Row is a row of any columns, by name, with values as rows.Value gives them.
// It suits expressions; Go functions are far faster on structs. See [As].
type Row map[string]any

// An Error is a mistake in a transformation.
type Error struct {
	// Place is the file and line of the call.
	Place string
	Err   error
}

func (e *Error) Error() string { return e.Place + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Err returns the first mistake made in building the dataset. Every action returns it too.
func (d dataset) Err() error {
	if d.node == nil && d.err == nil {
		return errors.New("the dataset is a zero value")
	}
	return d.err
}

// Schema returns the columns, or nil after a mistake.
func (d dataset) Schema() *arrow.Schema {
	if d.Err() != nil {
		return nil
	}
	return d.node.Schema
}

// derive returns the dataset that build makes, unless it or a parent has a mistake.
func derive[T any](build func() (*lineage.Node, error), parents ...dataset) Dataset[T] {
	for _, parent := range parents {
		if err := parent.Err(); err != nil {
			return Dataset[T]{dataset{err: err}}
		}
		if parent.engine != parents[0].engine {
			build = func() (*lineage.Node, error) { return nil, errors.New("the datasets belong to different engines") }
		}
	}
	return newDataset[T](parents[0].engine, build)
}

func newDataset[T any](e *Engine, build func() (*lineage.Node, error)) Dataset[T] {
	node, err := build()
	if err != nil {
		return Dataset[T]{dataset{err: &Error{task.Caller(), err}}}
	}
	if !node.Marks.Visible {
		node.Marks.Visible = true
	}
	return Dataset[T]{dataset{engine: e, node: node}}
}

// Named returns the dataset under a name for explanations and reports.
func (d Dataset[T]) Named(name string) Dataset[T] {
	return derive[T](func() (*lineage.Node, error) {
		if d.engine == nil {
			return d.node, nil
		}
		return d.engine.planner.Name(d.node, name), nil
	}, d.dataset)
}

// plan returns the physical plan that meets a demand.
func (d dataset) plan(ctx context.Context, demand func(*lineage.Node) lineage.Demand) (*plan.Node, error) {
	if err := d.Err(); err != nil {
		return nil, err
	}
	if d.engine == nil {
		return nil, errors.New("a registered function may transform its datasets, but not run actions on them")
	}
	if err := d.engine.connect(ctx); err != nil {
		return nil, err
	}
	nodes, err := d.engine.planner.Plan(ctx, lineage.Root{Node: d.node, Demand: demand(d.node)})
	if err != nil {
		return nil, err
	}
	return nodes[0], nil
}

// Plan plans datasets together, before actions run on each, so that a shuffle
// which several need keeps the columns of all and runs once. It also fixes which
// files they read.
func (e *Engine) Plan(ctx context.Context, datasets ...Any) error {
	roots := make([]lineage.Root, len(datasets))
	for i, d := range datasets {
		if err := d.untyped().Err(); err != nil {
			return err
		}
		roots[i] = lineage.Root{Node: d.untyped().node, Demand: lineage.Whole(d.untyped().node)}
	}
	if err := e.connect(ctx); err != nil {
		return err
	}
	_, err := e.planner.Plan(ctx, roots...)
	return err
}

// Explain draws the dataset's plan: its stages, and for each operator its
// partitions, partitioner, storage and what was pushed down. It reads no rows.
func (d dataset) Explain(ctx context.Context) (string, error) {
	root, err := d.plan(ctx, lineage.Whole)
	if err != nil {
		return "", err
	}
	return d.engine.planner.Graph.Explain(root), nil
}

// Properties are the five things that make a dataset, as they make a Spark RDD.
type Properties struct {
	// Partitions has each partition, with its preferred locations.
	Partitions []Partition
	// Dependencies says how they come from those of each parent: "one-to-one",
	// "range" (a union), "prune", "many-to-one" (a coalesce), "gather" (a
	// broadcast or a limit) or "shuffle". A checkpoint has none.
	Dependencies []string
	// Compute describes the operator.
	Compute string
	// Partitioner says which partition a row is in, such as "hash(city)", or is empty.
	Partitioner string
}

// A Partition is one partition of a dataset.
type Partition struct {
	// Source describes it, if it is a source's own.
	Source sdk.Partition
	// Hosts hold its source's data, and Workers its cached or shuffled blocks.
	Hosts   []sdk.Location
	Workers []string
}

// Properties plans the dataset, and describes it. It reads no rows.
func (d dataset) Properties(ctx context.Context) (Properties, error) {
	root, err := d.plan(ctx, lineage.Whole)
	if err != nil {
		return Properties{}, err
	}
	graph := d.engine.planner.Graph
	graph.Observe(root)
	planned := graph.Properties(root)
	p := Properties{Compute: planned.Compute, Partitions: make([]Partition, root.Partitions)}
	for _, dependency := range planned.Dependencies {
		p.Dependencies = append(p.Dependencies, dependency.String())
	}
	if graph.Declared(root.Partitioner) {
		p.Partitioner = root.Partitioner.String()
	}
	for i := range p.Partitions {
		preference := graph.Preference(root, i)
		if p.Partitions[i] = (Partition{Hosts: preference.Hosts, Workers: append(preference.Workers, preference.Near...)}); planned.Sources != nil {
			p.Partitions[i].Source = planned.Sources[i]
		}
	}
	return p, nil
}

// maxPartitions is the most that a user may ask for.
const maxPartitions = 100_000

func checkPartitions(n int) error {
	if n < 1 || n > maxPartitions {
		return fmt.Errorf("the number of partitions is %d; it must be from 1 to %d", n, maxPartitions)
	}
	return nil
}

// A ShuffleOption adjusts a transformation that shuffles.
type ShuffleOption func(*shuffleOptions) error

type shuffleOptions struct{ partitions int }

// Partitions sets how many partitions a shuffle makes. Without it, the engine
// picks a number from the size of the data, and evens them out as it runs.
func Partitions(n int) ShuffleOption {
	return func(o *shuffleOptions) error {
		o.partitions = n
		return checkPartitions(n)
	}
}

func partitionsOf(options []ShuffleOption) (int, error) {
	var o shuffleOptions
	for _, option := range options {
		if err := option(&o); err != nil {
			return 0, err
		}
	}
	return o.partitions, nil
}

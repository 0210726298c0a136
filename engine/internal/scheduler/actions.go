package scheduler

import (
	"context"
	"fmt"
	"slices"

	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/engine/internal/operator"
	"github.com/headwater/headwater/engine/internal/plan"
	"github.com/headwater/headwater/engine/internal/task"
)

// results runs every partition of root into the output that next gives for
// each round, and returns one result a partition. All are of one version of
// the rows: if that changes, they all run again.
func (j *Job) results(ctx context.Context, root *plan.Node, next func() task.Output) ([]*task.Result, error) {
	results := make([]*task.Result, root.Partitions)
	return results, j.reach(ctx, j.resultsGoal(root, results, next))
}

// resultsGoal is to fill in the results that are nil.
func (j *Job) resultsGoal(root *plan.Node, results []*task.Result, next func() task.Output) goal {
	counted := make([]bool, root.Partitions)
	var version int64
	return goal{
		id: j.Graph.NewID(), kind: "result", root: root,
		missing: func() (partitions []int) {
			for partition, r := range results {
				if r == nil {
					partitions = append(partitions, partition)
				}
			}
			return partitions
		},
		begin: func(stage *plan.Stage, _ []int) (task.Output, error) {
			if stage.Version == version {
				return next(), nil
			}
			version = stage.Version
			clear(results)
			return nil, nil
		},
		succeeded: func(_ *plan.Stage, r *task.Result) (first bool) {
			if results[r.Partition] == nil {
				results[r.Partition] = r
			}
			first, counted[r.Partition] = !counted[r.Partition], true
			return first
		},
	}
}

// CountRows returns the number of rows in root.
func (j *Job) CountRows(ctx context.Context, root *plan.Node) (rows int64, err error) {
	results, err := j.results(ctx, root, func() task.Output { return operator.Discard(0) })
	if err != nil {
		return 0, err
	}
	for _, r := range results {
		rows += r.RowsOut
	}
	return rows, nil
}

// A visitor is an output that runs code of the driver's.
type visitor func(c *task.Context, n *task.Node, partition int) error

func (v visitor) Consume(c *task.Context, root *task.Node, partition int) error {
	return v(c, root, partition)
}

// Visit has visit read each partition of root, in a task of this process. If the
// backend is another, the rows are brought here.
func (j *Job) Visit(ctx context.Context, root *plan.Node, visit func(c *task.Context, n *task.Node, partition int) error) error {
	if j.Backend == j.Driver {
		_, err := j.results(ctx, root, func() task.Output { return visitor(visit) })
		return err
	}
	owner := j.Graph.NewID()
	defer j.Backend.Drop(owner)
	var (
		results = make([]*task.Result, root.Partitions)
		stored  = j.resultsGoal(root, results, func() task.Output { return &operator.Blocks{Owner: owner, Buckets: 1} })
		fetch   = &task.Node{Schema: root.Schema, Spec: task.Spec{Partitions: root.Partitions, Op: fetcher{j.Backend, owner, results}}}
		visited = make([]bool, root.Partitions)
	)
	for range stageAttempts {
		if err := j.reach(ctx, stored); err != nil {
			return err
		}
		set := TaskSet{Stage: &task.Stage{Nodes: []*task.Node{fetch}, Output: visitor(visit)}}
		for partition := range results {
			// Rows that do not repeat may all have been replaced.
			if !visited[partition] || root.Volatile() {
				set.Tasks = append(set.Tasks, Task{Partition: partition})
			}
		}
		set.Report = func(r *task.Result, _ event.Locality) {
			if r.Lost != nil {
				results[r.Partition] = nil
			} else if r.Failure == nil && !visited[r.Partition] {
				visited[r.Partition] = true
				j.Count(r.Counts)
			}
		}
		if err := j.Driver.Run(ctx, set); err != nil || !slices.Contains(results, nil) {
			return err
		}
	}
	return fmt.Errorf("rows were lost %d times on their way to the driver", stageAttempts)
}

// A fetcher emits the blocks that the tasks of a result stage left on their workers.
type fetcher struct {
	backend Backend
	owner   int64
	results []*task.Result
}

func (f fetcher) Compute(c *task.Context, n *task.Node, partition int, emit task.Emit) error {
	r := f.results[partition]
	return f.backend.Read(c, r.Worker, block.ID{Owner: f.owner, Partition: partition, Version: r.Version}, n.Schema, emit)
}

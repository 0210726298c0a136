package scheduler

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/internal/checkpoint"
	"github.com/headwater/headwater/engine/internal/host"
	"github.com/headwater/headwater/engine/internal/plan"
	"github.com/headwater/headwater/engine/internal/task"
)

// A Scheduler runs the jobs of one engine, any number at once.
type Scheduler struct {
	Graph   *plan.Graph
	Backend Backend
	// Driver runs tasks in this process. It may be the Backend.
	Driver  Backend
	Plugins *host.Host
	Publish func(event.Event)
	// Count takes what a task added to the user's counters, once however often it ran.
	Count func(map[int64]int64)

	roster
	unfinished checkpoint.Unfinished
}

// A Job is one action.
type Job struct {
	*Scheduler
	id int64
}

// Run runs an action as a job.
func (s *Scheduler) Run(action, dataset string, run func(*Job) error) error {
	j := &Job{s, s.Graph.NewID()}
	s.Publish(event.JobStarted{Job: j.id, Action: action, Dataset: dataset, Time: time.Now()})
	defer s.enter(j)()
	err := run(j)
	s.Publish(event.JobEnded{Job: j.id, Err: err, Time: time.Now()})
	return err
}

// A goal is a stage, and what is still wanted of it.
type goal struct {
	id   int64
	kind string
	root *plan.Node
	// missing returns the partitions that are to run next.
	missing func() []int
	// begin returns their output, or nil to have missing asked again.
	begin func(stage *plan.Stage, partitions []int) (task.Output, error)
	// succeeded takes a result, and reports whether it is the first for its partition.
	succeeded func(stage *plan.Stage, r *task.Result) bool

	gate func(context.Context, Task) bool
	lost func()
}

// stageAttempts is how often a stage may find its input lost.
const stageAttempts = 4

// reach runs a stage, and first those before it, until nothing is missing.
func (j *Job) reach(ctx context.Context, g goal) error {
	for losses := 0; ; {
		partitions := g.missing()
		if len(partitions) == 0 {
			return nil
		}
		stage, needs := j.Graph.Prepare(g.root, partitions)
		if len(needs) > 0 {
			if err := j.meet(ctx, needs); err != nil {
				return err
			}
			continue
		}
		if err := j.beginCheckpoints(ctx, stage); err != nil {
			return err
		}
		output, err := g.begin(stage, partitions)
		if err != nil {
			return err
		} else if output == nil {
			continue
		}
		lost, err := j.submit(ctx, g, stage, output, partitions)
		if err != nil {
			return err
		}
		if lost != nil {
			if losses++; losses == stageAttempts {
				return fmt.Errorf("a stage lost its input %d times: %w", losses, lost)
			}
		}
	}
}

// meet runs the maps that a stage needs, side by side.
func (j *Job) meet(ctx context.Context, needs []plan.Need) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, need := range needs {
		group.Go(func() error { return j.shuffle(ctx, need) })
	}
	return group.Wait()
}

func (j *Job) shuffle(ctx context.Context, need plan.Need) error {
	s := need.Shuffle
	select {
	case s.Turn <- struct{}{}:
		defer func() { <-s.Turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	kind := "gather"
	if s.Moves {
		kind = "shuffle"
	}
	return j.reach(ctx, goal{
		id: s.ID, kind: kind, root: s.Input,
		missing:   func() []int { return j.Graph.Missing(s, need.Maps) },
		begin:     func(_ *plan.Stage, maps []int) (task.Output, error) { return j.Graph.Begin(s, maps) },
		succeeded: func(stage *plan.Stage, r *task.Result) bool { return j.Graph.RecordMap(s, stage.Version, r) },
	})
}

// submit runs one set of tasks. Lost is the failure of one whose input was gone.
func (j *Job) submit(ctx context.Context, g goal, stage *plan.Stage, output task.Output, partitions []int) (lost, err error) {
	set := TaskSet{Stage: &task.Stage{ID: j.Graph.NewID(), Nodes: stage.Nodes, Output: output}, Gate: g.gate}
	for _, partition := range partitions {
		set.Tasks = append(set.Tasks, Task{partition, j.Graph.Preference(g.root, partition)})
	}
	var mu sync.Mutex
	done := map[int]bool{}
	set.Report = func(r *task.Result, locality event.Locality) {
		mu.Lock()
		defer mu.Unlock()
		j.Graph.Record(stage, r)
		j.Publish(event.TaskEnded{
			Job: j.id, Stage: g.id, Partition: r.Partition, Attempt: r.Attempt, Worker: r.Worker,
			Locality: locality, Start: r.Start, End: r.End, Err: r.Err(), Metrics: r.Metrics,
		})
		if r.Failure == nil {
			done[r.Partition] = true
		}
		if r.Failure == nil && g.succeeded(stage, r) {
			j.Count(r.Counts)
		} else if r.Lost != nil {
			if lost = r.Failure; g.lost != nil {
				g.lost()
			}
		}
	}
	j.Publish(event.StageStarted{
		Job: j.id, Stage: g.id, Kind: g.kind, Nodes: stage.Described, Tasks: len(partitions),
		Parallelism: j.Graph.Parallelism, TaskMemory: j.Graph.TaskMemory, Time: time.Now(),
	})
	stopWatching := j.watch(g.id, set.Stage)
	err = j.Backend.Run(ctx, set)
	stopWatching()
	ended := event.StageEnded{Job: j.id, Stage: g.id, Time: time.Now()}
	// A job may cancel its last stage as soon as it has the rows, which is no failure.
	if len(done) < len(partitions) {
		ended.Err = errors.Join(err, lost)
	}
	j.Publish(ended)
	return lost, err
}

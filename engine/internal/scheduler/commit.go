package scheduler

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/internal/checkpoint"
	"github.com/headwater/headwater/engine/internal/host"
	"github.com/headwater/headwater/engine/internal/operator"
	"github.com/headwater/headwater/engine/internal/plan"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/internal/liveness"
	"github.com/headwater/headwater/sdk"
)

// Once a job is cancelled, these bound what it still does, so that Ctrl-C ends
// a run within 2 s. The next run finishes what they cut short.
const (
	commitGrace  = time.Second
	cleanupGrace = 1300 * time.Millisecond // from the same moment
	closeGrace   = 300 * time.Millisecond
)

// cleanupTimeout bounds the cleaning up of a job that is not cancelled.
const cleanupTimeout = 30 * time.Second

// ErrInDoubt marks the failure of a commit that may have taken effect.
var ErrInDoubt = errors.New("the commit had begun, so the new rows may be in the output: look before writing them again")

// outlast returns a context that ends some time after ctx does.
func outlast(ctx context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(by, cancel) })
	return longer, func() {
		stop()
		cancel()
	}
}

// Write sends root to a sink. Between the last task and the commit it calls
// settle, since the commit may replace the job's own input.
func (j *Job) Write(ctx context.Context, root *plan.Node, w operator.Write, settle func() error) error {
	hostname, err := os.Hostname()
	if err != nil {
		return err
	}
	id, end, err := liveness.Start()
	if err != nil {
		return err
	}
	defer end()
	w.Run = sdk.Run{ID: id, Host: hostname, PID: os.Getpid()}
	committing, stopCommitting := outlast(ctx, commitGrace)
	defer stopCommitting()
	cleaning, stopCleaning := outlast(ctx, cleanupGrace)
	defer stopCleaning()

	sink := j.Plugins.Sink(w.Endpoint)
	if w.State, err = sink.Begin(committing, w.Output(root.Schema, root.Partitions)); err != nil {
		return err
	}
	output := w.Output(root.Schema, root.Partitions)
	results, err := j.results(ctx, root, func() task.Output {
		round := w
		w.Round++
		return &round
	})
	if err == nil {
		err = errors.Join(settle(), ctx.Err())
	}
	tried := err == nil
	if tried {
		receipts := make([][]byte, len(results))
		for i, r := range results {
			receipts[i] = r.Receipt
		}
		if err = sink.Commit(committing, output, receipts); err == nil {
			return nil
		}
	}
	cleaning, cancel := context.WithTimeout(cleaning, cleanupTimeout)
	defer cancel()
	refused := sdk.IsPermanent(err)
	if failed := sink.Abort(cleaning, output); failed != nil {
		refused, err = false, fmt.Errorf("%w (and cleaning up failed: %w)", err, failed)
	}
	if tried && !refused {
		return fmt.Errorf("%w; %w", err, ErrInDoubt)
	}
	return err
}

// beginCheckpoints notes those that a stage is about to write to.
func (j *Job) beginCheckpoints(ctx context.Context, stage *plan.Stage) error {
	for _, n := range stage.Nodes {
		if k := n.Checkpoint; k != nil && len(k.Files) < n.Partitions {
			folder, err := k.Folder(ctx, j.Plugins)
			if err == nil {
				err = j.unfinished.Begin(ctx, k.URL, folder)
			}
			if err != nil {
				return fmt.Errorf("checkpoint %s: %w", host.Redact(k.URL), err)
			}
		}
	}
	return nil
}

// Checkpoint computes what a node's checkpoint still lacks, and cuts its lineage.
func (j *Job) Checkpoint(ctx context.Context, n *plan.Node) error {
	err := j.reach(ctx, goal{
		id: j.Graph.NewID(), kind: "result", root: n,
		missing: func() []int {
			partitions, _ := j.Graph.Unsaved(n)
			return partitions
		},
		begin:     func(*plan.Stage, []int) (task.Output, error) { return operator.Discard(0), nil },
		succeeded: func(*plan.Stage, *task.Result) bool { return true },
	})
	if err != nil {
		return err
	}
	if _, saved := j.Graph.Unsaved(n); saved != nil {
		files := make([]checkpoint.File, n.Partitions)
		for partition := range files {
			files[partition] = saved.Files[partition]
		}
		folder, err := saved.Folder(ctx, j.Plugins)
		if err == nil {
			err = folder.Commit(ctx, n.Schema, files)
		}
		if err != nil {
			return fmt.Errorf("checkpoint %s: %w", host.Redact(saved.URL), err)
		}
		// Another job may be writing its own copy of a partition, and would fail without it.
		defer j.afterRunning(func() {
			ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
			defer cancel()
			if folder.Sweep(ctx, files) == nil { // otherwise closing the engine tries again
				j.unfinished.Finish(ctx, saved.URL)
			}
		})
		j.Publish(event.CheckpointWritten{Dataset: n.Marks.Name, URL: host.Redact(saved.URL)})
	}
	j.Graph.Cut(n)
	return nil
}

// AbandonCheckpoints removes those that are incomplete. No job may be running.
func (s *Scheduler) AbandonCheckpoints() {
	ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	s.unfinished.Close(ctx)
}

package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/headwater/headwater/engine/internal/scheduler"
	"github.com/headwater/headwater/engine/internal/task"
)

// A set is a [scheduler.TaskSet] in progress.
type set struct {
	scheduler.TaskSet
	encoded []byte
	// ctx ends with errSettled when every task is, or else with why the set failed.
	ctx     context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup // the offers being answered

	mu        sync.Mutex
	progress  []progress // by task
	unsettled int
	loaded    map[*member]func() error
	// worst is the latest failure of the task with the most charged to it.
	worst *progress
	// abandoned says that a worker may still be running an attempt.
	abandoned bool
}

// progress is that of one task, which is settled once it has succeeded or found its input lost.
type progress struct {
	scheduler.Retries
	attempts int
	failure  *task.Failure
	settled  bool
	rivals   []context.CancelFunc // of its offers
}

var errSettled = errors.New("every task is settled")

// stragglerGrace is how long attempts that were cancelled have to stop writing.
const stragglerGrace = 2 * time.Second

// Run implements [scheduler.Backend].
func (d *Driver) Run(ctx context.Context, tasks scheduler.TaskSet) (err error) {
	if len(tasks.Tasks) == 0 {
		return nil
	}
	s := &set{TaskSet: tasks, progress: make([]progress, len(tasks.Tasks)), unsettled: len(tasks.Tasks), loaded: map[*member]func() error{}}
	if s.encoded, err = s.Stage.Marshal(); err != nil {
		return fmt.Errorf("a stage cannot be sent to the workers: %w", err)
	}
	s.ctx, s.end = context.WithCancelCause(ctx)
	d.mu.Lock()
	d.sets[s.Stage.ID] = s
	d.mu.Unlock()
	defer d.retire(s)

	ended, cancel := d.placer.Place(s.Stage.ID, s.label(), d.placements(s.Tasks))
	select {
	case err := <-ended:
		s.end(s.explain(err))
	case <-s.ctx.Done():
	}
	if err := context.Cause(s.ctx); !errors.Is(err, errSettled) {
		cancel()
		return err
	}
	return nil
}

func (s *set) label() string {
	if name := s.Stage.Nodes[len(s.Stage.Nodes)-1].Dataset; name != "" {
		return fmt.Sprintf("stage %d of %s", s.Stage.ID, name)
	}
	return fmt.Sprint("stage ", s.Stage.ID)
}

// explain puts a task's own error, which the placer never saw, in place of the placer's.
func (s *set) explain(err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if errors.Is(err, ErrAttemptsSpent) && s.worst != nil {
		return fmt.Errorf("after %d attempts: %w", s.worst.Charged, s.worst.failure)
	} else if err == nil {
		return errors.New("the cluster ended a stage before its tasks had run")
	}
	return err
}

// retire waits for a set's last report, and has the workers forget its stage.
func (d *Driver) retire(s *set) {
	d.mu.Lock()
	delete(d.sets, s.Stage.ID)
	d.mu.Unlock()
	s.running.Wait()
	var unloading sync.WaitGroup
	for m := range s.loaded {
		unloading.Go(func() {
			ctx, cancel := context.WithTimeout(context.Background(), stragglerGrace)
			defer cancel()
			_, _ = unload.call(ctx, m.link, s.Stage.ID) // the worker finishes this alone
		})
	}
	if s.abandoned {
		unloading.Wait()
	}
}

// offer uses a slot for attempts at a task, until one settles it or is charged to it.
func (d *Driver) offer(ctx context.Context, o slot) (settled bool, err error) {
	d.mu.Lock()
	s, m := d.sets[o.Set], d.members[o.Worker]
	if s != nil {
		s.running.Add(1)
		defer s.running.Done()
	}
	d.mu.Unlock()
	if s == nil || m == nil {
		return s == nil, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	for {
		a, wanted := s.begin(o.Index, cancel)
		if !wanted {
			return true, nil
		}
		r := d.attempt(ctx, s, m, a)
		s.Stage.RowsIn.Add(r.RowsIn)
		s.Stage.BytesIn.Add(r.BytesIn)
		s.Report(r, d.locality(s.Tasks[o.Index], m))
		settled, wait, charged := s.record(o.Index, r, m.Cores > 1 && !a.Alone)
		if settled {
			return true, nil
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
		if charged || ctx.Err() != nil {
			return false, nil
		}
	}
}

// begin returns the next attempt at a task, if one is wanted. Once none is, it calls cancel.
func (s *set) begin(index int, cancel context.CancelFunc) (a attempt, wanted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := &s.progress[index]
	if p.settled || s.ctx.Err() != nil {
		return a, false
	}
	p.attempts, p.rivals = p.attempts+1, append(p.rivals, cancel)
	return attempt{Stage: s.Stage.ID, Partition: s.Tasks[index].Partition, Number: p.attempts - 1, Alone: p.Alone}, true
}

func (d *Driver) attempt(ctx context.Context, s *set, m *member, a attempt) *task.Result {
	start := time.Now()
	var r *task.Result
	err := s.load(m)
	if err == nil {
		r, err = run.call(ctx, m.link, a)
	}
	if err == nil {
		if r.Lost != nil {
			d.remove(r.Lost.Worker)
		}
		return r
	}
	r = &task.Result{Partition: a.Partition, Attempt: a.Number, Worker: m.Name, Start: start, End: time.Now()}
	switch {
	case d.member(m.Name) != nil && (ctx.Err() != nil || s.ctx.Err() != nil):
		r.Failure = task.Cancelled
	case unreachable(err):
		d.remove(m.Name)
		r.Failure = &task.Failure{Message: fmt.Sprintf("the worker %s stopped in partition %d; the log of executor %s may say why (%v)", m.Name, a.Partition, m.Executor, err)}
	default:
		r.Failure = &task.Failure{Message: fmt.Sprintf("the worker %s: %v", m.Name, err), Permanent: true}
	}
	return r
}

// load sends a worker the stage, unless it has that.
func (s *set) load(m *member) error {
	s.mu.Lock()
	if s.loaded[m] == nil {
		s.loaded[m] = sync.OnceValue(func() error {
			_, err := load.call(s.ctx, m.link, s.encoded)
			return err
		})
	}
	once := s.loaded[m]
	s.mu.Unlock()
	return once()
}

// record takes an attempt's result, and says what is to follow in its slot.
func (s *set) record(index int, r *task.Result, shared bool) (settled bool, wait time.Duration, charged bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := &s.progress[index]
	s.abandoned = s.abandoned || r.Failure == task.Cancelled
	switch {
	case p.settled, s.ctx.Err() != nil:
	case r.Failure == nil, r.Lost != nil:
		for _, cancel := range p.rivals {
			cancel()
		}
		if p.settled, p.rivals, s.unsettled = true, nil, s.unsettled-1; s.unsettled == 0 {
			s.end(errSettled)
		}
	case r.Failure.Permanent:
		s.end(r.Failure)
	default:
		wait, charged = p.After(r.Failure, shared)
		if p.failure = r.Failure; charged && (s.worst == nil || s.worst.settled || p.Charged >= s.worst.Charged) {
			s.worst = p
		}
		return false, wait, charged
	}
	return true, 0, false
}

package engine_test

import (
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/sdk"
)

// patiently returns a context that ends only if the test has stalled.
func patiently(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	t.Cleanup(cancel)
	return ctx
}

var oneAtATime = engine.Source{URL: "numbers://", MaxConcurrency: 1, Options: sdk.Options{"ordered": "true"}}

func TestSlowLoopOverCappedSource(t *testing.T) {
	r, ctx := newRig(t, engine.Options{}), patiently(t)
	capped := engine.Read[int](ctx, r.Engine, oneAtATime)
	var got []int
	for n, err := range capped.All(ctx) {
		if got = append(got, must(n, err)(t)); n%100 == 0 {
			time.Sleep(80 * time.Millisecond) // long enough for the task to lend its core
			same(t, "a job within the loop", must(r.ints("", 3, 3).Count(ctx))(t), 3)
		}
	}
	same(t, "rows", got, upTo(400))
}

func TestRetryOverCappedSource(t *testing.T) {
	r, ctx := newRig(t, engine.Options{}), patiently(t)
	capped := engine.Read[int](ctx, r.Engine, oneAtATime)
	// While partition 1 backs off, partition 2 takes the only turn, and makes more than it may hold.
	wide := engine.TryMap(capped, func(task *engine.Task, _ int) (string, error) {
		if task.Partition == 1 && task.Attempt < 3 {
			return "", errors.New("try again")
		}
		return strings.Repeat("x", 64<<10), nil
	})
	count := 0
	for row, err := range wide.All(ctx) {
		if must(row, err)(t); count == 0 {
			time.Sleep(time.Second / 2) // so that the driver is known to be behind
		}
		count++
	}
	same(t, "rows", count, 400)
}

func TestCancelWhereRowsMultiply(t *testing.T) {
	r := newRig(t, engine.Options{})
	endless := engine.FlatMap(r.ints("", 1, 1), func(int) iter.Seq[int] {
		return func(yield func(int) bool) {
			for more := true; more; {
				more = yield(1)
			}
		}
	})
	many := engine.Map(r.ints("", 2_000_000, 1), func(int) int { return 0 })
	// Each would take minutes, or for ever, without reading another batch.
	for name, d := range map[string]engine.Dataset[int]{
		"flat map": endless,
		"join":     engine.As[int](many.Join(many, engine.JoinOn{By: []string{"value"}}).Aggregate(nil, []string{"sum(value)"})),
	} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second/2)
		_, err := d.Reduce(ctx, add)
		if cancel(); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: got the error %v", name, err)
		}
	}
}

type slowPlacer func(int) int

func (slow slowPlacer) Partition(key, _ int) int { return 0 * slow(key) }

// The function ends the context in its third call, and has 8,000 rows of one batch left.
func TestCancelBetweenCallsOfASlowFunction(t *testing.T) {
	r := newRig(t, engine.Options{})
	var (
		ctx    context.Context
		cancel context.CancelFunc
		calls  int
	)
	slow := func(n int) int {
		if calls++; calls >= 3 && calls < 1000 {
			cancel()
			time.Sleep(5 * time.Millisecond)
		}
		return n
	}
	count := func(d engine.Any) func() error {
		return func() error {
			_, err := engine.As[engine.Row](d).Count(ctx)
			return err
		}
	}
	ints, pairs := r.ints("", 8000, 1), r.pairs("", 8000, 1, 1)
	filtered := ints.Filter(func(n int) bool { return slow(n) < 0 })
	for name, action := range map[string]func() error{
		"map":              count(engine.Map(ints, slow)),
		"try map":          count(engine.TryMap(ints, func(_ *engine.Task, n int) (int, error) { return slow(n), nil })),
		"filter":           count(filtered),
		"filter, then map": count(engine.Map(filtered, slow)),
		"flat map":         count(engine.FlatMap(ints, func(n int) iter.Seq[int] { return func(func(int) bool) { slow(n) } })),
		"yield": count(engine.MapPartitions(ints, func(_ *engine.Task, _ iter.Seq[int], yield func(int) bool) error {
			for more := true; more; {
				more = yield(slow(0))
			}
			return nil
		})),
		"map values":    count(engine.MapValues(pairs, slow)),
		"reduce by key": count(engine.ReduceByKey(pairs, func(a, _ int) int { return slow(a) })),
		"partitioner":   count(engine.PartitionBy(pairs, engine.Custom(2, slowPlacer(slow)))),
		"reduce": func() error {
			_, err := ints.Reduce(ctx, func(a, _ int) int { return slow(a) })
			return err
		},
		"loop": func() (err error) {
			for _, err = range ints.All(ctx) {
				slow(0)
			}
			return err
		},
	} {
		ctx, cancel = context.WithCancel(t.Context())
		if calls = 0; !errors.Is(action(), context.Canceled) || calls >= 1000 {
			t.Errorf("%s went on for %d calls", name, calls)
		}
		cancel()
	}
}

func TestAnActionWithinATaskIsRefused(t *testing.T) {
	r, ctx := newRig(t, engine.Options{Parallelism: 1}), patiently(t)
	inner := r.ints("", 1, 1)
	for _, nested := range []func(*engine.Task) error{
		func(*engine.Task) error { return inner.Print(ctx, io.Discard, "csv") },
		func(*engine.Task) error {
			_, err := inner.Records(ctx)
			return err
		},
		func(task *engine.Task) error {
			result := make(chan error)
			go func() { result <- inner.Print(task, io.Discard, "csv") }()
			return <-result
		},
	} {
		outer := engine.TryMap(inner, func(task *engine.Task, n int) (int, error) { return n, nested(task) })
		for range 100 { // so that the task's stack is deep
			outer = engine.Map(outer, func(n int) int { return n })
		}
		_, err := outer.Count(ctx)
		fails(t, err, "stalls_test.go:", "inside a task's function")
	}
}

func TestReducePanicsAcrossPartitions(t *testing.T) {
	_, err := newRig(t, engine.Options{}).ints("", 2, 2).Reduce(t.Context(), func(int, int) int { panic("oh no") })
	fails(t, err, "stalls_test.go:", "panic: oh no")
}

func TestJobsRaceToCheckpoint(t *testing.T) {
	r := newRig(t, engine.Options{CheckpointDir: t.TempDir(), Parallelism: 4})
	for range 10 {
		d := r.ints("", 1000, 3).Checkpoint()
		var jobs sync.WaitGroup
		for range 4 {
			jobs.Go(func() {
				if rows, err := d.Collect(t.Context()); err != nil || len(rows) != 1000 {
					t.Errorf("got %d rows, and the error %v", len(rows), err)
				}
			})
		}
		jobs.Wait()
		same(t, "rows read back", must(engine.Read[int](t.Context(), r.Engine, engine.Source{URL: d.CheckpointURL()}).Collect(t.Context()))(t), upTo(1000))
		same(t, "files", len(must(os.ReadDir(d.CheckpointURL()))(t)), 4)
	}
}

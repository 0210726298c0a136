package engine_test

import (
	"context"
	"errors"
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
	slow := engine.TryMap(r.ints("", 8000, 1), func(_ *engine.Task, n int) (int, error) {
		time.Sleep(time.Second / 10)
		return n, nil
	})
	// Each would take minutes, or for ever, without reading another batch.
	for name, d := range map[string]engine.Dataset[int]{
		"flat map": endless,
		"try map":  slow,
		"join":     engine.As[int](many.Join(many, engine.JoinOn{By: []string{"value"}}).Aggregate(nil, []string{"sum(value)"})),
	} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second/2)
		_, err := d.Reduce(ctx, add)
		if cancel(); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: got the error %v", name, err)
		}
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

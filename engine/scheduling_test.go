package engine_test

import (
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/sdk"
)

func TestShuffleOutputIsReusedAndThenFreed(t *testing.T) {
	r := newRig(t, engine.Options{})
	sums := engine.ReduceByKey(r.pairs("input", 1000, 10, 4), add)
	same(t, "keys", r.count(sums), 10)
	same(t, "rows", len(must(sums.Collect(t.Context()))(t)), 10)
	same(t, "filtered", r.count(sums.Where("key < 3")), 3)
	same(t, "shuffles", r.Shuffles, 1)
	r.worked("input", 4, 0)
	if r.MemoryUsed() == 0 {
		t.Fatal("the shuffle holds no memory")
	}
	runtime.KeepAlive(sums)
	for r.MemoryUsed() > 0 { // the test's own timeout bounds this
		runtime.GC()
	}
}

func TestOnlyWhatIsLostIsRecomputed(t *testing.T) {
	r := newRig(t, engine.Options{})
	sums := engine.ReduceByKey(r.pairs("input", 1000, 10, 4), add, engine.Partitions(3))
	want := must(engine.SortByKey(sums).Collect(t.Context()))(t)
	r.DropBlocks(func(_ int64, partition int) bool { return partition == 3 })
	same(t, "sums", must(engine.SortByKey(sums).Collect(t.Context()))(t), want)
	r.worked("input", 5, 0)
}

func TestAStageHasFourAttempts(t *testing.T) {
	r := newRig(t, engine.Options{})
	r.Subscribe(func(happened event.Event) {
		if _, ok := happened.(event.StageEnded); ok {
			r.DropBlocks(func(int64, int) bool { return true })
		}
	})
	_, err := r.ints("input", 10, 1).Repartition(1).Count(t.Context())
	fails(t, err, "lost its input 4 times")
	r.worked("input", 4, 0)
}

func TestATaskHasFourAttemptsOrOneIfPermanent(t *testing.T) {
	r, broken := newRig(t, engine.Options{}), errors.New("broken")
	for want, cause := range map[int64]error{4: broken, 1: sdk.Permanent(broken)} {
		var attempts atomic.Int64
		_, err := engine.TryMap(r.ints("", 1, 1), func(*engine.Task, int) (int, error) {
			attempts.Add(1)
			return 0, cause
		}).Count(t.Context())
		if !errors.Is(err, broken) || attempts.Load() != want {
			t.Errorf("%d attempts, want %d; error %v", attempts.Load(), want, err)
		}
	}
}

func TestARetryRepeatsNoRowAndCountsOnce(t *testing.T) {
	r := newRig(t, engine.Options{})
	seen, completions := r.NewCounter(), make(chan error, 10)
	flaky := engine.TryMap(r.ints("", 60_000, 2), func(task *engine.Task, i int) (int, error) {
		if seen.Add(task, 1); i%30_000 == 0 {
			task.OnComplete(func(err error) error { completions <- err; return nil })
		}
		switch {
		case task.Attempt == 0 && i%30_000 == 20_000:
			return 0, errors.New("flaky")
		case task.Attempt < 6 && i == 25_000:
			return 0, sdk.RetryAfter(errors.New("busy"), time.Millisecond)
		}
		return i, nil
	})
	var got []int
	for i, err := range flaky.All(t.Context()) {
		got = append(got, must(i, err)(t))
	}
	same(t, "rows", got, upTo(60_000))
	same(t, "counter", seen.Value(), 60_000)
	same(t, "retries", r.TaskRetries, 7)
	same(t, "callbacks", len(completions), 9)
}

// Round-robin over rows in no fixed order deals them otherwise the second time.
func TestLosingRowsThatDoNotRepeatRerunsTheirConsumers(t *testing.T) {
	r := newRig(t, engine.Options{Parallelism: 1})
	var turn atomic.Int64
	unordered := engine.Read[int](t.Context(), r.Engine, engine.Source{URL: "numbers://"})
	rotated := engine.MapPartitions(unordered, func(_ *engine.Task, rows iter.Seq[int], yield func(int) bool) error {
		all, by := slices.Collect(rows), turn.Add(1)
		slices.Values(append(all[by:], all[:by]...))(yield)
		return nil
	})
	var results atomic.Int64
	r.Subscribe(func(happened event.Event) {
		if e, ok := happened.(event.TaskEnded); ok && e.RowsOut > 0 && e.RowsOut < 100 && results.Add(1) == 2 {
			r.DropBlocks(func(owner int64, partition int) bool { return owner < e.Stage && partition == 0 })
		}
	})
	got := must(rotated.Repartition(7).Named("dealt").Collect(t.Context()))(t)
	same(t, "rows", slices.Sorted(slices.Values(got)), upTo(400))
	r.worked("dealt", 2+7, 0)
}

func TestALiveSourceIsKeptWhole(t *testing.T) {
	r := newRig(t, engine.Options{})
	live := engine.Read[int](t.Context(), r.Engine, engine.Source{URL: "numbers://", Options: sdk.Options{"live": "true"}})
	same(t, "distinct rows of both readers", r.count(live.Union(live).Distinct()), 400)
	sum := func(d engine.Dataset[int]) int { return must(d.Reduce(t.Context(), add))(t) }
	same(t, "a later job's rows", sum(live), sum(live))
}

func TestSlowPlanningHoldsUpNoOtherJob(t *testing.T) {
	r, dir := newRig(t, engine.Options{}), t.TempDir()
	gate, released := filepath.Join(dir, "gate"), filepath.Join(dir, "released")
	slow := engine.Read[int](t.Context(), r.Engine, engine.Source{URL: "numbers://", Options: sdk.Options{"wait_for": gate, "released": released}})
	var jobs sync.WaitGroup
	jobs.Go(func() { same(t, "slow", r.count(slow), 400) })
	same(t, "quick", r.count(engine.Read[int](t.Context(), r.Engine, engine.Source{URL: "numbers://"})), 400)
	must(0, os.WriteFile(gate, nil, 0o600))(t)
	jobs.Wait()
	must(0, r.Close())(t)
	must(os.Stat(released))(t)
}

func TestJobsRunAtOnceAndShareTheirWork(t *testing.T) {
	r := newRig(t, engine.Options{})
	cached := r.pairs("input", 5000, 50, 4).Persist(engine.Memory)
	sums := engine.ReduceByKey(cached, add)
	var jobs sync.WaitGroup
	for range 6 {
		jobs.Go(func() { same(t, "keys", r.count(sums), 50) })
		jobs.Go(func() { same(t, "rows", r.count(cached), 5000) })
	}
	jobs.Wait()
	same(t, "shuffles", r.Shuffles, 1)
	r.worked("input", 4, 24)
}

func TestALoopBodyCanRunAJob(t *testing.T) {
	r := newRig(t, engine.Options{Parallelism: 1})
	for _, err := range r.ints("", 100_000, 1).All(t.Context()) {
		same(t, "inner job", r.count(r.ints("", must(5, err)(t), 2)), 5)
		break
	}
}

func TestCancellingStopsAJob(t *testing.T) {
	r := newRig(t, engine.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	endless := engine.FlatMap(r.ints("", 2, 2), func(int) iter.Seq[int] {
		return func(yield func(int) bool) {
			for yield(1) {
				cancel()
			}
		}
	})
	if _, err := endless.Distinct().Count(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestTakeAndRunJobComputeFewPartitions(t *testing.T) {
	r := newRig(t, engine.Options{})
	same(t, "first rows", must(r.ints("few", 1000, 100).Take(t.Context(), 5))(t), upTo(5))
	r.worked("few", 1, 0)
	same(t, "more rows", must(r.ints("more", 1000, 100).Take(t.Context(), 35))(t), upTo(35))
	r.worked("more", 4, 0)
	got := must(engine.RunJob(t.Context(), r.ints("chosen", 100, 10), []int{7, 2}, func(task *engine.Task, rows iter.Seq[int]) ([2]int, error) {
		return [2]int{task.Partition, slices.Collect(rows)[0]}, nil
	}))(t)
	same(t, "results", got, [][2]int{{7, 70}, {2, 20}})
	r.worked("chosen", 2, 0)
}

func TestLongLineagesAndDiamondsPlan(t *testing.T) {
	r := newRig(t, engine.Options{})
	one := r.ints("", 4, 2)
	chain, unions, diamonds := one, one, engine.As[engine.Row](one)
	for i := range 10_000 {
		if unions = unions.Union(one); i%2 == 0 {
			chain = chain.Where("value >= 0")
		} else {
			chain = engine.Map(chain, func(i int) int { return i + 1 })
		}
	}
	same(t, "chain", must(chain.Collect(t.Context()))(t), []int{5000, 5001, 5002, 5003})
	same(t, "unions", r.count(unions), 40_004)
	for range 200 { // 2^200 paths
		diamonds = diamonds.Where("value < 3").Union(diamonds.Where("value > 0")).Distinct(engine.Partitions(2)).Repartition(2)
	}
	same(t, "diamonds", r.count(diamonds), 4)
	same(t, "stages drawn", strings.Count(must(diamonds.Explain(t.Context()))(t), "Stage"), r.Shuffles+1)
}

package spark_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/internal/enginetest"
	"github.com/headwater/headwater/internal/prereq"
)

func TestWorkerProcesses(t *testing.T) {
	master := useStandIn(t)
	t.Run("application", func(t *testing.T) {
		e := newEngine(t, master)
		everyday(t, e, 4)
		t.Run("killed worker", func(t *testing.T) { killing(t, e, func(p process) int { return p.Worker }) })
		t.Run("killed on the way to the driver", func(t *testing.T) { killedBeforeVisit(t, e) })
	})
	t.Run("speculation", func(t *testing.T) { speculation(t, master) })
}

func TestSpark(t *testing.T) {
	master := useSpark(t)
	hdfs := serve(t, "hdfs", "--replication", "1")
	t.Run("application", func(t *testing.T) {
		e := newEngine(t, master)
		everyday(t, e, 1)
		t.Run("locality", func(t *testing.T) { locality(t, e, hdfs) })
		t.Run("killed worker", func(t *testing.T) { killing(t, e, func(p process) int { return p.Worker }) })
		t.Run("killed executor", func(t *testing.T) { killing(t, e, func(p process) int { return p.Executor }) })
	})
	t.Run("pagerank", func(t *testing.T) { pageRank(t, master) })
	t.Run("speculation", func(t *testing.T) { speculation(t, master) })
}

func everyday(t *testing.T, e *engine.Engine, draws int) {
	t.Run("operators", func(t *testing.T) { enginetest.Operators(t, e, draws) })
	for name, test := range map[string]func(*testing.T, *engine.Engine){
		"functions": functions, "outside plugin": outsidePlugin, "files": files, "refusals": refusals, "cancelling": cancelling,
	} {
		t.Run(name, func(t *testing.T) { test(t, e) })
	}
}

type pair = engine.Pair[int, int]

type modulo struct{}

func (modulo) Partition(key, partitions int) int { return key % partitions }

type weighing struct {
	Weights engine.Broadcast[[]int]
	Seen    *engine.Counter
}

var weigh = engine.Register("weigh", func(d engine.Dataset[int], w weighing) engine.Dataset[pair] {
	weighed := engine.TryMap(d, func(t *engine.Task, n int) (pair, error) {
		w.Seen.Add(t, 1)
		fmt.Print(n) // must not disturb the worker's answers
		return engine.KV(n%3, n*w.Weights.Value()[n%3]), nil
	})
	return engine.ReduceByKey(engine.PartitionBy(weighed, engine.Custom[int](3, modulo{})), func(a, b int) int { return a + b })
})

func functions(t *testing.T, e *engine.Engine) {
	seen := e.NewCounter()
	sums := weigh(engine.Parallelize(e, upTo(9), 4), weighing{engine.NewBroadcast([]int{1, 10, 100}), seen})
	same(t, "sums", must(sums.Collect(t.Context()))(t), []pair{engine.KV(0, 9), engine.KV(1, 120), engine.KV(2, 1500)})
	same(t, "rows counted", seen.Value(), 9)

	// A function in the driver can be retried after it has read its rows.
	lengths := must(engine.RunJob(t.Context(), sums, nil, func(task *engine.Task, rows iter.Seq[pair]) (int, error) {
		if n := len(slices.Collect(rows)); task.Attempt > 0 {
			return n, nil
		}
		return 0, errors.New("once more")
	}))(t)
	same(t, "rows by partition", lengths, []int{1, 1, 1})
}

func outsidePlugin(t *testing.T, e *engine.Engine) {
	for _, c := range []struct {
		mood     string
		attempts int // at the first partition
		failure  string
	}{
		{"single", 1, ""}, {"throttled", 7, ""}, {"crashing", 2, ""}, {"failing", 4, "after 4 attempts"}, {"broken", 1, "never"},
	} {
		t.Run(c.mood, func(t *testing.T) {
			w := watch(t, e)
			rows, err := engine.Read[int64](t.Context(), e, engine.Source{URL: "moody://" + c.mood + t.TempDir()}).Collect(t.Context())
			if c.failure != "" {
				fails(t, err, c.failure)
			} else {
				same(t, "rows", must(rows, err)(t), []int64{0, 1, 2, 3})
			}
			same(t, "attempts", w.count(func(task event.TaskEnded) bool { return task.Partition == 0 }), c.attempts)
		})
	}
}

func files(t *testing.T, e *engine.Engine) {
	out, numbers := filepath.Join(t.TempDir(), "out"), engine.Parallelize(e, upTo(50_000), 5).Checkpoint()
	check(t, numbers.Write(t.Context(), engine.Sink{URL: out}))
	for _, url := range []string{out, numbers.CheckpointURL()} {
		same(t, url, must(engine.Read[int](t.Context(), e, engine.Source{URL: url}).Collect(t.Context()))(t), upTo(50_000))
	}
	same(t, "entries beside the output", len(must(os.ReadDir(filepath.Dir(out)))(t)), 1)
}

func refusals(t *testing.T, e *engine.Engine) {
	w, numbers := watch(t, e), engine.Parallelize(e, upTo(4), 2)
	_, err := engine.Map(numbers, func(n int) int { return n }).Count(t.Context())
	fails(t, err, "engine.Register")
	// The workers started before this change of folder, so relative paths mean something else to them.
	t.Chdir(t.TempDir())
	check(t, os.WriteFile("private.txt", []byte("a\n"), 0o600))
	fails(t, numbers.Write(t.Context(), engine.Sink{URL: "out"}), "cannot see this path")
	_, err = engine.Read[string](t.Context(), e, engine.Source{URL: "private.txt"}).Count(t.Context())
	fails(t, err, "cannot see this path")
	same(t, "tasks run", len(w.tasks), 0)
}

// stall holds up the first attempt at the first partition, after its rows, until that is cancelled.
var stall = engine.Register("stall", func(d engine.Dataset[int], _ bool) engine.Dataset[int] {
	return engine.MapPartitions(d, func(t *engine.Task, rows iter.Seq[int], yield func(int) bool) error {
		rows(yield)
		if t.Partition == 0 && t.Attempt == 0 {
			<-t.Done()
		}
		return t.Err()
	})
})

func cancelling(t *testing.T, e *engine.Engine) {
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	_, err := stall(engine.Parallelize(e, upTo(4), 2), true).Count(ctx)
	same(t, "error", err, context.DeadlineExceeded)
}

func speculation(t *testing.T, master string) {
	const rows = 200_000
	e := newEngine(t, master, "spark.speculation=true", "spark.speculation.quantile=0.5", "spark.speculation.efficiency.enabled=false")
	w, out := watch(t, e), filepath.Join(t.TempDir(), "out")
	check(t, stall(engine.Parallelize(e, upTo(rows), 8), true).Write(t.Context(), engine.Sink{URL: out, Format: "csv"}))
	same(t, "second attempts that won the stalled task", w.count(func(task event.TaskEnded) bool { return task.Partition == 0 && task.Attempt > 0 && task.Err == nil }), 1)
	same(t, "rows", must(engine.Read[int](t.Context(), e, engine.Source{URL: out}).Collect(t.Context()))(t), upTo(rows))
	same(t, "entries beside the output", len(must(os.ReadDir(filepath.Dir(out)))(t)), 1)
}

func locality(t *testing.T, e *engine.Engine, hdfs string) {
	const rows = 3_000_000
	check(t, engine.Parallelize(e, upTo(rows), 6).Write(t.Context(), engine.Sink{URL: hdfs + "/numbers", Format: "csv"}))
	numbers := engine.Read[int](t.Context(), e, engine.Source{URL: hdfs + "/numbers", MinPartitions: 20}).Persist(engine.Memory)
	for _, pass := range []struct {
		level   event.Locality
		percent int
	}{{event.NodeLocal, 90}, {event.ProcessLocal, 100}} {
		w := watch(t, e)
		same(t, "rows", must(numbers.Count(t.Context()))(t), rows)
		if t.Log(w.Locality); w.Tasks < 20 || 100*w.Locality[pass.level] < pass.percent*w.Tasks {
			t.Errorf("of %d tasks, too few were %s", w.Tasks, pass.level)
		}
	}
}

func pageRank(t *testing.T, master string) {
	program := filepath.Join(t.TempDir(), "pagerank")
	check(t, exec.Command("go", "build", "-o", program, filepath.Join(prereq.Root(), "examples", "pagerank")).Run())
	ranks := func(arguments ...string) (rows []string) {
		cmd := exec.Command(program, arguments...)
		cmd.Stderr = os.Stderr
		for _, line := range strings.Fields(string(must(cmd.Output())(t)))[1:] {
			page, rank, _ := strings.Cut(line, ",")
			rows = append(rows, fmt.Sprintf("%s %.9f", page, must(strconv.ParseFloat(rank, 64))(t))) // sums depend on their order
		}
		return slices.Sorted(slices.Values(rows))
	}
	same(t, "ranks", ranks("-master", master), ranks())
}

// A process is where a task ran.
type process struct{ Worker, Executor int }

var locate = engine.Register("locate", func(d engine.Dataset[int], _ bool) engine.Dataset[process] {
	return engine.Map(d, func(int) process { return process{os.Getpid(), os.Getppid()} })
})

// someWorker returns the name and the process of a worker, once two are at work.
func someWorker(t *testing.T, e *engine.Engine) (name string, p process) {
	for {
		w := watch(t, e)
		places := must(locate(engine.Parallelize(e, upTo(8), 8), true).Collect(t.Context()))(t)
		first := w.tasks[0]
		if w.count(func(task event.TaskEnded) bool { return task.Worker != first.Worker }) > 0 && first.Err == nil {
			return first.Worker, places[first.Partition]
		}
	}
}

// killing kills a process between the first reducer and the rest.
func killing(t *testing.T, e *engine.Engine, pick func(process) int) {
	const rows, partitions = 120_000, 24
	victim, p := someWorker(t, e)
	cached := engine.Parallelize(e, upTo(rows), partitions).Named("cached").Persist(engine.Level{Memory: true, Replicas: 2})
	must(cached.Count(t.Context()))(t)

	var (
		w    = watch(t, e)
		maps = func(task event.TaskEnded) bool { return task.Stage == w.tasks[0].Stage && task.Err == nil }
		kill = sync.OnceFunc(func() { _ = syscall.Kill(pick(p), syscall.SIGKILL) })
	)
	defer e.Subscribe(func(happened event.Event) {
		if task, ok := happened.(event.TaskEnded); ok && task.Stage != w.tasks[0].Stage {
			kill()
			time.Sleep(20 * time.Millisecond) // so that the other reducers do not outrun its death
		}
	})()
	got := must(cached.Repartition(partitions).Collect(t.Context()))(t)
	same(t, "rows", slices.Sorted(slices.Values(got)), upTo(rows))
	share := w.count(func(task event.TaskEnded) bool { return maps(task) && task.Worker == victim })
	if t.Logf("the victim had %d of %d maps", share, partitions); share == 0 {
		t.Error("the victim ran no map")
	}
	same(t, "maps run", w.count(maps), partitions+share)
	same(t, "cached partitions computed again", w.Datasets["cached"].Computed, 0)
}

func killedBeforeVisit(t *testing.T, e *engine.Engine) {
	_, p := someWorker(t, e)
	kill := sync.OnceFunc(func() { _ = syscall.Kill(p.Worker, syscall.SIGKILL) })
	parts := must(engine.RunJob(t.Context(), engine.Parallelize(e, upTo(800), 16), nil, func(_ *engine.Task, rows iter.Seq[int]) ([]int, error) {
		kill()
		return slices.Collect(rows), nil
	}))(t)
	same(t, "rows", slices.Concat(parts...), upTo(800))
}

func TestMistakesBeforeStarting(t *testing.T) {
	master := useStandIn(t)
	_, err := engine.New(engine.Options{Master: master, SparkConf: map[string]string{"spark.dynamicAllocation.enabled": "true"}})
	fails(t, err, "must be false")
	check(t, os.WriteFile(filepath.Join(os.Getenv("SPARK_HOME"), "bin", "spark-submit"), []byte("#!/bin/sh\necho no such queue >&2\nexit 1\n"), 0o700))
	_, err = engine.Parallelize(newEngine(t, master), upTo(1), 1).Count(t.Context())
	fails(t, err, "no such queue")
	t.Setenv("SPARK_HOME", "")
	t.Setenv("PATH", t.TempDir())
	_, err = engine.New(engine.Options{Master: master})
	fails(t, err, "pip install pyspark")
}

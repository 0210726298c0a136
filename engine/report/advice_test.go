package report_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/report"
	"github.com/headwater/headwater/internal/prereq"
)

func TestAdviceAppearsAndGoesOnceFollowed(t *testing.T) {
	removed, added := regexp.MustCompile(`(?m)^.*#-\n`), regexp.MustCompile(`(?m)^#\+`)
	for trouble, want := range map[event.Trouble]struct {
		dataset, says string
		planned       bool
	}{
		event.Recomputed:          {"orders", "computed 2 times.*`select: \\[customer_id, status, net\\]`.*`persist: memory_and_disk`", true},
		event.PersistUsedOnce:     {"orders", "Remove its `persist`", true},
		event.PersistBeforeFilter: {"orders", "status = 'shipped'.*Move that `filter`", true},
		event.StarvingCoalesce:    {"words", "8 partitions use 1 of 4 cores.*`repartition: 1`", true},
		event.SmallPartitions:     {"orders", "2,000 partitions.*repartition", true},
		event.CacheTooSmall:       {"pairs", `needed ([5-9]\.\d|[12]\d) MiB.*memory_and_disk`, false}, // less where blocks are packed
		event.Skew:                {"pairs", `keys: status = 'shipped' \(about [678]\d%\)`, false},
		event.LargePartitions:     {"pairs", "in 1 partition.*`partitions: 16`", false},
	} {
		t.Run(string(trouble), func(t *testing.T) {
			t.Parallel()
			source := read(t, "examples/troubles/"+string(trouble)+".yaml")
			before := run(t, source, 4<<20, nil)
			if len(before.Advice) != 1 || before.Error != "" {
				t.Fatalf("got the advice %v and the error %q", before.Advice, before.Error)
			}
			a := before.Advice[0]
			if a.Trouble != trouble || a.Dataset != want.dataset || !regexp.MustCompile(want.says).MatchString(a.Finding+a.Remedy) {
				t.Errorf("got %+v, want %+v", a, want)
			}
			if planned := len(before.planned) > 0; planned != want.planned {
				t.Errorf("known from the plan: %v", planned)
			}
			after := run(t, added.ReplaceAllString(removed.ReplaceAllString(source, ""), "  "), 4<<20, nil)
			if len(after.Advice) > 0 || after.rows != before.rows || after.rows == "" {
				t.Errorf("once followed: the advice %v, the error %q and\n%s\nin place of\n%s", after.Advice, after.Error, after.rows, before.rows)
			}
		})
	}
}

func troubles(r *report.Report) string {
	var found []string
	for _, a := range r.Advice {
		found = append(found, fmt.Sprint(a.Dataset, ":", a.Trouble))
	}
	return strings.Join(found, " ") + r.Error
}

func TestOnlyRealTroublesDrawAdvice(t *testing.T) {
	const (
		orders  = "read: examples/data/orders.parquet"
		readers = `
  b: [from: a, {aggregate: {compute: [sum(price) AS x]}}, print: csv]
  c: [from: a, {aggregate: {compute: [max(customer_id) AS x]}}, print: csv]`
		grouped = "{aggregate: {by: [customer_id], compute: [sum(price) AS price]}}"
	)
	for name, c := range map[string]struct{ datasets, want string }{
		"one file, two pushdowns":     {"a: [" + orders + "]" + readers, ""},
		"one file, whole, twice":      {"a: [" + orders + "]\n  b: [from: a, print: csv]\n  c: [from: a, print: jsonl]", "a:recomputed"},
		"a shuffle is kept anyway":    {"a: [" + orders + ", " + grouped + "]" + readers, ""},
		"only the fork is named":      {"z: [" + orders + ", filter: price > 5]\n  a: [from: z, derive: [price * 2 AS price]]" + readers, "a:recomputed"},
		"a fork within one output":    {"a: [" + orders + ", derive: [price * 2 AS price]]\n  b: [from: a, union: [a], print: csv]", "a:recomputed"},
		"a checkpoint keeps it":       {"a: [" + orders + ", filter: price > 5, checkpoint: reliable]" + readers, ""},
		"a checkpoint used once":      {"a: [" + orders + ", persist: memory, checkpoint: reliable, print: csv]", ""},
		"a filter of a cache":         {"z: [" + orders + ", persist: memory, print: csv]\n  a: [from: z, filter: price > 5]" + readers, ""},
		"filters that differ":         {"a: [" + orders + ", persist: disk]\n  b: [from: a, filter: price > 5, print: csv]\n  c: [from: a, filter: price > 6, print: csv]", ""},
		"a filter in each reader":     {"a: [" + orders + ", persist: disk]\n  b: [from: a, filter: price > 5, print: csv]\n  c: [from: a, filter: price > 5 AND discount > 0, print: csv]", "a:persist_before_filter"},
		"a coalesce of few groups":    {"a: [" + orders + ", repartition: 8, " + grouped + ", coalesce: 1, print: csv]", ""},
		"a coalesce that fills cores": {"a: [" + orders + ", repartition: 16, coalesce: 4, print: csv]", ""},
		"a source cut too fine":       {"a: [{read: {url: LICENSE, format: text, min_partitions: 300}}, print: csv]", "a:small_partitions"},
		"a reader after a write": {
			"a: [" + orders + ", persist: memory, write: '${out}']\n  b: [read: '${out}', union: [a], print: csv]", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := run(t, "vars: {out: null}\ndatasets:\n  "+c.datasets, 0, map[string]string{"out": t.TempDir() + "/out"})
			if got := troubles(o.Report); got != c.want {
				t.Errorf("got %q, want %q: %v", got, c.want, o.Advice)
			}
		})
	}
}

func TestExamplesDrawNoAdvice(t *testing.T) {
	healthy := func(t *testing.T, path string, vars map[string]string) {
		if o := run(t, read(t, path), 0, vars); troubles(o.Report) != "" {
			t.Errorf("%s: %v %s", path, o.Advice, o.Error)
		}
	}
	healthy(t, "examples/orders.yaml", nil)
	healthy(t, "examples/words.yaml", nil)
	healthy(t, "examples/shared.yaml", map[string]string{"out": t.TempDir()})
	t.Run("tpch", func(t *testing.T) {
		data, python := t.TempDir(), prereq.Env(t, "HEADWATER_PYTHON", "Python with the packages of bench/requirements.txt")
		if out, err := exec.Command(filepath.Join(filepath.Dir(python), "tpchgen-cli"), "parquet", "-s", "0.05", "--output-dir", data).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		queries, _ := filepath.Glob("examples/tpch/*.yaml")
		if len(queries) == 0 {
			t.Fatal("no queries")
		}
		for _, path := range queries {
			healthy(t, path, map[string]string{"data": data})
		}
	})
}

func TestAdviceOnLongLineagesOfDiamonds(t *testing.T) {
	e, _ := newEngine(t, 0)
	d := engine.Parallelize(e, []int{1, 2}, 1)
	for range 1000 {
		d = d.Union(d).Repartition(1)
	}
	mapped := engine.Map(d, func(i int) int { return i }).Named("mapped")
	advice, err := e.Advise(t.Context(), mapped, mapped)
	check(t, err)
	if last := advice[len(advice)-1]; last.Dataset != "mapped" || last.Trouble != event.Recomputed {
		t.Errorf("got %v", last)
	}
}

func TestCacheThatEvicts(t *testing.T) {
	e, r := newEngine(t, 8<<20)
	noise := make([]int64, 2<<20) // which a block cannot pack
	for i := range noise {
		noise[i] = int64(i) * 0x1e3779b97f4a7c15
	}
	numbers := engine.Parallelize(e, noise, 32).Persist(engine.Memory).Named("numbers")
	for range 2 {
		_, err := numbers.Count(t.Context())
		check(t, err)
	}
	r.End(nil)
	if c := r.Cache[0]; troubles(r) != "numbers:cache_too_small" || c.NeededBytes < 16<<20 || c.NeededBytes > 24<<20 {
		t.Errorf("got %v and %d bytes needed", r.Advice, c.NeededBytes)
	}
}

func TestOneHugePartitionOfASource(t *testing.T) {
	for tasks, want := range map[int]string{1: "logs:large_partitions", 4: ""} {
		r := report.New()
		r.Observe(event.StageStarted{Stage: 1, Tasks: tasks, Parallelism: 4, Nodes: []event.Node{{ID: 2, Label: "Scan", Dataset: "logs", Partitions: tasks}}})
		for partition := range tasks {
			r.Observe(event.TaskEnded{Stage: 1, Partition: partition, Metrics: event.Metrics{RowsIn: 1e7, BytesIn: 1 << 30}})
		}
		r.Observe(event.StageEnded{Stage: 1})
		if r.End(nil); troubles(r) != want {
			t.Errorf("%d tasks: got %v", tasks, r.Advice)
		}
	}
}

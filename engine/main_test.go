package engine_test

import (
	"context"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/engine/report"
	"github.com/headwater/headwater/plugins"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

var testPlugins = append(plugins.Bundled(), sdk.Plugin{Name: "numbers", Schemes: []string{"numbers"}, Source: numbers{}})

func TestMain(m *testing.M) {
	engine.Init(testPlugins...)
	m.Run()
}

// numbers is a source of four partitions of 100 numbers, on the hosts a, b, a, b.
type numbers struct{}

type numbersOptions struct {
	Live     bool   `option:"live" help:"give other numbers every time"`
	Ordered  bool   `option:"ordered" help:"promise the same order every time"`
	WaitFor  string `option:"wait_for" help:"plan once this file exists"`
	Released string `option:"released" help:"create this file when a scan is released"`
}

var numbersSchema = arrow.NewSchema([]arrow.Field{column.Field("n", arrow.PrimitiveTypes.Int64)}, nil)

func (numbers) Options() any { return new(numbersOptions) }

func (numbers) Schema(context.Context, sdk.Target) (*arrow.Schema, error) { return numbersSchema, nil }

func (numbers) GetPartitions(ctx context.Context, scan sdk.Scan) (plan sdk.Plan, err error) {
	for path := scan.Options["wait_for"]; path != "" && ctx.Err() == nil; time.Sleep(time.Millisecond) {
		if _, err := os.Stat(path); err == nil {
			break
		}
	}
	for i := range byte(4) {
		plan.Partitions = append(plan.Partitions, sdk.Partition{Spec: []byte{i}, Rows: 100})
	}
	if scan.Options["live"] != "" {
		plan.Repeats = sdk.Unrepeatable
	} else if scan.Options["ordered"] != "" {
		plan.Repeats = sdk.SameOrder
	}
	return plan, nil
}

func (numbers) GetPreferredLocations(_ context.Context, _ sdk.Target, p sdk.Partition) ([]sdk.Location, error) {
	return []sdk.Location{{Host: string('a' + p.Spec[0]%2)}}, nil
}

func (numbers) Compute(_ context.Context, task sdk.Task, out *sdk.Emitter) error {
	b, first := column.NewBatch(numbersSchema), 100*int64(task.Partition.Spec[0])
	if b.Len = 100; task.Options["live"] != "" {
		first = time.Now().UnixNano()
	}
	for i := range column.Extend[int64](b.Columns[0], b.Len) {
		column.Values[int64](b.Columns[0])[i] = first + int64(i)
	}
	return out.Emit(b)
}

func (numbers) Release(_ context.Context, target sdk.Target, _ []byte) error {
	if path := target.Options["released"]; path != "" {
		return os.WriteFile(path, nil, 0o600)
	}
	return nil
}

// A rig is an engine, and the work that it has done.
type rig struct {
	*engine.Engine
	*report.Report
	t *testing.T
}

func newRig(t *testing.T, options engine.Options) rig {
	t.Helper()
	options.TempDir, options.PluginPath = t.TempDir(), []string{}
	if options.Parallelism == 0 {
		options.Parallelism = 2
	}
	e, err := engine.New(options)
	if err != nil {
		t.Fatal(err)
	}
	r := rig{e, report.New(), t}
	e.Subscribe(r.Observe)
	t.Cleanup(func() {
		if err := e.Close(); err != nil {
			t.Error(err)
		}
		if left, _ := os.ReadDir(options.TempDir); len(left) > 0 || e.MemoryUsed() != 0 {
			t.Errorf("the engine left %d spill folders and %d bytes reserved", len(left), e.MemoryUsed())
		}
	})
	return r
}

// ints returns 0 to n-1, under a name.
func (r rig) ints(name string, n, partitions int) engine.Dataset[int] {
	return engine.Parallelize(r.Engine, upTo(n), partitions).Named(name)
}

// pairs returns (i % keys, i) for i from 0 to n-1.
func (r rig) pairs(name string, n, keys, partitions int) engine.Dataset[engine.Pair[int, int]] {
	return engine.Map(r.ints("", n, partitions), func(i int) engine.Pair[int, int] { return engine.KV(i%keys, i) }).Named(name)
}

func upTo(n int) []int {
	values := make([]int, n)
	for i := range values {
		values[i] = i
	}
	return values
}

func (r rig) count(d interface {
	Count(context.Context) (int64, error)
},
) int {
	r.t.Helper()
	return int(must(d.Count(r.t.Context()))(r.t))
}

func (r rig) properties(d interface {
	Properties(context.Context) (engine.Properties, error)
},
) engine.Properties {
	r.t.Helper()
	return must(d.Properties(r.t.Context()))(r.t)
}

// worked checks how often a dataset's partitions were computed, and read from its cache.
func (r rig) worked(name string, computed, hits int) {
	r.t.Helper()
	got := r.Datasets[name]
	if got == nil {
		got = new(report.Dataset)
	}
	if got.Computed != computed || got.CacheHits != hits {
		r.t.Errorf("%s: computed %d partitions and hit %d, want %d and %d", name, got.Computed, got.CacheHits, computed, hits)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %.300s, want %.300s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func fails(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func add(a, b int) int { return a + b }

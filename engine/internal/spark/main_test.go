package spark_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/report"
	"github.com/headwater/headwater/internal/prereq"
	"github.com/headwater/headwater/plugins"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

func TestMain(m *testing.M) {
	switch {
	case os.Getenv(standInVariable) != "":
		standIn()
	case filepath.Base(os.Args[0]) == "headwater-plugin-moody":
		sdk.Serve(sdk.Plugin{Name: "moody", Schemes: []string{"moody"}, Source: moody{}})
	default:
		engine.Init(plugins.Bundled()...)
		m.Run()
	}
}

// moody is an outside plugin with four partitions of one row, which misbehaves as its URL says.
type moody struct{}

var moodySchema = arrow.NewSchema([]arrow.Field{column.Field("n", arrow.PrimitiveTypes.Int64)}, nil)

func (moody) Schema(context.Context, sdk.Target) (*arrow.Schema, error) { return moodySchema, nil }

func (moody) GetPartitions(_ context.Context, scan sdk.Scan) (plan sdk.Plan, _ error) {
	for i := range byte(4) {
		plan.Partitions = append(plan.Partitions, sdk.Partition{Spec: []byte{i}})
	}
	if strings.HasPrefix(scan.URL, "moody://single") {
		plan.MaxConcurrency = 1
	}
	return plan, nil
}

func (moody) Compute(_ context.Context, task sdk.Task, out *sdk.Emitter) error {
	_, mood, folder := sdk.SplitURL(task.URL)
	claim := func(name any) bool { return os.Mkdir(filepath.Join(folder, fmt.Sprint(name)), 0o700) == nil }
	switch first := task.Partition.Spec[0] == 0; {
	case mood == "single":
		if !claim("turn") {
			return sdk.Permanent(errors.New("two at once"))
		}
		time.Sleep(100 * time.Millisecond)
		_ = os.Remove(filepath.Join(folder, "turn"))
	case mood == "throttled" && first:
		for i := range 6 {
			if claim(i) {
				return sdk.RetryAfter(errors.New("slow down"), time.Millisecond)
			}
		}
	case mood == "crashing" && first && claim("crash"):
		os.Exit(3)
	case mood == "failing" && first:
		return errors.New("try again")
	case mood == "broken" && first:
		return sdk.Permanent(errors.New("never"))
	}
	b := column.NewBatch(moodySchema)
	b.Len, column.Extend[int64](b.Columns[0], 1)[0] = 1, int64(task.Partition.Spec[0])
	return out.Emit(b)
}

// serve runs a cluster's script until the test ends, and returns its URL. To test
// on a cluster that is already running, set HEADWATER_SPARK_URL or HEADWATER_HDFS_URL.
func serve(t *testing.T, example string, arguments ...string) (url string) {
	if url = os.Getenv("HEADWATER_" + strings.ToUpper(example) + "_URL"); url != "" {
		return url
	}
	cmd := exec.Command(script(example), arguments...)
	cmd.Stderr = os.Stderr
	out := must(cmd.StdoutPipe())(t)
	check(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait() })
	return strings.TrimSpace(must(bufio.NewReader(out).ReadString('\n'))(t))
}

func script(example string) string {
	return filepath.Join(prereq.Root(), "examples", example, "cluster.sh")
}

// useSpark starts a real cluster with a worker beside each datanode of examples/hdfs.
func useSpark(t *testing.T) (master string) {
	prereq.Env(t, "HEADWATER_SPARK", "Spark and HDFS clusters, which take Java, Maven and pyspark: run .ci/spark.sh")
	t.Setenv("SPARK_HOME", strings.TrimSpace(string(must(exec.Command(script("spark"), "--home").Output())(t))))
	t.Setenv("SPARK_LOCAL_IP", "127.0.0.1")
	return serve(t, "spark", "--workers", "3")
}

// lightJVM starts sooner on a small machine.
const lightJVM = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1"

func newEngine(t *testing.T, master string, conf ...string) *engine.Engine {
	options := engine.Options{
		Master: master, Memory: 256 << 20, PluginPath: []string{t.TempDir()}, CheckpointDir: t.TempDir(),
		SparkConf: map[string]string{"spark.ui.enabled": "false", "spark.driver.extraJavaOptions": lightJVM, "spark.executor.extraJavaOptions": lightJVM},
	}
	if options.Parallelism = 3; master == "spark://stand-in" {
		options.Parallelism = 4
	}
	for _, setting := range conf {
		key, value, _ := strings.Cut(setting, "=")
		options.SparkConf[key] = value
	}
	check(t, os.Symlink(must(os.Executable())(t), filepath.Join(options.PluginPath[0], "headwater-plugin-moody")))
	e := must(engine.New(options))(t)
	t.Cleanup(func() { check(t, e.Close()) })
	return e
}

// work is what an engine has done since it was watched.
type work struct {
	*report.Report
	mu    sync.Mutex
	tasks []event.TaskEnded
}

func watch(t *testing.T, e *engine.Engine) *work {
	w := &work{Report: report.New()}
	t.Cleanup(e.Subscribe(func(happened event.Event) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.Observe(happened)
		if task, ok := happened.(event.TaskEnded); ok {
			w.tasks = append(w.tasks, task)
		}
	}))
	return w
}

func (w *work) count(match func(event.TaskEnded) bool) (n int) {
	for _, task := range w.tasks {
		if match(task) {
			n++
		}
	}
	return n
}

func upTo(n int) []int {
	values := make([]int, n)
	for i := range values {
		values[i] = i
	}
	return values
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %.300s, want %.300s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func fails(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got the error %v, want one that says %q", err, phrase)
	}
}

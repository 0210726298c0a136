package engine_test

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/internal/enginetest"
	"github.com/headwater/headwater/sdk"
)

var (
	faultRuns  = flag.Int("faults", 6, "how many seeds TestFaults runs")
	firstFault = flag.Uint64("first-fault", 2, "the first of them")
)

// Every seed draws a pipeline and one or two kinds of fault. It runs in a process
// of its own, whose limits it can lower, and whose timeout shows a hang.
func TestFaults(t *testing.T) {
	if theStorm != nil {
		runInStorm(t, theStorm)
		return
	}
	var (
		mu     sync.Mutex
		counts = map[string]int{}
	)
	t.Cleanup(func() {
		for _, outcome := range slices.Sorted(maps.Keys(counts)) {
			t.Logf("%4d  %s", counts[outcome], outcome)
		}
	})
	for i := range uint64(*faultRuns) {
		seed := *firstFault + i
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			dir, temp := t.TempDir(), t.TempDir()
			must(0, os.Mkdir(filepath.Join(dir, "storm"), 0o700))(t)
			run := exec.Command(must(os.Executable())(t), "-test.run=^TestFaults$", "-test.timeout=2m", "-test.v")
			run.Env = append(os.Environ(), fmt.Sprint(stormVariable, "=", seed, " ", dir), "TMPDIR="+temp)
			printed, err := run.CombinedOutput()
			if err != nil {
				t.Fatalf("%v\n%s", err, printed)
			}
			same(t, "temporary files", namesIn(temp), nil)
			mu.Lock()
			defer mu.Unlock()
			counts[string(regexp.MustCompile("outcome of (.*)").FindSubmatch(printed)[1])]++
		})
	}
}

// A trial is a random pipeline over files, and the folder that it writes.
type trial struct {
	*storm
	t      *testing.T
	engine *engine.Engine
	inputs []enginetest.Table
	// sources has where each input is stored.
	sources []engine.Source
	sink    engine.Sink
	last    enginetest.Table
	failed  bool // some action has, for a good reason
}

func runInStorm(t *testing.T, s *storm) {
	must(os.ReadFile("/proc/self/stat"))(t) // the runtime opens descriptors of its own with the first file
	descriptors := namesIn("/proc/self/fd")
	random := rand.New(rand.NewPCG(s.seed, 5))
	url := func(name string) string {
		return oneOf(random, "faulty://", "faulty://", "faulty://", "") + filepath.Join(s.dir, name)
	}
	options := engine.Options{Parallelism: 1 + random.IntN(4), Memory: engine.MinMemory, CheckpointDir: url("checkpoints"), PluginPath: []string{}}
	size := oneOf(random, 3000, 12_000)
	if !s.has("damaged blocks") && !s.has("little shared memory") {
		options.Memory, size = oneOf[int64](random, engine.MinMemory, 1<<30), oneOf(random, 30, 500, 3000, size)
		t.Setenv("HEADWATER_TRANSPORT", oneOf(random, "", "", "ipc"))
	}
	e := must(engine.New(options))(t)
	if s.has("freeze") || s.has("few descriptors") {
		e.SetPatience(time.Second)
	}
	if random.IntN(2) == 0 {
		e.LimitBroadcasts(int64(random.IntN(3)) * 20_000)
	}
	e.Subscribe(func(happened event.Event) {
		switch happened.(type) {
		case event.StageStarted, event.TaskEnded:
			s.strike(s.rate)
		}
	})
	r := &trial{storm: s, t: t, engine: e}
	for i, format := range []string{"parquet", "csv"} {
		input, source := enginetest.NewTable(e, random, format, size>>i), sourceOf(url(format), format)
		source.MinPartitions = random.IntN(6)
		must(0, input.Write(t.Context(), engine.Sink{URL: source.URL, Format: format}))(t)
		r.inputs, r.sources = append(r.inputs, input), append(r.sources, source)
	}
	r.sink = engine.Sink{URL: url("output/table"), Format: oneOf(random, "parquet", "csv"), Mode: oneOf(random, sdk.ModeError, sdk.ModeOverwrite, sdk.ModeAppend)}
	r.run()

	must(0, e.Close())(t)
	r.checkCheckpoints(options)
	same(t, "bytes reserved", e.MemoryUsed(), 0)
	same(t, "processes", childrenOf(s.driver), nil)
	goleak.VerifyNone(t, goleak.IgnoreTopFunction("testing.(*T).Run"))
	same(t, "descriptors", namesIn("/proc/self/fd"), descriptors)
	outcome := "exact result"
	if r.failed {
		outcome = "clear error"
	} else if s.tally("faults") == 0 {
		outcome = "exact result, as no fault struck"
	}
	kind := s.kinds[0].name
	if s.kinds[len(s.kinds)-1].name != kind {
		kind = "two kinds at once"
	}
	t.Logf("outcome of %s: %s", kind, outcome)
}

func sourceOf(url, format string) engine.Source {
	source := engine.Source{URL: url, Format: format}
	if format == "csv" {
		source.Options = sdk.Options{"schema": "k INT, j BIGINT, s STRING, f DOUBLE, v BIGINT", "header": "true", "empty_rows": "keep"}
	}
	return source
}

// build makes the pipeline afresh, and the same each time.
func (r *trial) build() {
	random, tables := rand.New(rand.NewPCG(r.seed, 6)), slices.Clone(r.inputs)
	for i, source := range r.sources {
		tables[i].Dataset = engine.Read[enginetest.Record](r.t.Context(), r.engine, source)
	}
	random.Shuffle(len(tables), func(i, j int) { tables[i], tables[j] = tables[j], tables[i] })
	tables = enginetest.Grow(random, tables, 1+random.IntN(5))
	r.last = tables[len(tables)-1]
	switch marked := oneOf(random, r.last, oneOf(random, tables[1:]...)); {
	case r.has("damaged checkpoint"):
		r.last.Checkpoint()
	case random.IntN(4) == 0:
		marked.Checkpoint()
	case random.IntN(8) == 0:
		marked.LocalCheckpoint()
	}
	if r.has("damaged blocks") || random.IntN(4) == 0 {
		oneOf(random, r.last, r.last, tables[len(tables)-2]).Unpersist().Persist(engine.Disk)
	}
}

// rebuild is build if a source could not be opened the last time.
func (r *trial) rebuild() {
	if r.last.Err() != nil {
		r.build()
	}
}

func (r *trial) collect() error {
	r.rebuild()
	got, err := r.last.Collect(r.t.Context())
	if difference := enginetest.Difference(got, r.last.Want, r.last.Ordered); err == nil && difference != "" {
		r.t.Errorf("wrong rows: %s", difference)
	}
	return err
}

func (r *trial) write(mode sdk.Mode) error {
	r.rebuild()
	sink := r.sink
	sink.Mode = mode
	return r.last.Write(r.t.Context(), sink)
}

// holds returns an error unless the output has these rows.
func (r *trial) holds(want []enginetest.Record) error {
	got, err := engine.Read[enginetest.Record](r.t.Context(), r.engine, sourceOf(r.sink.URL, r.sink.Format)).Collect(r.t.Context())
	if err != nil && (want != nil || !errors.Is(err, fs.ErrNotExist)) {
		return err
	}
	if difference := enginetest.Difference(got, want, false); difference != "" {
		return errors.New("the output has " + difference)
	}
	return nil
}

// excuse checks that an error names one of the storm's faults.
func (r *trial) excuse(action string, err error) {
	if err == nil {
		return
	}
	r.t.Logf("%s: %v", action, err)
	r.failed = true
	if strings.Contains(err.Error(), "panic") || !slices.ContainsFunc(r.kinds, func(k faultKind) bool {
		return k.excuse != "" && regexp.MustCompile(k.excuse).MatchString(err.Error())
	}) {
		r.t.Error("that error does not name its cause")
	}
}

// lostForGood matches the errors of a dataset whose only copy is gone.
var lostForGood = regexp.MustCompile(`a local checkpoint cut its lineage|checkpoint is damaged|\.checkpoint: .*no such file`)

func (r *trial) run() {
	t := r.t
	var old []enginetest.Record
	if r.sink.Mode != sdk.ModeError {
		old = r.inputs[1].Want
		must(0, r.inputs[1].Write(t.Context(), r.sink))(t)
	}
	var first, written, second error
	must(0, r.during(func() { first = r.collect() }, func() { written = r.write(r.sink.Mode) }, func() { second = r.collect() }))(t)
	for _, kind := range r.kinds {
		t.Logf("%s, at a rate of %v", kind.name, r.rate)
	}
	t.Logf("%s, to %+v", r.last.Recipe, r.sink)
	r.excuse("collect", first)
	r.excuse("write", written)
	r.excuse("collect again", second)
	if r.failed && r.has("few descriptors") {
		time.Sleep(1200 * time.Millisecond) // a gRPC server that could not accept a connection pauses for up to 1 s
	}

	switch want := r.last.Want; {
	case written == nil && r.sink.Mode == sdk.ModeAppend:
		same(t, "after the append", r.holds(slices.Concat(old, want)), nil)
	case written == nil:
		same(t, "after the write", r.holds(want), nil)
	case !errors.Is(written, engine.ErrInDoubt):
		same(t, "after the failed write", r.holds(old), nil)
	}

	err := r.collect()
	if err != nil && lostForGood.MatchString(err.Error()) {
		r.excuse("collect after the storm", err)
		r.build()
		err = r.collect()
	}
	same(t, "collect after the storm", err, nil)
	if err = r.write(sdk.ModeOverwrite); err != nil && lostForGood.MatchString(err.Error()) {
		r.excuse("write after the storm", err)
		r.build()
		err = r.write(sdk.ModeOverwrite)
	}
	same(t, "write after the storm", err, nil)
	same(t, "after the storm", r.holds(r.last.Want), nil)
	same(t, "beside the output", namesIn(filepath.Join(r.dir, "output")), []string{"table"})
	same(t, "in the output", slices.DeleteFunc(namesIn(filepath.Join(r.dir, "output", "table")), func(name string) bool { return strings.HasPrefix(name, "part-") }), []string{"_SUCCESS"})
}

// checkCheckpoints checks that no incomplete one is left, once the next engine has had its turn to clean up.
func (r *trial) checkCheckpoints(options engine.Options) {
	dir := filepath.Join(r.dir, "checkpoints")
	incomplete := func() []string {
		return slices.DeleteFunc(namesIn(dir), func(name string) bool { return slices.Contains(namesIn(filepath.Join(dir, name)), "_manifest.json") })
	}
	if len(incomplete()) == 0 || r.has("damaged checkpoint") {
		return
	}
	next := must(engine.New(options))(r.t)
	must(engine.Parallelize(next, upTo(1), 1).Checkpoint().Count(r.t.Context()))(r.t)
	must(0, next.Close())(r.t)
	same(r.t, "incomplete checkpoints", strings.Join(incomplete(), " "), "")
}

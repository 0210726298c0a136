package report_test

import (
	"os"
	"strings"
	"testing"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/pipeline"
	"github.com/headwater/headwater/engine/report"
	"github.com/headwater/headwater/internal/prereq"
	"github.com/headwater/headwater/plugins"
)

func TestMain(m *testing.M) {
	engine.Init(plugins.Bundled()...)
	if err := os.Chdir(prereq.Root()); err != nil { // where the examples' paths start
		panic(err)
	}
	m.Run()
}

// An outcome is what came of a pipeline.
type outcome struct {
	*report.Report
	rows string
	// planned is the advice that came before any job.
	planned []event.Advice
}

func newEngine(t *testing.T, memory int64) (*engine.Engine, *report.Report) {
	t.Helper()
	e, err := engine.New(engine.Options{Parallelism: 4, Memory: memory, TempDir: t.TempDir(), CheckpointDir: t.TempDir(), PluginPath: []string{}})
	check(t, err)
	t.Cleanup(func() { check(t, e.Close()) })
	r := report.New()
	e.Subscribe(r.Observe)
	return e, r
}

func run(t *testing.T, source string, memory int64, vars map[string]string) (o outcome) {
	t.Helper()
	p, err := pipeline.Parse("test.yaml", strings.NewReader(source), vars)
	check(t, err)
	e, r := newEngine(t, memory)
	e.Subscribe(func(happened event.Event) {
		if a, ok := happened.(event.Advice); ok {
			o.planned = append(o.planned, a)
		}
	})
	var rows strings.Builder
	r.End(p.Run(t.Context(), e, &rows))
	o.Report, o.rows = r, rows.String()
	return o
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Package nightly_test runs the nightly job on a table that already has three days.
package nightly_test

import (
	_ "embed"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/engine/pipeline"
	"github.com/headwater/headwater/internal/prereq"
	"github.com/headwater/headwater/plugins"
)

var (
	//go:embed nightly.yaml
	job string
	//go:embed testdata/table.py
	sparkScript string
)

const want = `user,seen,path,status,bytes,company,seats,day
u900,2026-03-01 00:00:00,/old,200,1,Old,1,2026-03-01
u100,2026-03-02 17:45:59,/checkout,302,,"Example, Inc.",25,2026-03-02
u200,2026-03-02 23:40:27,/account,500,88,Example GmbH,4,2026-03-02
u300,2026-03-02 14:05:45,"/search?q=a,b",200,977,Example Ltd,120,2026-03-02
u400,2026-03-02 18:30:10,/signup,201,312,,,2026-03-02
u900,2026-03-03 00:00:00,/old,200,1,Old,1,2026-03-03
`

func TestMain(m *testing.M) {
	engine.Init(plugins.Bundled()...)
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, source string, vars map[string]string, out io.Writer) {
	t.Helper()
	p, err := pipeline.Parse("test.yaml", strings.NewReader(source), vars)
	must(t, err)
	e, err := engine.New(engine.Options{TempDir: t.TempDir(), PluginPath: []string{}})
	must(t, err)
	defer func() { must(t, e.Close()) }()
	must(t, p.Run(t.Context(), e, out))
}

func TestOneDayIsReplaced(t *testing.T) {
	table := filepath.Join(t.TempDir(), "table")
	run(t, `
vars: {table: null}
datasets:
  old:
    - read: accounts.csv
    - limit: 1
    - explode: array(DATE '2026-03-01', DATE '2026-03-02', DATE '2026-03-03') AS day
    - select: ["'u900' AS user", "to_timestamp(day) AS seen", "'/old' AS path", 200 AS status, 1L AS bytes, "'Old' AS company", 1 AS seats, day]
    - write: {url: "${table}", partition_by: [day]}
`, map[string]string{"table": table}, io.Discard)
	others, _ := filepath.Glob(filepath.Join(table, "day=2026-03-0[13]", "*"))
	for range 2 {
		run(t, job, map[string]string{"table": table, "data": ".", "day": "2026-03-02"}, io.Discard)
	}
	var got strings.Builder
	run(t, `{vars: {table: null}, datasets: {all: [read: "${table}", sort: [day, user], print: csv]}}`, map[string]string{"table": table}, &got)
	if got.String() != want || len(others) != 2 {
		t.Errorf("got\n%swith the other days in %q", &got, others)
	}
	for _, path := range others {
		_, err := os.Stat(path)
		must(t, err)
	}
}

func TestSparksTable(t *testing.T) {
	table := filepath.Join(t.TempDir(), "table")
	got := prereq.Python(t, sparkScript, table,
		"go", "run", "../../cmd/runner", "run", "nightly.yaml", "--var", "data=.", "--var", "day=2026-03-02", "--var", "table="+table)
	if string(got) != want {
		t.Errorf("Spark read\n%s", got)
	}
}

// Package swaptest checks, with the real runner, that a pipeline gives the same
// rows on a storage as on local files when only a variable changes.
package swaptest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// As text, this many rows fill several blocks of 1 MiB.
const rows = 100_000

func folder() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Dir(file)
}

// A Runner is the path of the runner's executable.
type Runner string

// Build compiles the runner into a folder.
func Build(dir string) (Runner, error) {
	runner := filepath.Join(dir, "runner")
	build := exec.Command("go", "build", "-o", runner, "./cmd/runner")
	build.Dir = filepath.Join(folder(), "..", "..", "..")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the runner: %w\n%s", err, out)
	}
	return Runner(runner), nil
}

// Try returns what a command prints, or else its messages as an error.
func (r Runner) Try(t testing.TB, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), string(r), args...)
	var messages bytes.Buffer
	cmd.Stderr = &messages
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("runner %s: %w\n%s", strings.Join(args, " "), err, &messages)
	}
	return string(out), nil
}

// Run returns what a command prints, and ends the test if it fails.
func (r Runner) Run(t testing.TB, args ...string) string {
	t.Helper()
	out, err := r.Try(t, args...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// Check has pipeline.yaml copy a table from local files to the folder at url,
// twice so that it also overwrites and appends, then within that folder, and
// then back. It leaves text in url/copy/text, whose sorted lines it returns.
func Check(t *testing.T, runner Runner, url string) (lines []string) {
	t.Helper()
	local := t.TempDir()
	var table, ids strings.Builder
	table.WriteString("id,city,note\n")
	ids.WriteString("id\n")
	for id := range rows {
		note := fmt.Sprintf("note é %x %s", id*id, strings.Repeat("x", id%50+1))
		fmt.Fprintf(&table, "%d,%s,%s\n", id, []string{"Oslo", "São Paulo", "a+b/c"}[id%3], note)
		fmt.Fprintln(&ids, id)
		lines = append(lines, fmt.Sprint(id, " ", note))
	}
	slices.Sort(lines)
	// The pipeline goes by suffix, so the first "Parquet" can be CSV.
	for name, content := range map[string]string{"parquet/f.csv": table.String(), "csv/f.csv": ids.String(), "text/f": strings.Join(lines, "\n")} {
		file := filepath.Join(local, "first", name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for _, step := range [][2]string{
		{local + "/first", local + "/table"}, {local + "/table", url + "/table"}, {local + "/table", url + "/table"},
		{url + "/table", url + "/copy"}, {url + "/copy", local + "/copy"},
	} {
		printed := runner.Run(t, "run", filepath.Join(folder(), "pipeline.yaml"),
			"--var", "from="+step[0], "--var", "to="+step[1], "--checkpoint-dir", step[1]+"-checkpoints")
		if printed != table.String() {
			t.Fatalf("from %s to %s, %d lines are not the table's %d:\n%.500s", step[0], step[1], strings.Count(printed, "\n"), rows+1, printed)
		}
	}
	if n := strings.Count(runner.Run(t, "cat", url+"/table/csv", "--output", "jsonl"), "\n"); n != 2*rows {
		t.Errorf("two appends of %d rows left %d", rows, n)
	}
	return lines
}

// Conforms has `runner plugin test` check a plugin on what Check left at url.
func Conforms(t *testing.T, runner Runner, plugin, url string) {
	t.Helper()
	t.Log(runner.Run(t, "plugin", "test", plugin, "--url", url+"/table/csv", "--scratch", url))
}

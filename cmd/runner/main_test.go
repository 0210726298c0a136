package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/internal/prereq"
	"github.com/headwater/headwater/plugins"
)

func TestMain(m *testing.M) {
	engine.Init(plugins.Bundled()...)
	testscript.Main(m, map[string]func(){"runner": main})
}

// buildPlugins returns a folder with the plugins of testdata, built apart from the runner.
func buildPlugins(t *testing.T) string {
	dir := t.TempDir()
	flaky := filepath.Join(dir, "headwater-plugin-flaky")
	if out, err := exec.Command("go", "build", "-o", flaky, "./testdata/plugins").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if err := os.Link(flaky, filepath.Join(dir, "headwater-plugin-vault")); err != nil {
		t.Fatal(err)
	}
	return dir
}

// TestScripts runs the files in testdata/scripts, in which $ROOT is the
// checkout and $PLUGINS a folder for HEADWATER_PLUGIN_PATH.
func TestScripts(t *testing.T) {
	outside := buildPlugins(t)
	t.Run("signals", func(t *testing.T) { testSignals(t, outside) })
	testscript.Run(t, testscript.Params{
		Dir:           "testdata/scripts",
		UpdateScripts: os.Getenv("UPDATE_SCRIPTS") != "",
		Setup: func(env *testscript.Env) error {
			env.Setenv("ROOT", prereq.Root())
			env.Setenv("PLUGINS", outside)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "reports": reports},
	})
}

// exits STATUS COMMAND... runs a command that must end with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	if exit, ok := errors.AsType[*exec.ExitError](ts.Exec(args[1], args[2:]...)); ok {
		status = exit.ExitCode()
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d", status)
	}
}

// reports FILE a.b=1... checks the fields of a JSON file; with "!", that each differs.
func reports(ts *testscript.TestScript, negated bool, args []string) {
	for _, claim := range args[1:] {
		var value any
		ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &value))
		path, want, _ := strings.Cut(claim, "=")
		for key := range strings.SplitSeq(path, ".") {
			value = value.(map[string]any)[key]
		}
		if value == nil || (fmt.Sprint(value) == want) == negated {
			ts.Fatalf("%s is %v", path, value)
		}
	}
}

package main

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/headwater/headwater/internal/prereq"
)

// authoring returns the setting of the scripts in testdata/authoring. They have
// this machine's Go, and $HEADWATER is the checkout.
func authoring(t *testing.T, pattern string, env ...string) testscript.Params {
	files, _ := filepath.Glob("testdata/authoring/" + pattern)
	names := []string{"GOCACHE", "GOMODCACHE", "GOPROXY", "GOSUMDB", "GONOSUMDB", "GOFLAGS", "GOTOOLCHAIN"}
	values, err := exec.Command("go", append([]string{"env"}, names...)...).Output()
	if err != nil || len(files) == 0 {
		t.Fatal(files, err)
	}
	for i, name := range names {
		env = append(env, name+"="+strings.Split(string(values), "\n")[i])
	}
	return testscript.Params{
		Files: files,
		Setup: func(e *testscript.Env) error {
			for _, setting := range append(env, "HEADWATER="+prereq.Root()) {
				name, value, _ := strings.Cut(setting, "=")
				e.Setenv(name, value)
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "reports": reports, "extract": extract, "lacks": lacks},
	}
}

func TestAuthoring(t *testing.T) {
	dir := t.TempDir()
	if out, err := exec.Command("go", "build", "-o", filepath.Join(dir, "headwater-plugin-careless"), "./testdata/careless").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	testscript.Run(t, authoring(t, "go-*.txt", "HEADWATER_PLUGIN_PATH="+dir))
}

// TestAuthoringWithPython also has the scripts that may download Go modules.
func TestAuthoringWithPython(t *testing.T) {
	python := prereq.Env(t, "HEADWATER_PYTHON", "Python with the packages that .ci/plugins.sh installs")
	testscript.Run(t, authoring(t, "python-*.txt", "PYTHONDONTWRITEBYTECODE=1", "PATH="+filepath.Dir(python)+string(os.PathListSeparator)+os.Getenv("PATH")))
}

// extract NAME... writes the code blocks of docs/plugins.md that follow <!-- NAME -->.
func extract(ts *testscript.TestScript, _ bool, names []string) {
	page := blocks(ts.ReadFile(filepath.Join(prereq.Root(), "docs", "plugins.md")))
	for _, name := range names {
		at := slices.IndexFunc(page, func(b block) bool { return b.name == name })
		if at < 0 {
			ts.Fatalf("the page has no block %s", name)
		}
		ts.Check(os.WriteFile(ts.MkAbs(name), []byte(page[at].text), 0o777))
	}
}

// lacks TEXT FOLDER checks that the folder has files, and that none holds the text.
func lacks(ts *testscript.TestScript, _ bool, args []string) {
	files := 0
	ts.Check(filepath.WalkDir(ts.MkAbs(args[1]), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if files++; bytes.Contains(append(content, path...), []byte(args[0])) {
			ts.Fatalf("%s holds %s", path, args[0])
		}
		return err
	}))
	if files == 0 {
		ts.Fatalf("%s has no files", args[1])
	}
}

// Package prereq lets tests depend on what Go alone does not bring. Without it
// a test is skipped, and says why; in CI, which installs it all, the test fails.
package prereq

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Missing ends a test that lacks something it needs.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" && os.Getenv("HEADWATER_SKIP_SERVERS") == "" {
		t.Fatalf("needs %s", what)
	}
	t.Skipf("needs %s", what)
}

// Env returns a variable that says where to find what.
func Env(t testing.TB, name, what string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		Missing(t, what+" ($"+name+")")
	}
	return value
}

// Python runs a script with pyarrow, DuckDB, Polars and PySpark at hand, and
// returns what it prints.
func Python(t testing.TB, script string, args ...string) []byte {
	t.Helper()
	python := Env(t, "HEADWATER_PYTHON", "Python with the packages of bench/requirements.txt")
	cmd := exec.CommandContext(t.Context(), python, append([]string{"-c", script}, args...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("python: %v\n%s", err, &stderr)
	}
	return out
}

// Root returns the folder of the checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Reference returns a path in the folder of public test files beside the checkout.
// They are no server, so every run in CI needs them.
func Reference(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", "reference", name)
	if _, err := os.Stat(path); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatalf("needs the public test files in %s", path)
		}
		t.Skipf("needs the public test files in %s", path)
	}
	return path
}

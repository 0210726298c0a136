package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/headwater/headwater/internal/prereq"
)

// fenced returns the blocks of one language in a page of the manual.
func fenced(t *testing.T, page, language string) (blocks []string) {
	text, err := os.ReadFile(filepath.Join(prereq.Root(), page))
	for _, match := range regexp.MustCompile("(?s)\n```"+language+"\n(.*?)```").FindAllSubmatch(text, -1) {
		blocks = append(blocks, string(match[1]))
	}
	if len(blocks) == 0 {
		t.Fatalf("%s has no %s block (error: %v)", page, language, err)
	}
	return blocks
}

// atRoot runs a command in the checkout, and returns all that it prints.
func atRoot(t *testing.T, name string, args ...string) string {
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir = prereq.Root()
	out, err := cmd.CombinedOutput()
	if err != nil || len(out) == 0 {
		t.Errorf("%s: printed %q, and ended with the error %v", cmd, out, err)
	}
	return string(out)
}

func TestTheManualsCommands(t *testing.T) {
	// The runner on the path is this test, which spares a build.
	local := strings.NewReplacer("go run ./cmd/runner", "runner", "/tmp/", t.TempDir()+"/")
	for _, page := range []string{"README.md", "docs/pipelines.md"} {
		for line := range strings.Lines(strings.Join(fenced(t, page, "sh"), "")) {
			if !strings.HasPrefix(line, "go test") && !strings.HasPrefix(line, "go install") {
				atRoot(t, "sh", "-c", local.Replace(line))
			}
		}
	}
}

func TestTheManualsProgram(t *testing.T) {
	program := filepath.Join(t.TempDir(), "main.go")
	if err := os.WriteFile(program, []byte(fenced(t, "docs/go.md", "go")[0]), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := atRoot(t, "go", "run", program); !regexp.MustCompile(`^\[\{the \d+\} \{\w+ \d+\} \{\w+ \d+\}\] <nil>\n$`).MatchString(got) {
		t.Errorf("the licence's commonest words: got %q", got)
	}
}

package spark

import (
	"io"
	"slices"
	"strings"
	"sync"
)

// A tail keeps the last lines of Spark's log that may explain a failure.
type tail struct {
	copyTo io.Writer

	mu      sync.Mutex
	partial string
	lines   []string
}

const tailLines = 8

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := strings.Split(t.partial+string(p), "\n")
	t.partial = lines[len(lines)-1]
	t.lines = append(t.lines, slices.DeleteFunc(lines[:len(lines)-1], func(line string) bool {
		return line == "" || line[0] == '\t' || strings.Contains(line, " INFO ") || strings.Contains(line, `"level":"INFO"`)
	})...)
	t.lines = t.lines[max(len(t.lines)-tailLines, 0):]
	_, _ = t.copyTo.Write(p) // Spark must not stop for want of a reader
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.Join(t.lines, "\n")
}

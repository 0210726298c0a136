package event

import (
	"slices"
	"strings"
)

// StageProgressed says, several times a second, what the tasks of a
// StageStarted have taken in so far, those still running included. Only tasks
// in the driver's process count.
type StageProgressed struct {
	Job, Stage      int64
	RowsIn, BytesIn int64
}

func (StageProgressed) event() {}

// A HeavyKey is a key that a good part of a shuffle's rows have.
type HeavyKey struct {
	// Key is a condition, such as city = 'Lima'.
	Key string `json:"key"`
	// Share is from 0 to 1, and estimated from a sample.
	Share float64 `json:"share"`
}

// Dataset returns the name of the last dataset that the stage works on, if any has one.
func (s StageStarted) Dataset() string {
	for _, n := range slices.Backward(s.Nodes) {
		if n.Dataset != "" {
			return n.Dataset
		}
	}
	return ""
}

// Title describes the stage in a few words, such as "orders: scan, join".
func (s StageStarted) Title() string {
	var steps []string
	for _, n := range s.Nodes {
		step, rest, _ := strings.Cut(strings.ToLower(n.Label), " ")
		if step = strings.TrimSuffix(step, ","); strings.HasPrefix(rest, "join ") {
			step = "join"
		}
		if step != "" && step != "project" && n.Stage == 0 && !slices.Contains(steps, step) {
			steps = append(steps, step)
		}
	}
	if len(steps) == 0 {
		steps = []string{s.Kind}
	}
	return strings.TrimPrefix(s.Dataset()+": "+strings.Join(steps, ", "), ": ")
}

// Package report sums up an engine's events.
package report

import (
	"encoding/json"
	"io"
	"time"

	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/sdk"
)

// A Report is what a run did. Subscribe its Observe to an engine, and read it once the jobs have ended.
type Report struct {
	WallSeconds float64 `json:"wall_seconds"`
	// Shuffles counts those whose map side ran.
	Shuffles     int   `json:"shuffles"`
	Tasks        int   `json:"tasks"`
	TaskRetries  int   `json:"task_retries"`
	BytesRead    int64 `json:"bytes_read"`
	SpilledBytes int64 `json:"spilled_bytes"`
	// Locality counts the tasks that succeeded at each level.
	Locality map[event.Locality]int `json:"locality"`
	Datasets map[string]*Dataset    `json:"datasets"`
	// Counters holds all else that sources counted.
	Counters map[string]int64 `json:"counters"`
	Error    string           `json:"error,omitempty"`

	start    time.Time
	shuffles map[int64]bool
	nodes    map[int64]event.Node
}

// A Dataset is the work done on one named dataset.
type Dataset struct {
	Partitions int `json:"partitions"`
	// Computed counts the times that a partition was computed, and not read from a cache or a checkpoint.
	Computed  int `json:"computed"`
	CacheHits int `json:"cache_hits"`
	// NotCached counts the times that a partition did not fit in the cache.
	NotCached  int    `json:"not_cached,omitempty"`
	Checkpoint string `json:"checkpoint,omitempty"`
}

// New returns the report of a run that starts now.
func New() *Report {
	return &Report{
		Locality: map[event.Locality]int{}, Datasets: map[string]*Dataset{}, Counters: map[string]int64{},
		start: time.Now(), shuffles: map[int64]bool{}, nodes: map[int64]event.Node{},
	}
}

// Observe counts an event.
func (r *Report) Observe(happened event.Event) {
	switch e := happened.(type) {
	case event.StageStarted:
		if e.Kind == "shuffle" {
			r.shuffles[e.Stage] = true
			r.Shuffles = len(r.shuffles)
		}
		for _, n := range e.Nodes {
			if r.nodes[n.ID] = n; n.Final {
				r.dataset(n.Dataset).Partitions = n.Partitions
			}
		}
	case event.TaskEnded:
		r.observeTask(e)
	case event.CheckpointWritten:
		r.dataset(e.Dataset).Checkpoint = e.URL
	}
}

func (r *Report) observeTask(t event.TaskEnded) {
	if t.Attempt > 0 {
		r.TaskRetries++
	}
	r.SpilledBytes += t.Spilled
	for name, count := range t.Counters {
		if name == sdk.BytesRead {
			r.BytesRead += count
		} else if t.Err == nil {
			r.Counters[name] += count
		}
	}
	if t.Err != nil {
		return
	}
	r.Tasks++
	r.Locality[t.Locality]++
	for id, count := range t.Computed {
		if n := r.nodes[id]; n.Final {
			r.dataset(n.Dataset).Computed += count
		}
	}
	for id, count := range t.CacheHits {
		r.dataset(r.nodes[id].Dataset).CacheHits += count
	}
	for _, cached := range t.Cached {
		if cached.NoRoom {
			r.dataset(r.nodes[cached.Node].Dataset).NotCached++
		}
	}
}

// dataset returns a dataset's entry, or for no name one that is not kept.
func (r *Report) dataset(name string) *Dataset {
	d := r.Datasets[name]
	if d == nil {
		if d = new(Dataset); name != "" {
			r.Datasets[name] = d
		}
	}
	return d
}

// End records the end of the run, and its error if it failed.
func (r *Report) End(err error) {
	if r.WallSeconds = time.Since(r.start).Seconds(); err != nil {
		r.Error = err.Error()
	}
}

// WriteJSON writes the report.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

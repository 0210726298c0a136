// Package report sums up an engine's events: as advice, as a line, as JSON and as a page.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/internal/units"
	"github.com/headwater/headwater/sdk"
)

// A Report is what a run did. Subscribe its Observe to an engine, and call End once the jobs have ended.
type Report struct {
	// Title says what ran, such as a pipeline's file.
	Title       string  `json:"title,omitempty"`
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
	Stages   []*Stage         `json:"stages"`
	Cache    []*Cache         `json:"cache"`
	// PluginSeconds is the time that tasks spent waiting on each plugin.
	PluginSeconds map[string]float64 `json:"plugin_seconds"`
	Advice        []event.Advice     `json:"advice"`
	Error         string             `json:"error,omitempty"`

	start    time.Time
	shuffles map[int64]bool
	nodes    map[int64]event.Node
	stages   map[int64]*Stage
	caches   map[int64]*Cache // by node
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
		Stages: []*Stage{}, Cache: []*Cache{}, PluginSeconds: map[string]float64{}, Advice: []event.Advice{},
		stages: map[int64]*Stage{}, caches: map[int64]*Cache{},
		start: time.Now(), shuffles: map[int64]bool{}, nodes: map[int64]event.Node{},
	}
}

// Observe counts an event.
func (r *Report) Observe(happened event.Event) {
	switch e := happened.(type) {
	case event.StageStarted:
		if r.startStage(e); e.Kind == "shuffle" {
			r.shuffles[e.Stage] = true
			r.Shuffles = len(r.shuffles)
		}
		for _, n := range e.Nodes {
			if r.nodes[n.ID] = n; n.Final {
				r.dataset(n.Dataset).Partitions = n.Partitions
			}
		}
	case event.StageEnded:
		if s := r.stages[e.Stage]; s != nil {
			s.end(e)
		}
	case event.Advice:
		r.add(e, true)
	case event.TaskEnded:
		r.observeTask(e)
	case event.CheckpointWritten:
		r.dataset(e.Dataset).Checkpoint = e.URL
	}
}

func (r *Report) observeTask(t event.TaskEnded) {
	s := r.stages[t.Stage]
	if s == nil { // it started before the report was subscribed
		return
	}
	s.observe(t)
	for plugin, waited := range t.PluginTime {
		r.PluginSeconds[plugin] += waited.Seconds()
	}
	for _, block := range t.Cached {
		r.cache(block.Node).store(block)
	}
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
		r.cache(id).Hits += count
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

// End records the end of the run, and its error if it failed, and completes the advice.
func (r *Report) End(err error) {
	r.advise()
	if r.WallSeconds = time.Since(r.start).Seconds(); err != nil {
		r.Error = err.Error()
	}
}

// Summary returns the run in one line.
func (r *Report) Summary() string {
	outcome := "done in"
	if r.Error != "" {
		outcome = "stopped after"
	}
	line := fmt.Sprintf("%s %s: %s, %s, %s read", outcome, units.Seconds(r.WallSeconds), units.Of(len(r.Stages), "stage"), units.Of(r.Tasks, "task"), units.Bytes(r.BytesRead))
	if r.SpilledBytes > 0 {
		line += ", " + units.Bytes(r.SpilledBytes) + " spilled"
	}
	if r.TaskRetries > 0 {
		line += fmt.Sprintf(", %d retried", r.TaskRetries)
	}
	return line
}

// WriteJSON writes the report.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

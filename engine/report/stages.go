package report

import (
	"slices"
	"time"

	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/sdk"
)

// A Stage is the work of one stage, over all the times that it was started.
// Its rows and bytes are those of the attempts that succeeded.
type Stage struct {
	// Number counts from 1, in the order that stages first started.
	Number       int                    `json:"number"`
	Title        string                 `json:"title"`
	Kind         string                 `json:"kind"`
	Seconds      float64                `json:"seconds"`
	Tasks        int                    `json:"tasks"`
	Retries      int                    `json:"retries"`
	RowsIn       int64                  `json:"rows_in"`
	BytesIn      int64                  `json:"bytes_in"`
	RowsOut      int64                  `json:"rows_out"`
	BytesOut     int64                  `json:"bytes_out"`
	SpilledBytes int64                  `json:"spilled_bytes"`
	Locality     map[event.Locality]int `json:"locality"`
	TaskSeconds  Spread                 `json:"task_seconds"`
	Failed       bool                   `json:"failed,omitempty"`

	started   event.StageStarted // the latest
	attempts  []attempt
	bytesRead int64
	// computed and hits count partitions, by node.
	computed, hits map[int64]int
}

// A Spread is the least of some numbers, their quartiles, and the greatest.
type Spread struct {
	Min    float64 `json:"min"`
	P25    float64 `json:"p25"`
	Median float64 `json:"median"`
	P75    float64 `json:"p75"`
	Max    float64 `json:"max"`
}

// An attempt is what is kept of an [event.TaskEnded].
type attempt struct {
	partition   int
	worker      string
	start, end  time.Time
	rows, bytes int64
	err         error
}

// A Cache is what was stored of one persisted dataset.
type Cache struct {
	Dataset    string `json:"dataset"`
	Level      string `json:"level"`
	Partitions int    `json:"partitions"`
	// Stored and NoRoom count partitions by how their last storing went. Evicted
	// counts those that had to be stored again.
	Stored      int   `json:"stored"`
	NoRoom      int   `json:"no_room"`
	Evicted     int   `json:"evicted"`
	Hits        int   `json:"hits"`
	MemoryBytes int64 `json:"memory_bytes"`
	DiskBytes   int64 `json:"disk_bytes"`
	// NeededBytes is the size of all the partitions that were computed.
	NeededBytes int64 `json:"needed_bytes"`

	blocks  map[int]event.CachedPartition
	evicted map[int]bool
}

func (r *Report) startStage(e event.StageStarted) {
	s := r.stages[e.Stage]
	if s == nil {
		s = &Stage{Number: len(r.Stages) + 1, Title: e.Title(), Kind: e.Kind, Locality: map[event.Locality]int{}, computed: map[int64]int{}, hits: map[int64]int{}}
		r.stages[e.Stage], r.Stages = s, append(r.Stages, s)
	}
	s.started = e
}

func (s *Stage) end(e event.StageEnded) {
	s.Seconds += e.Time.Sub(s.started.Time).Seconds()
	s.Failed = e.Err != nil
	var times []float64
	for _, a := range s.attempts {
		if a.err == nil {
			times = append(times, a.end.Sub(a.start).Seconds())
		}
	}
	if slices.Sort(times); len(times) > 0 {
		last := len(times) - 1
		s.TaskSeconds = Spread{times[0], times[last/4], times[last/2], times[last-last/4], times[last]}
	}
}

func (s *Stage) observe(t event.TaskEnded) {
	s.attempts = append(s.attempts, attempt{t.Partition, t.Worker, t.Start, t.End, t.RowsIn, t.BytesIn, t.Err})
	if s.SpilledBytes += t.Spilled; t.Attempt > 0 {
		s.Retries++
	}
	if t.Err != nil {
		return
	}
	s.Tasks++
	s.bytesRead += t.Counters[sdk.BytesRead]
	s.Locality[t.Locality]++
	s.RowsIn, s.BytesIn, s.RowsOut, s.BytesOut = s.RowsIn+t.RowsIn, s.BytesIn+t.BytesIn, s.RowsOut+t.RowsOut, s.BytesOut+t.BytesOut
	for id, count := range t.Computed {
		s.computed[id] += count
	}
	for id, count := range t.CacheHits {
		s.hits[id] += count
	}
}

func (r *Report) cache(node int64) *Cache {
	c := r.caches[node]
	if c == nil {
		n := r.nodes[node]
		c = &Cache{Dataset: n.Dataset, Level: n.Level, Partitions: n.Partitions, blocks: map[int]event.CachedPartition{}, evicted: map[int]bool{}}
		if n.Checkpoint == "local" {
			c.Level = "local checkpoint"
		}
		r.caches[node], r.Cache = c, append(r.Cache, c)
	}
	return c
}

func (c *Cache) store(block event.CachedPartition) {
	if old, had := c.blocks[block.Partition]; had {
		if c.count(old, -1); !old.NoRoom {
			c.evicted[block.Partition] = true
		}
	}
	c.blocks[block.Partition], c.Evicted = block, len(c.evicted)
	c.count(block, 1)
}

func (c *Cache) count(block event.CachedPartition, sign int) {
	memory, disk := int64(sign)*block.Memory, int64(sign)*block.Disk
	if c.NeededBytes += memory + disk; block.NoRoom {
		c.NoRoom += sign
	} else {
		c.Stored, c.MemoryBytes, c.DiskBytes = c.Stored+sign, c.MemoryBytes+memory, c.DiskBytes+disk
	}
}

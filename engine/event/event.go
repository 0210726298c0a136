// Package event defines what an engine tells its subscribers while it works.
// Progress bars and run reports are built from these events alone.
package event

import (
	"time"
)

// An Event is one of the struct types of this package. An engine delivers
// events one at a time, in the order that they happen.
type Event interface{ event() }

// JobStarted says that an action began.
type JobStarted struct {
	Job int64
	// Action is what was asked for, such as "write" or "count".
	Action  string
	Dataset string
	Time    time.Time
}

// JobEnded says that an action finished, or failed with Err.
type JobEnded struct {
	Job  int64
	Err  error
	Time time.Time
}

// StageStarted says that a set of tasks was handed to the backend. A stage that
// must recompute lost blocks starts again, under the same number.
type StageStarted struct {
	Job, Stage int64
	// Kind is "shuffle", "gather" (rows kept as they are, for a broadcast, a
	// sort or a limit) or "result".
	Kind string
	// Nodes is the pipelined chain, each node after its inputs.
	Nodes []Node
	Tasks int
	// Parallelism is how many tasks can run at once, and TaskMemory the bytes that each may hold.
	Parallelism int
	TaskMemory  int64
	Time        time.Time
}

// A Node is one operator of a stage.
type Node struct {
	ID int64
	// Label describes the operator as explain does.
	Label   string
	Dataset string
	// Final says that the node's rows are those of Dataset itself.
	Final      bool
	Partitions int
	Inputs     []int64
	// Stage is the stage whose output this node reads, or 0.
	Stage int64
	// Dependency is how it reads that or its Inputs, as in engine.Properties.
	Dependency string
	// HeavyKeys are the commonest keys of the shuffle that it reads, if some stand out.
	HeavyKeys []HeavyKey
	// Level is the storage level, and Checkpoint the kind of checkpoint, if any.
	Level, Checkpoint string
}

// StageEnded says that the tasks of a StageStarted have all ended.
type StageEnded struct {
	Job, Stage int64
	Err        error
	Time       time.Time
}

// TaskEnded reports one attempt at one partition.
type TaskEnded struct {
	Job, Stage int64
	Partition  int
	// Attempt counts from 0.
	Attempt    int
	Worker     string
	Locality   Locality
	Start, End time.Time
	Err        error
	Metrics
}

// Locality says how near a task ran to its input.
type Locality string

// The levels, best first.
const (
	ProcessLocal Locality = "PROCESS_LOCAL"
	NodeLocal    Locality = "NODE_LOCAL"
	NoPreference Locality = "NO_PREF"
	RackLocal    Locality = "RACK_LOCAL"
	Anywhere     Locality = "ANY"
)

// Metrics is the work that one attempt did.
type Metrics struct {
	// RowsIn and BytesIn came from sources, shuffles, caches and checkpoints.
	RowsIn, BytesIn int64
	// RowsOut and BytesOut went to the stage's output.
	RowsOut, BytesOut int64
	// Spilled is the bytes that the process moved to disk for lack of memory.
	Spilled int64
	// Counters holds what sources counted, such as "bytes_read".
	Counters map[string]int64
	// PluginTime is the time spent waiting on each plugin.
	PluginTime map[string]time.Duration
	// Computed and CacheHits count partitions, by node.
	Computed, CacheHits map[int64]int
	// Cached lists the partitions that the task stored, or could not.
	Cached []CachedPartition
}

// A CachedPartition is one block of a persisted dataset.
type CachedPartition struct {
	Node      int64
	Partition int
	// Memory and Disk are the bytes that it takes, or would have taken.
	Memory, Disk int64
	// NoRoom says that it did not fit, and will be computed again when needed.
	NoRoom bool
}

// CheckpointWritten says that a reliable checkpoint is complete.
type CheckpointWritten struct {
	Dataset string
	// URL opens the checkpoint as a source.
	URL string
}

func (JobStarted) event()        {}
func (JobEnded) event()          {}
func (StageStarted) event()      {}
func (StageEnded) event()        {}
func (TaskEnded) event()         {}
func (CheckpointWritten) event() {}

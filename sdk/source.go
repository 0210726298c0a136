package sdk

import (
	"context"

	"github.com/apache/arrow/go/v15/arrow"
)

// A Source reads a table in partitions, as a Spark RDD does.
//
// The engine calls Schema, then GetPartitions once for each scan, then Compute
// for each partition. Calls come concurrently, and any of them may reach a new
// process on another host: keep no state between them that is not in the
// [Plan]. A Source may also be [Configurable], a [Locator] and a [Releaser].
type Source interface {
	// Schema returns the columns of the target. It reads as little as it can.
	Schema(ctx context.Context, target Target) (*arrow.Schema, error)
	// GetPartitions cuts a scan into partitions that hold each row once.
	GetPartitions(ctx context.Context, scan Scan) (Plan, error)
	// Compute sends the rows of one partition to out. It returns the first
	// error that out gives it, and stops when ctx is done.
	Compute(ctx context.Context, task Task, out *Emitter) error
}

// A Locator is a [Source] that knows where its partitions are cheap to read.
type Locator interface {
	// GetPreferredLocations returns hints, best first.
	GetPreferredLocations(ctx context.Context, target Target, partition Partition) ([]Location, error)
}

// A Releaser is a [Source] that holds something, such as a snapshot, for the
// life of a scan. Its Compute returns a [Permanent] error if that is lost.
type Releaser interface {
	// Release ends the scan whose plan had the given State. No Compute follows.
	Release(ctx context.Context, target Target, state []byte) error
}

// A Target is what a user asked to read or write.
type Target struct {
	URL     string
	Options Options
	// Storage holds the files of a [Format], and is nil otherwise. It may be
	// another plugin's.
	Storage Storage
}

// FileNameColumn is a string column that a [Scan] may name although it is not
// in the schema: the URL of the file that each row came from. The [Emitter]
// fills it in, from [Emitter.SetFileName] or else with the empty string.
const FileNameColumn = "input_file_name()"

// A Scan is one read of a target. A source is free to ignore all but the Target.
type Scan struct {
	Target
	// Schema is what Source.Schema returned, in logical types.
	Schema *arrow.Schema
	// Columns names the columns that the engine needs, which may be none.
	Columns []string
	// Filters are conditions that every row the engine keeps will meet. In a
	// Task, they are only those that the plan took on.
	Filters []Filter
	// Limit, if positive, is how many rows are enough. It is set only when no
	// condition is left for the engine to apply.
	Limit int64
	// MinPartitions is the user's wish, or 0 to suit Parallelism.
	MinPartitions int
	// Parallelism is the number of partitions that can run at once.
	Parallelism int
}

// A Plan is a source's answer to a [Scan].
type Plan struct {
	Partitions []Partition
	// Filters says what Compute will do with each filter of the scan. Those
	// left out are [Unapplied].
	Filters []Pushdown
	Repeats Repeatability
	// State is handed to every Compute of this scan, and to Release.
	State []byte
	// MaxConcurrency, if positive, caps how many of the partitions are computed at once.
	MaxConcurrency int
}

// A Partition is a small, self-contained description of some rows.
type Partition struct {
	// Spec is the source's own description, in any encoding.
	Spec []byte
	// Rows and Bytes are estimates before filtering, or 0 if unknown. Bytes
	// counts the scan's columns, uncompressed.
	Rows, Bytes int64
	// Path, Start and Length are shown to users when the partition is one
	// range of one file.
	Path          string
	Start, Length int64
}

// A Task is the work of computing one partition.
type Task struct {
	Scan
	State     []byte
	Partition Partition
	// Memory is the bytes of the engine's budget that this call may use.
	Memory int64
	// Hints are filters that the engine learned while running, such as the keys
	// that a join can match. It will drop the rows that fail them, so a source
	// may leave those out, or not.
	Hints []Filter
}

// A Location is a host, and its rack if known.
type Location struct {
	Host, Rack string
}

// Pushdown says how far a source applies a filter.
type Pushdown uint8

const (
	// Unapplied leaves the filter to the engine.
	Unapplied Pushdown = iota
	// Inexact drops some of the rows that fail; the engine drops the rest.
	Inexact
	// Exact drops every row that fails. A Task may then leave the filter's
	// columns out of its Columns.
	Exact
)

// Repeatability says what computing a partition a second time gives.
type Repeatability uint8

const (
	// AnyOrder gives the same rows, perhaps in another order.
	AnyOrder Repeatability = iota
	// SameOrder gives the same rows in the same order.
	SameOrder
	// Unrepeatable may give other rows, as a live API does. The engine keeps
	// such a partition whole before it uses any row.
	Unrepeatable
)

package sdk

import (
	"context"
	"iter"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
)

// A Sink writes a table so that it appears whole or not at all.
//
// The engine calls Begin, then Write once or more for each partition, then
// Commit with one receipt a partition, or Abort. Writes come concurrently, any
// call may reach a new process, and any call may be repeated after a crash.
// A Sink may also be [Configurable].
type Sink interface {
	// Check reports why the output cannot be written, whatever the target
	// holds now: a bad option, or a column type. It changes nothing.
	Check(ctx context.Context, output Output) error
	// Begin prepares the output, or says why the target cannot take it. The
	// state that it returns is in the Output of every later call.
	Begin(ctx context.Context, output Output) (state []byte, err error)
	// Write stores one attempt's rows where no reader sees them, and returns a
	// receipt that lets Commit find them. Each batch is borrowed until the next.
	Write(ctx context.Context, attempt Attempt, batches iter.Seq2[*column.Batch, error]) (receipt []byte, err error)
	// Commit publishes the attempts whose receipts are given, in partition
	// order, and discards the others.
	Commit(ctx context.Context, output Output, receipts [][]byte) error
	// Abort discards every attempt.
	Abort(ctx context.Context, output Output) error
}

// An Output is one write of a target.
type Output struct {
	Target
	Schema      *arrow.Schema
	Mode        Mode
	PartitionBy []string
	// Partitions is the number of partitions to be written; 0 in Check.
	Partitions int
	// Run tells this write from all others.
	Run   Run
	State []byte
}

// A Run identifies one write, and the process that drives it.
type Run struct {
	// ID is unique, and made of lower-case letters and digits.
	ID   string
	Host string
	PID  int
}

// An Attempt is one try at writing one partition.
type Attempt struct {
	Output
	Partition int
	// Number is different for each attempt at the partition.
	Number int
	// Memory is the bytes of the engine's budget that this call may use.
	Memory int64
}

// A Mode says what happens to the data that a target already holds.
type Mode string

// The modes.
const (
	ModeError               Mode = "error"                // the target must not exist
	ModeAppend              Mode = "append"               // the new rows are added
	ModeOverwrite           Mode = "overwrite"            // replaced, unless that drops a key=value partition
	ModeOverwritePartitions Mode = "overwrite_partitions" // only the partitions that get rows are replaced
	ModeOverwriteAll        Mode = "overwrite_all"        // replaced whole
)

// Modes lists every [Mode].
var Modes = []Mode{ModeError, ModeAppend, ModeOverwrite, ModeOverwritePartitions, ModeOverwriteAll}

// Package aggregate folds rows into groups.
//
// The state of every aggregate is a column of its result's type, so partial
// results are ordinary batches that can be shuffled, spilled and merged.
package aggregate

import (
	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
)

// A Function is a kind of aggregate. It is plain data, registered with encoding/gob.
type Function interface {
	// New returns an accumulator whose states have the given type.
	New(state arrow.DataType) (Accumulator, error)
}

// An Accumulator holds one state for each group. Groups are numbered from zero,
// in the order that they first appear.
type Accumulator interface {
	// Add folds each row of values into its group. Values is nil for a function of no column.
	Add(groups *Groups, values *column.Vector) error
	// Merge is Add for states.
	Merge(groups *Groups, states *column.Vector) error
	// States returns those of groups [from, to), valid until the next call.
	States(from, to int) (*column.Vector, error)
	// Size returns the bytes held.
	Size() int
	// Reset forgets every group.
	Reset()
}

// grow extends s with zeros, if it is shorter than n.
func grow[T any](s []T, n int) []T {
	if had := len(s); had < n {
		s = column.Resize(s, n)
		clear(s[had:])
	}
	return s
}

package operator

import (
	"slices"

	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// The most keys that are sent to a source with each of its tasks.
const (
	maxHintedIntegers = 300_000
	maxHintedStrings  = 2_000
)

// keyFilters returns, for each key of a simple type, the test that the named probe column has one of its values.
func (s *buildSide) keyFilters(probeKeys []string) (filters []sdk.Filter) {
	rows := s.table.Distinct()
	for i, at := range s.keys {
		v, limit := s.rows.Columns[at], 0
		switch column.KindOf(v.Type) {
		case column.Int32, column.Int64:
			limit = maxHintedIntegers
		case column.Bytes:
			limit = maxHintedStrings
		}
		if len(rows) == 0 || len(rows) > limit {
			continue
		}
		values := column.New(v.Type).Take(v, rows).Plain(column.New(v.Type))
		if values.Valid = nil; values.Size() <= 8*maxHintedIntegers/len(s.keys) {
			filters = append(filters, sdk.Filter{Op: sdk.In, Column: probeKeys[i], Values: values})
		}
	}
	return filters
}

// withHints returns n, or a copy whose sources may leave out the rows that fail
// some filters on its columns. It follows the columns only through operators
// that treat each row alone, and never into what is stored.
func withHints(n *task.Node, hints []sdk.Filter) *task.Node {
	steps := 64 // bounds the work of each task, whatever the shape of the stage
	var follow func(n *task.Node, hints []sdk.Filter) *task.Node
	follow = func(n *task.Node, hints []sdk.Filter) *task.Node {
		hints = slices.DeleteFunc(slices.Clone(hints), func(f sdk.Filter) bool { return f.Column == "" || !n.Schema.HasField(f.Column) })
		if steps--; len(hints) == 0 || steps < 0 || n.Cache != nil || n.Checkpoint != nil {
			return n
		}
		copied, followed := *n, len(n.Inputs)
		switch op := n.Op.(type) {
		case *Scan:
			scan := *op
			scan.hints, copied.Op = slices.Concat(op.hints, slices.DeleteFunc(hints, op.ignores)), &scan
		case Identity, *Filter, *Regroup:
		case *Project:
			if len(op.Rows) > 1 {
				return n
			}
			for i, f := range hints { // a computed column has no name in the input, and its hint is dropped there
				hints[i].Column, _ = op.Rows[0][n.Schema.FieldIndices(f.Column)[0]].AsColumn()
			}
		case *Join:
			if followed = 1; op.Emits&UnmatchedBuilds != 0 {
				return n
			}
		default:
			return n
		}
		copied.Inputs = slices.Clone(n.Inputs)
		for i, input := range n.Inputs[:followed] {
			copied.Inputs[i] = follow(input, hints)
		}
		return &copied
	}
	return follow(n, hints)
}

// rowsAKey is how many rows a hint must be tested on, for each of its keys, to pay for sending them.
const rowsAKey = 10

func (s *Scan) ignores(hint sdk.Filter) bool {
	return !s.Source.HasField(hint.Column) || len(s.Partitions) == 0 || int64(hint.Values.Len) > max(s.Partitions[0].Rows/rowsAKey, maxHintedStrings)
}

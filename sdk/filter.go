package sdk

import (
	"slices"

	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/rows"
)

// A Filter is a condition on the columns of a row, in a form simple enough to
// translate for another system. A null passes no filter but [IsNull]. NaN
// equals NaN and is greater than every number, -0.0 equals 0.0, and strings
// compare byte by byte.
type Filter struct {
	Op FilterOp
	// Column is a top-level column of a flat type; empty for And and Or.
	Column string
	// Values has the column's own type and no nulls: one row for a comparison,
	// StartsWith and Contains, one or more for In and NotIn.
	Values *column.Vector
	// Operands are the parts of And and Or: one or more.
	Operands []Filter
}

// A FilterOp is the test that a [Filter] makes.
type FilterOp string

// The tests. A plugin is offered no other, even by a later engine. A later SDK may
// have more, so take on the tests that you name and leave the rest [Unapplied].
const (
	Equal          FilterOp = "="
	NotEqual       FilterOp = "<>"
	Less           FilterOp = "<"
	LessOrEqual    FilterOp = "<="
	Greater        FilterOp = ">"
	GreaterOrEqual FilterOp = ">="
	In             FilterOp = "IN"
	NotIn          FilterOp = "NOT IN"
	StartsWith     FilterOp = "STARTS WITH"
	Contains       FilterOp = "CONTAINS"
	IsNull         FilterOp = "IS NULL"
	IsNotNull      FilterOp = "IS NOT NULL"
	And            FilterOp = "AND"
	Or             FilterOp = "OR"
)

var filterOps = []FilterOp{
	Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual, In, NotIn, StartsWith, Contains, IsNull, IsNotNull, And, Or,
}

var comparisons = map[FilterOp]column.Comparison{
	Equal: column.Equal, NotEqual: column.NotEqual,
	Less: column.Less, LessOrEqual: column.LessOrEqual,
	Greater: column.Greater, GreaterOrEqual: column.GreaterOrEqual,
}

// Comparison returns the comparison that op makes, if it is one.
func (op FilterOp) Comparison() (column.Comparison, bool) {
	c, ok := comparisons[op]
	return c, ok
}

// Columns returns the columns that f reads, each once.
func (f Filter) Columns() []string {
	if len(f.Operands) == 0 {
		return []string{f.Column}
	}
	var names []string
	for _, operand := range f.Operands {
		names = append(names, operand.Columns()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Value returns the ith of the filter's Values as [rows.Value] does: a string,
// an int64 for a bigint, a time.Time for a date, and so on.
func (f Filter) Value(i int) any { return rows.Value(f.Values, i) }

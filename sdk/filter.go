package sdk

import "github.com/headwater/headwater/sdk/column"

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

// The tests. A source leaves any that it does not know [Unapplied].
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

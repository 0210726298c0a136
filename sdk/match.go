package sdk

import (
	"fmt"

	"github.com/headwater/headwater/sdk/column"
)

// A Matcher returns a bitmap of the rows of b that pass a [Filter], valid until
// its next call. The batch has the filter's columns, under their names. A
// Matcher serves one goroutine.
type Matcher func(b *column.Batch) column.Bitmap

// Matcher returns a function that applies f exactly as the engine would.
func (f Filter) Matcher() (Matcher, error) {
	if f.Op == And || f.Op == Or {
		return f.combine()
	}
	test, err := f.predicate()
	if err != nil {
		return nil, err
	}
	var passes column.Bitmap
	return func(b *column.Batch) column.Bitmap {
		v := b.Columns[b.Schema.FieldIndices(f.Column)[0]]
		passes = test(passes, v)
		if v.HasNulls() {
			passes.And(v.Valid)
		}
		if f.Op == IsNull {
			passes.Not()
		}
		return passes
	}, nil
}

// predicate returns the test for rows that are not null. That of IsNull is inverted.
func (f Filter) predicate() (column.Predicate, error) {
	if c, ok := f.Op.Comparison(); ok {
		return column.Compared(c, f.Values), nil
	}
	switch f.Op {
	case In:
		return column.In(f.Values), nil
	case NotIn:
		in := column.In(f.Values)
		return func(out column.Bitmap, v *column.Vector) column.Bitmap {
			out = in(out, v)
			out.Not()
			return out
		}, nil
	case StartsWith:
		return column.HasPrefix(f.Values.Bytes(0), nil), nil
	case Contains:
		return column.Containing(f.Values.Bytes(0), nil), nil
	case IsNull, IsNotNull:
		return func(out column.Bitmap, v *column.Vector) column.Bitmap {
			out = out.Resize(v.Len)
			out.Fill(0, v.Len, true)
			return out
		}, nil
	}
	return nil, fmt.Errorf("unknown filter %q", f.Op)
}

func (f Filter) combine() (Matcher, error) {
	operands := make([]Matcher, len(f.Operands))
	for i, operand := range f.Operands {
		var err error
		if operands[i], err = operand.Matcher(); err != nil {
			return nil, err
		}
	}
	merge := column.Bitmap.And
	if f.Op == Or {
		merge = column.Bitmap.Or
	}
	return func(b *column.Batch) column.Bitmap {
		passes := operands[0](b)
		for _, operand := range operands[1:] {
			merge(passes, operand(b))
		}
		return passes
	}, nil
}

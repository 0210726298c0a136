package reader

import (
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// A stage applies all the filters on some columns, which no other stage reads.
type stage struct {
	condition *condition
	match     sdk.Matcher
	fields    []*field
	// batch holds the rows at positions loaded of those in hand, or all if that is nil.
	batch        *column.Batch
	loaded, held []int32

	// A stage of one column tests each entry of a dictionary once.
	nullPasses  bool
	dictionary  *column.Vector
	entryPasses column.Bitmap
	hopeless    bool // no entry passes, nor null
	passes      column.Bitmap

	// What orders the stages: the bytes to decode for a row, and the record so far.
	cost           float64
	tested, passed int
}

// groupFilters joins the filters that share a column.
func groupFilters(filters []sdk.Filter) (groups []sdk.Filter) {
	for _, f := range filters {
		if f.Op == sdk.And {
			return groupFilters(slices.Concat(groups, f.Operands, filters[1:]))
		}
		groups, filters = append(groups, f), filters[1:]
	}
	filters, groups = groups, nil
	for _, f := range filters {
		joined, names := sdk.Filter{Op: sdk.And, Operands: []sdk.Filter{f}}, f.Columns()
		groups = slices.DeleteFunc(groups, func(g sdk.Filter) bool {
			shares := slices.ContainsFunc(g.Columns(), func(name string) bool { return slices.Contains(names, name) })
			if shares {
				joined.Operands = append(joined.Operands, g.Operands...)
			}
			return shares
		})
		groups = append(groups, joined)
	}
	return groups
}

func (s *scanner) newStage(filter sdk.Filter, columns sources) (st *stage, err error) {
	st = &stage{}
	if st.match, err = filter.Matcher(); err != nil {
		return nil, sdk.Permanent(err)
	}
	if st.condition, err = newCondition(filter, columns); err != nil {
		return nil, err
	}
	var fields []arrow.Field
	for _, name := range filter.Columns() {
		source, ok := columns[name]
		if !ok {
			return nil, sdk.Permanent(errUnknownColumn(name))
		}
		f, err := s.newField(source.node, source.target, false)
		if err != nil {
			return nil, err
		}
		st.fields, fields = append(st.fields, f), append(fields, column.Field(name, source.target))
	}
	st.batch = column.NewBatch(arrow.NewSchema(fields, nil))
	if l := st.fields[0].leaf; len(fields) == 1 && l != nil {
		l.filtered = true
		st.batch.Len = 1
		st.batch.Columns[0].AppendNulls(1)
		st.nullPasses = st.match(st.batch).Get(0)
	}
	return st, nil
}

// rank is lower for a stage that drops more rows for its cost.
func (st *stage) rank() float64 {
	return st.cost * float64(st.tested+2) / float64(st.tested-st.passed+1)
}

// apply tests the rows that [field.read] would give, and returns which pass.
func (st *stage) apply(first int64, n int, rows []int32) (column.Bitmap, error) {
	st.batch.Reset()
	st.batch.Len, st.loaded = n, nil
	if rows != nil {
		st.held = append(st.held[:0], rows...)
		st.batch.Len, st.loaded = len(rows), st.held
	}
	for i, f := range st.fields {
		if err := f.read(st.batch.Columns[i], first, n, rows); err != nil {
			return nil, err
		}
	}
	passes := st.test()
	st.tested, st.passed = st.tested+st.batch.Len, st.passed+passes.Count(st.batch.Len)
	return passes, nil
}

func (st *stage) test() column.Bitmap {
	v := st.batch.Columns[0]
	if len(st.fields) > 1 || v.Dict == nil {
		st.hopeless = false
		return st.match(st.batch)
	}
	if v.Dict != st.dictionary {
		entries := column.Batch{Schema: st.batch.Schema, Len: v.Dict.Len, Columns: []*column.Vector{v.Dict}}
		st.dictionary, st.entryPasses = v.Dict, append(st.entryPasses[:0], st.match(&entries)...)
		st.hopeless = !st.nullPasses && st.entryPasses.Count(entries.Len) == 0
	}
	st.passes = st.passes.Gather(0, st.entryPasses, column.Values[int32](v))
	switch {
	case v.HasNulls() && st.nullPasses:
		st.passes.Not()
		st.passes.And(v.Valid)
		st.passes.Not()
	case v.HasNulls():
		st.passes.And(v.Valid)
	}
	return st.passes
}

// appendRows adds to dst the given rows of the stage's column i, or all if rows is nil.
func (st *stage) appendRows(dst *column.Vector, i int, rows []int32, s *scratch) {
	v := st.batch.Columns[i]
	switch {
	case v.Dict != nil && column.KindOf(v.Type) != column.Bytes:
		start, indices := dst.Len, s.pick(column.Values[int32](v), rows)
		dst.AppendRows(v.Dict, indices)
		if valid := v.Valid; v.HasNulls() {
			if rows != nil {
				s.valid = s.valid.Gather(0, valid, rows)
				valid = s.valid
			}
			setValidity(dst, start, valid, len(indices))
		}
	case rows == nil:
		dst.Append(v)
	default:
		dst.AppendRows(v, rows)
	}
}

package column

import "github.com/apache/arrow/go/v15/arrow"

// A Batch is some rows of a table, column by column. It may have no columns.
type Batch struct {
	Schema  *arrow.Schema
	Len     int
	Columns []*Vector
}

// NewBatch returns an empty batch.
func NewBatch(schema *arrow.Schema) *Batch {
	b := &Batch{Schema: schema, Columns: make([]*Vector, schema.NumFields())}
	for i := range b.Columns {
		b.Columns[i] = New(schema.Field(i).Type)
	}
	return b
}

// Reset empties b and keeps its buffers for reuse.
func (b *Batch) Reset() {
	b.Len = 0
	for _, c := range b.Columns {
		c.Reset()
	}
}

// Append adds every row of src.
func (b *Batch) Append(src *Batch) {
	for i, c := range b.Columns {
		c.Append(src.Columns[i])
	}
	b.Len += src.Len
}

// AppendRange adds rows [from, to) of src.
func (b *Batch) AppendRange(src *Batch, from, to int) {
	for i, c := range b.Columns {
		c.AppendRange(src.Columns[i], from, to)
	}
	b.Len += to - from
}

// AppendRows adds the given rows of src.
func (b *Batch) AppendRows(src *Batch, rows []int32) {
	for i, c := range b.Columns {
		c.AppendRows(src.Columns[i], rows)
	}
	b.Len += len(rows)
}

// Take replaces the contents of b with the given rows of src, and returns b.
func (b *Batch) Take(src *Batch, rows []int32) *Batch {
	b.Reset()
	b.AppendRows(src, rows)
	return b
}

// Slice returns a view of rows [from, to).
func (b *Batch) Slice(from, to int) *Batch {
	if from == 0 && to == b.Len {
		return b
	}
	s := &Batch{Schema: b.Schema, Len: to - from, Columns: make([]*Vector, len(b.Columns))}
	for i, c := range b.Columns {
		s.Columns[i] = c.Slice(from, to)
	}
	return s
}

// Clone returns a copy of b that shares only dictionaries with it.
func (b *Batch) Clone() *Batch {
	c := NewBatch(b.Schema)
	c.Append(b)
	return c
}

// Size returns the bytes that b's rows take, dictionaries apart.
func (b *Batch) Size() int {
	size := 0
	for _, c := range b.Columns {
		size += c.Size()
	}
	return size
}

// Pick returns the columns at the given positions, in the memory of into if it has room.
func (b *Batch) Pick(into []*Vector, positions []int) []*Vector {
	into = into[:0]
	for _, at := range positions {
		into = append(into, b.Columns[at])
	}
	return into
}

// Names returns the names of a schema's columns.
func Names(schema *arrow.Schema) []string {
	names := make([]string, schema.NumFields())
	for i := range names {
		names[i] = schema.Field(i).Name
	}
	return names
}

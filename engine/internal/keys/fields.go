package keys

import (
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/headwater/headwater/engine/internal/simd"
	"github.com/headwater/headwater/sdk/column"
)

// A field is the bits of a fingerprint that hold one column of a key. Its code
// is 0 for null, and otherwise a small number for a value near the base. A
// string's value is its number in a table of its own.
type field struct {
	bits    uint
	base    int64
	strings *Table
}

// pack fingerprints keys by joining the codes of their columns. A row with a
// code too large for its field is long. It reports false if this table's keys
// are never packed.
func (c *Cursor) pack(columns []*column.Vector, insert bool) bool {
	if c.table.fields == nil {
		c.table.fields = c.chooseFields(columns)
	}
	if len(c.table.fields) == 0 {
		return false
	}
	f := &c.prints
	lows, highs := f.low, f.high[:len(f.low)]
	clear(lows)
	clear(highs)
	long := false
	for at, field := range c.table.fields {
		long = simd.ShiftIn(lows, highs, c.encode(at, field, columns[at], insert), field.bits)
	}
	if long {
		f.long = c.encoder.Encode(columns, nil)
		for i, high := range highs {
			if high >= isLong {
				lows[i], highs[i] = xxh3.Hash(f.long.Bytes(i)), isLong
			}
		}
	}
	return true
}

// encode returns the codes of one column, valid until the next call.
func (c *Cursor) encode(at int, f field, v *column.Vector, insert bool) []uint64 {
	c.codes = column.Resize(c.codes[:0], v.Len)
	codes := c.codes
	if f.strings == nil {
		for i, word := range c.words.Of(v)[:len(codes)] {
			distance := word - f.base
			codes[i] = min(uint64(distance<<1^distance>>63), 1<<63) + 1
		}
		v.EachNull(func(i int) { codes[i] = 0 })
		return codes
	}
	c.strings = column.Resize(c.strings, len(c.table.fields))
	if c.strings[at] == nil {
		c.strings[at] = f.strings.Cursor()
	}
	inner, single := c.strings[at], []*column.Vector{v}
	if insert {
		inner.Insert(single)
	} else {
		inner.Find(single)
	}
	for i, id := range inner.ids[:len(codes)] {
		codes[i] = uint64(id + 1) // no key in the table has the 0 of an unknown string
	}
	return codes
}

// chooseFields gives each column the bits that it needs in this batch, and an
// equal share of those left over. It returns no fields if they do not fit.
func (c *Cursor) chooseFields(columns []*column.Vector) []field {
	fields, left := make([]field, len(columns)), inlineBits
	for at, v := range columns {
		f := &fields[at]
		switch {
		case WordWidth(v.Type) > 0:
			for i, word := range c.words.Of(v) {
				if !v.IsNull(i) {
					f.base = word
					break
				}
			}
			var all uint64
			for _, code := range c.encode(at, *f, v, false) {
				all |= code
			}
			f.bits = uint(bits.Len64(all)) + 1
		case v.Dict != nil:
			f.bits, f.strings = uint(bits.Len(uint(v.Dict.Len)))+2, new(Table)
		case column.KindOf(v.Type) == column.Bytes:
			f.bits, f.strings = 18, new(Table)
		default:
			return []field{}
		}
		left -= int(f.bits)
	}
	if left < 0 {
		return []field{}
	}
	for at := range fields {
		fields[at].bits = min(fields[at].bits+uint(left/len(fields)), 63)
	}
	return fields
}

// Package column holds Arrow record batches as plain Go slices, and the loops
// that move and compare them.
//
// A [Vector] has Arrow's memory layout, so [FromArrow] and [Batch.Record]
// share buffers wherever they can. It differs from an Arrow array in two ways.
// It has no reference count: a batch passed to a function is borrowed until
// that function returns, and whoever keeps rows copies them. And its logical
// type is apart from its encoding: strings may come as a dictionary in one
// batch and plain in the next, and decimals as 64-bit integers while they fit.
//
// A vector is either a view of someone else's buffers, which is read-only, or
// was made by [New] or a Clone method and may be reset and appended to.
package column

import (
	"math/bits"
	"unsafe"

	"github.com/apache/arrow/go/v15/arrow"
)

// A Vector is one column of a batch.
type Vector struct {
	// Type is the logical type: never a dictionary, and see [LogicalType].
	Type arrow.DataType
	Len  int
	// Valid has a set bit for each row that is not null. When it is empty,
	// no row is null. The value under a null is arbitrary but safe to read.
	// A vector of the null type has every bit clear.
	Valid Bitmap
	// Data holds fixed-width values, the bits of booleans, the bytes of
	// strings, or int32 indices into Dict.
	Data []byte
	// Offsets has Len+1 positions in Data (strings) or Children[0] (lists and
	// maps). The first need not be zero.
	Offsets []int32
	// Children holds the elements of a list, the entries of a map, or the
	// fields of a struct.
	Children []*Vector
	// Dict holds the values of a dictionary-encoded string or binary column.
	// It is plain, not empty, has no nulls, and may repeat a value. Unlike
	// the rest of a batch it is never changed or reused, so it may be kept,
	// and work done on it may be cached under its address. A longer dictionary
	// in the same buffers extends it, and their indices can be mixed.
	Dict *Vector
	// Narrow says that a Decimal128 column holds int64 values.
	Narrow bool
}

// A Layout is the way a type is laid out in the buffers of a plain [Vector].
type Layout uint8

// The layouts.
const (
	Fixed    Layout = iota // Data, [Vector.Width] bytes a row
	Bits                   // Data, one bit a row
	Variable               // Offsets into Data
	List                   // Offsets into Children[0]
	Struct                 // Children, row for row
)

// LayoutOf returns the layout of a logical type.
func LayoutOf(t arrow.DataType) Layout {
	switch t.ID() {
	case arrow.BOOL:
		return Bits
	case arrow.STRING, arrow.BINARY:
		return Variable
	case arrow.LIST, arrow.MAP:
		return List
	case arrow.STRUCT:
		return Struct
	default:
		return Fixed
	}
}

// New returns an empty vector of type t.
func New(t arrow.DataType) *Vector {
	v := &Vector{Type: t}
	if nested, ok := t.(arrow.NestedType); ok {
		for _, f := range nested.Fields() {
			v.Children = append(v.Children, New(f.Type))
		}
	}
	v.Reset()
	return v
}

// Reset empties v and keeps its buffers for reuse.
func (v *Vector) Reset() {
	v.Len, v.Dict, v.Narrow = 0, nil, false
	v.Valid, v.Data, v.Offsets = v.Valid[:0], v.Data[:0], v.Offsets[:0]
	if l := LayoutOf(v.Type); l == Variable || l == List {
		v.Offsets = append(v.Offsets, 0)
	}
	for _, c := range v.Children {
		c.Reset()
	}
}

// Layout returns the layout of v's own buffers. Dictionary indices are Fixed.
func (v *Vector) Layout() Layout {
	if v.Dict != nil {
		return Fixed
	}
	return LayoutOf(v.Type)
}

// Width returns the bytes that a row takes in Data, for the Fixed layout.
func (v *Vector) Width() int {
	switch {
	case v.Dict != nil:
		return 4
	case v.Narrow:
		return 8
	}
	if t, ok := v.Type.(arrow.FixedWidthDataType); ok {
		return t.BitWidth() / 8
	}
	return 0
}

// Values returns v's Data as values of type T, without copying.
func Values[T any](v *Vector) []T { return Cast[T](v.Data) }

// Cast returns the memory of s as a slice of another pointer-free type.
func Cast[To, From any](s []From) []To {
	var (
		from From
		to   To
	)
	n := uintptr(len(s)) * unsafe.Sizeof(from) / unsafe.Sizeof(to)
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), n)
}

// HasNulls reports whether any row may be null.
func (v *Vector) HasNulls() bool { return len(v.Valid) > 0 }

// IsNull reports whether row i is null.
func (v *Vector) IsNull(i int) bool { return len(v.Valid) > 0 && !v.Valid.Get(i) }

// EachNull calls f with each null row of v.
func (v *Vector) EachNull(f func(row int)) {
	for base := 0; base < v.Len && len(v.Valid) > 0; base += 64 {
		for nulls := ^v.Valid.word(base, v.Len) & (1<<min(v.Len-base, 64) - 1); nulls != 0; nulls &= nulls - 1 {
			f(base + bits.TrailingZeros64(nulls))
		}
	}
}

// Bool returns row i of a boolean vector.
func (v *Vector) Bool(i int) bool { return Bitmap(v.Data).Get(i) }

// Bytes returns row i of a string or binary vector, without copying.
func (v *Vector) Bytes(i int) []byte {
	if v.Dict != nil {
		v, i = v.Dict, int(Values[int32](v)[i])
	}
	return v.Data[v.Offsets[i]:v.Offsets[i+1]]
}

// Slice returns a view of rows [from, to). Bitmaps are copied when from is
// not a multiple of 8.
func (v *Vector) Slice(from, to int) *Vector {
	s := *v
	s.Len = to - from
	if v.HasNulls() {
		s.Valid = v.Valid.slice(from, to)
	}
	switch v.Layout() {
	case Fixed:
		w := v.Width()
		s.Data = v.Data[from*w : to*w]
	case Bits:
		s.Data = Bitmap(v.Data).slice(from, to)
	case Variable, List:
		s.Offsets = v.Offsets[from : to+1]
	case Struct:
		s.Children = make([]*Vector, len(v.Children))
		for i, c := range v.Children {
			s.Children[i] = c.Slice(from, to)
		}
	}
	return &s
}

// Elements returns a view of the elements of all rows of a list or map.
func (v *Vector) Elements() *Vector {
	return v.Children[0].Slice(int(v.Offsets[0]), int(v.Offsets[v.Len]))
}

// Size returns the bytes that v's rows take, dictionaries apart.
func (v *Vector) Size() int {
	size := len(v.Valid)
	switch v.Layout() {
	case Fixed, Bits:
		size += len(v.Data)
	case Variable:
		size += 4*len(v.Offsets) + int(v.Offsets[v.Len]-v.Offsets[0])
	case List:
		size += 4*len(v.Offsets) + v.Elements().Size()
	case Struct:
		for _, c := range v.Children {
			size += c.Size()
		}
	}
	return size
}

// Clone returns a copy of v that shares only dictionaries with it.
func (v *Vector) Clone() *Vector {
	c := New(v.Type)
	c.Append(v)
	return c
}

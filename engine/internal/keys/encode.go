package keys

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
)

// An Order is how one column sorts. The zero value is ascending, nulls first.
type Order struct {
	Descending, NullsLast bool
}

// An Encoder turns keys into byte strings that compare as the keys do. No such
// string is a prefix of another.
//
// Each column gives a marker byte that places nulls, then its value: an integer
// big-endian with its sign flipped, a string escaped and ended by a zero, a
// struct field by field, and a list with a one before each element and a zero
// after the last. A descending value has every bit flipped.
type Encoder struct {
	out     column.Vector
	cursors []int32 // where each row's next column goes
	words   Words
	parts   []part
}

// A part holds one column's values as they are to be copied, if they have no WordWidth.
type part struct {
	values  *column.Vector
	scratch *column.Vector
	nested  *Encoder
}

// slack lets a reader load whole words past the end of the last key.
const slack = 16

// Encode returns the key of each row, valid until the next call. Orders may be nil.
func (e *Encoder) Encode(columns []*column.Vector, orders []Order) *column.Vector {
	e.layOut(columns)
	for at, v := range columns {
		var order Order
		if orders != nil {
			order = orders[at]
		}
		if width := WordWidth(v.Type); width > 0 {
			e.putWords(v, width, order)
		} else {
			e.putBytes(v, e.parts[at].values, order)
		}
	}
	return &e.out
}

func (e *Encoder) layOut(columns []*column.Vector) {
	n := columns[0].Len
	e.parts = column.Resize(e.parts, len(columns))
	e.cursors = column.Resize(e.cursors[:0], n)
	clear(e.cursors)
	fixed := 0
	for at, v := range columns {
		width := WordWidth(v.Type)
		fixed += 1 + width
		if width > 0 {
			continue
		}
		values := e.parts[at].prepare(v)
		for i := range e.cursors {
			if !v.IsNull(i) {
				e.cursors[i] += int32(len(values.Bytes(i))) + 1
			}
		}
	}
	offsets, end := column.Resize(e.out.Offsets[:0], n+1), 0
	offsets[0] = 0
	for i, variable := range e.cursors {
		e.cursors[i] = int32(end)
		end += fixed + int(variable)
		offsets[i+1] = int32(end)
	}
	if end > math.MaxInt32-slack {
		panic(column.ErrTooLarge)
	}
	data := column.Resize(e.out.Data[:0], end+slack)[:end]
	e.out = column.Vector{Type: arrow.BinaryTypes.Binary, Len: n, Offsets: offsets, Data: data}
}

// marks returns the marker of a null, and the bits to flip in a value.
func (o Order) marks() (null byte, flip uint64) {
	if o.NullsLast {
		null = 2
	}
	if o.Descending {
		flip = math.MaxUint64
	}
	return null, flip
}

const notNull = 1

func (e *Encoder) putWords(v *column.Vector, width int, order Order) {
	null, flip := order.marks()
	flip ^= 1 << (8*width - 1)
	data, cursors := e.out.Data, e.cursors
	for i, word := range e.words.Of(v)[:len(cursors)] {
		at, x := int(cursors[i]), uint64(word)^flip
		cursors[i] = int32(at + 1 + width)
		data[at] = notNull
		switch width {
		case 8:
			binary.BigEndian.PutUint64(data[at+1:], x)
		case 4:
			binary.BigEndian.PutUint32(data[at+1:], uint32(x))
		case 2:
			binary.BigEndian.PutUint16(data[at+1:], uint16(x))
		default:
			data[at+1] = byte(x)
		}
	}
	v.EachNull(func(i int) {
		field := data[int(cursors[i])-1-width : cursors[i]]
		clear(field)
		field[0] = null
	})
}

func (e *Encoder) putBytes(v, values *column.Vector, order Order) {
	null, flip := order.marks()
	data := e.out.Data
	for i, at := range e.cursors {
		if v.IsNull(i) {
			data[at] = null
			e.cursors[i]++
			continue
		}
		data[at] = notNull
		end := at + 1 + int32(copy(data[at+1:], values.Bytes(i)))
		data[end] = 0
		e.cursors[i] = end + 1
		if flip != 0 {
			column.Bitmap(data[at+1 : end+1]).Not()
		}
	}
}

// prepare sets and returns the bytes that go between each row's marker and its final zero.
func (p *part) prepare(v *column.Vector) *column.Vector {
	kind := column.KindOf(v.Type)
	if kind == column.Bytes && !needsEscapes(v) {
		p.values = v
		return v
	}
	if p.scratch == nil {
		p.scratch, p.nested = column.New(arrow.BinaryTypes.Binary), new(Encoder)
	}
	out := p.scratch
	out.Reset()
	var inner *column.Vector
	if kind == column.Nested && len(v.Children) > 0 {
		children := v.Children
		if v.Layout() == column.List {
			children = []*column.Vector{v.Elements()}
		}
		inner = p.nested.Encode(children, nil)
	}
	for i := range v.Len {
		switch {
		case kind == column.Bytes:
			out.Data = appendEscaped(out.Data, v.Bytes(i))
		case v.Layout() == column.List:
			for element := v.Offsets[i]; element < v.Offsets[i+1]; element++ {
				out.Data = append(append(out.Data, 1), inner.Bytes(int(element-v.Offsets[0]))...)
			}
		case inner != nil:
			out.Data = append(out.Data, inner.Bytes(i)...)
		case kind == column.Decimal128:
			d := v.Decimal(i)
			out.Data = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(out.Data, uint64(d.HighBits())^1<<63), d.LowBits())
		case kind == column.Decimal256:
			at := len(out.Data)
			out.Data = append(out.Data, v.Raw(i)...)
			slices.Reverse(out.Data[at:])
			out.Data[at] ^= 0x80
		default:
			out.Data = append(out.Data, v.Raw(i)...)
		}
		out.EndRow()
	}
	p.values = out
	return out
}

func needsEscapes(v *column.Vector) bool {
	if v.Dict != nil {
		if v.Dict.Len > 8*v.Len {
			return true // escaping a few rows costs less than searching the dictionary
		}
		v = v.Dict
	}
	data := v.Data[v.Offsets[0]:v.Offsets[v.Len]]
	return bytes.IndexByte(data, 0) >= 0 || bytes.IndexByte(data, 1) >= 0
}

// appendEscaped writes 0 as 1 1 and 1 as 1 2, which frees 0 and keeps the order.
func appendEscaped(dst, s []byte) []byte {
	for _, b := range s {
		if b <= 1 {
			dst = append(dst, 1, b+1)
		} else {
			dst = append(dst, b)
		}
	}
	return dst
}

package column

import (
	"errors"
	"math"
	"slices"
	"unsafe"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/decimal128"
)

// ErrTooLarge is the value of the panic when a vector outgrows its 32-bit
// offsets. The engine and the SDK return it as the task's error.
var ErrTooLarge = errors.New("one column of one batch holds more than 2 GiB")

// Extend adds n rows, none null, to a vector of the Fixed layout and returns
// their values for the caller to fill in.
func Extend[T any](v *Vector, n int) []T {
	var value T
	at := len(v.Data)
	v.Data = Resize(v.Data, at+n*int(unsafe.Sizeof(value)))
	v.AddRows(n)
	return Cast[T](v.Data[at:])
}

// AddRows counts n more rows, none null, whose values the caller has put in
// v's buffers.
func (v *Vector) AddRows(n int) {
	if v.HasNulls() {
		v.Valid = v.Valid.Resize(v.Len + n)
		v.Valid.Fill(v.Len, v.Len+n, true)
	}
	v.Len += n
}

// SetNull makes row i null.
func (v *Vector) SetNull(i int) {
	v.trackNulls()
	v.Valid.Set(i, false)
}

func (v *Vector) trackNulls() {
	if !v.HasNulls() {
		v.Valid = v.Valid.Resize(v.Len)
		v.Valid.Fill(0, v.Len, true)
	}
}

// AppendBool adds a row to a boolean vector.
func (v *Vector) AppendBool(value bool) {
	v.Data = Bitmap(v.Data).Resize(v.Len + 1)
	Bitmap(v.Data).Set(v.Len, value)
	v.AddRows(1)
}

// AppendBytes adds a row to a plain string or binary vector.
func (v *Vector) AppendBytes(value []byte) {
	v.Data = append(v.Data, value...)
	v.EndRow()
}

// AppendString is [Vector.AppendBytes] for a string.
func (v *Vector) AppendString(value string) {
	v.Data = append(v.Data, value...)
	v.EndRow()
}

// EndRow adds a row made of what was appended since the last one: to Data for
// a string, to Children[0] for a list.
func (v *Vector) EndRow() {
	end := len(v.Data)
	if len(v.Children) > 0 {
		end = v.Children[0].Len
	}
	v.Offsets = append(v.Offsets, offset(end))
	v.AddRows(1)
}

func offset(n int) int32 {
	if n > math.MaxInt32 {
		panic(ErrTooLarge)
	}
	return int32(n)
}

// AppendNulls adds n null rows.
func (v *Vector) AppendNulls(n int) {
	switch v.Layout() {
	case Fixed:
		at := len(v.Data)
		v.Data = Resize(v.Data, at+n*v.Width())
		clear(v.Data[at:])
	case Bits:
		v.Data = Bitmap(v.Data).Resize(v.Len + n)
		Bitmap(v.Data).Fill(v.Len, v.Len+n, false)
	case Variable, List:
		for range n {
			v.Offsets = append(v.Offsets, v.Offsets[v.Len])
		}
	case Struct:
		for _, c := range v.Children {
			c.AppendNulls(n)
		}
	}
	v.trackNulls()
	v.Valid = v.Valid.Resize(v.Len + n)
	v.Valid.Fill(v.Len, v.Len+n, false)
	v.Len += n
}

// Append adds every row of src, which has v's type. An empty v takes on the
// encoding of src; where their encodings differ, v becomes plain.
func (v *Vector) Append(src *Vector) {
	if src.Len == 0 {
		return
	}
	if v.meet(src) {
		v.appendValues(src)
	} else {
		v.appendDecoded(src)
	}
	v.addRowsOf(src)
}

// AppendRange adds rows [from, to) of src, as [Vector.Append] does.
func (v *Vector) AppendRange(src *Vector, from, to int) {
	values := Vector{Type: src.Type, Len: to - from, Data: src.Data, Dict: src.Dict, Narrow: src.Narrow}
	switch src.Layout() {
	case Fixed:
		width := src.Width()
		values.Data = src.Data[from*width : to*width]
	case Variable:
		values.Offsets = src.Offsets[from : to+1]
	default:
		v.Append(src.Slice(from, to))
		return
	}
	v.Append(&values)
	if src.HasNulls() && to > from {
		v.trackNulls()
		v.Valid.Copy(v.Len-values.Len, src.Valid, from, values.Len)
	}
}

func (v *Vector) addRowsOf(src *Vector) {
	if !src.HasNulls() {
		v.AddRows(src.Len)
		return
	}
	v.trackNulls()
	v.Valid = v.Valid.append(v.Len, src.Valid, src.Len)
	v.Len += src.Len
}

// meet makes v ready for the rows of src, and reports whether their encodings
// are now the same. If not, v is plain.
func (v *Vector) meet(src *Vector) bool {
	switch {
	case v.Len == 0, startsWith(src.Dict, v.Dict):
		v.Dict, v.Narrow = src.Dict, src.Narrow
	case startsWith(v.Dict, src.Dict):
	case v.Dict == nil && src.Dict == nil && v.Narrow == src.Narrow:
	default:
		if v.encoded() {
			encoded := *v
			encoded.Data, encoded.Valid = slices.Clone(v.Data), slices.Clone(v.Valid)
			encoded.Plain(v)
		}
		return !src.encoded()
	}
	return true
}

// startsWith reports whether a dictionary is another with perhaps more values
// after it. As neither ever changes, it is so if they start at the same addresses.
func startsWith(dictionary, start *Vector) bool {
	return dictionary != nil && start != nil && dictionary.Len >= start.Len &&
		&dictionary.Offsets[0] == &start.Offsets[0] && unsafe.SliceData(dictionary.Data) == unsafe.SliceData(start.Data)
}

func (v *Vector) appendValues(src *Vector) {
	switch v.Layout() {
	case Fixed:
		v.appendData(src.Data)
	case Bits:
		v.Data = Bitmap(v.Data).append(v.Len, src.Data, src.Len)
	case Variable:
		v.appendOffsets(src)
		v.appendData(src.Data[src.Offsets[0]:src.Offsets[src.Len]])
	case List:
		v.appendOffsets(src)
		v.Children[0].Append(src.Elements())
	case Struct:
		for i, c := range v.Children {
			c.Append(src.Children[i])
		}
	}
}

func (v *Vector) appendData(data []byte) {
	at := len(v.Data)
	v.Data = Resize(v.Data, at+len(data))
	copy(v.Data[at:], data)
}

func (v *Vector) appendOffsets(src *Vector) {
	shift := v.Offsets[v.Len] - src.Offsets[0]
	offset(int(src.Offsets[src.Len]) + int(shift))
	v.Offsets = Resize(v.Offsets, v.Len+src.Len+1)
	out := v.Offsets[v.Len+1:]
	for i, o := range src.Offsets[1 : len(out)+1] {
		out[i] = o + shift
	}
}

// appendDecoded adds the values of an encoded src to a plain v.
func (v *Vector) appendDecoded(src *Vector) {
	if src.Dict != nil {
		v.gatherVariable(src.Dict, Values[int32](src))
		return
	}
	at := len(v.Data)
	v.Data = Resize(v.Data, at+src.Len*arrow.Decimal128SizeBytes)
	out := Cast[decimal128.Num](v.Data[at:])
	for i, x := range Values[int64](src) {
		out[i] = decimal128.New(x>>63, uint64(x))
	}
}

// Reserve makes room for rows in all, like those that v has so far.
func (v *Vector) Reserve(rows int) {
	if v.Len == 0 || rows <= v.Len {
		return
	}
	scaled := func(n int) int { return int(float64(n) * float64(rows-v.Len) / float64(v.Len)) }
	more := scaled(len(v.Data))
	if len(v.Offsets) > 0 {
		v.Offsets, more = Resize(v.Offsets, rows+1)[:len(v.Offsets)], more+more/16
	}
	v.Data = Resize(v.Data, len(v.Data)+more+shortCopy)[:len(v.Data)]
	for _, c := range v.Children {
		c.Reserve(c.Len + scaled(c.Len))
	}
}

// encoded reports whether v is a dictionary or a narrow decimal.
func (v *Vector) encoded() bool { return v.Dict != nil || v.Narrow }

// Plain decodes a dictionary or a narrow decimal into scratch, a vector of the
// same type, and returns any other v as it is. Children keep their encodings.
func (v *Vector) Plain(scratch *Vector) *Vector {
	if !v.encoded() {
		return v
	}
	scratch.Reset()
	scratch.appendDecoded(v)
	scratch.addRowsOf(v)
	return scratch
}

// Decimal returns row i of a Decimal128 vector, narrow or not.
func (v *Vector) Decimal(i int) decimal128.Num {
	if v.Narrow {
		return decimal128.FromI64(Values[int64](v)[i])
	}
	return Values[decimal128.Num](v)[i]
}

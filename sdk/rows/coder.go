package rows

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/decimal128"

	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/sqltext"
)

// A span is n values, stride bytes apart: one field of a slice of structs.
type span struct {
	first  unsafe.Pointer
	stride uintptr
	n      int
}

func at[T any](s span, i int) *T { return (*T)(unsafe.Add(s.first, uintptr(i)*s.stride)) }

// A coder converts one Go type.
type coder struct {
	goType reflect.Type
	arrow  arrow.DataType
	encode func(v *column.Vector, from span)
	// decode is given no nulls, unless the coder is nullable.
	decode   func(to span, v *column.Vector) error
	nullable bool
	isStruct bool
	verbatim bool // a value has the same bytes as in a column
	holds    bool // a value may refer to other memory
	skips    bool // decode leaves some field as it was
}

// takes reports whether v has the coder's type, its parts aside. Decoding
// trusts that, and would write past the end of its span otherwise.
func (c *coder) takes(v *column.Vector) bool {
	if t, ok := c.arrow.(arrow.NestedType); ok {
		return v.Type.ID() == t.ID() && len(v.Children) == t.NumFields()
	}
	return v.Type == c.arrow || arrow.TypeEqual(v.Type, c.arrow)
}

func (c *coder) decodeChecked(to span, v *column.Vector) error {
	if !c.takes(v) {
		return fmt.Errorf("a Go %s takes values of %s, and these are not", c.goType, sqltext.TypeName(c.arrow))
	}
	if !c.nullable && v.HasNulls() && v.Valid.Count(v.Len) < v.Len {
		return fmt.Errorf("a null cannot go in a Go %s; make it a pointer, or filter the nulls out", c.goType)
	}
	if v.Len == 0 {
		return nil
	}
	return c.decode(to, v)
}

var numbers = map[reflect.Kind]arrow.DataType{
	reflect.Int8: arrow.PrimitiveTypes.Int8, reflect.Int16: arrow.PrimitiveTypes.Int16, reflect.Int32: arrow.PrimitiveTypes.Int32,
	reflect.Int64: arrow.PrimitiveTypes.Int64, reflect.Int: arrow.PrimitiveTypes.Int64,
	reflect.Uint8: arrow.PrimitiveTypes.Uint8, reflect.Uint16: arrow.PrimitiveTypes.Uint16, reflect.Uint32: arrow.PrimitiveTypes.Uint32,
	reflect.Uint64: arrow.PrimitiveTypes.Uint64, reflect.Uint: arrow.PrimitiveTypes.Uint64,
	reflect.Float32: arrow.PrimitiveTypes.Float32, reflect.Float64: arrow.PrimitiveTypes.Float64,
}

// newCoder takes the field's type tag, and the types that t is within.
func newCoder(t reflect.Type, tag string, within []reflect.Type) (c *coder, err error) {
	if slices.Contains(within, t) {
		return nil, fmt.Errorf("%s contains itself", t)
	}
	switch within = append(within, t); {
	case t.Kind() == reflect.Pointer:
		c, err = pointerCoder(t, tag, within)
	case t.Kind() == reflect.Map:
		c, err = mapCoder(t, tag, within)
	case (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && t.Elem().Kind() != reflect.Uint8:
		c, err = listCoder(t, tag, within)
	default:
		c, err = leafCoder(t, tag, within)
	}
	if err == nil {
		c.goType = t
	}
	return c, err
}

func leafCoder(t reflect.Type, tag string, within []reflect.Type) (*coder, error) {
	var declared arrow.DataType = arrow.Null
	if tag != "" {
		var err error
		if declared, err = sqltext.ParseType(tag); err != nil {
			return nil, err
		}
	}
	isTime, isDecimal := t.ConvertibleTo(reflect.TypeFor[time.Time]()), t == reflect.TypeFor[decimal128.Num]()
	switch kind := t.Kind(); {
	case isTime && declared.ID() == arrow.DATE32:
		return dateCoder(), nil
	case isDecimal && declared.ID() == arrow.DECIMAL128:
		return decimalCoder(declared), nil
	case isDecimal:
		return nil, errors.New(`a decimal needs a tag such as type:"decimal(15,2)"`)
	case tag != "":
		return nil, fmt.Errorf("a Go %s cannot have the type %s", t, tag)
	case isTime:
		return timestampCoder(), nil
	case t == reflect.TypeFor[time.Duration]():
		return copyCoder[uint64](arrow.FixedWidthTypes.Duration_ns), nil
	case numbers[kind] != nil:
		return map[uintptr]func(arrow.DataType) *coder{1: copyCoder[uint8], 2: copyCoder[uint16], 4: copyCoder[uint32], 8: copyCoder[uint64]}[t.Size()](numbers[kind]), nil
	case kind == reflect.Bool:
		return boolCoder(), nil
	case kind == reflect.String:
		return stringCoder(), nil
	case kind == reflect.Slice:
		return bytesCoder(), nil
	case kind == reflect.Array:
		return fixedBytesCoder(t.Len()), nil
	case kind == reflect.Struct:
		return structCoder(t, within)
	}
	return nil, fmt.Errorf("no column holds a %s", t)
}

// convertCoder serves a type that is one fixed-width value in a column.
func convertCoder[T, Stored any](t arrow.DataType, store func(T) Stored, load func(Stored) T) *coder {
	return &coder{
		arrow: t,
		encode: func(v *column.Vector, from span) {
			out := column.Extend[Stored](v, from.n)
			for i := range out {
				out[i] = store(*at[T](from, i))
			}
		},
		decode: func(to span, v *column.Vector) error {
			for i, value := range column.Values[Stored](v)[:to.n] {
				*at[T](to, i) = load(value)
			}
			return nil
		},
	}
}

func copyCoder[T uint8 | uint16 | uint32 | uint64](t arrow.DataType) *coder {
	return &coder{arrow: t, verbatim: true, encode: encodeCopies[T], decode: decodeCopies[T]}
}

func encodeCopies[T any](v *column.Vector, from span) {
	out := column.Extend[T](v, from.n)
	if from.stride == unsafe.Sizeof(out[0]) {
		copy(out, unsafe.Slice((*T)(from.first), from.n))
		return
	}
	for i := range out {
		out[i] = *(*T)(unsafe.Add(from.first, uintptr(i)*from.stride))
	}
}

func decodeCopies[T any](to span, v *column.Vector) error {
	values := column.Values[T](v)[:to.n]
	if to.stride == unsafe.Sizeof(values[0]) {
		copy(unsafe.Slice((*T)(to.first), to.n), values)
		return nil
	}
	for i, value := range values {
		*(*T)(unsafe.Add(to.first, uintptr(i)*to.stride)) = value
	}
	return nil
}

func timestampCoder() *coder {
	return convertCoder(arrow.FixedWidthTypes.Timestamp_us, time.Time.UnixMicro, func(us int64) time.Time { return time.UnixMicro(us).UTC() })
}

// A date is the day that the time shows in its own zone.
func dateCoder() *coder {
	return convertCoder(arrow.FixedWidthTypes.Date32, func(t time.Time) arrow.Date32 {
		year, month, day := t.Date()
		return arrow.Date32(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / (24 * 60 * 60))
	}, arrow.Date32.ToTime)
}

func decimalCoder(t arrow.DataType) *coder {
	precision := t.(*arrow.Decimal128Type).Precision
	c := convertCoder(t, func(d decimal128.Num) decimal128.Num {
		if !d.FitsInPrecision(precision) {
			panic(fmt.Sprintf("the unscaled value %s does not fit in %s", d.BigInt(), sqltext.TypeName(t)))
		}
		return d
	}, nil)
	c.decode = func(to span, v *column.Vector) error {
		for i := range v.Len {
			*at[decimal128.Num](to, i) = v.Decimal(i)
		}
		return nil
	}
	return c
}

func boolCoder() *coder {
	return &coder{
		arrow: arrow.FixedWidthTypes.Boolean,
		encode: func(v *column.Vector, from span) {
			for i := range from.n {
				v.AppendBool(*at[bool](from, i))
			}
		},
		decode: func(to span, v *column.Vector) error {
			for i := range v.Len {
				*at[bool](to, i) = v.Bool(i)
			}
			return nil
		},
	}
}

// encodeStrings also serves byte slices, which start as strings do.
func encodeStrings(v *column.Vector, from span) {
	offsets, end := column.Resize(v.Offsets, v.Len+1+from.n), len(v.Data)
	for i := range from.n {
		end += len(*at[string](from, i))
		offsets[v.Len+1+i] = int32(end)
	}
	if end > 1<<31-1 {
		panic(column.ErrTooLarge)
	}
	v.Data, v.Offsets = column.Resize(v.Data, end+copySlack)[:end], offsets
	copyStrings(v.Data, offsets[v.Len:], from)
	v.AddRows(from.n)
}

// kept returns a copy for Go values to point into. These are most of a job's
// garbage, and [column.Resize] gets them the cheaper kind of fresh memory.
func kept(data []byte) []byte {
	own := column.Resize([]byte(nil), len(data))
	copy(own, data)
	return own
}

func stringCoder() *coder {
	return &coder{arrow: arrow.BinaryTypes.String, holds: true, encode: encodeStrings, decode: func(to span, v *column.Vector) error {
		if v.Dict != nil { // which never changes
			for i := range v.Len {
				value := v.Bytes(i)
				*at[string](to, i) = unsafe.String(unsafe.SliceData(value), len(value))
			}
			return nil
		}
		first := v.Offsets[0]
		own := kept(v.Data[first:v.Offsets[v.Len]])
		all := unsafe.String(unsafe.SliceData(own), len(own))
		for i := range v.Len {
			*at[string](to, i) = all[v.Offsets[i]-first : v.Offsets[i+1]-first]
		}
		return nil
	}}
}

func bytesCoder() *coder {
	return &coder{arrow: arrow.BinaryTypes.Binary, holds: true, nullable: true, encode: encodeStrings, decode: func(to span, v *column.Vector) error {
		own := v.Plain(column.New(v.Type)).Clone()
		for i := range v.Len {
			if *at[[]byte](to, i) = slices.Clip(own.Bytes(i)); v.IsNull(i) {
				*at[[]byte](to, i) = nil
			}
		}
		return nil
	}}
}

func fixedBytesCoder(width int) *coder {
	return &coder{
		arrow: &arrow.FixedSizeBinaryType{ByteWidth: width},
		encode: func(v *column.Vector, from span) {
			for i := range from.n {
				v.Data = append(v.Data, unsafe.Slice(at[byte](from, i), width)...)
			}
			v.AddRows(from.n)
		},
		decode: func(to span, v *column.Vector) error {
			for i := range v.Len {
				copy(unsafe.Slice(at[byte](to, i), width), v.Raw(i))
			}
			return nil
		},
	}
}

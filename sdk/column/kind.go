package column

import "github.com/apache/arrow/go/v15/arrow"

// A Kind is the machine type of a logical type's values: a date is an Int32,
// and a timestamp an Int64. Loops are written once for each kind.
type Kind uint8

// The kinds.
const (
	Opaque Kind = iota // fixed-size binary, intervals and the null type
	Bool
	Int8
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float16
	Float32
	Float64
	Decimal128 // int64 when the vector is Narrow
	Decimal256
	Bytes  // strings and binary
	Nested // lists, maps and structs
)

var kinds = [...]Kind{
	arrow.BOOL: Bool, arrow.INT8: Int8, arrow.INT16: Int16,
	arrow.INT32: Int32, arrow.DATE32: Int32, arrow.TIME32: Int32, arrow.INTERVAL_MONTHS: Int32,
	arrow.INT64: Int64, arrow.DATE64: Int64, arrow.TIME64: Int64, arrow.TIMESTAMP: Int64, arrow.DURATION: Int64,
	arrow.UINT8: Uint8, arrow.UINT16: Uint16, arrow.UINT32: Uint32, arrow.UINT64: Uint64,
	arrow.FLOAT16: Float16, arrow.FLOAT32: Float32, arrow.FLOAT64: Float64,
	arrow.DECIMAL128: Decimal128, arrow.DECIMAL256: Decimal256,
	arrow.STRING: Bytes, arrow.BINARY: Bytes,
	arrow.LIST: Nested, arrow.MAP: Nested, arrow.STRUCT: Nested,
	arrow.LARGE_LIST_VIEW: Opaque,
}

// KindOf returns the kind of a logical type.
func KindOf(t arrow.DataType) Kind { return kinds[t.ID()] }

// Raw returns the bytes of row i of a vector of the Fixed layout.
func (v *Vector) Raw(i int) []byte {
	width := v.Width()
	return v.Data[i*width : (i+1)*width]
}

package meta

import (
	"errors"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// An element is one entry of the schema as the footer lists it.
type element struct {
	name       string
	physical   format.Type // -1 for a group
	length     int64
	repetition format.FieldRepetitionType
	childCount int64
	children   []*element

	annotation       annotation
	precision, scale int64
	bits             int64
	unsigned, utc    bool
	unit             arrow.TimeUnit
}

// An annotation is a logical type or a converted type, which mean the same.
type annotation uint8

const (
	bare annotation = iota
	unknown
	text
	mapGroup
	listGroup
	decimal
	date
	timeOfDay
	timestamp
	integer
	null
	float16
	opaque // bytes in their own order
)

// logicalTypes is indexed by the field ids of the LogicalType union.
var logicalTypes = [...]annotation{1: text, 2: mapGroup, 3: listGroup, 4: text, 5: decimal, 6: date, 7: timeOfDay, 8: timestamp, 10: integer, 11: null, 12: text, 13: opaque, 14: opaque, 15: float16}

// An order is the way that a leaf's statistics were compared.
type order uint8

const (
	unordered order = iota
	signed
	unsigned
	decimalBytes
)

func (e *element) isLeaf() bool { return e.childCount <= 0 && e.physical >= 0 }

func parseElement(d *decoder) *element {
	e, named := &element{physical: -1}, false
	for id := range d.fields {
		switch id {
		case 1:
			e.physical = format.Type(d.int())
		case 2:
			e.length = d.int()
		case 3:
			e.repetition = format.FieldRepetitionType(d.int())
		case 4:
			e.name, named = string(d.bytes()), true
		case 5:
			e.childCount = d.int()
		case 6:
			e.convert(deprecated.ConvertedType(d.int()))
		case 7:
			e.scale = d.int()
		case 8:
			e.precision = d.int()
		case 10:
			e.parseLogicalType(d)
		}
	}
	if !named {
		d.fail(errors.New("a column has no name"))
	}
	return e
}

func (e *element) convert(t deprecated.ConvertedType) {
	switch t {
	case deprecated.UTF8, deprecated.Enum, deprecated.Json:
		e.annotation = text
	case deprecated.Map, deprecated.MapKeyValue:
		e.annotation = mapGroup
	case deprecated.List:
		e.annotation = listGroup
	case deprecated.Decimal:
		e.annotation = decimal
	case deprecated.Date:
		e.annotation = date
	case deprecated.TimeMillis, deprecated.TimeMicros:
		e.annotation, e.unit = timeOfDay, arrow.Millisecond+arrow.TimeUnit(t-deprecated.TimeMillis)
	case deprecated.TimestampMillis, deprecated.TimestampMicros:
		e.annotation, e.unit, e.utc = timestamp, arrow.Millisecond+arrow.TimeUnit(t-deprecated.TimestampMillis), true
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		e.annotation, e.bits, e.unsigned = integer, 8<<(t-deprecated.Uint8), true
	case deprecated.Int8, deprecated.Int16, deprecated.Int32, deprecated.Int64:
		e.annotation, e.bits = integer, 8<<(t-deprecated.Int8)
	default:
		e.annotation = unknown
	}
}

func (e *element) parseLogicalType(d *decoder) {
	for id := range d.fields {
		if id < 0 || id >= len(logicalTypes) || logicalTypes[id] == bare {
			e.annotation = max(e.annotation, unknown) // a converted type still holds
			continue
		}
		e.annotation = logicalTypes[id]
		for id := range d.fields {
			switch temporal := e.annotation == timeOfDay || e.annotation == timestamp; {
			case e.annotation == decimal && id == 1:
				e.scale = d.int()
			case e.annotation == decimal && id == 2:
				e.precision = d.int()
			case e.annotation == integer && id == 1:
				e.bits = d.int()
			case e.annotation == integer && id == 2:
				e.unsigned = !d.bool()
			case temporal && id == 1:
				e.utc = d.bool()
			case temporal && id == 2:
				for unit := range d.fields { // numbered as Arrow's are
					e.unit = arrow.TimeUnit(unit)
				}
			}
		}
	}
}

// leafType returns a nil type if the physical type is invalid. An annotation
// that is unknown, or does not suit the physical type, is ignored.
func (e *element) leafType() (t arrow.DataType, width int, o order) {
	switch o = signed; e.physical {
	case format.Boolean:
		t = arrow.FixedWidthTypes.Boolean
	case format.Int32:
		t, width = arrow.PrimitiveTypes.Int32, 4
	case format.Int64:
		t, width = arrow.PrimitiveTypes.Int64, 8
	case format.Int96:
		return arrow.FixedWidthTypes.Timestamp_us, 12, unordered
	case format.Float:
		t, width = arrow.PrimitiveTypes.Float32, 4
	case format.Double:
		t, width = arrow.PrimitiveTypes.Float64, 8
	case format.ByteArray:
		t, o = arrow.BinaryTypes.Binary, unsigned
	case format.FixedLenByteArray:
		if e.length <= 0 || e.length > MaxPageSize {
			return nil, 0, unordered
		}
		t, width, o = &arrow.FixedSizeBinaryType{ByteWidth: int(e.length)}, int(e.length), unsigned
	default:
		return nil, 0, unordered
	}
	switch logical := e.logicalType(); {
	case e.annotation == bare || e.annotation == opaque:
		return t, width, o
	case logical == nil || e.annotation == null:
		if logical != nil {
			t = logical
		}
		return t, width, unordered
	case e.annotation == decimal && o == unsigned:
		return logical, width, decimalBytes
	case e.annotation == integer && e.unsigned:
		return logical, width, unsigned
	default:
		return logical, width, o
	}
}

func (e *element) logicalType() arrow.DataType {
	is32, is64, isFixed := e.physical == format.Int32, e.physical == format.Int64, e.physical == format.FixedLenByteArray
	timed := e.unit >= arrow.Millisecond && e.unit <= arrow.Nanosecond
	switch a := e.annotation; {
	case a == null:
		return arrow.Null
	case a == text && e.physical == format.ByteArray:
		return arrow.BinaryTypes.String
	case a == float16 && isFixed && e.length == 2:
		return arrow.FixedWidthTypes.Float16
	case a == date && is32:
		return arrow.FixedWidthTypes.Date32
	case a == timeOfDay && is32 && e.unit == arrow.Millisecond:
		return arrow.FixedWidthTypes.Time32ms
	case a == timeOfDay && is64 && timed && e.unit != arrow.Millisecond:
		return &arrow.Time64Type{Unit: e.unit}
	case a == timestamp && is64 && timed && e.utc:
		return &arrow.TimestampType{Unit: e.unit, TimeZone: "UTC"}
	case a == timestamp && is64 && timed:
		return &arrow.TimestampType{Unit: e.unit}
	case a == integer && (is32 && e.bits <= 32 || is64 && e.bits == 64):
		return integerType(e.bits, e.unsigned)
	case a != decimal, e.precision < 1, e.precision > 76, e.scale < 0, e.scale > e.precision:
		return nil
	case (is32 || is64 || isFixed || e.physical == format.ByteArray) && e.precision <= 38:
		return &arrow.Decimal128Type{Precision: int32(e.precision), Scale: int32(e.scale)}
	case isFixed || e.physical == format.ByteArray:
		return &arrow.Decimal256Type{Precision: int32(e.precision), Scale: int32(e.scale)}
	}
	return nil
}

func integerType(bits int64, unsigned bool) arrow.DataType {
	p := &arrow.PrimitiveTypes
	if unsigned {
		return map[int64]arrow.DataType{8: p.Uint8, 16: p.Uint16, 32: p.Uint32, 64: p.Uint64}[bits]
	}
	return map[int64]arrow.DataType{8: p.Int8, 16: p.Int16, 32: p.Int32, 64: p.Int64}[bits]
}

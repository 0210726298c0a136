// Package sqltext spells values and types as Spark SQL does, and reads them
// back. The Append functions give what CAST to string gives, and the Parse
// functions accept what CAST from string accepts in ANSI mode, blanks at either
// end included. Times are in UTC, on the proleptic Gregorian calendar.
//
// These functions run once a value in readers and writers of text, so they do
// not allocate. They write a word at a time, and so may change up to eight bytes
// of a buffer's spare capacity past the text that they return.
package sqltext

import (
	"strconv"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/decimal128"
	"github.com/apache/arrow/go/v15/arrow/decimal256"
	"github.com/apache/arrow/go/v15/arrow/float16"

	"github.com/headwater/headwater/sdk/column"
)

type formatter = func(dst []byte, row int) []byte

// Formatter returns a function that appends the text of a row of v, which must
// not be null. It is valid for as long as v's buffers are.
func Formatter(v *column.Vector) func(dst []byte, row int) []byte {
	switch t := v.Type.(type) {
	case *arrow.BooleanType:
		return func(dst []byte, row int) []byte { return strconv.AppendBool(dst, v.Bool(row)) }
	case *arrow.Int8Type:
		return signed[int8](v)
	case *arrow.Int16Type:
		return signed[int16](v)
	case *arrow.Int32Type:
		return signed[int32](v)
	case *arrow.Int64Type:
		return signed[int64](v)
	case *arrow.Uint8Type:
		return unsigned[uint8](v)
	case *arrow.Uint16Type:
		return unsigned[uint16](v)
	case *arrow.Uint32Type:
		return unsigned[uint32](v)
	case *arrow.Uint64Type:
		return unsigned[uint64](v)
	case *arrow.Float16Type:
		return each(v, func(dst []byte, x float16.Num) []byte { return AppendFloat(dst, Float16(x), 32) })
	case *arrow.Float32Type:
		return each(v, func(dst []byte, x float32) []byte { return AppendFloat(dst, float64(x), 32) })
	case *arrow.Float64Type:
		return each(v, func(dst []byte, x float64) []byte { return AppendFloat(dst, x, 64) })
	case *arrow.Decimal128Type:
		if v.Narrow {
			return each(v, func(dst []byte, x int64) []byte { return AppendDecimal64(dst, x, t.Scale) })
		}
		return each(v, func(dst []byte, x decimal128.Num) []byte { return AppendDecimal(dst, x, t.Scale) })
	case *arrow.Decimal256Type:
		return each(v, func(dst []byte, x decimal256.Num) []byte {
			return placePoint(x.BigInt().Append(dst, 10), len(dst), t.Scale)
		})
	case *arrow.StringType, *arrow.BinaryType:
		return func(dst []byte, row int) []byte { return append(dst, v.Bytes(row)...) }
	case *arrow.Date32Type:
		return each(v, AppendDate)
	case *arrow.Date64Type:
		return each(v, func(dst []byte, x int64) []byte { return appendAnyDate(dst, floorDiv(x, 1000*secondsPerDay)) })
	case *arrow.TimestampType:
		return each(v, func(dst []byte, x int64) []byte { return AppendTimestamp(dst, x, t.Unit) })
	case *arrow.Time32Type:
		return each(v, func(dst []byte, x int32) []byte { return AppendTime(dst, int64(x), t.Unit) })
	case *arrow.Time64Type:
		return each(v, func(dst []byte, x int64) []byte { return AppendTime(dst, x, t.Unit) })
	case *arrow.DurationType:
		return each(v, func(dst []byte, x int64) []byte { return appendDuration(dst, x, t.Unit) })
	case *arrow.MonthIntervalType:
		return each(v, appendMonths)
	case *arrow.DayTimeIntervalType:
		return each(v, func(dst []byte, x arrow.DayTimeInterval) []byte {
			return appendDuration(dst, int64(x.Days)*1000*secondsPerDay+int64(x.Milliseconds), arrow.Millisecond)
		})
	case *arrow.MonthDayNanoIntervalType:
		return each(v, appendInterval)
	case *arrow.MapType:
		key, value := nullable(v.Children[0].Children[0]), nullable(v.Children[0].Children[1])
		return sequence(v, '{', '}', func(dst []byte, row int) []byte { return value(append(key(dst, row), " -> "...), row) })
	case *arrow.ListType:
		return sequence(v, '[', ']', nullable(v.Children[0]))
	case *arrow.StructType:
		return fields(v)
	}
	return func(dst []byte, row int) []byte { return append(dst, v.Raw(row)...) }
}

func each[T any](v *column.Vector, format func([]byte, T) []byte) formatter {
	values := column.Values[T](v)
	return func(dst []byte, row int) []byte { return format(dst, values[row]) }
}

func signed[T int8 | int16 | int32 | int64](v *column.Vector) formatter {
	values := column.Values[T](v)
	return func(dst []byte, row int) []byte { return appendInt(dst, int64(values[row])) }
}

func unsigned[T uint8 | uint16 | uint32 | uint64](v *column.Vector) formatter {
	values := column.Values[T](v)
	return func(dst []byte, row int) []byte { return AppendPadded(dst, uint64(values[row]), 1) }
}

func nullable(v *column.Vector) formatter {
	format := Formatter(v)
	return func(dst []byte, row int) []byte {
		if v.IsNull(row) {
			return append(dst, "null"...)
		}
		return format(dst, row)
	}
}

func sequence(v *column.Vector, opening, closing byte, element formatter) formatter {
	return func(dst []byte, row int) []byte {
		dst = append(dst, opening)
		for i := v.Offsets[row]; i < v.Offsets[row+1]; i++ {
			if i > v.Offsets[row] {
				dst = append(dst, ", "...)
			}
			dst = element(dst, int(i))
		}
		return append(dst, closing)
	}
}

func fields(v *column.Vector) formatter {
	formats := make([]formatter, len(v.Children))
	for i, c := range v.Children {
		formats[i] = nullable(c)
	}
	return func(dst []byte, row int) []byte {
		dst = append(dst, '{')
		for i, format := range formats {
			if i > 0 {
				dst = append(dst, ", "...)
			}
			dst = format(dst, row)
		}
		return append(dst, '}')
	}
}

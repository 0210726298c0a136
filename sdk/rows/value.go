package rows

import (
	"bytes"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/sqltext"
)

// Value returns one row of a vector whose type is not known in advance: nil, a
// bool, a Go number of the column's width, a string, a []byte, a time.Time for
// a date or timestamp, a []any for an array, or a map[string]any for a struct
// or for a map, whose keys become text. Anything else, such as a decimal, is
// its exact text.
func Value(v *column.Vector, i int) any {
	if v.IsNull(i) {
		return nil
	}
	switch t := v.Type.(type) {
	case *arrow.BooleanType:
		return v.Bool(i)
	case *arrow.BinaryType:
		return bytes.Clone(v.Bytes(i))
	case *arrow.FixedSizeBinaryType:
		return bytes.Clone(v.Raw(i))
	case *arrow.Date32Type:
		return column.Values[arrow.Date32](v)[i].ToTime()
	case *arrow.TimestampType:
		perSecond := int64(time.Second / t.Unit.Multiplier())
		ticks := column.Values[int64](v)[i]
		return time.Unix(ticks/perSecond, ticks%perSecond*int64(t.Unit.Multiplier())).UTC()
	case *arrow.StructType:
		fields := make(map[string]any, len(v.Children))
		for f, child := range v.Children {
			fields[t.Field(f).Name] = Value(child, i)
		}
		return fields
	case *arrow.MapType:
		entries, key := map[string]any{}, sqltext.Formatter(v.Children[0].Children[0])
		for e := int(v.Offsets[i]); e < int(v.Offsets[i+1]); e++ {
			entries[string(key(nil, e))] = Value(v.Children[0].Children[1], e)
		}
		return entries
	case *arrow.ListType:
		elements := []any{}
		for e := int(v.Offsets[i]); e < int(v.Offsets[i+1]); e++ {
			elements = append(elements, Value(v.Children[0], e))
		}
		return elements
	}
	if number := numberAt[v.Type.ID()]; number != nil {
		return number(v, i)
	}
	return string(sqltext.Formatter(v)(nil, i))
}

func valueAt[T any](v *column.Vector, i int) any { return column.Values[T](v)[i] }

var numberAt = map[arrow.Type]func(*column.Vector, int) any{
	arrow.INT8: valueAt[int8], arrow.INT16: valueAt[int16], arrow.INT32: valueAt[int32], arrow.INT64: valueAt[int64],
	arrow.UINT8: valueAt[uint8], arrow.UINT16: valueAt[uint16], arrow.UINT32: valueAt[uint32], arrow.UINT64: valueAt[uint64],
	arrow.FLOAT32: valueAt[float32], arrow.FLOAT64: valueAt[float64],
}

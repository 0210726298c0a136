package writer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/headwater/headwater/plugins/parquet/internal/meta"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/sqltext"
)

// A place is where an element stands in the schema.
type place struct {
	path                   []string
	definition, repetition uint8
}

func (p place) String() string { return strings.Join(p.path, ".") }

// declare adds an element below p, and returns its place.
func (w *Writer) declare(p place, e format.SchemaElement, repetition format.FieldRepetitionType, children int) place {
	if e.RepetitionType = thrift.New(repetition); children > 0 {
		e.NumChildren = thrift.New(int32(children))
	}
	w.footer.Schema = append(w.footer.Schema, e)
	if p.path = append(slices.Clip(p.path), e.Name); repetition != format.Required {
		p.definition++
	}
	if repetition == format.Repeated {
		p.repetition++
	}
	return p
}

// addField declares a field. All are optional but the keys of maps.
func (w *Writer) addField(f arrow.Field, parent place, required bool) (*field, error) {
	e, repetition := format.SchemaElement{Name: f.Name}, format.Optional
	if required {
		repetition = format.Required
	}
	added, children := &field{required: required}, []arrow.Field(nil)
	switch t := f.Type.(type) {
	case *arrow.MapType:
		annotate(&e, &format.MapType{}, deprecated.Map)
		children = []arrow.Field{column.Field("key", t.KeyType()), column.Field("value", t.ItemType())}
		added.place = w.declare(w.declare(parent, e, repetition, 1), format.SchemaElement{Name: "key_value"}, format.Repeated, 2)
	case *arrow.ListType:
		annotate(&e, &format.ListType{}, deprecated.List)
		children = []arrow.Field{column.Field("element", t.Elem())}
		added.place = w.declare(w.declare(parent, e, repetition, 1), format.SchemaElement{Name: "list"}, format.Repeated, 1)
	case *arrow.StructType:
		children = t.Fields()
		added.place = w.declare(parent, e, repetition, len(children))
	default:
		stored := describe(&e, t)
		if added.place = w.declare(parent, e, repetition, 0); stored != nil {
			added.leaf = newLeaf(w, added.place, e.Type.V, stored)
			w.leaves = append(w.leaves, added.leaf)
			w.footer.ColumnOrders = append(w.footer.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
		}
	}
	switch {
	case len(added.path) > meta.MaxNesting:
		return nil, fmt.Errorf("column %s is nested deeper than the limit of %d levels", added.path[0], meta.MaxNesting)
	case f.Type.ID() == arrow.DURATION:
		return nil, fmt.Errorf("column %s is an interval, which Parquet cannot hold: cast it to a string, or subtract two unix_timestamp for seconds", added.place)
	case added.leaf == nil && len(children) == 0:
		return nil, fmt.Errorf("column %s is %s, which Parquet cannot hold: cast it or drop it", added.place, sqltext.TypeName(f.Type))
	}
	for i, c := range children {
		child, err := w.addField(c, added.place, i == 0 && f.Type.ID() == arrow.MAP)
		if err != nil {
			return nil, err
		}
		added.children = append(added.children, child)
	}
	return added, nil
}

const noConvertedType = -1

func annotate(e *format.SchemaElement, logical format.LogicalTypeValue, converted deprecated.ConvertedType) {
	if e.LogicalType.Value = logical; converted != noConvertedType {
		e.ConvertedType = thrift.New(converted)
	}
}

// describe fills in a leaf's type. It returns the type to which values are
// converted, which has their width and order, or nil if Parquet has none.
func describe(e *format.SchemaElement, t arrow.DataType) (stored arrow.DataType) {
	p := &arrow.PrimitiveTypes
	switch stored = t; t := t.(type) {
	case *arrow.BooleanType, *arrow.Int32Type, *arrow.Int64Type, *arrow.Float32Type, *arrow.Float64Type, *arrow.BinaryType:
	case *arrow.FixedSizeBinaryType:
		if t.ByteWidth == 0 {
			return nil
		}
	case *arrow.NullType:
		stored = p.Int32
		annotate(e, &format.NullType{}, noConvertedType)
	case *arrow.StringType:
		annotate(e, &format.StringType{}, deprecated.UTF8)
	case *arrow.Float16Type:
		annotate(e, &format.Float16Type{}, noConvertedType)
	case *arrow.Int8Type, *arrow.Int16Type, *arrow.Uint8Type, *arrow.Uint16Type, *arrow.Uint32Type, *arrow.Uint64Type:
		width := t.(arrow.FixedWidthDataType).BitWidth()
		converted := map[arrow.Type]deprecated.ConvertedType{
			arrow.INT8: deprecated.Int8, arrow.INT16: deprecated.Int16,
			arrow.UINT8: deprecated.Uint8, arrow.UINT16: deprecated.Uint16, arrow.UINT32: deprecated.Uint32, arrow.UINT64: deprecated.Uint64,
		}
		if annotate(e, &format.IntType{BitWidth: int8(width), IsSigned: arrow.IsSignedInteger(t.ID())}, converted[t.ID()]); width < 32 {
			stored = p.Int32
		}
	case *arrow.Date32Type, *arrow.Date64Type:
		stored = p.Date32
		annotate(e, &format.DateType{}, deprecated.Date)
	case *arrow.Time32Type:
		stored = arrow.FixedWidthTypes.Time32ms
		annotate(e, &format.TimeType{Unit: format.TimeUnit{Value: &format.MilliSeconds{}}}, noConvertedType)
	case *arrow.Time64Type:
		annotate(e, &format.TimeType{Unit: fineUnit(t.Unit)}, noConvertedType)
	case *arrow.TimestampType:
		converted := deprecated.TimestampMicros
		if stored = arrow.FixedWidthTypes.Timestamp_us; t.Unit == arrow.Nanosecond {
			stored, converted = t, noConvertedType
		}
		annotate(e, &format.TimestampType{IsAdjustedToUTC: t.TimeZone != "", Unit: fineUnit(t.Unit)}, converted)
	case arrow.DecimalType:
		precision, scale := t.GetPrecision(), t.GetScale()
		annotate(e, &format.DecimalType{Precision: precision, Scale: scale}, deprecated.Decimal)
		switch e.Precision, e.Scale = thrift.New(precision), thrift.New(scale); {
		case scale < 0 || scale > precision:
			return nil
		case t.ID() == arrow.DECIMAL128 && precision <= 9:
			stored = p.Int32
		case t.ID() == arrow.DECIMAL128 && precision <= 18:
			stored = p.Int64
		}
	default:
		return nil
	}
	physical, ok := physicalTypes[column.KindOf(stored)]
	if !ok {
		physical, e.TypeLength = format.FixedLenByteArray, thrift.New(int32(column.New(stored).Width()))
	}
	e.Type = thrift.New(physical)
	return stored
}

var physicalTypes = map[column.Kind]format.Type{
	column.Bool: format.Boolean, column.Int32: format.Int32, column.Uint32: format.Int32, column.Int64: format.Int64, column.Uint64: format.Int64,
	column.Float32: format.Float, column.Float64: format.Double, column.Bytes: format.ByteArray,
}

func fineUnit(unit arrow.TimeUnit) format.TimeUnit {
	if unit == arrow.Nanosecond {
		return format.TimeUnit{Value: &format.NanoSeconds{}}
	}
	return format.TimeUnit{Value: &format.MicroSeconds{}}
}

package column

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"
)

// LogicalType returns the type that vectors give to Arrow arrays of type t:
// dictionaries and extensions become their values, large types their 32-bit
// twins, and nested fields become nullable and lose their metadata, so that
// two types that hold the same values are equal.
func LogicalType(t arrow.DataType) (arrow.DataType, error) {
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return LogicalType(t.ValueType)
	case arrow.ExtensionType:
		return LogicalType(t.StorageType())
	case *arrow.StringType, *arrow.LargeStringType:
		return arrow.BinaryTypes.String, nil
	case *arrow.BinaryType, *arrow.LargeBinaryType:
		return arrow.BinaryTypes.Binary, nil
	case *arrow.MapType:
		entry, err := logicalFields(t.Elem().(*arrow.StructType).Fields())
		if err != nil {
			return nil, err
		}
		return arrow.MapOf(entry[0].Type, entry[1].Type), nil
	case *arrow.ListType, *arrow.LargeListType, *arrow.FixedSizeListType:
		element, err := LogicalType(t.(arrow.ListLikeType).Elem())
		if err != nil {
			return nil, err
		}
		return arrow.ListOf(element), nil
	case *arrow.StructType:
		fields, err := logicalFields(t.Fields())
		return arrow.StructOf(fields...), err
	case *arrow.TimestampType:
		// Arrow stores every zoned time as UTC; the zone only affects display.
		if t.TimeZone != "" {
			return &arrow.TimestampType{Unit: t.Unit, TimeZone: "UTC"}, nil
		}
		return t, nil
	case *arrow.NullType, arrow.FixedWidthDataType:
		return t, nil
	}
	return nil, fmt.Errorf("the Arrow type %s is not supported", t)
}

func logicalFields(fields []arrow.Field) ([]arrow.Field, error) {
	logical := make([]arrow.Field, len(fields))
	for i, f := range fields {
		t, err := LogicalType(f.Type)
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", f.Name, err)
		}
		logical[i] = Field(f.Name, t)
	}
	return logical, nil
}

// Field returns a nullable field, as every column is.
func Field(name string, t arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: t, Nullable: true}
}

// LogicalSchema applies [LogicalType] to every column, and keeps the schema's
// own metadata.
func LogicalSchema(schema *arrow.Schema) (*arrow.Schema, error) {
	fields, err := logicalFields(schema.Fields())
	metadata := schema.Metadata()
	return arrow.NewSchema(fields, &metadata), err
}

// FromArrow returns a view of a record, valid until the record is released.
// It trusts the record's offsets and indices.
func FromArrow(record arrow.Record) (*Batch, error) {
	schema, err := LogicalSchema(record.Schema())
	if err != nil {
		return nil, err
	}
	b := &Batch{Schema: schema, Len: int(record.NumRows())}
	for i, c := range record.Columns() {
		b.Columns = append(b.Columns, fromArray(schema.Field(i).Type, c).Slice(0, b.Len))
	}
	return b, nil
}

func fromArray(t arrow.DataType, a arrow.Array) *Vector {
	switch a := a.(type) {
	case array.ExtensionArray:
		return fromArray(t, a.Storage())
	case *array.Dictionary:
		return fromDictionary(t, a)
	}
	if a.Len() == 0 || t.ID() == arrow.NULL {
		v := New(t)
		v.AppendNulls(a.Len())
		return v
	}
	v := &Vector{Type: t, Len: a.Len()}
	data := a.Data()
	from, to := data.Offset(), data.Offset()+a.Len()
	if a.NullN() > 0 {
		v.Valid = Bitmap(buffer(data, 0)).slice(from, to)
	}
	switch v.Layout() {
	case Fixed:
		v.Data = buffer(data, 1)[from*v.Width() : to*v.Width()]
	case Bits:
		v.Data = Bitmap(buffer(data, 1)).slice(from, to)
	case Variable:
		v.Offsets, v.Data = offsetsOf(data), buffer(data, 2)
	case List:
		v.Offsets = offsetsOf(data)
		v.Children = []*Vector{fromArray(t.(arrow.ListLikeType).Elem(), a.(array.ListLike).ListValues())}
	case Struct:
		for i, f := range t.(*arrow.StructType).Fields() {
			v.Children = append(v.Children, fromArray(f.Type, a.(*array.Struct).Field(i)).Slice(0, v.Len))
		}
	}
	return v
}

func buffer(data arrow.ArrayData, i int) []byte {
	if b := data.Buffers()[i]; b != nil {
		return b.Bytes()
	}
	return nil
}

func offsetsOf(data arrow.ArrayData) []int32 {
	from, n := data.Offset(), data.Len()+1
	var at func(i int) int
	switch t := data.DataType().(type) {
	case *arrow.FixedSizeListType:
		at = func(i int) int { return i * int(t.Len()) }
	case *arrow.LargeStringType, *arrow.LargeBinaryType, *arrow.LargeListType:
		large := Cast[int64](buffer(data, 1))
		at = func(i int) int { return int(large[i]) }
	default:
		return Cast[int32](buffer(data, 1))[from : from+n]
	}
	offsets := make([]int32, n)
	for i := range offsets {
		offsets[i] = offset(at(from + i))
	}
	return offsets
}

func fromDictionary(t arrow.DataType, a *array.Dictionary) *Vector {
	// The clone outlives the record, as a dictionary must. Nulls point at a row past its end.
	values := fromArray(t, a.Dictionary()).Clone()
	rows := make([]int32, a.Len())
	for i := range rows {
		if a.IsValid(i) {
			rows[i] = int32(a.GetValueIndex(i))
		} else {
			rows[i] = int32(values.Len)
		}
	}
	if values.Layout() == Variable && values.Len > 0 && !values.HasNulls() && a.NullN() == 0 {
		return &Vector{Type: t, Len: len(rows), Data: Cast[byte](rows), Dict: values}
	}
	values.AppendNulls(1)
	return New(t).Take(values, rows)
}

// Record returns b as an Arrow record of plain arrays whose offsets start at
// zero. It shares b's buffers where it can, so clone a borrowed batch first if
// the record will outlive it. Releasing the record is optional.
func (b *Batch) Record() arrow.Record {
	arrays := make([]arrow.Array, len(b.Columns))
	for i, c := range b.Columns {
		arrays[i] = array.MakeFromData(c.arrayData())
	}
	return array.NewRecord(b.Schema, arrays, int64(b.Len))
}

func (v *Vector) arrayData() arrow.ArrayData {
	if v.encoded() {
		v = v.Plain(New(v.Type))
	} else if len(v.Offsets) > 0 && v.Offsets[0] != 0 {
		v = v.Clone()
	}
	buffers, nulls := []*memory.Buffer{nil}, 0
	if v.HasNulls() {
		nulls = v.Len - v.Valid.Count(v.Len)
		if v.Type.ID() == arrow.NULL {
			return array.NewData(v.Type, v.Len, buffers, nil, nulls, 0)
		}
		buffers[0] = memory.NewBufferBytes(v.Valid)
	}
	var children []arrow.ArrayData
	switch v.Layout() {
	case Fixed, Bits:
		buffers = append(buffers, memory.NewBufferBytes(v.Data))
	case Variable:
		buffers = append(buffers, memory.NewBufferBytes(Cast[byte](v.Offsets)), memory.NewBufferBytes(v.Data[:v.Offsets[v.Len]]))
	case List:
		buffers = append(buffers, memory.NewBufferBytes(Cast[byte](v.Offsets)))
		children = append(children, v.Elements().arrayData())
	case Struct:
		for _, c := range v.Children {
			children = append(children, c.arrayData())
		}
	}
	return array.NewData(v.Type, v.Len, buffers, children, nulls, 0)
}

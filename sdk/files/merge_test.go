package files_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/files"
)

func TestCommonTypeLosesNoValue(t *testing.T) {
	p, f := arrow.PrimitiveTypes, arrow.FixedWidthTypes
	decimal := func(precision, scale int32) arrow.DataType {
		return &arrow.Decimal128Type{Precision: precision, Scale: scale}
	}
	for _, c := range [][3]arrow.DataType{
		{p.Int8, p.Int32, p.Int32}, {p.Uint8, p.Int8, p.Int16}, {p.Uint8, p.Uint32, p.Uint32}, {p.Uint32, p.Int32, p.Int64},
		{p.Uint64, p.Int8, decimal(20, 0)}, {p.Int32, p.Float32, p.Float64}, {p.Int16, f.Float16, p.Float32}, {p.Float32, p.Float64, p.Float64},
		{decimal(5, 2), decimal(5, 4), decimal(7, 4)}, {p.Int32, decimal(5, 2), decimal(12, 2)},
		{arrow.Null, arrow.ListOf(p.Int8), arrow.ListOf(p.Int8)}, {f.Timestamp_ms, &arrow.TimestampType{Unit: arrow.Microsecond}, f.Timestamp_us},
		{arrow.BinaryTypes.String, arrow.BinaryTypes.Binary, arrow.BinaryTypes.Binary},
		{arrow.MapOf(p.Int8, p.Float64), arrow.MapOf(p.Int64, p.Float32), arrow.MapOf(p.Int64, p.Float64)},
		{p.Int64, p.Float64, nil}, {decimal(38, 0), decimal(5, 2), nil}, {decimal(5, 2), p.Float64, nil}, {p.Int32, p.Date32, nil},
		{p.Int32, arrow.BinaryTypes.String, nil}, {arrow.ListOf(p.Int8), p.Int8, nil},
	} {
		for _, got := range []arrow.DataType{files.CommonType(c[0], c[1]), files.CommonType(c[1], c[0])} {
			if !arrow.TypeEqual(got, c[2]) {
				t.Errorf("%s and %s give %v, want %v", c[0], c[1], got, c[2])
			}
		}
	}
}

func TestMatchFieldsPrefersTheExactName(t *testing.T) {
	named := func(names ...string) (fields []arrow.Field) {
		for _, name := range names {
			fields = append(fields, column.Field(name, arrow.Null))
		}
		return fields
	}
	if got := files.MatchFields(named("ID", "id", "Name", "gone"), named("name", "id")); !slices.Equal(got, []int{-1, 1, 0, -1}) {
		t.Errorf("got %v", got)
	}
}

func TestMergeConflictNamesBothFiles(t *testing.T) {
	nested := func(name string, t arrow.DataType) *arrow.Schema {
		return arrow.NewSchema([]arrow.Field{column.Field("s", arrow.StructOf(column.Field(name, t)))}, nil)
	}
	_, err := files.MergeSchemas([]string{"one", "two", "three"},
		[]*arrow.Schema{nested("y", arrow.Null), nested("x", arrow.PrimitiveTypes.Int32), nested("x", arrow.BinaryTypes.String)})
	if !sdk.IsPermanent(err) || !strings.Contains(err.Error(), "s.x") || !strings.Contains(err.Error(), "in two") || !strings.Contains(err.Error(), "in three") {
		t.Errorf("got %v", err)
	}
}

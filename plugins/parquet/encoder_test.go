package parquet_test

import (
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/plugins/parquet"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

var (
	instants   = arrow.FixedWidthTypes.Timestamp_us
	wallClocks = &arrow.TimestampType{Unit: arrow.Microsecond}
)

func schemaWith(t arrow.DataType) *arrow.Schema { return table("c", column.New(t)).Schema }

func TestZeroValuesAreNotNull(t *testing.T) {
	want := table("n", vector(longs, `[0, null]`), "s", vector(texts, `["", null]`), "b", vector(arrow.FixedWidthTypes.Boolean, `[false, null]`))
	same(t, read(t, sdk.Task{}, remote(encode(t, nil, want))), want)
}

func TestATimeWithoutAZoneGetsNone(t *testing.T) {
	want := table("t", vector(wallClocks, `["2024-07-01 12:00:00"]`))
	same(t, read(t, sdk.Task{}, remote(encode(t, nil, want))), want)
}

func TestADurationIsNotWrittenAsABareNumber(t *testing.T) {
	_, err := parquet.Encoder{}.NewWriter(io.Discard, schemaWith(arrow.FixedWidthTypes.Duration_us), nil, 0)
	if !sdk.IsPermanent(err) || !strings.Contains(err.Error(), "which Parquet cannot hold") {
		t.Errorf("got %v", err)
	}
}

func TestNewFilesMustHaveTheTablesTypes(t *testing.T) {
	pair := func(a, b string, t arrow.DataType) arrow.DataType {
		return arrow.MapOf(texts, arrow.StructOf(column.Field(a, t), column.Field(b, t)))
	}
	for _, c := range []struct {
		have, added arrow.DataType
		joins       bool
	}{
		{ints, ints, true},
		{ints, longs, false},
		{longs, ints, false},
		{instants, arrow.FixedWidthTypes.Timestamp_ms, true},
		{instants, arrow.FixedWidthTypes.Timestamp_ns, false},
		{instants, wallClocks, false},
		{arrow.ListOf(ints), arrow.ListOf(longs), false},
		{pair("a", "b", ints), pair("B", "a", ints), true},
		{pair("a", "b", ints), pair("a", "c", ints), false},
	} {
		if err := (parquet.Encoder{}).CheckAppend(schemaWith(c.have), schemaWith(c.added)); (err == nil) != c.joins {
			t.Errorf("%s added to %s: got %v", c.added, c.have, err)
		}
	}
}

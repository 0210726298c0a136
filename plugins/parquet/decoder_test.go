package parquet_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	other "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/headwater/headwater/plugins/parquet"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/column/columntest"
	"github.com/headwater/headwater/sdk/files"
)

var (
	vector  = columntest.Vector
	ints    = arrow.PrimitiveTypes.Int32
	longs   = arrow.PrimitiveTypes.Int64
	doubles = arrow.PrimitiveTypes.Float64
	texts   = arrow.BinaryTypes.String
)

func generate[T any](t arrow.DataType, n int, value func(i int) T) *column.Vector {
	v := column.New(t)
	for i := range n {
		column.Extend[T](v, 1)[0] = value(i)
	}
	return v
}

func TestPruningKeepsNaNAndUncountedNulls(t *testing.T) {
	values := generate(doubles, 3, func(i int) float64 { return []float64{1, math.NaN(), 0}[i] })
	values.SetNull(2)
	one := vector(doubles, `[1]`)
	for _, statistics := range []format.Statistics{{}, {MinValue: one.Data, MaxValue: one.Data, NullCount: 1}} {
		file := withFooter(t, encode(t, nil, table("b", values)), func(f *format.FileMetaData) {
			f.RowGroups[0].Columns[0].MetaData.Statistics = statistics
		})
		for op, row := range map[sdk.FilterOp]int{sdk.Equal: 0, sdk.NotEqual: 1, sdk.Greater: 1, sdk.IsNull: 2} {
			same(t, read(t, where(sdk.Filter{Op: op, Column: "b", Values: one}), remote(file)), table("b", values.Slice(row, row+1)))
		}
	}
}

func TestNullsAreFoundWithoutStatistics(t *testing.T) {
	file := withFooter(t, encode(t, nil, table("n", vector(longs, `[10, 20, null]`))), func(f *format.FileMetaData) {
		f.RowGroups[0].Columns[0].MetaData.Statistics = format.Statistics{}
	})
	same(t, read(t, where(sdk.Filter{Op: sdk.IsNull, Column: "n"}), remote(file)), table("n", vector(longs, `[null]`)))
}

func TestColumnsOfOneTypeAreNotMatchedByPlace(t *testing.T) {
	ab := encode(t, nil, table("a", vector(ints, `[1]`), "b", vector(ints, `[2]`)))
	ba := encode(t, nil, table("b", vector(ints, `[20]`), "a", vector(ints, `[10]`)))
	same(t, read(t, sdk.Task{}, remote(ab), remote(ba)), table("a", vector(ints, `[1, 10]`), "b", vector(ints, `[2, 20]`)))
}

func TestColumnsAreMatchedByNameAndWidened(t *testing.T) {
	decimal := func(precision, scale int32) arrow.DataType {
		return &arrow.Decimal128Type{Precision: precision, Scale: scale}
	}
	structs := func(fields ...arrow.Field) arrow.DataType { return arrow.ListOf(arrow.StructOf(fields...)) }
	old := encode(t, nil, table(
		"a", vector(ints, `[1, null]`), "b", vector(ints, `[2, -3]`), "d", vector(decimal(5, 1), `["-1.5", null]`), "i", vector(ints, `[7, -7]`),
		"l", vector(structs(column.Field("x", ints)), `[[{"x": 1}, null], null]`), "n", vector(arrow.ListOf(arrow.Null), `[[null], []]`),
	))
	recent := encode(t, nil, table(
		"b", vector(doubles, `[0.5]`), "A", vector(longs, `[5000000000]`), "d", vector(decimal(20, 3), `["0.125"]`), "i", vector(decimal(4, 2), `["0.25"]`),
		"l", vector(structs(column.Field("y", texts), column.Field("x", longs)), `[[{"y": "y", "x": 2}]]`),
		"n", vector(arrow.ListOf(texts), `[["n"]]`), "new", vector(texts, `["new"]`),
	))
	want := table(
		"a", vector(longs, `[1, null, 5000000000]`), "b", vector(doubles, `[2, -3, 0.5]`), "d", vector(decimal(20, 3), `["-1.5", null, "0.125"]`),
		"i", vector(decimal(12, 2), `["7", "-7", "0.25"]`),
		"l", vector(structs(column.Field("x", longs), column.Field("y", texts)), `[[{"x": 1}, null], null, [{"x": 2, "y": "y"}]]`),
		"n", vector(arrow.ListOf(texts), `[[null], [], ["n"]]`), "new", vector(texts, `[null, null, "new"]`),
	)
	same(t, read(t, sdk.Task{}, remote(old), remote(recent)), want)
	same(t, read(t, where(sdk.Filter{Op: sdk.IsNull, Column: "new"}), remote(old), remote(recent)), want.Slice(0, 2))
	same(t, read(t, where(sdk.Filter{Op: sdk.Less, Column: "b", Values: vector(doubles, `[1]`)}), remote(old), remote(recent)), want.Slice(1, 3))
}

func TestInt96(t *testing.T) {
	type row struct{ T deprecated.Int96 }
	file := func(day, nanos uint32) *files.File {
		var b bytes.Buffer
		must(t, other.Write(&b, []row{{deprecated.Int96{nanos, 0, day}}}))
		return remote(b.Bytes())
	}
	as := func(unit string) sdk.Task {
		return sdk.Task{Scan: sdk.Scan{Target: sdk.Target{Options: sdk.Options{"int96": unit}}}}
	}
	const epoch, lastDay = 2440588, 5373484
	us, ns := arrow.FixedWidthTypes.Timestamp_us, arrow.FixedWidthTypes.Timestamp_ns
	constant := func(t arrow.DataType, x int64) *column.Batch {
		return table("T", generate(t, 1, func(int) int64 { return x }))
	}
	same(t, read(t, sdk.Task{}, file(lastDay, 1000)), constant(us, 253402214400000001))
	same(t, read(t, as("nanoseconds"), file(epoch, 1001)), constant(ns, 1001))
	same(t, read(t, as("truncate"), file(epoch, 1001)), constant(us, 1))
	_, lost := tryRead(sdk.Task{}, file(epoch, 1001))
	_, tooLate := tryRead(as("nanoseconds"), file(lastDay, 0))
	for _, err := range []error{lost, tooLate} {
		if !sdk.IsPermanent(err) || !strings.Contains(err.Error(), "option int96") {
			t.Errorf("got %v, want an error that names the option", err)
		}
	}
}

// noise has a rising id and three columns that do not compress.
func noise(n int) *column.Batch {
	random := func(int) float64 { return rand.Float64() }
	return table("id", generate(longs, n, func(i int) int64 { return int64(i) }),
		"x", generate(doubles, n, random), "y", generate(doubles, n, random), "z", generate(doubles, n, random))
}

func TestRemoteReadsAreFewAndWithinTheAllowance(t *testing.T) {
	rows := noise(200_000)
	data := encode(t, sdk.Options{"row_group_rows": "100000"}, rows)
	for _, c := range []struct {
		columns          []string
		memory           int64
		requests         int
		bytes, mostAtOne int64
	}{
		{[]string{"id", "x", "y", "z"}, 0, 1, 5e6, 5e6},
		{[]string{"y"}, 0, 2, 1.7e6, 1e6},
		{[]string{"x", "z"}, 900_000, 24, 5e6, 300_000},
		{[]string{}, 0, 0, 0, 0},
	} {
		storage, d, got := &memory{data: data}, new(parquet.Decoder), 0
		file := storage.file()
		file.Version = "1"
		schema, err := d.Schema(t.Context(), []*files.File{file}, nil)
		must(t, err)
		storage.requests, storage.bytes, storage.greatest = 0, 0, 0
		task := sdk.Task{Scan: sdk.Scan{Schema: schema, Columns: c.columns}, Memory: c.memory}
		must(t, d.Decode(t.Context(), file, files.Range{Length: file.Size}, task, sdk.NewEmitter(task.Scan, func(b *column.Batch) error {
			got += b.Len
			return nil
		})))
		if got != rows.Len || storage.requests > c.requests || storage.bytes > c.bytes || storage.greatest > c.mostAtOne {
			t.Errorf("%v: %d rows from %d requests of %d bytes, the largest %d", c, got, storage.requests, storage.bytes, storage.greatest)
		}
	}
}

func TestRangesThatTileAFileGiveEachRowOnce(t *testing.T) {
	want := noise(5000)
	file, d := remote(encode(t, sdk.Options{"row_group_rows": "2000"}, want)), new(parquet.Decoder)
	task := sdk.Task{Scan: sdk.Scan{Schema: want.Schema, Columns: []string{"id", "x", "y", "z"}}}
	for _, step := range []int64{997, 30_000} {
		got := column.NewBatch(want.Schema)
		out := sdk.NewEmitter(task.Scan, func(b *column.Batch) error {
			got.Append(b)
			return nil
		})
		for start := int64(0); start < file.Size; start += step {
			must(t, d.Decode(t.Context(), file, files.Range{Start: start, Length: min(step, file.Size-start)}, task, out))
		}
		same(t, got, want)
	}
}

// Damage to a page goes unnoticed only if pruning spares the reader that page.
func TestIndexesPrune(t *testing.T) {
	type row struct{ Rising, Even int64 }
	rows := make([]row, 40_000)
	for i := range rows {
		rows[i] = row{int64(i), int64(i) * 7919 % 40_000 * 2}
	}
	var b bytes.Buffer
	must(t, other.Write(&b, rows, other.PageBufferSize(8<<10), other.BloomFilters(other.SplitBlockFilter(20, "Even"))))
	data := b.Bytes()
	for _, x := range []int64{rows[20_001].Rising, rows[39_999].Even} {
		value := binary.LittleEndian.AppendUint64(nil, uint64(x))
		data = bytes.Replace(data, value, make([]byte, 8), 1)
	}
	path := filepath.Join(t.TempDir(), "damaged.parquet")
	must(t, os.WriteFile(path, data, 0o600))
	for _, c := range []struct {
		column, value string
		rows          int // -1 if the damage is met
	}{{"Rising", `[20001]`, -1}, {"Rising", `[30000]`, 1}, {"Rising", `[-1]`, 0}, {"Even", `[40000]`, -1}, {"Even", `[40001]`, 0}} {
		task := where(sdk.Filter{Op: sdk.Equal, Column: c.column, Values: vector(longs, c.value)})
		task.Columns = []string{c.column}
		if got, err := tryRead(task, local(t, path)); (err != nil) != (c.rows < 0) || err == nil && got.Len != c.rows {
			t.Errorf("%v: error %v", c, err)
		}
	}
}

func TestRowGroupsKeepWithinTheWritersMemory(t *testing.T) {
	rows := noise(200_000)
	var file bytes.Buffer
	w, err := parquet.Encoder{}.NewWriter(&file, rows.Schema, nil, 1<<20)
	must(t, err)
	must(t, w.Write(rows))
	must(t, w.Close())
	withFooter(t, file.Bytes(), func(f *format.FileMetaData) {
		for _, g := range f.RowGroups {
			if g.TotalCompressedSize > 1<<20 {
				t.Errorf("a row group has %d bytes", g.TotalCompressedSize)
			}
		}
	})
	same(t, read(t, sdk.Task{}, remote(file.Bytes())), rows)
}

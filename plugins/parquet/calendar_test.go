package parquet_test

import (
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/files"
)

var dates = arrow.FixedWidthTypes.Date32

// writtenBy returns a file whose footer has pairs such as "version=2.4.8" under Spark's prefix.
func writtenBy(t *testing.T, pairs string, rows *column.Batch) *files.File {
	return remote(withFooter(t, encode(t, nil, rows), func(f *format.FileMetaData) {
		f.CreatedBy = "parquet-mr version 1.10.1"
		for pair := range strings.FieldsSeq(pairs) {
			key, value, _ := strings.Cut(pair, "=")
			f.KeyValueMetadata = append(f.KeyValueMetadata, format.KeyValue{Key: "org.apache.spark." + key, Value: value})
		}
	}))
}

func TestOldSparksCalendarIsRebased(t *testing.T) {
	stored := table(
		"d", vector(dates, `["1000-01-06", "1582-10-14", "1582-10-15", null]`),
		"t", vector(instants, `["1000-01-06 00:00:00", "1582-10-14 23:59:59.999999", "1582-10-15 00:00:00", null]`))
	meant := table(
		"d", vector(dates, `["1000-01-01", "1582-10-04", "1582-10-15", null]`),
		"t", vector(instants, `["1000-01-01 00:00:00", "1582-10-04 23:59:59.999999", "1582-10-15 00:00:00", null]`))
	for pairs, want := range map[string]*column.Batch{
		"sql.parquet.row.metadata={}":               meant,
		"version=2.4.8":                             meant,
		"version=3.5.1 legacyDateTime timeZone=UTC": meant,
		"version=3.0.0":                             stored,
		"":                                          stored,
	} {
		same(t, read(t, sdk.Task{}, writtenBy(t, pairs, stored)), want)
		first := sdk.Filter{Op: sdk.Equal, Column: "d", Values: want.Columns[0].Slice(0, 1)}
		same(t, read(t, where(first), writtenBy(t, pairs, stored)), want.Slice(0, 1))
	}
}

func TestWhatCannotBeRebasedIsRefused(t *testing.T) {
	const pairs = "version=3.5.1 legacyDateTime timeZone=Asia/Kolkata"
	recent := table("t", vector(instants, `["1900-01-01 00:00:00"]`))
	same(t, read(t, sdk.Task{}, writtenBy(t, pairs, recent)), recent)
	for want, v := range map[string]*column.Vector{
		"a zone other than UTC":  vector(instants, `["1850-01-01 00:00:00"]`),
		"Julian date 1500-02-29": vector(dates, `["1500-03-10"]`),
	} {
		if _, err := tryRead(sdk.Task{}, writtenBy(t, pairs, table("c", v))); !sdk.IsPermanent(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

package parquet_test

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/internal/prereq"
	"github.com/headwater/headwater/plugins/parquet"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/column/columntest"
)

func eachBenchFile(b *testing.B, run func(b *testing.B, path string)) {
	pattern := os.Getenv("PARQUET_FILES")
	if pattern == "" {
		prereq.Missing(b, "a glob of Parquet files ($PARQUET_FILES)")
	}
	paths, err := filepath.Glob(pattern)
	must(b, err)
	for _, path := range paths {
		b.Run(filepath.Base(path), func(b *testing.B) { run(b, path) })
	}
}

func benchmarkScan(b *testing.B, path string, task sdk.Task) {
	for b.Loop() {
		_, err := scan(task, func(*column.Batch) error { return nil }, local(b, path))
		must(b, err)
	}
}

func BenchmarkScan(b *testing.B) {
	eachBenchFile(b, func(b *testing.B, path string) { benchmarkScan(b, path, sdk.Task{}) })
}

// BenchmarkLineitem times the scans of two TPC-H queries, on files that have their columns.
func BenchmarkLineitem(b *testing.B) {
	date := func(op sdk.FilterOp, day string) sdk.Filter {
		return sdk.Filter{Op: op, Column: "l_shipdate", Values: columntest.Vector(arrow.FixedWidthTypes.Date32, `["`+day+`"]`)}
	}
	amount := func(name string, op sdk.FilterOp, value string) sdk.Filter {
		return sdk.Filter{Op: op, Column: name, Values: columntest.Vector(&arrow.Decimal128Type{Precision: 15, Scale: 2}, `["`+value+`"]`)}
	}
	q1 := where(date(sdk.LessOrEqual, "1998-09-02"))
	q1.Columns = []string{"l_returnflag", "l_linestatus", "l_quantity", "l_extendedprice", "l_discount", "l_tax"}
	q6 := where(date(sdk.GreaterOrEqual, "1994-01-01"), date(sdk.Less, "1995-01-01"),
		amount("l_discount", sdk.GreaterOrEqual, "0.05"), amount("l_discount", sdk.LessOrEqual, "0.07"), amount("l_quantity", sdk.Less, "24"))
	q6.Columns = []string{"l_extendedprice", "l_discount"}
	eachBenchFile(b, func(b *testing.B, path string) {
		b.Run("Q1", func(b *testing.B) { benchmarkScan(b, path, q1) })
		b.Run("Q6", func(b *testing.B) { benchmarkScan(b, path, q6) })
	})
}

// BenchmarkWrite encodes the first million rows of each file.
func BenchmarkWrite(b *testing.B) {
	eachBenchFile(b, func(b *testing.B, path string) {
		var batches []*column.Batch
		rows := 0
		schema, _ := scan(sdk.Task{}, func(batch *column.Batch) error {
			if rows < 1e6 {
				rows, batches = rows+batch.Len, append(batches, batch.Clone())
			}
			return nil
		}, local(b, path))
		for b.Loop() {
			w, err := parquet.Encoder{}.NewWriter(io.Discard, schema, nil, 0)
			must(b, err)
			for _, batch := range batches {
				must(b, w.Write(batch))
			}
			must(b, w.Close())
		}
	})
}

// Package filetest drives file sources and sinks as the engine does, for tests.
package filetest

import (
	"bytes"
	"context"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/rowtext"
	"github.com/headwater/headwater/sdk/sqltext"
)

// Folder returns a storage whose working directory is new, and holds the files.
func Folder(t testing.TB, d sdk.Driver, contents map[string]string) (storage sdk.Storage, dir string) {
	t.Helper()
	dir = t.TempDir()
	for name, content := range contents {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	storage, err := d.Open(t.Context(), sdk.Root{WorkDir: dir})
	if err != nil {
		t.Fatal(err)
	}
	return storage, dir
}

// Partitions returns the rows of each partition of a scan. It fills in the
// scan's Schema, and its Columns unless they are given.
func Partitions(source sdk.Source, scan *sdk.Scan) (parts []*column.Batch, err error) {
	ctx := context.Background()
	if scan.Schema, err = source.Schema(ctx, scan.Target); err != nil {
		return nil, err
	}
	if scan.Columns == nil {
		for _, f := range scan.Schema.Fields() {
			scan.Columns = append(scan.Columns, f.Name)
		}
	}
	plan, err := source.GetPartitions(ctx, *scan)
	for _, p := range plan.Partitions {
		rows := column.NewBatch(scan.Projection())
		out := sdk.NewEmitter(*scan, func(b *column.Batch) error { rows.Append(b); return nil })
		if err := source.Compute(ctx, sdk.Task{Scan: *scan, State: plan.State, Partition: p}, out); err != nil {
			return nil, err
		}
		parts = append(parts, rows)
	}
	return parts, err
}

// Read returns all the rows of a scan.
func Read(source sdk.Source, scan sdk.Scan) (*column.Batch, error) {
	parts, err := Partitions(source, &scan)
	if err != nil {
		return nil, err
	}
	all := column.NewBatch(scan.Projection())
	for _, part := range parts {
		all.Append(part)
	}
	return all, nil
}

// Show returns a line of the columns' names and types, then the rows as CSV
// with | between values. For an error it returns "error: " and its text.
func Show(b *column.Batch, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	text := bytes.NewBufferString(Columns(b.Schema) + "\n")
	_ = rowtext.NewCSVWriter(text, b.Schema, rowtext.CSVOptions{Delimiter: '|', NoHeader: true}).Write(b)
	return text.String()
}

// Columns returns a schema as the option schema takes it.
func Columns(schema *arrow.Schema) string {
	var columns []string
	for _, f := range schema.Fields() {
		columns = append(columns, f.Name+" "+sqltext.TypeName(f.Type))
	}
	return strings.Join(columns, ", ")
}

// Matches reports whether [Show] gave want or, for an error, text that holds it.
func Matches(got, want string) bool {
	if text, ok := strings.CutPrefix(want, "error: "); ok {
		return strings.HasPrefix(got, "error: ") && strings.Contains(got, text)
	}
	return got == want
}

// Stage begins an output and writes a partition for each batch.
func Stage(sink sdk.Sink, output *sdk.Output, memory int64, parts ...*column.Batch) (receipts [][]byte, err error) {
	ctx := context.Background()
	output.Schema, output.Partitions = parts[0].Schema, len(parts)
	if output.State, err = sink.Begin(ctx, *output); err != nil {
		return nil, err
	}
	for i, b := range parts {
		receipt, err := sink.Write(ctx, sdk.Attempt{Output: *output, Partition: i, Memory: memory}, Batches(b))
		if err != nil {
			return nil, err
		}
		receipts = append(receipts, receipt)
	}
	return receipts, nil
}

// Write stages and commits an output, or else aborts it.
func Write(sink sdk.Sink, output sdk.Output, parts ...*column.Batch) error {
	receipts, err := Stage(sink, &output, 0, parts...)
	if err == nil {
		err = sink.Commit(context.Background(), output, receipts)
	}
	if err != nil {
		_ = sink.Abort(context.Background(), output)
	}
	return err
}

// Batches yields b, a thousand rows at a time.
func Batches(b *column.Batch) iter.Seq2[*column.Batch, error] {
	return func(yield func(*column.Batch, error) bool) {
		for at := 0; at < b.Len && yield(b.Slice(at, min(at+1000, b.Len)), nil); {
			at += 1000
		}
	}
}

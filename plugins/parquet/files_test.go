package parquet_test

import (
	"bytes"
	"context"
	"io"
	"os"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/plugins/parquet"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/files"
)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatal(...any)
	Fatalf(string, ...any)
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// memory is remote storage of one file, which records its requests.
type memory struct {
	sdk.Storage
	data []byte

	mu              sync.Mutex
	requests        int
	bytes, greatest int64
}

func (m *memory) Read(_ context.Context, _ sdk.FileInfo, offset, length int64) (io.ReadCloser, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests, m.bytes, m.greatest = m.requests+1, m.bytes+length, max(m.greatest, length)
	return io.NopCloser(bytes.NewReader(m.data[offset : offset+length])), nil
}

func (m *memory) file() *files.File {
	return files.NewFile(m, "memory", sdk.FileInfo{Size: int64(len(m.data))})
}

func remote(data []byte) *files.File { return (&memory{data: data}).file() }

func local(t tester, path string) *files.File {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	return files.NewFile(nil, path, sdk.FileInfo{Size: info.Size(), LocalPath: path, Version: sdk.LocalVersion(info)})
}

func encode(t tester, options sdk.Options, batches ...*column.Batch) []byte {
	t.Helper()
	var file bytes.Buffer
	w, err := parquet.Encoder{}.NewWriter(&file, batches[0].Schema, options, 0)
	must(t, err)
	for _, b := range batches {
		must(t, w.Write(b))
	}
	must(t, w.Close())
	return file.Bytes()
}

// scan reads files chunk by chunk. A task with no schema or columns gets them all.
func scan(task sdk.Task, deliver func(*column.Batch) error, inputs ...*files.File) (*arrow.Schema, error) {
	d, ctx := new(parquet.Decoder), context.Background()
	var err error
	if task.Schema == nil {
		if task.Schema, err = d.Schema(ctx, inputs, task.Options); err != nil {
			return nil, err
		}
	}
	if task.Columns == nil {
		for _, f := range task.Schema.Fields() {
			task.Columns = append(task.Columns, f.Name)
		}
	}
	out := sdk.NewEmitter(task.Scan, deliver)
	for _, file := range inputs {
		defer file.Close()
		chunks, err := d.Chunks(ctx, file, task.Scan)
		if err != nil {
			return nil, err
		}
		for _, c := range chunks {
			if err := d.Decode(ctx, file, c.Range, task, out); err != nil {
				return nil, err
			}
		}
	}
	return task.Projection(), nil
}

func tryRead(task sdk.Task, inputs ...*files.File) (rows *column.Batch, err error) {
	schema, err := scan(task, func(b *column.Batch) error {
		if rows == nil {
			rows = column.NewBatch(b.Schema)
		}
		rows.Append(b)
		return nil
	}, inputs...)
	if rows == nil && err == nil {
		rows = column.NewBatch(schema)
	}
	return rows, err
}

func read(t tester, task sdk.Task, inputs ...*files.File) *column.Batch {
	t.Helper()
	rows, err := tryRead(task, inputs...)
	must(t, err)
	return rows
}

func where(filters ...sdk.Filter) sdk.Task { return sdk.Task{Scan: sdk.Scan{Filters: filters}} }

// table takes names and vectors in turn.
func table(columns ...any) *column.Batch {
	b, fields := &column.Batch{}, []arrow.Field(nil)
	for i := 0; i < len(columns); i += 2 {
		v := columns[i+1].(*column.Vector)
		b.Len, b.Columns, fields = v.Len, append(b.Columns, v), append(fields, column.Field(columns[i].(string), v.Type))
	}
	b.Schema = arrow.NewSchema(fields, nil)
	return b
}

// same fails unless two batches have the same types and values.
func same(t tester, got, want *column.Batch) {
	t.Helper()
	if got.Len != want.Len || len(got.Columns) != len(want.Columns) {
		t.Fatalf("got %d rows of %d columns, want %d of %d", got.Len, len(got.Columns), want.Len, len(want.Columns))
	}
	for c, v := range got.Columns {
		name := want.Schema.Field(c).Name
		if !arrow.TypeEqual(v.Type, want.Columns[c].Type) {
			t.Fatalf("column %s is %s, want %s", name, v.Type, want.Columns[c].Type)
		}
		for i := range v.Len {
			if column.CompareRows(v, i, want.Columns[c], i) != 0 {
				t.Fatalf("column %s (%s), row %d: got %v, want %v", name, v.Type, i, plain(v, i), plain(want.Columns[c], i))
			}
		}
	}
}

package parquet_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/headwater/headwater/plugins/parquet"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/column/columntest"
	"github.com/headwater/headwater/sdk/files"
)

func sample(t tester, options sdk.Options) []byte {
	return encode(t, options, table(
		"n", columntest.Vector(arrow.PrimitiveTypes.Int64, `[1, null, 3, 3, 3]`),
		"s", columntest.Vector(arrow.BinaryTypes.String, `["one", "two", null, "two", "two"]`),
		"l", columntest.Vector(arrow.ListOf(arrow.PrimitiveTypes.Float64), `[[1], [], null, [null, 2], [3]]`),
	))
}

// withFooter replaces the footer of a file.
func withFooter(t tester, file []byte, change func(*format.FileMetaData)) []byte {
	start := len(file) - 8 - int(binary.LittleEndian.Uint32(file[len(file)-8:]))
	var footer format.FileMetaData
	must(t, thrift.Unmarshal(new(thrift.CompactProtocol), file[start:len(file)-8], &footer))
	change(&footer)
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &footer)
	must(t, err)
	return append(binary.LittleEndian.AppendUint32(append(file[:start:start], encoded...), uint32(len(encoded))), "PAR1"...)
}

func TestBadFilesSayWhy(t *testing.T) {
	file := sample(t, sdk.Options{"compression": "none"})
	for want, data := range map[string][]byte{
		"is empty":           {},
		"not a Parquet file": []byte("id,name\n1,a\n"),
		"cut off":            file[:len(file)-9],
		"encrypted":          []byte("PARE and more PARE"),
		"declares a footer":  []byte("PAR1....\xff\xff\xff\x7fPAR1"),
		"fails its checksum": bytes.Replace(file, []byte("two"), []byte("twp"), 1),
		"LZO is not":         withFooter(t, file, func(f *format.FileMetaData) { f.RowGroups[0].Columns[0].MetaData.Codec = format.LZO }),
		"outside the file":   withFooter(t, file, func(f *format.FileMetaData) { f.RowGroups[0].Columns[1].MetaData.TotalCompressedSize = 1 << 40 }),
		"for the 4 rows":     withFooter(t, file, func(f *format.FileMetaData) { f.RowGroups[0].NumRows = 4 }),
		"two columns named":  withFooter(t, file, func(f *format.FileMetaData) { f.Schema[2].Name = "n" }),
		"limit of 100 levels": withFooter(t, file, func(f *format.FileMetaData) {
			for range 200 {
				f.Schema = append([]format.SchemaElement{{Name: "g", NumChildren: thrift.New(int32(1))}}, f.Schema...)
			}
		}),
	} {
		if _, err := tryRead(sdk.Task{}, remote(data)); !sdk.IsPermanent(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a permanent error that says %q", err, want)
		}
	}
}

// withPageHeader replaces the header of a file's first page, and as many bytes after it as that takes.
func withPageHeader(t tester, file []byte, header format.PageHeader) []byte {
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
	must(t, err)
	file = bytes.Clone(file)
	copy(file[len("PAR1"):], encoded)
	return file
}

// hollow is a file of zeros that ends as Parquet does.
type hollow struct {
	sdk.Storage
	footer uint32
}

func (h hollow) Read(_ context.Context, _ sdk.FileInfo, _, length int64) (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(append(binary.LittleEndian.AppendUint32(make([]byte, length-8), h.footer), "PAR1"...))), nil
}

func TestDeclaredSizesPastTheLimits(t *testing.T) {
	file := sample(t, sdk.Options{"compression": "zstd"})
	for want, input := range map[string]*files.File{
		"footer is 268435457, above the limit of 268435456":   files.NewFile(hollow{footer: 256<<20 + 1}, "hollow", sdk.FileInfo{Size: 1 << 32}),
		"a page is 1073741825, above the limit of 1073741824": remote(withPageHeader(t, file, format.PageHeader{UncompressedPageSize: 1<<30 + 1})),
		"a page is 134217729, above the limit of 134217728":   remote(withPageHeader(t, file, format.PageHeader{DataPageHeader: thrift.New(format.DataPageHeader{NumValues: 1<<27 + 1})})),
		"its size is not the one declared":                    remote(withPageHeader(t, file, format.PageHeader{UncompressedPageSize: 1 << 30, CompressedPageSize: 9, DataPageHeader: thrift.New(format.DataPageHeader{NumValues: 5})})),
	} {
		if _, err := tryRead(sdk.Task{}, input); !sdk.IsPermanent(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a permanent error that says %q", err, want)
		}
	}
}

// readDamaged accepts sound rows or a permanent error.
func readDamaged(t tester, data []byte) {
	task := sdk.Task{Scan: sdk.Scan{Limit: 100_000, Target: sdk.Target{Options: sdk.Options{"int96": "truncate"}}}}
	for range 2 {
		var first sdk.Filter
		_, err := scan(task, func(b *column.Batch) error {
			for i, v := range b.Columns {
				if v.Len > 0 && !v.IsNull(v.Len-1) && column.KindOf(v.Type) != column.Nested {
					first = sdk.Filter{Op: sdk.Equal, Column: b.Schema.Field(i).Name, Values: v.Slice(v.Len-1, v.Len).Plain(column.New(v.Type)).Clone()}
				}
				column.New(v.Type).Take(v, []int32{0, int32(v.Len - 1)})
			}
			return nil
		}, remote(data))
		if err != nil && !sdk.IsPermanent(err) && !strings.Contains(err.Error(), sdk.ErrEnough.Error()) {
			t.Fatalf("the error is not permanent: %v", err)
		}
		if first.Op == "" {
			return
		}
		task.Filters = []sdk.Filter{first}
	}
}

func smallReferenceFiles(t testing.TB) (small [][]byte) {
	for _, path := range referenceFiles(t) {
		data, err := os.ReadFile(path)
		if must(t, err); len(data) < 8<<10 {
			small = append(small, data)
		}
	}
	return small
}

func TestDamageIsNeverACrash(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, file := range smallReferenceFiles(t) {
		for range 150 {
			damaged := bytes.Clone(file)
			damaged[random.IntN(len(file))] ^= 1 << random.IntN(8)
			readDamaged(t, damaged)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample(f, nil))
	for _, file := range smallReferenceFiles(f) {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		readDamaged(t, data)
		// What can be read reads alike in any batches, and once it is written again.
		const enough = 10_000
		rows, err := tryRead(sdk.Task{Scan: sdk.Scan{Limit: enough}}, remote(data))
		if err != nil || len(rows.Columns) == 0 {
			return
		}
		same(t, read(t, sdk.Task{Memory: 600}, remote(data)), rows)
		var file bytes.Buffer
		if w, err := (parquet.Encoder{}).NewWriter(&file, rows.Schema, nil, 0); err == nil && w.Write(rows) == nil && w.Close() == nil {
			back := read(t, sdk.Task{}, remote(file.Bytes()))
			for i, v := range back.Columns {
				if back.Len != rows.Len || arrow.TypeEqual(v.Type, rows.Columns[i].Type) && !columntest.Equal(v, rows.Columns[i]) {
					t.Fatalf("column %d is changed by writing it", i)
				}
			}
		}
	})
}

package parquet_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/column/columntest"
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
	f.Fuzz(func(t *testing.T, data []byte) { readDamaged(t, data) })
}

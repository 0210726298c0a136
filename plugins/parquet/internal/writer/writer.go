// Package writer encodes column vectors as a Parquet file.
//
// Each leaf column turns its values into compressed pages as they come, and
// holds those until the row group is full.
package writer

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/headwater/headwater/plugins/parquet/internal/meta"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

const (
	defaultMemory = 256 << 20
	maxGroupSize  = 128 << 20
	minGroupSize  = 256 << 10
	// A page ends at pageRows, or at a size between these that suits the allowance.
	pageRows                 = 24 << 10
	minPageSize, maxPageSize = 8 << 10, 512 << 10
	// sliceRows is the most rows encoded between two looks at the sizes.
	sliceRows = 8 << 10
)

// A Config holds a file's settings.
type Config struct {
	Codec format.CompressionCodec
	// Delta allows the delta encodings for values that no dictionary suits.
	Delta     bool
	GroupRows int64
	// Memory is the bytes that the writer may hold, or 0 for a default.
	Memory int64
}

// A Writer encodes one file.
type Writer struct {
	Config
	out    *bufio.Writer // keeps its first error
	offset int64

	fields              []*field
	leaves              []*leaf
	pageSize, groupSize int
	rows                int64 // of the open row group
	scratch             scratch

	footer  format.FileMetaData
	indexes []pageIndex // of every chunk so far
}

// New returns a writer, or the reason that Parquet cannot hold the schema.
func New(out io.Writer, schema *arrow.Schema, config Config) (*Writer, error) {
	if schema.NumFields() == 0 {
		return nil, errors.New("a Parquet file needs at least one column")
	}
	if config.GroupRows < 1 {
		return nil, errors.New("option row_group_rows must be 1 or more")
	}
	w := &Writer{Config: config, out: bufio.NewWriterSize(out, 32<<10)}
	w.footer = format.FileMetaData{
		Version: 1, CreatedBy: "headwater version 0.1.0", RowGroups: []format.RowGroup{},
		Schema: []format.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(schema.NumFields()))}},
	}
	if config.Delta {
		w.footer.Version = 2
	}
	for _, f := range schema.Fields() {
		added, err := w.addField(f, place{}, false)
		if err != nil {
			return nil, err
		}
		w.fields = append(w.fields, added)
	}
	memory := cmp.Or(config.Memory, defaultMemory)
	w.groupSize = int(min(max(memory/2, minGroupSize), maxGroupSize))
	w.pageSize = min(max(w.groupSize/4/len(w.leaves), minPageSize), maxPageSize)
	w.write([]byte(meta.Magic))
	return w, nil
}

func (w *Writer) write(data []byte) {
	n, _ := w.out.Write(data) // Flush reports the error
	w.offset += int64(n)
}

// Write adds the rows of a batch.
func (w *Writer) Write(b *column.Batch) error {
	widest := 1
	for _, v := range b.Columns {
		size := v.Size()
		if v.Dict != nil {
			size += v.Dict.Size() / v.Dict.Len * v.Len
		}
		widest = max(widest, size/max(b.Len, 1))
	}
	step := min(max(w.pageSize/widest, 1), sliceRows)
	for from := 0; from < b.Len; {
		to := from + int(min(int64(min(step, b.Len-from)), w.GroupRows-w.rows))
		if err := w.writeSlice(b.Slice(from, to)); err != nil {
			return err
		}
		from = to
	}
	return nil
}

func (w *Writer) writeSlice(b *column.Batch) error {
	for i, f := range w.fields {
		if err := f.write(b.Columns[i]); err != nil {
			return err
		}
	}
	w.rows += int64(b.Len)
	size := 0
	for _, l := range w.leaves {
		if err := l.endRows(b.Len); err != nil {
			return l.blame(err)
		}
		size += l.heldSize()
	}
	if w.rows < w.GroupRows && size < w.groupSize {
		return nil
	}
	return w.endGroup()
}

func (w *Writer) endGroup() error {
	if w.rows == 0 {
		return nil
	}
	group := format.RowGroup{NumRows: w.rows, FileOffset: w.offset, Ordinal: int16(len(w.footer.RowGroups))}
	for _, l := range w.leaves {
		chunk, index, err := l.endChunk()
		if err != nil {
			return l.blame(err)
		}
		group.Columns, w.indexes = append(group.Columns, format.ColumnChunk{MetaData: chunk}), append(w.indexes, index)
		group.TotalByteSize += chunk.TotalUncompressedSize
	}
	group.TotalCompressedSize = w.offset - group.FileOffset
	w.footer.RowGroups = append(w.footer.RowGroups, group)
	w.footer.NumRows, w.rows = w.footer.NumRows+w.rows, 0
	return w.out.Flush()
}

// Close writes the last row group, the page indexes and the footer.
func (w *Writer) Close() error {
	if err := w.endGroup(); err != nil {
		return err
	}
	chunk := func(i int) *format.ColumnChunk { return &w.footer.RowGroups[i/len(w.leaves)].Columns[i%len(w.leaves)] }
	for i, index := range w.indexes {
		if c := chunk(i); index.bounds != nil {
			c.ColumnIndexOffset, c.ColumnIndexLength = w.offset, int32(len(index.bounds))
			w.write(index.bounds)
		}
	}
	for i, index := range w.indexes {
		chunk(i).OffsetIndexOffset, chunk(i).OffsetIndexLength = w.offset, int32(len(index.locations))
		w.write(index.locations)
	}
	footer, err := marshal(&w.footer)
	if err != nil {
		return err
	} else if len(footer) > meta.MaxFooterSize {
		return sdk.Permanent(fmt.Errorf("the footer would pass the limit of %d bytes: raise the option row_group_rows, or write more partitions", meta.MaxFooterSize))
	}
	w.write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), meta.Magic...))
	return w.out.Flush()
}

func marshal(v any) ([]byte, error) { return thrift.Marshal(new(thrift.CompactProtocol), v) }

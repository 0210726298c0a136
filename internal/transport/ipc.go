package transport

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"

	"github.com/headwater/headwater/internal/frame"
	"github.com/headwater/headwater/sdk/column"
)

type ipcWriter struct {
	schema   *arrow.Schema
	buffer   *bufio.Writer
	stream   *ipc.Writer
	counters map[string]int64
}

func newIPCWriter(schema *arrow.Schema, send func(Message) error) *ipcWriter {
	w := &ipcWriter{schema: schema}
	w.buffer = bufio.NewWriterSize(chunker(func(chunk []byte) error {
		return send(Message{Data: chunk, Counters: w.counters})
	}), 32<<10)
	w.stream = ipc.NewWriter(w.buffer, ipc.WithSchema(schema))
	return w
}

func (w *ipcWriter) write(b *column.Batch, counters map[string]int64) error {
	w.counters = counters
	return split(b, maxBatch, func(b *column.Batch) error {
		named := column.Batch{Schema: w.schema, Len: b.Len, Columns: b.Columns}
		return w.flush(w.stream.Write(named.Record()))
	})
}

func (w *ipcWriter) close() error { return w.flush(w.stream.Close()) }

// flush prefers the buffer's error, which is send's own, to Arrow's wrapping of it.
func (w *ipcWriter) flush(err error) error {
	if sendErr := w.buffer.Flush(); sendErr != nil {
		return sendErr
	}
	return err
}

// readIPC reads a stream that may be empty, without even a schema.
func readIPC(in *Reader, emit func(*column.Batch) error) error {
	if in.Wait() != nil {
		return nil // the caller meets the same error
	}
	stream, err := frame.NewIPCReader(in, ipc.WithAllocator(new(recycler)))
	for err == nil {
		var b *column.Batch
		if b, err = nextBatch(stream); b == nil {
			break
		}
		if err := emit(b); err != nil {
			return err
		}
	}
	switch {
	case err == nil:
		return nil
	case in.err != nil && !errors.Is(in.err, io.EOF):
		return in.err
	}
	return damaged(fmt.Errorf("an Arrow IPC stream is damaged: %w", err))
}

// nextBatch returns nil at the end of the stream.
func nextBatch(stream *ipc.Reader) (b *column.Batch, err error) {
	if !stream.Next() {
		return nil, stream.Err()
	}
	defer func() {
		if p := recover(); p != nil {
			b, err = nil, fmt.Errorf("%v", p)
		}
	}()
	record := stream.Record()
	if record.NumRows() < 0 || record.NumRows() > math.MaxInt32 {
		return nil, fmt.Errorf("a batch claims %d rows", record.NumRows())
	}
	for i, c := range record.Columns() {
		if err := validate(c.Data(), int(record.NumRows())); err != nil {
			return nil, fmt.Errorf("column %s: %w", record.ColumnName(i), err)
		}
	}
	return column.FromArrow(record)
}

// A recycler gives each batch of a stream the memory of the one before.
type recycler struct{ free [][]byte }

func (r *recycler) Allocate(size int) []byte {
	// Arrow's reader asks for any length that a message declares, and turns a
	// panic into its error.
	if size > maxRecord {
		panic(errRecordTooLarge)
	}
	at := slices.IndexFunc(r.free, func(b []byte) bool { return size <= cap(b) && cap(b) <= 2*size })
	if at < 0 {
		return make([]byte, size, size+size/8)
	}
	b := r.free[at]
	r.free = slices.Delete(r.free, at, at+1)
	return b[:size]
}

func (r *recycler) Reallocate(size int, old []byte) []byte {
	b := r.Allocate(size)
	copy(b, old)
	return b
}

func (r *recycler) Free(b []byte) {
	const keep = 64
	if len(r.free) == keep {
		r.free = slices.Delete(r.free, 0, 1)
	}
	if cap(b) <= 4*maxBatch {
		r.free = append(r.free, b)
	}
}

var (
	errShortBuffer = errors.New("it is shorter than its row count")
	errOffsets     = errors.New("its offsets are out of order or range")
)

// validate checks that an array from Arrow's reader, which checks nothing, has
// the given rows or more, and that they are all safe to read.
func validate(data arrow.ArrayData, rows int) error {
	n := data.Len()
	if n < rows || n < 0 || n > math.MaxInt32 {
		return errShortBuffer
	}
	of := data.DataType()
	if extension, ok := of.(arrow.ExtensionType); ok {
		of = extension.StorageType()
	}
	if n == 0 || of.ID() == arrow.NULL {
		return nil
	}
	buffer := func(i int) []byte {
		if b := data.Buffers()[i]; b != nil {
			return b.Bytes()
		}
		return nil
	}
	if data.NullN() != 0 && 8*len(buffer(0)) < n {
		return errShortBuffer
	}
	elements := n
	switch t := of.(type) {
	case *arrow.StructType:
	case *arrow.FixedSizeListType:
		elements = n * int(t.Len())
	case arrow.FixedWidthDataType:
		if t.BitWidth() < 0 || t.BitWidth() > 8*len(buffer(1))/n {
			return errShortBuffer
		}
		if of.ID() == arrow.DICTIONARY {
			return validateDictionary(data)
		}
	case arrow.OffsetsDataType:
		elements = lastOffset(buffer(1), n, t.OffsetTypeTraits().BytesRequired(1))
		if elements < 0 || len(data.Children()) == 0 && elements > len(buffer(2)) {
			return errOffsets
		}
	}
	for _, child := range data.Children() {
		if err := validate(child, elements); err != nil {
			return err
		}
	}
	return nil
}

// lastOffset returns where n rows end, or -1 if their offsets are unsound.
func lastOffset(buffer []byte, n, width int) int {
	if len(buffer) < (n+1)*width {
		return -1
	}
	if width == 4 {
		if offsets := column.Cast[int32](buffer)[:n+1]; frame.Ascending(offsets) {
			return int(offsets[n])
		}
	} else if offsets := column.Cast[int64](buffer)[:n+1]; offsets[0] >= 0 && slices.IsSorted(offsets) {
		return int(offsets[n])
	}
	return -1
}

func validateDictionary(data arrow.ArrayData) error {
	indices := array.NewDictionaryData(data)
	for i := range indices.Len() {
		if at := indices.GetValueIndex(i); indices.IsValid(i) && (at < 0 || at >= data.Dictionary().Len()) {
			return errors.New("an index is outside its dictionary")
		}
	}
	return validate(data.Dictionary(), 0)
}

// MarshalVector returns v as an Arrow IPC stream of one column.
func MarshalVector(v *column.Vector) ([]byte, error) {
	schema := arrow.NewSchema([]arrow.Field{column.Field("value", v.Type)}, nil)
	b := column.Batch{Schema: schema, Len: v.Len, Columns: []*column.Vector{v}}
	var out bytes.Buffer
	stream := ipc.NewWriter(&out, ipc.WithSchema(schema))
	err := errors.Join(stream.Write(b.Record()), stream.Close())
	return out.Bytes(), err
}

// UnmarshalVector undoes [MarshalVector].
func UnmarshalVector(stream []byte) (*column.Vector, error) {
	var v *column.Vector
	err := readIPC(&Reader{data: stream, err: io.EOF}, func(b *column.Batch) error {
		if len(b.Columns) == 1 {
			v = b.Columns[0].Clone()
		}
		return nil
	})
	if err == nil && v == nil {
		err = errors.New("an Arrow IPC stream does not hold one column")
	}
	return v, err
}

package reader

import (
	"context"

	"github.com/headwater/headwater/plugins/parquet/internal/codec"
	"github.com/headwater/headwater/plugins/parquet/internal/meta"
	"github.com/headwater/headwater/sdk/files"
)

// headerRoom is read past each page, so that the next header needs no read of its own.
const headerRoom = 256

// An input is an open Parquet file.
type input struct {
	ctx    context.Context
	file   *files.File
	footer *meta.Footer
}

// read returns an extent's bytes in a [codec.Sized] buffer.
func (in input) read(buffer []byte, e meta.Extent) ([]byte, error) {
	if !e.Within(in.footer.End) {
		return buffer, meta.Corrupt("%d bytes at offset %d lie outside its data", e.Length, e.Offset)
	}
	buffer = codec.Sized(buffer, int(e.Length))
	return buffer, in.file.ReadAt(in.ctx, buffer, e.Offset)
}

// A span is some bytes of the file, in memory.
type span struct {
	offset int64
	data   []byte
}

// from returns the bytes that s holds from an offset on.
func (s span) from(offset int64) []byte {
	if at := offset - s.offset; at >= 0 && at < int64(len(s.data)) {
		return s.data[at:]
	}
	return nil
}

// A window slides over one column chunk.
type window struct {
	input
	span
	end       int64 // of the chunk, which some old writers understate
	readAhead int64
	buffer    []byte
}

// peek returns n bytes or more from an offset, valid until the next call.
func (w *window) peek(offset int64, n int) ([]byte, error) {
	if data := w.from(offset); len(data) >= n {
		return data, nil
	}
	length := max(int64(n), min(max(int64(n)+headerRoom, w.readAhead), w.end-offset))
	var err error
	w.buffer, err = w.read(w.buffer, meta.Extent{Offset: offset, Length: length})
	if w.span = (span{offset, w.buffer}); err != nil {
		w.span = span{}
	}
	return w.data, err
}

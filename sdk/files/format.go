// Package files builds a Source and a Sink from a file format and any Storage.
//
// A format decodes a range of one file and encodes one file. This package does
// the rest: listing and globs, splitting and packing, preferred locations, and
// committing an output folder.
package files

import (
	"context"
	"io"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// A Decoder reads one format. Its methods are called concurrently, and its
// errors need not name the file, except those of Schema. It may also be
// [sdk.Configurable], a [Chunker] and a [Filterer].
type Decoder interface {
	// Schema returns the columns of files, of which there may be none.
	Schema(ctx context.Context, files []*File, options sdk.Options) (*arrow.Schema, error)
	// Decode emits, in file order, the rows that belong to a range of a file.
	// Ranges that tile a file must yield each of its rows once.
	Decode(ctx context.Context, file *File, r Range, task sdk.Task, out *sdk.Emitter) error
}

// A Range is some bytes of a file.
type Range struct {
	Start, Length int64
}

// End returns the offset just past the range.
func (r Range) End() int64 { return r.Start + r.Length }

// A Chunker is a [Decoder] whose files can be cut only at certain places. Other
// decoders' files are cut at any byte, unless compressed. A small file may be
// decoded whole, without a call to Chunks.
type Chunker interface {
	// Chunks returns, in file order, the smallest ranges that can be decoded
	// alone, less those that the scan's filters rule out. Decode is given
	// ranges that run from the start of one chunk to the end of another.
	Chunks(ctx context.Context, file *File, scan sdk.Scan) ([]Chunk, error)
}

// A Chunk is a range with the estimates of an [sdk.Partition].
type Chunk struct {
	Range
	Rows, Bytes int64
}

// A Filterer is a [Decoder] that applies filters.
type Filterer interface {
	Pushdown(schema *arrow.Schema, filter sdk.Filter) sdk.Pushdown
}

// An Encoder writes one format. It may also be [sdk.Configurable].
type Encoder interface {
	// Suffix returns the ending of the files' names, such as ".csv.gz", or the
	// reason that the schema or the options cannot be written.
	Suffix(schema *arrow.Schema, options sdk.Options) (string, error)
	// NewWriter starts a file on w, using about memory bytes at most.
	NewWriter(w io.Writer, schema *arrow.Schema, options sdk.Options, memory int64) (Writer, error)
}

// A Writer encodes one file.
type Writer interface {
	// Write adds the rows of a batch, which is borrowed for the call.
	Write(b *column.Batch) error
	// Close ends the file. It does not close the underlying writer.
	Close() error
}

// A Streamer is a [Decoder] whose files, under some options, can only be read
// from their start.
type Streamer interface {
	Streams(options sdk.Options) bool
}

// An Appender is an [Encoder] with its own rule for adding to a table. It
// replaces the check that new and old columns have the same names, and a [CommonType].
type Appender interface {
	// CheckAppend reports why rows of the schema added cannot join files that
	// read as existing.
	CheckAppend(existing, added *arrow.Schema) error
}

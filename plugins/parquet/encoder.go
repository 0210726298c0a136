package parquet

import (
	"io"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/headwater/headwater/plugins/parquet/internal/writer"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/files"
)

// An Encoder writes Parquet files.
type Encoder struct{}

type writeOptions struct {
	Compression  string `option:"compression" default:"snappy" oneof:"snappy,zstd,gzip,lz4_raw,none,uncompressed" help:"the codec of the pages"`
	Delta        bool   `option:"delta" default:"true" help:"use the delta encodings, which Impala and Spark before 3.3 cannot read"`
	RowGroupRows int64  `option:"row_group_rows" default:"524288" help:"the most rows in a row group"`
}

// Options implements [sdk.Configurable].
func (Encoder) Options() any { return new(writeOptions) }

// Suffix implements [files.Encoder].
func (e Encoder) Suffix(schema *arrow.Schema, options sdk.Options) (string, error) {
	_, err := e.NewWriter(io.Discard, schema, options, 0)
	return ".parquet", err
}

// NewWriter implements [files.Encoder].
func (Encoder) NewWriter(w io.Writer, schema *arrow.Schema, options sdk.Options, memory int64) (files.Writer, error) {
	var o writeOptions
	if err := options.Decode(&o); err != nil {
		return nil, err
	}
	codecs := map[string]format.CompressionCodec{"snappy": format.Snappy, "zstd": format.Zstd, "gzip": format.Gzip, "lz4_raw": format.Lz4Raw}
	file, err := writer.New(w, schema, writer.Config{Codec: codecs[o.Compression], Delta: o.Delta, GroupRows: o.RowGroupRows, Memory: memory})
	if err != nil {
		return nil, sdk.Permanent(err)
	}
	return file, nil
}

package parquet

import (
	"fmt"
	"io"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/headwater/headwater/plugins/parquet/internal/writer"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/files"
	"github.com/headwater/headwater/sdk/sqltext"
)

// An Encoder writes Parquet files.
type Encoder struct{}

var _ files.Appender = Encoder{}

type writeOptions struct {
	Compression  string `option:"compression" default:"snappy" oneof:"snappy,zstd,gzip,lz4_raw,none,uncompressed" help:"the codec of the pages"`
	Delta        bool   `option:"delta" default:"true" help:"use the delta encodings, which Impala and Spark before 3.3 cannot read"`
	RowGroupRows int64  `option:"row_group_rows" default:"262144" help:"the most rows in a row group"`
}

// Options implements [sdk.Configurable].
func (Encoder) Options() any { return new(writeOptions) }

// Suffix implements [files.Encoder].
func (e Encoder) Suffix(schema *arrow.Schema, options sdk.Options) (string, error) {
	_, err := e.NewWriter(io.Discard, schema, options, 0)
	return ".parquet", err
}

// CheckAppend implements [files.Appender]. It allows no widening, since Spark
// and DuckDB take a table's types from one of its files, and fail on the others.
func (Encoder) CheckAppend(existing, added *arrow.Schema) error {
	if err := files.SameColumns(existing, added); err != nil {
		return err
	}
	for i, at := range files.MatchFields(existing.Fields(), added.Fields()) {
		if have, f := existing.Field(i).Type, added.Field(at); !storedAlike(have, f.Type) {
			return fmt.Errorf("column %s is %s in the new rows but %s in the table: cast it, or write the whole table again", f.Name, sqltext.TypeName(f.Type), sqltext.TypeName(have))
		}
	}
	return nil
}

// storedAlike reports whether other programs give two types the same name.
func storedAlike(have, added arrow.DataType) bool {
	switch a := added.(type) {
	case *arrow.TimestampType:
		h, ok := have.(*arrow.TimestampType)
		return ok && (h.TimeZone == "") == (a.TimeZone == "") && (h.Unit == arrow.Nanosecond) == (a.Unit == arrow.Nanosecond)
	case *arrow.Date64Type:
		return have.ID() == arrow.DATE32
	case *arrow.Time32Type:
		return have.ID() == arrow.TIME32
	case arrow.NestedType:
		if have.ID() != a.ID() || have.(arrow.NestedType).NumFields() != a.NumFields() {
			return false
		}
		fields := have.(arrow.NestedType).Fields()
		for i, at := range files.MatchFields(fields, a.Fields()) {
			if a.ID() != arrow.STRUCT {
				at = i // the name of a list's element means nothing
			}
			if at < 0 || !storedAlike(fields[i].Type, a.Fields()[at].Type) {
				return false
			}
		}
		return true
	}
	return arrow.TypeEqual(have, added)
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

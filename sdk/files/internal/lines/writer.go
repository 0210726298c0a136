package lines

import (
	"cmp"
	"io"

	"github.com/headwater/headwater/sdk/files"
	"github.com/headwater/headwater/sdk/files/internal/codec"
)

// WriteOptions are those of every text format's writer.
type WriteOptions struct {
	Compression string `option:"compression" default:"none" oneof:"none,gzip,zstd" help:"how the files are compressed"`
}

func (o WriteOptions) codec() *codec.Codec {
	for _, c := range codec.All {
		if c.Name == o.Compression {
			return c
		}
	}
	return nil
}

// Suffix adds the suffix of the compression to that of a format.
func (o WriteOptions) Suffix(format string) string {
	if c := o.codec(); c != nil {
		return format + c.Suffix
	}
	return format
}

// NewWriter puts the compression between w and the writer that start returns.
func (o WriteOptions) NewWriter(w io.Writer, start func(io.Writer) files.Writer) (files.Writer, error) {
	c := o.codec()
	if c == nil {
		return start(w), nil
	}
	compressor, err := c.NewWriter(w)
	if err != nil {
		return nil, err
	}
	return compressed{start(compressor), compressor}, nil
}

type compressed struct {
	files.Writer
	compressor io.Closer
}

func (c compressed) Close() error { return cmp.Or(c.Writer.Close(), c.compressor.Close()) }

// Package codec compresses and decompresses whole files, by their suffix.
package codec

import (
	"compress/bzip2"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// A Codec is one kind of compressed file.
type Codec struct {
	Name, Suffix string
	// NewReader and NewWriter are nil where that direction is not supported.
	NewReader func(io.Reader) (io.ReadCloser, error)
	NewWriter func(io.Writer) (io.WriteCloser, error)
}

// MaxWindow is the most history that a zstd frame may ask for, as in the zstd command.
const MaxWindow = 128 << 20

// IsPastWindow reports whether a reader failed on a frame that asks for more.
func IsPastWindow(err error) bool {
	return errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded)
}

// All lists the codecs that are recognised.
var All = []*Codec{
	{
		Name: "gzip", Suffix: ".gz",
		NewReader: func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) },
		NewWriter: func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil },
	},
	{Name: "zstd", Suffix: ".zst", NewReader: newZstdReader, NewWriter: func(w io.Writer) (io.WriteCloser, error) {
		return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))
	}},
	{Name: "zstd", Suffix: ".zstd", NewReader: newZstdReader},
	{Name: "bzip2", Suffix: ".bz2", NewReader: func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil }},
	{Name: "deflate", Suffix: ".deflate", NewReader: zlib.NewReader},
	{Name: "LZ4", Suffix: ".lz4"},
	{Name: "Snappy", Suffix: ".snappy"},
}

func newZstdReader(r io.Reader) (io.ReadCloser, error) {
	d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxWindow))
	if err != nil {
		return nil, err
	}
	return d.IOReadCloser(), nil
}

// Of returns the codec of a file, or nil if its name shows none.
func Of(name string) *Codec {
	suffix := path.Ext(name)
	for _, c := range All {
		if strings.EqualFold(c.Suffix, suffix) {
			return c
		}
	}
	return nil
}

// FormatSuffix returns the suffix of a file before that of its codec, in lower case.
func FormatSuffix(name string) string {
	if c := Of(name); c != nil {
		name = name[:len(name)-len(c.Suffix)]
	}
	return strings.ToLower(path.Ext(name))
}

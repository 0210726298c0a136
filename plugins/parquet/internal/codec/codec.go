// Package codec compresses and decompresses Parquet pages.
package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/headwater/headwater/plugins/parquet/internal/simd"
	"github.com/headwater/headwater/sdk/column"
)

// ErrUnsupported says that a codec is not one that this package knows.
var ErrUnsupported = errors.New("is not supported")

var errSize = errors.New("its size is not the one declared")

// Sized returns a buffer of n arbitrary bytes with [simd.Padding], in the memory of
// buffer if it has room.
func Sized(buffer []byte, n int) []byte {
	if n+simd.Padding > cap(buffer) {
		return column.Resize([]byte(nil), n+n/8+simd.Padding)[:n]
	}
	return buffer[:n]
}

// The most bytes that one byte of input can stand for.
const (
	snappyRatio = 22
	lz4Ratio    = 256
	zstdRatio   = 1 << 15
)

var (
	zstdDecoders = sync.Pool{New: func() any {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderLowmem(false)) // valid options
		return d
	}}
	zstdEncoders = sync.Pool{New: func() any {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true)) // valid options
		return e
	}}
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
	gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
)

// Decompress returns the size bytes that src holds, in a [Sized] buffer.
func Decompress(codec format.CompressionCodec, buffer, src []byte, size int) ([]byte, error) {
	var (
		ratio  int
		decode func(dst, src []byte) error
	)
	switch codec {
	case format.Snappy:
		ratio, decode = snappyRatio, decodeSnappy
	case format.Zstd:
		ratio, decode = zstdRatio, decodeZstd
	case format.Lz4Raw:
		ratio, decode = lz4Ratio, decodeLZ4
	case format.Lz4:
		ratio, decode = lz4Ratio, decodeLegacyLZ4
	case format.Gzip:
		r := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(r)
		if err := r.Reset(bytes.NewReader(src)); err != nil {
			return buffer, err
		}
		return readAll(buffer, r, size)
	case format.Brotli:
		return readAll(buffer, brotli.NewReader(bytes.NewReader(src)), size)
	default:
		return buffer, fmt.Errorf("the compression codec %s %w", codec, ErrUnsupported)
	}
	if size > ratio*len(src) {
		return buffer, errSize
	}
	buffer = Sized(buffer, size)
	return buffer, decode(buffer, src)
}

// readAll grows the buffer as bytes come, since size is only a claim.
func readAll(buffer []byte, r io.Reader, size int) ([]byte, error) {
	b := bytes.NewBuffer(buffer[:0])
	n, err := b.ReadFrom(io.LimitReader(r, int64(size)+1))
	return slices.Grow(b.Bytes(), simd.Padding), sized(int(n), size, err)
}

func sized(got, want int, err error) error {
	if err == nil && got != want {
		return errSize
	}
	return err
}

func decodeZstd(dst, src []byte) error {
	d := zstdDecoders.Get().(*zstd.Decoder)
	defer zstdDecoders.Put(d)
	out, err := d.DecodeAll(src, dst[:0])
	if len(out) > 0 && len(out) == len(dst) && &out[0] != &dst[0] {
		copy(dst, out)
	}
	return sized(len(out), len(dst), err)
}

func decodeLZ4(dst, src []byte) error {
	n, err := lz4.UncompressBlock(src, dst)
	return sized(n, len(dst), err)
}

// decodeLegacyLZ4 takes Hadoop's framing or a bare block: writers gave both
// the same codec number.
func decodeLegacyLZ4(dst, src []byte) error {
	out, in := dst, src
	for len(in) >= 8 {
		size, compressed := int(binary.BigEndian.Uint32(in)), int(binary.BigEndian.Uint32(in[4:]))
		if size > len(out) || compressed > len(in)-8 || decodeLZ4(out[:size], in[8:8+compressed]) != nil {
			break
		}
		out, in = out[size:], in[8+compressed:]
	}
	if len(out) == 0 && len(in) == 0 {
		return nil
	}
	return decodeLZ4(dst, src)
}

// Compress returns src compressed, in the memory of buffer if it has room.
func Compress(codec format.CompressionCodec, buffer, src []byte) ([]byte, error) {
	switch codec {
	case format.Uncompressed:
		return append(buffer[:0], src...), nil
	case format.Snappy:
		return s2.EncodeSnappy(Sized(buffer, s2.MaxEncodedLen(len(src))), src), nil
	case format.Zstd:
		e := zstdEncoders.Get().(*zstd.Encoder)
		defer zstdEncoders.Put(e)
		return e.EncodeAll(src, buffer[:0]), nil
	case format.Lz4Raw:
		buffer = Sized(buffer, lz4.CompressBlockBound(len(src)))
		n, err := lz4.CompressBlock(src, buffer, nil)
		return buffer[:n], err
	case format.Gzip:
		w, b := gzipWriters.Get().(*gzip.Writer), bytes.NewBuffer(buffer[:0])
		defer gzipWriters.Put(w)
		w.Reset(b)
		_, err := w.Write(src)
		err = errors.Join(err, w.Close())
		return b.Bytes(), err
	}
	return nil, fmt.Errorf("the compression codec %s %w", codec, ErrUnsupported)
}

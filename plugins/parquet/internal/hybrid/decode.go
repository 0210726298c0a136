// Package hybrid reads Parquet's mix of run-length and bit-packed
// runs, which holds levels, dictionary indices and booleans.
package hybrid

import (
	"encoding/binary"
	"errors"

	"github.com/headwater/headwater/plugins/parquet/internal/simd"
	"github.com/headwater/headwater/sdk/column"
)

// ErrMalformed says that the runs are invalid, or end too soon.
var ErrMalformed = errors.New("run-length encoded data is malformed or cut off")

// A Decoder reads values of up to 32 bits.
type Decoder struct {
	data  []byte
	width uint

	left   int    // values left in the current run
	value  uint32 // that of a repeated run
	packed []byte // nil in a repeated run
	at     int    // values read from packed
}

// Reset starts on data, which has [simd.Padding].
func (d *Decoder) Reset(data []byte, width uint) { *d = Decoder{data: data, width: width} }

// run returns how many of the next n values are in one run, or 0 if the data is bad.
func (d *Decoder) run(n int) int {
	for d.left == 0 {
		header, size := binary.Uvarint(d.data)
		if size <= 0 || header > 1<<33 || d.width > 32 {
			return 0
		}
		data, count, width := d.data[size:], int(header>>1), int(d.width)
		switch {
		case header&1 == 0:
			if size = (width + 7) / 8; size > len(data) {
				return 0
			}
			d.left, d.packed, d.value = count, nil, binary.LittleEndian.Uint32(data[:4])&uint32(1<<(8*size)-1)
		case width == 0:
			d.left, d.packed, d.value, size = 8*count, nil, 0, 0
		case count*width <= len(data):
			d.left, d.packed, d.at, size = 8*count, data, 0, count*width
		default: // some writers leave out the unused end of the last run
			d.left, d.packed, d.at, size = 8*len(data)/width, data, 0, len(data)
		}
		d.data = data[size:]
	}
	return min(n, d.left)
}

func (d *Decoder) advance(n int) { d.left, d.at = d.left-n, d.at+n }

// Skip passes over n values.
func (d *Decoder) Skip(n int) error {
	for n > 0 {
		k := d.run(n)
		if k == 0 {
			return ErrMalformed
		}
		d.advance(k)
		n -= k
	}
	return nil
}

// Read fills out, and returns the greatest value in it.
func (d *Decoder) Read(out []int32) (greatest uint32, err error) {
	for len(out) > 0 {
		k := d.run(len(out))
		switch {
		case k == 0:
			return 0, ErrMalformed
		case d.packed == nil:
			simd.Fill(out[:k], int32(d.value))
			greatest = max(greatest, d.value)
		case d.at%8 != 0:
			k = 1
			bit := uint(d.at) * d.width
			value := uint32(binary.LittleEndian.Uint64(d.packed[bit/8:bit/8+8]) >> (bit % 8) & (1<<d.width - 1))
			out[0], greatest = int32(value), max(greatest, value)
		default:
			greatest = max(greatest, simd.Unpack(out[:k], d.packed[d.at/8*int(d.width):], d.width))
		}
		d.advance(k)
		out = out[k:]
	}
	return greatest, nil
}

// ReadLevels is [Decoder.Read] for values of up to 8 bits.
func (d *Decoder) ReadLevels(out []uint8) (greatest uint32, err error) {
	var wide [1024]int32
	for len(out) > 0 && err == nil {
		k, most := min(len(out), len(wide)), uint32(0)
		most, err = d.Read(wide[:k])
		simd.Narrow(out[:k], wide[:k])
		out, greatest = out[k:], max(greatest, most)
	}
	return greatest, err
}

// Repeats reports whether the next n values are one run of value.
func (d *Decoder) Repeats(value uint32, n int) bool {
	return d.run(n) == n && d.packed == nil && d.value == value
}

// ReadBits returns the next n values, of one bit each, in the memory of out.
func (d *Decoder) ReadBits(out column.Bitmap, n int) (column.Bitmap, error) {
	out = out.Resize(n)
	for at := 0; at < n; {
		k := d.run(n - at)
		switch {
		case k == 0, d.packed == nil && d.value > 1:
			return out, ErrMalformed
		case d.packed == nil:
			out.Fill(at, at+k, d.value == 1)
		default:
			out.Copy(at, d.packed, d.at, k)
		}
		d.advance(k)
		at += k
	}
	return out, nil
}

package sqltext

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// Writers of text spend most of their time on numbers. These work out eight
// digits at once in a word, and write them with one store.

const (
	eightDigits = 100_000_000
	zeros       = 0x3030303030303030
)

// digitsOf returns the digits of x, which is below eightDigits, one in each byte
// and the first in the lowest.
func digitsOf(x uint64) uint64 {
	x = x/10000 | x%10000<<32
	hundreds := x * 10486 >> 20 & 0x7f_0000007f
	x = hundreds | (x-100*hundreds)<<16
	tens := x * 103 >> 10 & 0x000f_000f_000f_000f
	return tens | (x-10*tens)<<8
}

// appendFirst appends the first n bytes of word.
func appendFirst(dst []byte, word uint64, n int) []byte {
	return binary.LittleEndian.AppendUint64(dst, word)[:len(dst)+n]
}

// AppendPadded appends x, with zeros in front to make width digits at least.
func AppendPadded(dst []byte, x uint64, width int) []byte {
	if x >= eightDigits || width > 8 {
		dst, x, width = AppendPadded(dst, x/eightDigits, width-8), x%eightDigits, 8
	}
	digits := digitsOf(x)
	n := max(8-bits.TrailingZeros64(digits)/8, width, 1)
	return appendFirst(dst, (digits|zeros)>>((64-8*n)&63), n)
}

func appendInt(dst []byte, x int64) []byte {
	if x < 0 {
		return AppendPadded(append(dst, '-'), -uint64(x), 1)
	}
	return AppendPadded(dst, uint64(x), 1)
}

// appendShort appends a double below 1e7 in size, if it has 8 digits at most after
// the point. Two numbers of 15 digits are never the same double, so no text is shorter.
func appendShort(dst []byte, x float64) ([]byte, bool) {
	size := math.Abs(x)
	scaled := int64(size*eightDigits + 0.5)
	if float64(scaled)/eightDigits != size {
		return dst, false
	}
	if math.Signbit(x) {
		dst = append(dst, '-')
	}
	dst, fraction := AppendPadded(dst, uint64(scaled)/eightDigits, 1), digitsOf(uint64(scaled)%eightDigits)
	return appendFirst(append(dst, '.'), fraction|zeros, 8-bits.LeadingZeros64(fraction|1)/8), true
}

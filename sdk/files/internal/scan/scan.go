// Package scan finds the bytes that give text its structure, 64 at a time.
package scan

import (
	"encoding/binary"
	"math/bits"

	"github.com/headwater/headwater/sdk/column"
)

// Mask returns, in the memory of mask if it has room, a bit for each byte of
// text that is a or b.
func Mask(mask []uint64, text []byte, a, b byte) []uint64 {
	whole := len(text) / 64
	mask = column.Resize(mask[:0], (len(text)+63)/64)
	maskWords(mask[:whole], text, a, b)
	if rest := text[whole*64:]; len(rest) > 0 {
		var tail [64]byte
		copy(tail[:], rest)
		maskWords(mask[whole:], tail[:], a, b)
		mask[whole] &= 1<<len(rest) - 1
	}
	return mask
}

func maskWordsGo(mask []uint64, text []byte, a, b byte) {
	const ones, low = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	as, bs := uint64(a)*ones, uint64(b)*ones
	for i := range mask {
		chunk, word := (*[64]byte)(text[i*64:]), uint64(0)
		for k := 0; k < 64; k += 8 {
			w := binary.LittleEndian.Uint64(chunk[k:])
			x, y := w^as, w^bs
			equal := ^(((x&low+low)|x)&((y&low+low)|y) | low)
			word |= (equal >> 7 * 0x0102040810204080) >> 56 << k
		}
		mask[i] = word
	}
}

// Positions appends the position of each set bit to dst.
func Positions(dst []int32, mask []uint64) []int32 {
	// Each word may write a whole vector's worth past its last position.
	const step, slack = 64, 64
	for from := 0; from < len(mask); from += step {
		words, n := mask[from:min(from+step, len(mask))], len(dst)
		dst = column.Resize(dst, n+len(words)*64+slack)
		dst = dst[:n+positions(dst[n:], words, int32(from*64))]
	}
	return dst
}

func positionsGo(dst []int32, mask []uint64, base int32) (n int) {
	for _, w := range mask {
		next := n + bits.OnesCount64(w)
		for at := n; at < next; at += 4 {
			out := (*[4]int32)(dst[at:])
			out[0], w = base+int32(bits.TrailingZeros64(w)), w&(w-1)
			out[1], w = base+int32(bits.TrailingZeros64(w)), w&(w-1)
			out[2], w = base+int32(bits.TrailingZeros64(w)), w&(w-1)
			out[3], w = base+int32(bits.TrailingZeros64(w)), w&(w-1)
		}
		n, base = next, base+64
	}
	return n
}

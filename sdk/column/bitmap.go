package column

import (
	"crypto/subtle"
	"encoding/binary"
	"math/bits"

	"github.com/apache/arrow/go/v15/arrow/bitutil"
)

// A Bitmap holds one bit a row, lowest bit first. The bits past the last row
// are arbitrary.
type Bitmap []byte

// Get returns bit i.
func (b Bitmap) Get(i int) bool { return b.Bit(i) != 0 }

// Bit returns bit i as 0 or 1.
func (b Bitmap) Bit(i int) byte { return b[uint(i)>>3] >> (uint(i) & 7) & 1 }

// Set sets bit i to value.
func (b Bitmap) Set(i int, value bool) {
	shift := uint(i) & 7
	p := &b[uint(i)>>3]
	*p = *p&^(1<<shift) | bit(value)<<shift
}

// Resize returns a bitmap of n bits that starts with those of b, in b's memory
// if it has room. Any further bits are arbitrary.
func (b Bitmap) Resize(n int) Bitmap { return Resize(b, (n+7)/8) }

// Fill sets bits [from, to) to value.
func (b Bitmap) Fill(from, to int, value bool) {
	bitutil.SetBitsTo(b, int64(from), int64(to-from), value)
}

// Count returns how many of the first n bits are set.
func (b Bitmap) Count(n int) int {
	count := 0
	for _, word := range Cast[uint64](b[:n/64*8]) {
		count += bits.OnesCount64(word)
	}
	if n%64 != 0 {
		count += bits.OnesCount64(b.word(n&^63, n))
	}
	return count
}

// And keeps the bits of b that are also set in other.
func (b Bitmap) And(other Bitmap) {
	bitutil.BitmapAnd(b, other, 0, 0, b, 0, int64(8*len(b)))
}

// Or adds the bits of other to b.
func (b Bitmap) Or(other Bitmap) {
	bitutil.BitmapOr(b, other, 0, 0, b, 0, int64(8*len(b)))
}

// Xor flips the bits of b that are set in other.
func (b Bitmap) Xor(other Bitmap) { subtle.XORBytes(b, b, other) }

// Not flips every bit.
func (b Bitmap) Not() {
	for ; len(b) >= 8; b = b[8:] {
		binary.LittleEndian.PutUint64(b, ^binary.LittleEndian.Uint64(b))
	}
	for i := range b {
		b[i] = ^b[i]
	}
}

// Rows returns the positions of the set bits among the first n, in the memory
// of rows if it has room.
func (b Bitmap) Rows(rows []int32, n int) []int32 {
	rows = Resize(rows[:0], n)
	base, k := rowBlocks(rows, b, n)
	for ; base < n; base += 64 {
		for w := b.word(base, n); w != 0; w &= w - 1 {
			rows[k] = int32(base + bits.TrailingZeros64(w))
			k++
		}
	}
	return rows[:k]
}

// word returns the 64 bits from base, a multiple of 64, with those past n clear.
func (b Bitmap) word(base, n int) uint64 {
	if n-base >= 64 {
		return binary.LittleEndian.Uint64(b[base/8:])
	}
	var tail [8]byte
	copy(tail[:], b[base/8:])
	return binary.LittleEndian.Uint64(tail[:]) & (1<<(n-base) - 1)
}

// Copy writes n bits of src, from a bit on, to b at another.
func (b Bitmap) Copy(at int, src Bitmap, from, n int) {
	if at%8 == 0 && from%8 == 0 {
		done := 8 * copy(b[at/8:], src[from/8:][:n/8])
		at, from, n = at+done, from+done, n-done
	}
	const most = 56 // what a word holds wherever in a byte it starts
	for n > 0 && at/8+8 <= len(b) && from/8+8 <= len(src) {
		step, shift, to := min(n, most), uint(at)&7, b[at/8:]
		word, mask := binary.LittleEndian.Uint64(src[from/8:])>>(uint(from)&7)<<shift, uint64(1<<(uint(step)&63)-1)<<shift
		binary.LittleEndian.PutUint64(to, binary.LittleEndian.Uint64(to)&^mask|word&mask)
		if step == most { // a load that overlaps the last store would wait for it
			step -= int(shift)
			for at, from, n = at+step, from+step, n-step; n >= 64 && from/8+9 <= len(src); at, from, n = at+64, from+64, n-64 {
				in, shift := src[from/8:], uint(from)&7
				binary.LittleEndian.PutUint64(b[at/8:], binary.LittleEndian.Uint64(in)>>shift|uint64(in[8])<<1<<(63-shift))
			}
			continue
		}
		n = 0
	}
	bitutil.CopyBitmap(src, from, n, b, at)
}

func (b Bitmap) slice(from, to int) Bitmap {
	if from%8 == 0 {
		return b[from/8 : (to+7)/8]
	}
	s := make(Bitmap, (to-from+7)/8)
	s.Copy(0, b, from, to-from)
	return s
}

// append writes the first n bits of src from bit at.
func (b Bitmap) append(at int, src Bitmap, n int) Bitmap {
	b = b.Resize(at + n)
	b.Copy(at, src, 0, n)
	return b
}

// Gather writes the bits of src at rows from bit at, and returns the result.
func (b Bitmap) Gather(at int, src Bitmap, rows []int32) Bitmap {
	b = b.Resize(at + len(rows))
	for ; at%8 != 0 && len(rows) > 0; at, rows = at+1, rows[1:] {
		b.Set(at, src.Get(int(rows[0])))
	}
	done := gatherBlocks(b[at/8:], src, 1, rows)
	for at, rows = at+done, rows[done:]; len(rows) >= 8; at, rows = at+8, rows[8:] {
		b[at/8] = src.Bit(int(rows[0])) | src.Bit(int(rows[1]))<<1 | src.Bit(int(rows[2]))<<2 | src.Bit(int(rows[3]))<<3 |
			src.Bit(int(rows[4]))<<4 | src.Bit(int(rows[5]))<<5 | src.Bit(int(rows[6]))<<6 | src.Bit(int(rows[7]))<<7
	}
	for i, r := range rows {
		b.Set(at+i, src.Get(int(r)))
	}
	return b
}

// bit compiles to a flag move, not a branch.
func bit(b bool) byte {
	if b {
		return 1
	}
	return 0
}

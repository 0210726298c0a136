package simd

import (
	"math/bits"

	"github.com/headwater/headwater/sdk/column"
)

// register is the bytes that the assembly takes at a time.
const register = 64

// A Packing leaves out of fixed-width values the bytes that all of them share.
type Packing struct {
	width  int
	first  [register]byte // the first value, repeated
	varies uint64         // a bit for each of those bytes
}

// PackingOf returns the packing of some values, whose width is a power of two up to 64.
func PackingOf(data []byte, width int) Packing {
	p, n := Packing{width: width}, whole(len(data))&^(register-1)
	for i := range p.first {
		p.first[i] = data[i&(width-1)]
	}
	if n > 0 {
		p.varies = differing(data[:n], &p.first)
	}
	for i, b := range data[n:] {
		if b != p.first[i%register] {
			p.varies |= 1 << (i % register)
		}
	}
	for step := width; step < register; step *= 2 {
		p.varies |= bits.RotateLeft64(p.varies, step)
	}
	return p
}

// Width returns the bytes of a packed value.
func (p *Packing) Width() int { return bits.OnesCount64(p.varies) * p.width / register }

// Pack returns values packed, in new memory with room for [Packing.Unpack] to read past them.
func (p *Packing) Pack(data []byte) []byte {
	packed, n := column.Resize([]byte(nil), len(data)/p.width*p.Width()+register), whole(len(data))&^(register-1)
	if n > 0 {
		pack(packed, data[:n], p.varies)
	}
	at := n / p.width * p.Width()
	for i, b := range data[n:] {
		packed[at] = b
		at += int(p.varies >> (i % register) & 1)
	}
	return packed
}

// Unpack returns values [from, to) of packed, in the memory of out if it has room.
func (p *Packing) Unpack(out, packed []byte, from, to int) []byte {
	size := (to - from) * p.width
	out, packed = column.Resize(out[:0], size+register), packed[from*p.Width():to*p.Width()+register]
	if Enabled && size > 0 {
		unpack(out[:size], packed, p.varies, &p.first)
		return out[:size]
	}
	for i := range size {
		if out[i] = p.first[i%register]; p.varies>>(i%register)&1 != 0 {
			out[i], packed = packed[0], packed[1:]
		}
	}
	return out[:size]
}

package writer

import (
	"bytes"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/headwater/headwater/sdk/column"
)

// A dictionary numbers the distinct values of a chunk: numbers of 4 or 8
// bytes, by their bits, or strings.
type dictionary struct {
	entries *column.Vector
	// cells is an open-addressed table, at most a quarter full, or half once it is large.
	cells []cell
	shift uint

	// numbers maps the entries of an incoming dictionary to ours, or to -1.
	incoming *column.Vector
	numbers  []int32
}

type cell struct {
	key    uint64 // a number, or the hash of a string
	number int32  // counted from 1
}

const (
	firstCellBits = 8
	largeCells    = 1 << 15
	fibonacci     = 0x9e3779b97f4a7c15
)

func (d *dictionary) reset() {
	d.entries.Reset()
	d.cells, d.shift, d.incoming = column.Resize(d.cells[:0], 1<<firstCellBits), 64-firstCellBits, nil
	clear(d.cells)
}

func (d *dictionary) size() int { return d.entries.Size() + 16*len(d.cells) }

// occupy fills an empty cell for the entry just appended.
func (d *dictionary) occupy(at int, key uint64) {
	d.cells[at] = cell{key, int32(d.entries.Len)}
	if 4*d.entries.Len <= len(d.cells) || len(d.cells) >= largeCells && 2*d.entries.Len <= len(d.cells) {
		return
	}
	old := d.cells
	d.cells, d.shift = column.Zeros[cell](2*len(old)), d.shift-1
	for _, c := range old {
		if c.number == 0 {
			continue
		}
		at := int(c.key * fibonacci >> d.shift)
		for d.cells[at].number != 0 {
			at = (at + 1) & (len(d.cells) - 1)
		}
		d.cells[at] = c
	}
}

// encode writes the number of each value of v to out.
func (d *dictionary) encode(out []int32, v *column.Vector) {
	switch {
	case v.Dict != nil:
		d.translate(out, v)
	case v.Layout() == column.Variable:
		for i := range out {
			out[i] = d.numberOf(v.Data[v.Offsets[i]:v.Offsets[i+1]])
		}
	case v.Width() == 4:
		encodeWords(d, out, column.Values[uint32](v))
	default:
		encodeWords(d, out, column.Values[uint64](v))
	}
}

func encodeWords[T uint32 | uint64](d *dictionary, out []int32, values []T) {
	cells, shift := d.cells, d.shift&63
	for i, x := range values[:len(out)] {
		at := int(uint64(x) * fibonacci >> shift)
		for cells[at].key != uint64(x) && cells[at].number != 0 {
			at = (at + 1) & (len(cells) - 1)
		}
		if out[i] = cells[at].number - 1; out[i] < 0 {
			out[i] = int32(d.entries.Len)
			column.Extend[T](d.entries, 1)[0] = x
			d.occupy(at, uint64(x))
			cells, shift = d.cells, d.shift&63
		}
	}
}

func (d *dictionary) numberOf(value []byte) int32 {
	key := xxh3.Hash(value)
	at := int(key * fibonacci >> d.shift)
	for ; d.cells[at].number != 0; at = (at + 1) & (len(d.cells) - 1) {
		if c := d.cells[at]; c.key == key && bytes.Equal(d.entries.Bytes(int(c.number-1)), value) {
			return c.number - 1
		}
	}
	d.entries.AppendBytes(value)
	d.occupy(at, key)
	return int32(d.entries.Len - 1)
}

// translate looks up each entry of an incoming dictionary once at most.
func (d *dictionary) translate(out []int32, v *column.Vector) {
	if d.incoming != v.Dict {
		d.incoming, d.numbers = v.Dict, slices.Repeat([]int32{-1}, v.Dict.Len)
	}
	numbers := d.numbers
	for i, index := range column.Values[int32](v)[:len(out)] {
		if numbers[index] < 0 {
			numbers[index] = d.numberOf(v.Dict.Bytes(int(index)))
		}
		out[i] = numbers[index]
	}
}

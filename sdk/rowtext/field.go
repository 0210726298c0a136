package rowtext

import "slices"

const (
	blockRows = 64
	slotSize  = 48
	// slottedColumns is the most columns whose slots stay in a cache.
	slottedColumns = 128
)

// A field spells a block of one column's rows at a time, each in a slot of its
// own. No value then waits to learn where the last one ended.
type field struct {
	before string
	cell   cell
	// direct says that values go straight into their lines: there are no slots, or one has not fitted.
	direct bool
	*block
}

type block struct {
	slots   [blockRows][slotSize]byte
	lengths [blockRows]int
}

func (f *field) start(before string, value cell, slotted bool) {
	if f.before, f.cell, f.direct = before, value, !slotted || len(before) >= slotSize; f.direct {
		return
	}
	if f.block == nil {
		f.block = new(block)
	}
	for i := range f.slots {
		copy(f.slots[i][:], before)
	}
}

func (f *field) spell(first, rows int) {
	for i := 0; i < rows && !f.direct; i++ {
		text := f.cell(f.slots[i][:len(f.before)], first+i)
		if f.lengths[i] = len(text); cap(text) > slotSize {
			f.direct = true
		}
	}
}

// appendFields appends a row of the block that starts at first.
func appendFields(line []byte, fields []field, first, row int) []byte {
	for i := range fields {
		if f := &fields[i]; f.direct {
			line = f.cell(append(line, f.before...), first+row)
		} else {
			at, slot := len(line), f.slots[row]
			line = slices.Grow(line, slotSize)[:at+f.lengths[row]]
			*(*[slotSize]byte)(line[at : at+slotSize]) = slot
		}
	}
	return line
}

package rowtext

import "slices"

const (
	blockRows = 64
	slotSize  = 48
)

// A field spells a block of one column's rows at a time, each in a slot of its
// own. No value then waits to learn where the last one ended.
type field struct {
	before string
	cell   cell
	// long says that a value has not fitted, so the rest go straight into their lines.
	long    bool
	slots   [blockRows][slotSize]byte
	lengths [blockRows]int
}

func (f *field) start(before string, value cell) {
	f.before, f.cell, f.long = before, value, len(before) >= slotSize
	for i := range f.slots {
		copy(f.slots[i][:], before)
	}
}

func (f *field) spell(first, rows int) {
	for i := 0; i < rows && !f.long; i++ {
		text := f.cell(f.slots[i][:len(f.before)], first+i)
		if f.lengths[i] = len(text); cap(text) > slotSize {
			f.long = true
		}
	}
}

// appendFields appends a row of the block that starts at first.
func appendFields(line []byte, fields []field, first, row int) []byte {
	for i := range fields {
		if f := &fields[i]; f.long {
			line = f.cell(append(line, f.before...), first+row)
		} else {
			at, slot := len(line), f.slots[row]
			line = slices.Grow(line, slotSize)[:at+f.lengths[row]]
			*(*[slotSize]byte)(line[at : at+slotSize]) = slot
		}
	}
	return line
}

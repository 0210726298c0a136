package writer

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// A field is a column, or a part of a nested one. The children of a map are
// its key and its value.
type field struct {
	// place is that of the repeated group, for a list or a map.
	place
	required bool
	leaf     *leaf
	children []*field
	slots    []slot
}

// A slot is one pair of levels in the making.
type slot struct {
	// row is the row of the field's vector, or -1 below a null or an empty list.
	row                    int32
	definition, repetition uint8
}

func (f *field) write(v *column.Vector) error {
	if f.leaf != nil {
		return f.leaf.blame(f.leaf.addFlat(v))
	}
	s := &f.anyLeaf().file.scratch
	s.slots = column.Resize(s.slots[:0], v.Len)
	for i := range s.slots {
		s.slots[i] = slot{row: int32(i)}
	}
	return f.shred(v, s.slots)
}

func (f *field) anyLeaf() *leaf {
	for f.leaf == nil {
		f = f.children[0]
	}
	return f.leaf
}

// shred carries the slots of the field's parent down to its leaves.
func (f *field) shred(v *column.Vector, above []slot) error {
	list, slots := v.Layout() == column.List, f.slots[:0]
	for _, s := range above {
		switch {
		case s.row < 0:
		case !v.IsNull(int(s.row)) && !f.required:
			s.definition++
		case !f.required:
			s.row = -1
		case v.IsNull(int(s.row)):
			return sdk.Permanent(fmt.Errorf("column %s: the key of a map is null", f.path[0]))
		}
		if list && s.row >= 0 {
			from, to := v.Offsets[s.row], v.Offsets[s.row+1]
			for row := from; row < to; row++ {
				slots = append(slots, slot{row, f.definition, s.repetition})
				s.repetition = f.repetition
			}
			if s.row = -1; from < to {
				continue
			}
		}
		slots = append(slots, s)
	}
	if f.slots = slots; f.leaf != nil {
		return f.leaf.blame(f.leaf.addNested(v, slots))
	}
	if v.Type.ID() == arrow.MAP {
		v = v.Children[0]
	}
	for i, child := range f.children {
		if err := child.shred(v.Children[i], slots); err != nil {
			return err
		}
	}
	return nil
}

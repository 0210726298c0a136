package reader

import (
	"math"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/plugins/parquet/internal/meta"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/files"
)

// A field reads a column of the table, or a part of a nested one, from a file.
type field struct {
	// source is nil if the file lacks the field or gives it no type: it is then null.
	source   *meta.Node
	children []*field
	// leaf holds the field's values, or else levels that give its shape.
	leaf *leaf
	// unwanted receives the values of a leaf that is read only for its levels.
	unwanted *column.Vector
	// whole holds all the rows of a nested column while some are picked.
	whole *column.Vector
}

func isAbsent(source *meta.Node) bool { return source == nil || source.Type.ID() == arrow.NULL }

// newField returns a field that reads source as the target type.
func (s *scanner) newField(source *meta.Node, target arrow.DataType, nested bool) (f *field, err error) {
	switch {
	case isAbsent(source):
		return &field{}, nil
	case source.Leaf >= 0:
		f = &field{source: source}
		f.leaf, err = s.newLeaf(source, target, nested)
		return f, err
	case source.Type.ID() != target.ID():
		return nil, mismatch(source, target)
	}
	f = &field{source: source}
	fields, places := target.(arrow.NestedType).Fields(), []int{0}
	if target.ID() == arrow.STRUCT {
		places = files.MatchFields(fields, source.Fields())
	}
	for i, at := range places {
		child := &field{}
		if at >= 0 {
			if child, err = s.newField(source.Children[at], fields[i].Type, true); err != nil {
				return nil, err
			}
		}
		if f.children = append(f.children, child); f.leaf == nil {
			f.leaf = child.leaf
		}
	}
	if f.leaf == nil {
		for source.Leaf < 0 {
			source = source.Children[0]
		}
		raw := *source
		raw.Type = storedType(source)
		f.unwanted = column.New(raw.Type)
		f.leaf, err = s.newLeaf(&raw, raw.Type, true)
	}
	return f, err
}

// read appends to dst some of the n rows from first on: those at the rising
// positions rows, or all if rows is nil.
func (f *field) read(dst *column.Vector, first int64, n int, rows []int32) error {
	switch {
	case f.source == nil && rows != nil:
		dst.AppendNulls(len(rows))
	case f.source == nil:
		dst.AppendNulls(n)
	case !f.leaf.nested:
		return f.leaf.blame(f.leaf.readFlat(dst, first, n, rows))
	case rows == nil:
		return f.assemble(dst, first, n)
	default:
		if f.whole == nil {
			f.whole = column.New(dst.Type)
		}
		f.whole.Reset()
		picks := f.leaf.scratch.rebase(rows, int(rows[0]), n)
		if err := f.assemble(f.whole, first+int64(rows[0]), int(picks[len(picks)-1])+1); err != nil {
			return err
		}
		dst.AppendRows(f.whole, picks)
	}
	return nil
}

// assemble appends the field's part of n rows of a nested column.
func (f *field) assemble(dst *column.Vector, first int64, n int) error {
	l := f.leaf
	if f.source.Leaf >= 0 {
		return l.blame(l.readNested(dst, first, n))
	}
	if f.unwanted != nil {
		f.unwanted.Reset()
		if err := l.readNested(f.unwanted, first, n); err != nil {
			return l.blame(err)
		}
	}
	for i, child := range f.children {
		if child.source != nil {
			if err := child.assemble(dst.Children[i], first, n); err != nil {
				return err
			}
		}
	}
	valid, rows := l.validity(f.source)
	inner := dst.Len + rows
	if dst.Layout() == column.List {
		if inner = l.appendOffsets(dst, f.source, rows); inner > math.MaxInt32 {
			return l.blame(sdk.Permanent(column.ErrTooLarge))
		}
	}
	for i, child := range dst.Children {
		if f.children[i].source == nil {
			child.AppendNulls(inner - child.Len)
		} else if child.Len != inner {
			return l.blame(meta.Corrupt("the parts of a nested value differ in length"))
		}
	}
	if valid.Count(rows) == rows {
		dst.AddRows(rows)
	} else {
		setValidity(dst, dst.Len, valid, rows)
	}
	return nil
}

// validity returns how many rows the levels last read give a node above the
// leaf, or the leaf itself, and which of them are not null.
func (l *leaf) validity(n *meta.Node) (valid column.Bitmap, rows int) {
	s := l.scratch
	s.valid = s.valid.Resize(len(l.definitions) + 128)
	rows = levelBits(column.Cast[uint64](s.valid), l.definitions, l.repetitions, n.Present, n.Repetition, n.Defined)
	return s.valid, rows
}

// levelBitsPortably writes a bit to out for each pair of levels that starts a
// row, set if the row is defined, and returns the number of rows.
func levelBitsPortably(out []uint64, definitions, repetitions []uint8, present, repetition, defined uint8) (rows int) {
	var word uint64
	for i, d := range definitions {
		starts := atLeast(d, present) & atLeast(repetition, repetitions[i])
		word |= uint64(starts&atLeast(d, defined)) << (rows & 63)
		out[rows>>6] = word
		if rows += starts; rows&63 == 0 {
			word = 0
		}
	}
	return rows
}

// appendOffsets adds the ends of a list's rows, and returns the last.
func (l *leaf) appendOffsets(dst *column.Vector, list *meta.Node, rows int) int {
	dst.Offsets = column.Resize(dst.Offsets, dst.Len+rows+1)
	offsets, element, repetitions := dst.Offsets[dst.Len:], list.Children[0], l.repetitions[:len(l.definitions)]
	row, end := 0, int(offsets[0])
	present, repetition, elementPresent := list.Present, list.Repetition, element.Present
	for i, d := range l.definitions {
		offsets[row] = int32(end)
		row += atLeast(d, present) & atLeast(repetition, repetitions[i])
		end += atLeast(d, elementPresent) & atLeast(repetition+1, repetitions[i])
	}
	offsets[rows] = int32(end)
	return end
}

// atLeast returns 1 if a >= b and otherwise 0, without a branch.
func atLeast(a, b uint8) int { return int((uint(b) - uint(a) - 1) >> 63) }

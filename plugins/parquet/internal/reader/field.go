package reader

import (
	"math"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/plugins/parquet/internal/meta"
	"github.com/headwater/headwater/plugins/parquet/internal/simd"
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
	rows = simd.LevelBits(column.Cast[uint64](s.valid), l.definitions, l.repetitions, rowsOf(n), simd.LevelTest{Definition: n.Defined, Repetition: n.Repetition})
	return s.valid, rows
}

// rowsOf returns the test for the levels that start a row of a node.
func rowsOf(n *meta.Node) simd.LevelTest {
	return simd.LevelTest{Definition: n.Present, Repetition: n.Repetition}
}

// appendOffsets adds the ends of a list's rows, and returns the last.
func (l *leaf) appendOffsets(dst *column.Vector, list *meta.Node, rows int) int {
	dst.Offsets = column.Resize(dst.Offsets, dst.Len+rows+1+simd.Padding)[:dst.Len+rows+1]
	offsets := dst.Offsets[dst.Len:]
	end := simd.LevelOffsets(offsets, l.definitions, l.repetitions, rowsOf(list), rowsOf(list.Children[0]), int(offsets[0]))
	offsets[rows] = int32(end)
	return end
}

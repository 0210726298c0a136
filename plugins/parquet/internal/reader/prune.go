package reader

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/bloom"
	"github.com/parquet-go/parquet-go/bloom/xxhash"
	"github.com/parquet-go/parquet-go/format"

	"github.com/headwater/headwater/plugins/parquet/internal/meta"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// A verdict says which rows of a chunk or page can pass a filter.
type verdict uint8

const (
	none verdict = iota
	some
	all
)

// A condition judges a filter by what the file says about its values.
type condition struct {
	sdk.Filter
	operands []*condition

	leaf       *meta.Node // nil if the column is null throughout the file
	conversion *conversion
	least      int // the rows of Values that bound an In
	greatest   int
	bounds     *column.Vector
}

// fewValues is the longest In list whose values are judged one by one.
const fewValues = 64

func newCondition(f sdk.Filter, columns sources) (c *condition, err error) {
	c = &condition{Filter: f}
	for _, operand := range f.Operands {
		inner, err := newCondition(operand, columns)
		if err != nil {
			return nil, err
		}
		c.operands = append(c.operands, inner)
	}
	source := columns[f.Column]
	if len(f.Operands) > 0 || isAbsent(source.node) {
		return c, nil
	}
	c.leaf, c.bounds = source.node, column.New(source.target)
	if c.leaf.Leaf < 0 {
		return nil, mismatch(c.leaf, source.target)
	}
	for i := 1; f.Op == sdk.In && i < f.Values.Len; i++ {
		if column.CompareRows(f.Values, i, f.Values, c.greatest) > 0 {
			c.greatest = i
		} else if column.CompareRows(f.Values, i, f.Values, c.least) < 0 {
			c.least = i
		}
	}
	c.conversion, err = newConversion(c.leaf, source.target, false)
	return c, err
}

// judge combines the verdicts that test gives on the simple parts of c.
func (c *condition) judge(test func(*condition) verdict) verdict {
	switch {
	case c.Op == sdk.And || c.Op == sdk.Or:
		v := c.operands[0].judge(test)
		for _, operand := range c.operands[1:] {
			if c.Op == sdk.And {
				v = min(v, operand.judge(test))
			} else {
				v = max(v, operand.judge(test))
			}
		}
		return v
	case c.leaf != nil:
		return test(c)
	case c.Op == sdk.IsNull:
		return all
	}
	return none
}

func (c *condition) judgeGroup(footer *meta.Footer, g *meta.RowGroup) verdict {
	return c.judge(func(c *condition) verdict { return c.test(footer, g.Chunks[c.leaf.Leaf].Statistics, g.Rows) })
}

// test judges a simple condition by the statistics of some rows.
func (c *condition) test(footer *meta.Footer, s meta.Statistics, rows int64) verdict {
	// Some writers that keep no statistics still write a null count of 0.
	noNulls, onlyNulls := c.leaf.Defined == 0 || s.Nulls == 0 && s.Min != nil, s.Nulls == rows && c.leaf.Defined > 0
	v := some
	switch {
	case c.Op == sdk.IsNull && noNulls, c.Op != sdk.IsNull && onlyNulls:
		return none
	case c.Op == sdk.IsNull && onlyNulls:
		return all
	case c.Op == sdk.IsNull:
		return some
	case c.Op == sdk.IsNotNull:
		v = all
	case footer.Bounded(c.leaf, s) && c.setBounds(s.Min, s.Max):
		v = c.testBounds()
		if nan := notANumber(c.leaf.Type); nan != nil {
			// Bounds leave NaN out, so any page may hold one.
			if isNaN(c.bounds, 0) || isNaN(c.bounds, 1) || !c.setBounds(nan, nan) || c.testBounds() != v {
				return some
			}
		}
	}
	if !noNulls {
		return min(v, some)
	}
	return v
}

func notANumber(t arrow.DataType) []byte {
	switch t.ID() {
	case arrow.FLOAT16:
		return []byte{0, 0x7e}
	case arrow.FLOAT32:
		return column.Cast[byte]([]float32{float32(math.NaN())})
	case arrow.FLOAT64:
		return column.Cast[byte]([]float64{math.NaN()})
	}
	return nil
}

func isNaN(v *column.Vector, i int) bool {
	return column.CompareRows(v, i, &column.Vector{Type: v.Type, Len: 1, Data: notANumber(v.Type)}, 0) == 0
}

// setBounds converts two plain values to the table's type, if they are sound.
func (c *condition) setBounds(least, greatest []byte) bool {
	stored := c.conversion.newStored()
	for _, value := range [][]byte{least, greatest} {
		switch {
		case c.leaf.Physical == format.ByteArray:
			stored.AppendBytes(value)
		case c.leaf.Physical == format.Boolean && len(value) == 1:
			stored.AppendBool(value[0] != 0)
		case len(value) == c.leaf.Width && len(value) > 0:
			copy(column.Extend[byte](stored, len(value)), value)
		default:
			return false
		}
	}
	stored.Len = 2
	c.bounds.Reset()
	return c.conversion.run(c.bounds, stored) == nil && column.CompareRows(c.bounds, 0, c.bounds, 1) <= 0
}

// outcomes returns how a value within the bounds can compare with row i of Values.
func (c *condition) outcomes(i int) (possible column.Comparison) {
	low, high := column.CompareRows(c.bounds, 0, c.Values, i), column.CompareRows(c.bounds, 1, c.Values, i)
	if low < 0 {
		possible |= column.Less
	}
	if high > 0 {
		possible |= column.Greater
	}
	if low <= 0 && high >= 0 {
		possible |= column.Equal
	}
	return possible
}

func (c *condition) testBounds() verdict {
	if wanted, ok := c.Op.Comparison(); ok {
		return verdictOf(c.outcomes(0), wanted)
	}
	switch {
	case c.Op == sdk.Contains: // bounds say nothing of it
	case c.Op == sdk.StartsWith:
		prefix, least := c.Values.Bytes(0), c.bounds.Bytes(0)
		if c.outcomes(0) == column.Less || slices.Compare(least[:min(len(least), len(prefix))], prefix) > 0 {
			return none
		}
	case c.Values.Len <= fewValues:
		v := none
		for i := range c.Values.Len {
			v = max(v, verdictOf(c.outcomes(i), column.Equal))
		}
		if c.Op == sdk.NotIn {
			return all - v
		}
		return v
	case c.Op == sdk.In && (c.outcomes(c.least) == column.Less || c.outcomes(c.greatest) == column.Greater):
		return none
	}
	return some
}

func verdictOf(possible, wanted column.Comparison) verdict {
	switch possible & wanted {
	case 0:
		return none
	case possible:
		return all
	}
	return some
}

// A rowRange is rows [from, to) of a row group.
type rowRange struct{ from, to int64 }

// A probe reads a row group's bloom filters and page indexes, each at most once.
type probe struct {
	input
	group  *meta.RowGroup
	blooms map[int]bloom.SplitBlockFilter
	pages  map[int][]meta.Page
	err    error
}

// maxIndexSize bounds a bloom filter or page index. Larger ones are not used.
const maxIndexSize = 16 << 20

// fetch returns nil for an extent that is absent or unsound, as an index is only an aid.
func (p *probe) fetch(e meta.Extent) (data []byte) {
	if p.err == nil && e.Within(p.footer.End) && e.Length <= maxIndexSize {
		if data, p.err = p.read(nil, e); p.err != nil {
			return nil
		}
	}
	return data
}

// narrow returns the parts of rows in which the indexes allow all conditions to hold.
func (p *probe) narrow(conditions []*condition, rows rowRange) (kept []rowRange) {
	p.blooms, p.pages = map[int]bloom.SplitBlockFilter{}, map[int][]meta.Page{}
	whole := &condition{Filter: sdk.Filter{Op: sdk.And}, operands: conditions}
	if whole.judge(p.testBloom) == none {
		return nil
	}
	for from := rows.from; from < rows.to; {
		to := rows.to
		v := whole.judge(func(c *condition) verdict {
			pages := p.pagesOf(c.leaf.Leaf)
			at, _ := slices.BinarySearchFunc(pages, from, func(page meta.Page, row int64) int {
				return int(min(page.FirstRow+page.Rows-1-row, 0))
			})
			if at == len(pages) {
				return some
			}
			to = min(to, pages[at].FirstRow+pages[at].Rows)
			return c.test(p.footer, pages[at].Statistics, pages[at].Rows)
		})
		if last := len(kept) - 1; v != none && last >= 0 && kept[last].to == from {
			kept[last].to = to
		} else if v != none {
			kept = append(kept, rowRange{from, to})
		}
		from = to
	}
	return kept
}

func (p *probe) pagesOf(leaf int) []meta.Page {
	pages, known := p.pages[leaf]
	if chunk := &p.group.Chunks[leaf]; !known && chunk.ColumnIndex.Length > 0 {
		pages = meta.ParsePageIndex(p.fetch(chunk.ColumnIndex), p.fetch(chunk.OffsetIndex), p.group.Rows)
		p.pages[leaf] = pages
	}
	return pages
}

func (p *probe) testBloom(c *condition) verdict {
	if c.Op != sdk.Equal && c.Op != sdk.In || c.Values.Len > fewValues || c.stored(0) == nil {
		return some
	}
	filter := p.bloomOf(c.leaf.Leaf)
	for i := range c.Values.Len {
		if filter == nil || filter.Check(xxhash.Sum64(c.stored(i))) {
			return some
		}
	}
	return none
}

func (p *probe) bloomOf(leaf int) bloom.SplitBlockFilter {
	filter, known := p.blooms[leaf]
	if known {
		return filter
	}
	at := p.group.Chunks[leaf].Bloom
	if at.Length == 0 {
		at.Length = min(headerRoom, p.footer.End-at.Offset)
	}
	data := p.fetch(at)
	if bits, ok := meta.ParseBloomHeader(data); ok {
		if bits.Length <= int64(len(data))-bits.Offset {
			data = data[bits.Offset:bits.End()]
		} else {
			data = p.fetch(meta.Extent{Offset: at.Offset + bits.Offset, Length: bits.Length})
		}
		if data != nil {
			filter = bloom.MakeSplitBlockFilter(slices.Clone(data)) // aligned
		}
	}
	p.blooms[leaf] = filter
	return filter
}

// stored returns row i of Values as the file would store it, or nil if that is
// not one certain string of bytes.
func (c *condition) stored(i int) []byte {
	v, integer := c.Values, c.leaf.Physical == format.Int32 || c.leaf.Physical == format.Int64
	switch kind := column.KindOf(v.Type); {
	case kind == column.Bytes:
		return append([]byte{}, v.Bytes(i)...)
	case !arrow.TypeEqual(c.leaf.Type, v.Type), c.leaf.Calendar != meta.Gregorian:
		return nil
	case kind == column.Decimal128 && integer:
		return binary.LittleEndian.AppendUint64(nil, v.Decimal(i).LowBits())[:c.leaf.Width]
	case v.Type.ID() == arrow.FIXED_SIZE_BINARY, integer && v.Width() == c.leaf.Width:
		return v.Raw(i)
	}
	return nil
}

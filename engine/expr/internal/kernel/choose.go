package kernel

import (
	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
)

// A pool puts vectors of one type end to end, so that one gather can draw on them all.
type pool struct {
	values, scratch *column.Vector
	starts          []int32
	masks           []int32
}

func (p *pool) reset(t arrow.DataType) {
	if p.values == nil {
		p.values, p.scratch = column.New(t), column.New(t)
	}
	p.values.Reset()
	p.starts, p.masks = p.starts[:0], p.masks[:0]
}

func (p *pool) add(v *column.Vector) {
	p.starts, p.masks = append(p.starts, int32(p.values.Len)), append(p.masks, int32(spread(v.Len)))
	if v.Dict != nil {
		v = v.Plain(p.scratch)
	}
	p.values.Append(v)
}

// row returns where a row of the given vector is in the pool.
func (p *pool) row(vector int, row int32) int32 { return p.starts[vector] + row&p.masks[vector] }

// A chooser makes a result whose every row comes from one of several vectors.
type chooser struct {
	pool
	picks, rows []int32
	dictionary  *column.Vector
}

// start makes v the choice of every row.
func (h *chooser) start(c *Call, v *column.Vector) {
	h.reset(c.out.Type)
	h.add(v)
	h.picks = column.Resize(h.picks[:0], c.n)
	if v.Len == 1 {
		clear(h.picks)
		return
	}
	for i := range h.picks {
		h.picks[i] = int32(i)
	}
}

// prefer makes v the choice of the given rows.
func (h *chooser) prefer(v *column.Vector, where column.Bitmap) {
	start, mask, picks := int32(h.values.Len), int32(spread(v.Len)), h.picks
	h.add(v)
	h.rows = where.Rows(h.rows, len(picks))
	for _, row := range h.rows {
		picks[row] = start + row&mask
	}
}

// finish gives a choice among constant strings as a dictionary.
func (h *chooser) finish(c *Call) {
	if h.values.Len > len(h.starts) || c.n == 1 || h.values.Layout() != column.Variable || h.values.HasNulls() {
		c.out.AppendRows(h.values, h.picks)
		return
	}
	if h.dictionary == nil {
		h.dictionary = h.values.Clone()
	}
	c.out.Dict = h.dictionary
	copy(output[int32](c), h.picks)
}

// Case takes pairs of a condition and a value, and then the value for all other rows.
func Case() Func {
	var (
		h     chooser
		where column.Bitmap
	)
	return func(c *Call) {
		last := len(c.args) - 1
		h.start(c, c.args[last])
		for i := last - 2; i >= 0; i -= 2 {
			where = Where(where, c.args[i], true, c.n)
			h.prefer(c.args[i+1], where)
		}
		h.finish(c)
	}
}

// Coalesce gives the first argument that is not null.
func Coalesce() Func {
	var (
		h     chooser
		where column.Bitmap
	)
	return func(c *Call) {
		if first := c.args[0]; first.Len == c.n && !first.HasNulls() {
			c.view = first
			return
		}
		last := len(c.args) - 1
		h.start(c, c.args[last])
		for i := last - 1; i >= 0; i-- {
			where = Present(where, c.args[i], c.n)
			h.prefer(c.args[i], where)
		}
		h.finish(c)
	}
}

// Extreme gives the greatest or the least of the arguments that are not null.
func Extreme(op column.Comparison) Func {
	var (
		h                    chooser
		better, known, given column.Bitmap
	)
	return func(c *Call) {
		h.start(c, c.args[0])
		for _, arg := range c.args[1:] {
			best := c.out.Take(h.values, h.picks)
			better = column.Compare(better, best, op.Flip(), arg)
			known, given = Present(known, best, c.n), Present(given, arg, c.n)
			known.Not()
			better.Or(known)
			better.And(given)
			h.prefer(arg, better)
		}
		c.out.Take(h.values, h.picks)
	}
}

// Broadcast repeats a scalar for every row.
func Broadcast() Func {
	var h chooser
	return func(c *Call) {
		h.start(c, c.args[0])
		h.finish(c)
	}
}

package kernel

import (
	"github.com/headwater/headwater/sdk/column"
)

// span returns where the elements of row i of a list or map are.
func span(v *column.Vector, i int) (from, to int32) {
	i &= spread(v.Len)
	return v.Offsets[i], v.Offsets[i+1]
}

// Field gives a field of a struct.
func Field(index int) Func {
	return func(c *Call) { c.view = c.args[0].Children[index] }
}

// Fields gives the list of one field of a list's structs, or of a map's keys (0) or values (1).
func Fields(index int) Func {
	var field *Call
	view := column.Vector{Children: make([]*column.Vector, 1)}
	return func(c *Call) {
		elements := c.args[0].Elements()
		if field == nil {
			field = Strict(Field(index), elements.Children[index].Type)
		}
		view.Offsets, view.Children[0] = rebased(view.Offsets, c.args[0]), field.Run(elements.Len, elements)
		c.view = &view
	}
}

// Size counts the elements of a list or map, or the bytes of a string.
func Size(c *Call) {
	v, out := c.args[0], output[int32](c)
	if v.Dict != nil {
		in := textsOf(v)
		for i := range out {
			out[i] = int32(len(in.at(i)))
		}
		return
	}
	for i, end := range v.Offsets[1:][:len(out)] {
		out[i] = end - v.Offsets[i]
	}
}

// picking gives the rows of from that pick chooses, or null where it gives -1.
func picking(c *Call, rows []int32, from *column.Vector, pick func(i int) int32) []int32 {
	rows = column.Resize(rows[:0], c.n)
	for i := range rows {
		if rows[i] = -1; !c.isNull(i) {
			rows[i] = pick(i)
		}
		if rows[i] < 0 {
			rows[i] = 0
			c.setNull(i)
		}
	}
	if from.Len == 0 {
		c.out.AppendNulls(c.n)
	} else {
		c.out.AppendRows(from, rows)
	}
	return rows
}

// Element takes a list and a position, counted from first, which is 0 or 1.
// With 1, a negative position counts from the end.
func Element(first int32) Func {
	var rows []int32
	return func(c *Call) {
		list, positions := c.args[0], operandOf[int32](c.args[1])
		rows = picking(c, rows, list.Children[0], func(i int) int32 {
			from, to := span(list, i)
			at := positions.at(i)
			if at < 0 && first == 1 {
				at += to - from
			} else {
				at -= first
			}
			if at < 0 || at >= to-from {
				c.fail(i, "index out of bounds")
				return -1
			}
			return from + at
		})
	}
}

// find returns the first of the elements of row i that equals row i of wanted, or -1.
func find(list, elements, wanted *column.Vector, i int) int32 {
	from, to := span(list, i)
	for ; from < to; from++ {
		if column.CompareRows(elements, int(from), wanted, i&spread(wanted.Len)) == 0 {
			return from
		}
	}
	return -1
}

// Lookup takes a map and a key. A missing key gives null.
func Lookup() Func {
	var rows []int32
	return func(c *Call) {
		entries := c.args[0].Children[0].Children
		rows = picking(c, rows, entries[1], func(i int) int32 { return find(c.args[0], entries[0], c.args[1], i) })
	}
}

// ListContains takes a list and a value. If that is missing, a null in the list makes the answer null.
func ListContains(c *Call) {
	list, elements := c.args[0], c.args[0].Children[0]
	eachBool(c, func(i int) bool {
		if find(list, elements, c.args[1], i) >= 0 {
			return true
		}
		for from, to := span(list, i); from < to && elements.HasNulls(); from++ {
			if elements.IsNull(int(from)) {
				c.setNull(i)
			}
		}
		return false
	})
}

// An interleaver takes a row from each of several vectors in turn.
type interleaver struct {
	pool
	rows []int32
}

// into appends n rows of every step-th of args.
func (v *interleaver) into(out *column.Vector, n int, args []*column.Vector, step int) {
	v.reset(out.Type)
	for i := 0; i < len(args); i += step {
		v.add(args[i])
	}
	v.rows = v.rows[:0]
	for row := range int32(n) {
		for k := range v.starts {
			v.rows = append(v.rows, v.row(k, row))
		}
	}
	out.AppendRows(v.values, v.rows)
}

func evenOffsets(c *Call, each int) {
	for i := range c.n {
		c.out.Offsets = append(c.out.Offsets, int32((i+1)*each))
	}
}

// MakeList makes a list of its arguments.
func MakeList() Func {
	var elements interleaver
	return func(c *Call) {
		elements.into(c.out.Children[0], c.n, c.args, 1)
		evenOffsets(c, len(c.args))
	}
}

// MakeMap takes keys and values in turn.
func MakeMap() Func {
	var keys, values interleaver
	return func(c *Call) {
		entries, each := c.out.Children[0], len(c.args)/2
		keys.into(entries.Children[0], c.n, c.args, 2)
		values.into(entries.Children[1], c.n, c.args[min(1, each):], 2)
		entries.Len = c.n * each
		evenOffsets(c, each)
		for e, all := 0, entries.Children[0]; e < entries.Len; e++ {
			if all.IsNull(e) {
				c.fail(e/each, "null map key")
			}
			for earlier := e - e%each; earlier < e; earlier++ {
				if column.CompareRows(all, earlier, all, e) == 0 {
					c.fail(e/each, "repeated map key")
				}
			}
		}
	}
}

// MakeStruct takes names and values in turn.
func MakeStruct(fields int) Func {
	values := make([]interleaver, fields)
	return func(c *Call) {
		for i := range values {
			values[i].into(c.out.Children[i], c.n, c.args[2*i+1:2*i+2], 1)
		}
	}
}

// ConcatLists puts lists end to end.
func ConcatLists() Func {
	var (
		all  pool
		rows []int32
	)
	return func(c *Call) {
		all.reset(c.out.Children[0].Type)
		for _, list := range c.args {
			all.add(list.Elements())
		}
		rows = rows[:0]
		for i := range c.n {
			for k, list := range c.args {
				for from, to := span(list, i); from < to; from++ {
					rows = append(rows, all.starts[k]+from-list.Offsets[0])
				}
			}
			c.out.Offsets = append(c.out.Offsets, int32(len(rows)))
		}
		c.out.Children[0].AppendRows(all.values, rows)
	}
}

package aggregate

import (
	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/internal/keys"
	"github.com/headwater/headwater/sdk/column"
)

// A collector gathers each group's values into a list, in the order that they
// came. It appends them all to one column, and orders that by group at the end.
type collector struct {
	kind   Builtin
	values *column.Vector
	groups []int32 // of each value
	count  int

	starts, order []int32 // by group, once States has been called
	present       present
	out           *column.Vector
}

func newCollector(list arrow.DataType, kind Builtin) *collector {
	return &collector{kind: kind, values: column.New(list.(*arrow.ListType).Elem()), out: column.New(list)}
}

func (c *collector) Add(groups *Groups, values *column.Vector) error {
	if c.kind != CollectAll {
		groups, values = c.present.of(groups, values)
	}
	if c.kind == CollectBoxed {
		values = values.Children[0]
	}
	c.values.Append(values)
	c.groups, c.count = append(c.groups, groups.IDs...), groups.Count
	return nil
}

func (c *collector) Merge(groups *Groups, lists *column.Vector) error {
	c.values.Append(lists.Elements())
	for i, g := range groups.IDs {
		for range lists.Offsets[i+1] - lists.Offsets[i] {
			c.groups = append(c.groups, g)
		}
	}
	c.count = groups.Count
	return nil
}

func (c *collector) States(from, to int) (*column.Vector, error) {
	if len(c.starts) == 0 {
		c.starts, c.order = keys.Arrange(c.starts, c.order, c.groups, max(c.count, to))
	}
	out := c.out
	out.Reset()
	out.Children[0].AppendRows(c.values, c.order[c.starts[from]:c.starts[to]])
	for _, end := range c.starts[from+1 : to+1] {
		out.Offsets = append(out.Offsets, end-c.starts[from])
	}
	out.AddRows(to - from)
	return out, nil
}

func (c *collector) Size() int { return c.values.Size() + 8*len(c.groups) + 4*c.count }

func (c *collector) Reset() {
	c.values.Reset()
	c.groups, c.starts, c.count = c.groups[:0], c.starts[:0], 0
}

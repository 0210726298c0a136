package aggregate

import (
	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
)

type counter struct {
	counts  []int64
	present present
}

func (c *counter) Add(groups *Groups, values *column.Vector) error {
	c.counts = grow(c.counts, groups.Count)
	if !groups.masked() {
		c.present.groupsOf(groups, values).addSizes(c.counts)
		return nil
	}
	for id := range groups.Count {
		c.counts[id] += int64(groups.rowsOf(id, values).Count(len(groups.IDs)))
	}
	return nil
}

func (c *counter) Merge(groups *Groups, states *column.Vector) error {
	c.counts = grow(c.counts, groups.Count)
	addAll(c.counts, groups, column.Values[int64](states))
	return nil
}

func (c *counter) States(from, to int) (*column.Vector, error) {
	c.counts = grow(c.counts, to)
	return &column.Vector{Type: arrow.PrimitiveTypes.Int64, Len: to - from, Data: column.Cast[byte](c.counts[from:to])}, nil
}

func (c *counter) Size() int { return 8 * len(c.counts) }
func (c *counter) Reset()    { c.counts = c.counts[:0] }

package lineage

import (
	"fmt"

	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/engine/internal/keys"
	"github.com/headwater/headwater/engine/internal/operator"
	"github.com/headwater/headwater/engine/internal/plan"
	"github.com/headwater/headwater/sdk"
)

type sorting struct {
	by         operator.Ordering
	partitions int
	// rangesOnly puts the partitions in order, but not the rows within them.
	rangesOnly bool
}

// Sort orders the rows of parent by checked keys. With no count of partitions, the planner picks one.
func Sort(parent *Node, by []expr.SortKey, partitions int) *Node {
	return sorted(parent, by, sorting{partitions: partitions})
}

// Ranges puts the rows of parent into partitions that are in the order of checked keys.
func Ranges(parent *Node, by []expr.SortKey, partitions int) *Node {
	return sorted(parent, by, sorting{partitions: partitions, rangesOnly: true})
}

func sorted(parent *Node, by []expr.SortKey, s sorting) *Node {
	var keyed *Node
	keyed, s.by = withOrdering(parent, by)
	return withoutHidden(wide(s, keyed.Schema, keyed), parent)
}

func withOrdering(parent *Node, by []expr.SortKey) (keyed *Node, ordering operator.Ordering) {
	exprs := make([]*expr.Expr, len(by))
	for i, key := range by {
		exprs[i], ordering.Orders = key.Expr, append(ordering.Orders, keys.Order{Descending: key.Descending, NullsLast: !key.NullsFirst})
	}
	keyed, ordering.Columns = withColumns(parent, exprs)
	return keyed, ordering
}

func describe(by operator.Ordering) string {
	return list(plan.Every(len(by.Columns)), func(i int) string {
		return by.Columns[i] + map[keys.Order]string{
			{NullsLast: true}:                   " NULLS LAST",
			{Descending: true}:                  " DESC NULLS FIRST",
			{Descending: true, NullsLast: true}: " DESC",
		}[by.Orders[i]]
	})
}

// maxTop is the largest limit under which a sort keeps only the best rows so far.
const maxTop = 1 << 16

func (s sorting) plan(_ *Node, d Demand) recipe {
	top := int(d.limit)
	d.limit = 0
	return recipe{parents: []Demand{d.with(s.by.Columns...)}, build: func(b *builder, inputs []*plan.Node) (*plan.Node, error) {
		node := inputs[0]
		switch {
		case s.rangesOnly:
			node = b.MoveInOrder(node, s.by, s.partitions, false)
			b.Observe(node)
		case top > 0 && top <= maxTop:
			if node = b.top(node, s.by, top); node.Partitions > 1 || node.Repeats != sdk.SameOrder {
				node = b.top(b.Gather(node), s.by, top)
			}
		default:
			node = b.Keeping("Sort "+describe(s.by), &operator.Sort{Ordering: s.by}, node.Schema, b.MoveInOrder(node, s.by, s.partitions, true))
		}
		return node, nil
	}}
}

func (b *builder) top(input *plan.Node, by operator.Ordering, rows int) *plan.Node {
	node := b.Narrow(fmt.Sprintf("Top %d by %s", rows, describe(by)), &operator.TopK{Ordering: by, Rows: rows}, input.Schema, input)
	if node.Estimate.Rows = min(node.Estimate.Rows, float64(rows)); node.Repeats != sdk.SameOrder {
		node.Repeats = sdk.Unrepeatable // which of some equal rows are kept depends on their order
	}
	return node
}

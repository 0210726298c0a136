package lineage

import (
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/engine/internal/join"
	"github.com/headwater/headwater/engine/internal/operator"
	"github.com/headwater/headwater/engine/internal/plan"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// A JoinType says which rows a join keeps.
type JoinType string

// The join types.
const (
	Inner JoinType = "inner"
	Left  JoinType = "left"
	Right JoinType = "right"
	Full  JoinType = "full"
	Semi  JoinType = "semi"
	Anti  JoinType = "anti"
)

// A joining has two sides: 0 is the left, and 1 the right.
type joining struct {
	keys      [2][]string
	condition []*expr.Expr
	// outer says of each side whether its rows that match nothing come out.
	outer [2]bool
	// filtering says that only rows of the left come out, each once at most.
	filtering bool
}

// Join matches rows whose checked keys are equal, and for which a condition,
// if not nil, is true. The sides have no name in common. The result has the
// columns of both, or for a semi or anti join those of the left.
func Join(left, right *Node, keys [2][]*expr.Expr, condition *expr.Expr, kind JoinType) *Node {
	j := joining{outer: [2]bool{kind == Left || kind == Full || kind == Anti, kind == Right || kind == Full}, filtering: kind == Semi || kind == Anti}
	if condition != nil {
		j.condition = expr.Conjuncts(condition)
	}
	columns := left.Columns()
	if !j.filtering {
		columns = append(columns, right.Columns()...)
	}
	left, j.keys[0] = withColumns(left, keys[0])
	right, j.keys[1] = withColumns(right, keys[1])
	if slices.ContainsFunc(j.keys[1], left.Schema.HasField) { // both have one constant key
		renamed := right.Columns()
		for i, c := range renamed {
			if left.Schema.HasField(c.Name) {
				renamed[i].Name = Hidden(c.Name)
			}
		}
		for i, name := range j.keys[1] {
			j.keys[1][i] = renamed[right.Schema.FieldIndices(name)[0]].Name
		}
		right = mustProject(right, renamed)
	}
	fields := left.Schema.Fields()
	if !j.filtering {
		fields = append(fields, right.Schema.Fields()...)
	}
	return mustProject(wide(j, arrow.NewSchema(fields, nil), left, right), columns)
}

func (j joining) kind() JoinType {
	switch {
	case j.filtering && j.outer[0]:
		return Anti
	case j.filtering:
		return Semi
	}
	return map[[2]bool]JoinType{{}: Inner, {true, false}: Left, {false, true}: Right, {true, true}: Full}[j.outer]
}

func (j joining) plan(n *Node, d Demand) recipe {
	var parents [2]Demand
	// A filter that no null-extended row passes makes the join less outer.
	for side := range 2 {
		if !j.filtering && slices.ContainsFunc(d.filters, func(e *expr.Expr) bool { return e.RejectsNulls(n.parents[1-side].Schema.HasField) }) {
			j.outer[side] = false
		}
	}
	// A side may lose rows to a filter on the result if it is never null-extended,
	// and to the condition if its unmatched rows are not wanted anyway.
	result := d.names(n.Schema)
	d, rest := d.split(func(e *expr.Expr) bool {
		return j.push(e, n.parents, &parents, [2]bool{!j.outer[1], !j.outer[0] && !j.filtering})
	})
	j.condition = slices.DeleteFunc(slices.Clone(j.condition), func(e *expr.Expr) bool {
		return !e.CanFail() && j.push(e, n.parents, &parents, [2]bool{!j.outer[0], !j.outer[1]})
	})
	if j.kind() == Inner { // test pairs before their other columns are gathered
		j.condition, rest = append(j.condition, rest...), nil
	} else {
		result = d.names(n.Schema)
	}
	schema := schemaOf(n.Schema, result)
	for side, parent := range n.parents {
		needed := d.reading(j.condition...).with(j.keys[side]...)
		parents[side] = parents[side].with(needed.names(parent.Schema)...)
	}
	return recipe{parents: parents[:], rest: rest, build: func(b *builder, inputs []*plan.Node) (*plan.Node, error) {
		return j.choose(b, [2]*plan.Node(inputs), schema), nil
	}}
}

// push adds a condition to the demand on a side that may take it, and reports
// whether that does all its work. What it implies for a side goes there too.
func (j joining) push(e *expr.Expr, sides []*Node, parents *[2]Demand, may [2]bool) bool {
	for side := range 2 {
		if !may[side] {
			continue
		}
		if has := sides[side].Schema.HasField; !only(has)(e) {
			if implied := expr.Implied(e, has); implied != nil {
				parents[side].filters = append(parents[side].filters, implied)
			}
			continue
		}
		parents[side].filters = append(parents[side].filters, e)
		// Rows of the other side match only if their keys pass too.
		if other := &parents[1-side]; !j.outer[1-side] && only(among(j.keys[side]))(e) && isFilter(e) {
			other.filters = append(other.filters, e.Substitute(func(name string) *expr.Expr {
				return sides[1-side].Reference(j.keys[1-side][slices.Index(j.keys[side], name)])
			}))
		}
		return true
	}
	return false
}

// choose picks how the sides meet, in order of the rows that must move.
func (j joining) choose(b *builder, sides [2]*plan.Node, schema *arrow.Schema) *plan.Node {
	build := 1
	if !j.filtering && sides[0].Bytes() < sides[1].Bytes() {
		build = 0
	}
	// A broadcast side cannot know which of its rows other tasks have matched.
	small := build
	if j.outer[small] {
		small = 1 - small
	}
	size := sides[small].Bytes() + sides[small].Estimate.Rows*join.RowOverhead
	broadcastable, limit := !j.outer[small], float64(b.Broadcast)
	placed := [2][]int{j.placement(b, sides, 0), j.placement(b, sides, 1)}

	var stays int
	switch {
	case placed[0] != nil && slices.Equal(placed[0], placed[1]) && sides[0].Partitioner.Equal(sides[1].Partitioner):
		return j.node(b, sides, build, schema, false)
	case placed[0] != nil && placed[1] != nil && sides[1].Partitions > sides[0].Partitions && sides[1].Partitioner.Route != nil:
		stays = 1
	case placed[0] != nil && placed[1] != nil && sides[0].Partitioner.Route != nil:
		stays = 0
	case broadcastable && size <= limit/16 && b.Declared(sides[1-small].Partitioner):
		sides[small] = b.Gather(sides[small])
		return j.node(b, sides, small, schema, true)
	case placed[1-build] != nil && sides[1-build].Partitioner.Route != nil:
		stays = 1 - build
	case broadcastable && (size <= limit || size <= 4*limit && sides[1-small].Partitions >= b.Parallelism):
		gathered := sides
		gathered[small] = b.Gather(sides[small])
		broadcast := j.node(b, gathered, small, schema, true)
		if broadcast.Partitions == 0 {
			return broadcast
		}
		return b.Choose(gathered[small], broadcast, func(held *plan.Node) *plan.Node {
			sides[small] = held
			return j.shuffled(b, sides, build, schema, broadcast.Partitions)
		})
	case placed[build] != nil && sides[build].Partitioner.Route != nil:
		stays = build
	default:
		return j.shuffled(b, sides, build, schema, 0)
	}
	moves := 1 - stays
	var columns []string
	for _, at := range placed[stays] {
		columns = append(columns, j.keys[moves][at])
	}
	sides[moves] = b.Move(plan.Move{Inputs: sides[moves : moves+1], Columns: [][]string{columns}, Rule: sides[stays].Partitioner})[0]
	return j.node(b, sides, build, schema, false)
}

// placement returns which keys a side is known to be partitioned by, or nil.
func (j joining) placement(b *builder, sides [2]*plan.Node, side int) (positions []int) {
	p := sides[side].Partitioner.Within(j.keys[side])
	if !b.Declared(p) {
		return nil
	}
	for _, name := range p.Columns {
		positions = append(positions, slices.Index(j.keys[side], name))
	}
	return positions
}

func (j joining) shuffled(b *builder, sides [2]*plan.Node, build int, schema *arrow.Schema, partitions int) *plan.Node {
	moved := b.Move(plan.Move{
		Inputs: sides[:], Columns: j.keys[:], Rule: plan.HashPartitioner(nil, 0), Partitions: partitions, InPieces: true,
		Splittable: []bool{!j.outer[1], !j.outer[0] && !j.filtering},
	})
	return j.node(b, [2]*plan.Node(moved), build, schema, false)
}

func (j joining) node(b *builder, sides [2]*plan.Node, build int, schema *arrow.Schema, broadcast bool) *plan.Node {
	probe := 1 - build
	op := &operator.Join{ProbeKeys: j.keys[probe], BuildKeys: j.keys[build], Broadcast: broadcast, Selective: sides[build].Estimate.Kept < 1, Emits: operator.Pairs}
	switch j.kind() {
	case Semi:
		op.Emits = operator.MatchedProbes
	case Anti:
		op.Emits = 0
	}
	if j.outer[probe] {
		op.Emits |= operator.UnmatchedProbes
	}
	if j.outer[build] {
		op.Emits |= operator.UnmatchedBuilds
	}
	label := fmt.Sprintf("%s join (%s) on %s", map[bool]string{true: "Broadcast", false: "Hash"}[broadcast], j.kind(),
		list(plan.Every(len(j.keys[0])), func(i int) string { return j.keys[0][i] + " = " + j.keys[1][i] }))
	if len(j.condition) > 0 {
		op.Condition = expr.And(j.condition...)
		label += " where " + op.Condition.String()
	}
	node := b.Narrow(label, op, schema, sides[probe], sides[build])
	node.Repeats = sdk.AnyOrder
	// A side's rule survives unless its columns get nulls, or it was broadcast.
	for _, side := range []int{1, 0} {
		if p := sides[side].Partitioner.Within(column.Names(schema)); p != nil && !j.outer[1-side] && (!broadcast || side == probe) {
			node.Partitioner = p
		}
	}
	// Most joins follow a foreign key: the larger side keeps the rows whose partners were not filtered out.
	large, other := 0, 1
	if !j.filtering && sides[0].Estimate.Rows/sides[0].Estimate.Kept < sides[1].Estimate.Rows/sides[1].Estimate.Kept {
		large, other = 1, 0
	}
	if node.Estimate = sides[large].Estimate; !j.outer[large] {
		kept := max(sides[other].Estimate.Kept, 0.1/node.Estimate.Kept/4)
		node.Estimate.Rows, node.Estimate.Kept = node.Estimate.Rows*kept, node.Estimate.Kept*kept
	}
	return node
}

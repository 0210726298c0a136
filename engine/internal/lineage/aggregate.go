package lineage

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/engine/internal/aggregate"
	"github.com/headwater/headwater/engine/internal/operator"
	"github.com/headwater/headwater/engine/internal/plan"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// A Fold is one aggregate of a grouping.
type Fold struct {
	// Result is the column that it makes.
	Result   arrow.Field
	Function aggregate.Function
	// Column is its argument, or "" for none.
	Column   string
	Distinct bool
}

type grouping struct {
	keys       []string
	folds      []Fold
	partitions int
}

// Group returns the keys of parent, each once, with its folds. With no count of
// partitions, the planner picks one.
func Group(parent *Node, keys []string, folds []Fold, partitions int) *Node {
	return wide(grouping{keys, folds, partitions}, groupSchema(parent.Schema, keys, folds), parent)
}

func groupSchema(input *arrow.Schema, keys []string, folds []Fold) *arrow.Schema {
	fields := schemaOf(input, keys).Fields()
	for _, f := range folds {
		fields = append(fields, f.Result)
	}
	return arrow.NewSchema(fields, nil)
}

// Aggregate returns the keys of each group, and then the outputs, which are
// checked expressions over the keys and the aggregates.
func Aggregate(parent *Node, keys, outputs []expr.Named, aggregates []expr.Aggregate, partitions int) (*Node, error) {
	var (
		inputs = slices.Clone(keys)
		names  []string
		folds  []Fold
	)
	for _, key := range keys {
		names = append(names, key.Name)
	}
	for _, a := range aggregates {
		fold := Fold{Result: column.Field(a.Name, a.Type), Function: aggregate.Builtin(a.Function), Distinct: a.Distinct}
		if a.Arg != nil {
			if fold.Column = Hidden(a.Arg.String()); a.Distinct {
				fold.Column = Hidden(fold.Column)
			}
			inputs, fold.Column = include(inputs, fold.Column, a.Arg)
		}
		folds = append(folds, fold)
	}
	arguments, err := Project(parent, inputs)
	if err != nil {
		return nil, err
	}
	grouped := Group(arguments, names, folds, partitions)
	return Project(grouped, append(grouped.Columns()[:len(keys)], outputs...))
}

func (g grouping) plan(_ *Node, d Demand) recipe {
	d, rest := d.split(func(e *expr.Expr) bool { return len(g.keys) > 0 && only(among(g.keys))(e) })
	g.folds = slices.DeleteFunc(slices.Clone(g.folds), func(f Fold) bool { return !d.columns[f.Result.Name] })
	parent := Demand{filters: d.filters}.with(g.keys...)
	for _, f := range g.folds {
		if f.Column != "" {
			parent.columns[f.Column] = true
		}
	}
	return recipe{parents: []Demand{parent}, rest: rest, build: func(b *builder, inputs []*plan.Node) (*plan.Node, error) {
		if slices.ContainsFunc(g.folds, func(f Fold) bool { return f.Distinct }) {
			return b.groupDistinct(inputs[0], g), nil
		}
		return b.group(inputs[0], g), nil
	}}
}

// group aggregates in place if each key is already in one partition, and
// otherwise shuffles, combining on the map side where that can shrink the rows.
func (b *builder) group(input *plan.Node, g grouping) *plan.Node {
	schema := groupSchema(input.Schema, g.keys, g.folds)
	arguments, functions, combines := slices.Clone(g.keys), []aggregate.Function(nil), true
	for _, f := range g.folds {
		arguments, functions = append(arguments, f.Column), append(functions, f.Function)
		combines = combines && aggregate.Shrinks(f.Function)
	}
	label := strings.TrimSpace(list(g.folds, func(f Fold) string { return f.Result.Name }))
	if len(g.keys) > 0 {
		label = strings.TrimSpace(label + " by " + strings.Join(g.keys, ", "))
	}
	phase := func(name string, p operator.Phase, input *plan.Node, columns []string) *plan.Node {
		node := b.Narrow(name+" "+label, &operator.Aggregate{Functions: functions, Columns: columns, Phase: p, Rows: input.Estimate.Rows / float64(max(input.Partitions, 1))}, schema, input)
		if node.Partitioner = input.Partitioner.Within(g.keys); len(g.keys) == 0 {
			node.Estimate.Rows = 1
		} else {
			node.Repeats = sdk.AnyOrder // the order of groups depends on when memory ran short
		}
		return node
	}
	placed := input.Partitioner.Within(g.keys)
	if len(g.keys) == 0 && input.Partitions == 1 || placed != nil && (g.partitions == 0 || g.partitions == placed.Partitions) && b.RelyOn(placed) {
		return guessGrouped(phase("Aggregate", operator.Complete, input, arguments))
	}
	last := operator.Complete
	if combines {
		if len(g.keys) > 0 {
			input = b.lengthen(input)
		}
		input, last, arguments = phase("Combine", operator.Partial, input, arguments), operator.Final, column.Names(schema)
	}
	if len(g.keys) == 0 {
		input = b.GatherStates(input)
	} else {
		input = b.Move(plan.Move{Inputs: []*plan.Node{input}, Columns: [][]string{g.keys}, Rule: plan.HashPartitioner(nil, g.partitions), InPieces: true})[0]
	}
	return guessGrouped(phase("Aggregate", last, input, arguments))
}

// combinedRows is how long a task may get so that it sees more of each key's rows.
const combinedRows = 4 << 20

// lengthen merges the many short partitions of a large input, where every task runs in one place anyway.
func (b *builder) lengthen(input *plan.Node) *plan.Node {
	tasks := b.Parallelism * int(math.Ceil(input.Estimate.Rows/combinedRows/float64(b.Parallelism)))
	if input.Estimate.Rows < combinedRows/4 || input.Partitions < 2*tasks || !b.OneProcess {
		return input
	}
	groups := make([][]int, tasks)
	for partition := range input.Partitions {
		groups[partition%tasks] = append(groups[partition%tasks], partition)
	}
	return b.regroup("", plan.OneToOne, input, groups)
}

// guessGrouped supposes that a group has four rows, or that it undoes the growth before it.
// Otherwise a job that spreads rows and gathers them again would seem larger in each round.
func guessGrouped(n *plan.Node) *plan.Node {
	e := &n.Estimate
	e.Rows, e.Grown = max(e.Rows/max(e.Grown, 4), 1), 0
	return n
}

// groupDistinct groups twice: first with the distinct arguments as further keys,
// and then over those groups. With several such arguments, each row goes in once
// for each, with the others null.
func (b *builder) groupDistinct(input *plan.Node, g grouping) *plan.Node {
	first, second := grouping{keys: slices.Clone(g.keys)}, g
	second.folds = slices.Clone(g.folds)
	for i, f := range g.folds {
		if f.Distinct {
			if !slices.Contains(first.keys, f.Column) {
				first.keys = append(first.keys, f.Column)
			}
			continue
		}
		first.folds = append(first.folds, f)
		second.folds[i].Function, second.folds[i].Column = f.Function.(aggregate.Builtin).Merging(), f.Result.Name
	}
	if distinct := first.keys[len(g.keys):]; len(distinct) > 1 {
		input = b.expand(input, g.keys, distinct, first.folds)
	}
	return b.group(b.group(input, first), second)
}

// expand also gives a fold without an argument one, so that it counts each row once.
func (b *builder) expand(input *plan.Node, keys, distinct []string, folds []Fold) *plan.Node {
	present := column.New(arrow.FixedWidthTypes.Boolean)
	present.AppendBool(true)
	schema := arrow.NewSchema(append(input.Schema.Fields(), column.Field(Hidden("*"), present.Type)), nil)
	for i := range folds {
		folds[i].Column = cmp.Or(folds[i].Column, Hidden("*"))
	}
	op := new(operator.Project)
	for turn, chosen := range distinct {
		row := append(references(input.Schema), expr.Literal(present))
		for i, f := range schema.Fields() {
			if f.Name != chosen && !slices.Contains(keys, f.Name) && (turn > 0 || slices.Contains(distinct, f.Name)) {
				row[i] = Null(f.Type)
			}
		}
		op.Rows = append(op.Rows, row)
	}
	node := b.Narrow(fmt.Sprintf("Expand %d ways", len(distinct)), op, schema, input)
	node.Partitioner = input.Partitioner.Within(keys)
	node.Estimate.Rows *= float64(len(distinct))
	return node
}

// Null returns the null of a type.
func Null(t arrow.DataType) *expr.Expr {
	null := column.New(t)
	null.AppendNulls(1)
	return expr.Literal(null)
}

type firstOfEach struct {
	keys []string
	by   operator.Ordering
}

// FirstOfEach returns, for each value of some checked keys, the row that comes
// first in an order. Among equals it is the least row, so that the choice repeats.
func FirstOfEach(parent *Node, keys []*expr.Expr, by []expr.SortKey) *Node {
	var f firstOfEach
	keyed, columns := withColumns(parent, keys)
	keyed, f.by = withOrdering(keyed, by)
	f.keys = slices.Compact(slices.Sorted(slices.Values(columns)))
	return withoutHidden(wide(f, keyed.Schema, keyed), parent)
}

// The other columns are packed behind their rank into a struct, whose minimum is the row wanted.
func (f firstOfEach) plan(n *Node, d Demand) recipe {
	d, rest := d.split(only(among(f.keys)))
	d.limit = 0
	others := slices.DeleteFunc(d.names(n.Schema), among(f.keys))
	return recipe{parents: []Demand{d.with(f.keys...).with(f.by.Columns...)}, rest: rest, build: func(b *builder, inputs []*plan.Node) (*plan.Node, error) {
		if len(others) == 0 {
			return b.group(inputs[0], grouping{keys: f.keys}), nil
		}
		var fields []arrow.Field
		label := "first row"
		if len(f.by.Columns) > 0 {
			fields, label = append(fields, column.Field("rank", arrow.BinaryTypes.Binary)), label+" in order of "+describe(f.by)
		}
		for i, name := range others {
			fields = append(fields, column.Field(fmt.Sprint("c", i), field(n.Schema, name).Type))
		}
		first := Fold{Result: column.Field(Hidden(label), arrow.StructOf(fields...)), Function: aggregate.Min, Column: Hidden(label)}
		packed := b.Keeping("", &operator.Pack{Fields: others, Rank: f.by}, groupSchema(n.Schema, f.keys, []Fold{first}), inputs[0])
		grouped := b.group(packed, grouping{keys: f.keys, folds: []Fold{first}})
		exprs := references(grouped.Schema)[:len(f.keys)]
		for i := range others {
			unpacked, err := Call(fmt.Sprint("a.c", i), reference(grouped.Schema, first.Column))
			if err != nil {
				return nil, err
			}
			exprs = append(exprs, unpacked)
		}
		node := b.project(grouped, schemaOf(n.Schema, slices.Concat(f.keys, others)), exprs)
		node.Label = ""
		return node, nil
	}}
}

// Call returns a template such as "coalesce(a, b)", checked, with a, b and so on replaced by the arguments.
func Call(template string, arguments ...*expr.Expr) (*expr.Expr, error) {
	fields := make([]arrow.Field, len(arguments))
	for i, argument := range arguments {
		fields[i] = column.Field(string(rune('a'+i)), argument.Type())
	}
	e, err := expr.Parse(template)
	if err == nil {
		e, err = expr.Check(e, arrow.NewSchema(fields, nil))
	}
	if err != nil {
		return nil, err
	}
	return e.Substitute(func(name string) *expr.Expr { return arguments[name[0]-'a'] }), nil
}

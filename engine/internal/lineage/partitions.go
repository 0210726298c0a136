package lineage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/engine/internal/operator"
	"github.com/headwater/headwater/engine/internal/plan"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/sqltext"
)

type union struct{}

// Union returns the rows of every parent. Columns are matched by name, and
// widened to a common type.
func Union(parents []*Node) (*Node, error) {
	fields := parents[0].Schema.Fields()
	matched := make([][]expr.Named, len(parents))
	for i, parent := range parents {
		columns, taken := parent.Columns(), map[int]bool{}
		for at, f := range fields {
			found, err := expr.Resolve(f.Name, parent.Schema)
			if err != nil || taken[found] || len(columns) != len(fields) {
				return nil, fmt.Errorf("a union needs the same columns on each side: one has %s, and another %s",
					strings.Join(column.Names(parents[0].Schema), ", "), strings.Join(column.Names(parent.Schema), ", "))
			}
			taken[found] = true
			own := columns[found].Expr
			var ok bool
			if fields[at].Type, ok = expr.CommonType(f.Type, own.Type()); !ok {
				return nil, fmt.Errorf("the column %s is %s on one side of the union and %s on another", f.Name, sqltext.TypeName(f.Type), sqltext.TypeName(own.Type()))
			}
			matched[i] = append(matched[i], expr.Named{Name: f.Name, Expr: own})
		}
	}
	schema, alike := arrow.NewSchema(fields, nil), slices.Clone(parents)
	for i, parent := range parents {
		if parent.Schema.Equal(schema) {
			continue
		}
		for at := range fields {
			var err error
			if matched[i][at].Expr, err = expr.Cast(matched[i][at].Expr, fields[at].Type); err != nil {
				return nil, err
			}
		}
		alike[i] = mustProject(parent, matched[i])
	}
	return rowWise(union{}, schema, alike...), nil
}

func (union) plan(n *Node, d Demand) recipe {
	return recipe{parents: slices.Repeat([]Demand{d}, len(n.parents)), build: func(b *builder, inputs []*plan.Node) (*plan.Node, error) {
		first := inputs[0].Partitioner
		zip := !slices.ContainsFunc(inputs, func(input *plan.Node) bool {
			return !b.Declared(input.Partitioner) || !input.Partitioner.Equal(first) || !slices.Equal(input.Partitioner.Columns, first.Columns)
		})
		op := new(operator.Regroup)
		node := b.Narrow("Union", op, inputs[0].Schema, inputs...)
		if node.Estimate.Rows, node.Dependency = 0, plan.Range; zip {
			node.Partitioner, node.Dependency, op.Groups = first, plan.OneToOne, make([][]task.Parent, first.Partitions)
		}
		for i, input := range inputs {
			node.Estimate.Rows += input.Estimate.Rows
			for partition := range input.Partitions {
				if parent := (task.Parent{Input: i, Partition: partition}); zip {
					op.Groups[partition] = append(op.Groups[partition], parent)
				} else {
					op.Groups = append(op.Groups, []task.Parent{parent})
				}
			}
		}
		node.Partitions = len(op.Groups)
		return node, nil
	}}
}

func (b *builder) regroup(label string, kind plan.Dependency, input *plan.Node, groups [][]int) *plan.Node {
	op := &operator.Regroup{Groups: make([][]task.Parent, len(groups))}
	for i, group := range groups {
		for _, partition := range group {
			op.Groups[i] = append(op.Groups[i], task.Parent{Partition: partition})
		}
	}
	node := b.Narrow(label, op, input.Schema, input)
	node.Partitions, node.Dependency = len(groups), kind
	return node
}

type coalesce int

// Coalesce merges the partitions of parent, without a shuffle, until there are at most so many.
func Coalesce(parent *Node, partitions int) *Node {
	return rowWise(coalesce(partitions), parent.Schema, parent)
}

func (c coalesce) plan(_ *Node, d Demand) recipe {
	return recipe{parents: []Demand{d}, build: func(b *builder, inputs []*plan.Node) (*plan.Node, error) {
		// Partitions on one host end up side by side; with no hosts, they stay in order.
		order, hosts := plan.Every(inputs[0].Partitions), make([]string, inputs[0].Partitions)
		for partition := range hosts {
			if near := b.Preference(inputs[0], partition).Hosts; len(near) > 0 {
				hosts[partition] = near[0].Host
			}
		}
		slices.SortStableFunc(order, func(x, y int) int { return cmp.Compare(hosts[x], hosts[y]) })
		groups := make([][]int, min(int(c), len(order)))
		for i := range groups {
			groups[i] = order[i*len(order)/len(groups) : (i+1)*len(order)/len(groups)]
			slices.Sort(groups[i])
		}
		return b.regroup(fmt.Sprintf("Coalesce %d", c), plan.ManyToOne, inputs[0], groups), nil
	}}
}

type prune []int

// Prune returns some partitions of parent, in the order given.
func Prune(parent *Node, partitions []int) *Node {
	return rowWise(prune(slices.Clone(partitions)), parent.Schema, parent)
}

// A narrower demand could change which partitions there are.
func (p prune) plan(n *Node, d Demand) recipe {
	whole := Whole(n).with(d.reading(d.filters...).names(n.Schema)...)
	return recipe{parents: []Demand{whole}, rest: d.filters, build: func(b *builder, inputs []*plan.Node) (*plan.Node, error) {
		b.Observe(inputs[0])
		for _, partition := range p {
			if partition < 0 || partition >= inputs[0].Partitions {
				return nil, fmt.Errorf("there is no partition %d: there are %d, numbered from 0", partition, inputs[0].Partitions)
			}
		}
		return b.regroup(fmt.Sprint("Partitions ", []int(p)), plan.Prune, inputs[0], slices.Collect(slices.Chunk([]int(p), 1))), nil
	}}
}

type repartition struct {
	// rule is nil to deal rows out in turn.
	rule       *plan.Partitioner
	partitions int
}

// Repartition spreads the rows of parent evenly over some partitions.
func Repartition(parent *Node, partitions int) *Node {
	return wide(repartition{partitions: partitions}, parent.Schema, parent)
}

// PartitionBy places the rows of parent by checked keys, under the rule made
// for their columns. With no count of partitions, the planner picks one.
func PartitionBy(parent *Node, keys []*expr.Expr, rule func(columns []string) *plan.Partitioner) *Node {
	keyed, columns := withColumns(parent, keys)
	return withoutHidden(wide(repartition{rule: rule(columns)}, keyed.Schema, keyed), parent)
}

func (r repartition) plan(_ *Node, d Demand) recipe {
	if d.limit = 0; r.rule != nil {
		d = d.with(r.rule.Columns...)
	}
	return recipe{parents: []Demand{d}, build: func(b *builder, inputs []*plan.Node) (*plan.Node, error) {
		input := inputs[0]
		if r.rule == nil {
			return b.Deal(input, r.partitions), nil
		}
		if p := input.Partitioner; p.Equal(r.rule) && slices.Equal(p.Columns, r.rule.Columns) && b.RelyOn(p) {
			return input, nil
		}
		moved := b.Move(plan.Move{Inputs: inputs, Columns: [][]string{r.rule.Columns}, Rule: r.rule})[0]
		b.Observe(moved)
		return moved, nil
	}}
}

// An Application is an operator that the planner cannot see into, such as a Go function.
type Application struct {
	Label string
	Op    task.Operator
	// Keeps says that the columns of the parent's partitioner come through unchanged.
	Keeps bool
	// Ordered says that the rows depend on the order of the parent's.
	Ordered bool
	// Growth is about how many rows come of each.
	Growth float64
}

// Apply returns what an operator makes of each partition of parent.
func Apply(parent *Node, schema *arrow.Schema, a Application) *Node {
	n := newNode(a, schema, parent)
	n.shuffles = false // the parent is always whole, and so is shared
	return n
}

func (a Application) plan(n *Node, d Demand) recipe {
	return recipe{parents: []Demand{Whole(n.parents[0])}, rest: d.filters, build: func(b *builder, inputs []*plan.Node) (*plan.Node, error) {
		b.Observe(inputs[0])
		node := b.Keeping(a.Label, a.Op, n.Schema, inputs[0])
		node.Estimate.Grow(a.Growth)
		node.Partitioner = node.Partitioner.Renamed(func(name string) (string, bool) {
			return name, a.Keeps && arrow.TypeEqual(field(n.Schema, name).Type, field(inputs[0].Schema, name).Type)
		})
		if a.Ordered && node.Repeats != sdk.SameOrder {
			node.Repeats = sdk.Unrepeatable
		}
		return node, nil
	}}
}

// Pack returns the named columns of parent, and then a struct of the given columns.
func Pack(parent *Node, kept []string, packed arrow.Field, fields []string) *Node {
	schema := arrow.NewSchema(append(schemaOf(parent.Schema, kept).Fields(), packed), nil)
	return Apply(parent, schema, Application{Op: &operator.Pack{Fields: fields}, Keeps: true, Growth: 1})
}

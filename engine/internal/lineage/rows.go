package lineage

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/engine/internal/operator"
	"github.com/headwater/headwater/engine/internal/plan"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/sqltext"
)

func passOn(_ *builder, inputs []*plan.Node) (*plan.Node, error) { return inputs[0], nil }

func distinctNames(schema *arrow.Schema) error {
	for _, name := range column.Names(schema) {
		if len(schema.FieldIndices(name)) > 1 {
			return fmt.Errorf("two columns are named %s", name)
		}
	}
	return nil
}

type filter struct{ conjuncts []*expr.Expr }

// Alias returns a node with the rows of parent, and marks of its own.
func Alias(parent *Node) *Node { return rowWise(filter{}, parent.Schema, parent) }

// Filter returns the rows for which a checked condition is true.
func Filter(parent *Node, condition *expr.Expr) *Node {
	return rowWise(filter{expr.Conjuncts(condition)}, parent.Schema, parent)
}

// A condition that can fail stays where it was written, so that it sees no row
// which the user has filtered or joined away.
func (f filter) plan(_ *Node, d Demand) recipe {
	d.filters = slices.Concat(f.conjuncts, d.beyond(Demand{filters: f.conjuncts}))
	d, rest := d.split(func(e *expr.Expr) bool { return !e.CanFail() })
	return recipe{parents: []Demand{d}, rest: rest, build: passOn}
}

type project struct{ columns map[string]*expr.Expr }

// Project returns a column for each checked expression.
func Project(parent *Node, columns []expr.Named) (*Node, error) {
	p, fields := project{map[string]*expr.Expr{}}, make([]arrow.Field, len(columns))
	for i, c := range columns {
		p.columns[c.Name], fields[i] = c.Expr, column.Field(c.Name, c.Expr.Type())
	}
	schema := arrow.NewSchema(fields, nil)
	return rowWise(p, schema, parent), distinctNames(schema)
}

// Columns returns the columns of n, as Project takes them.
func (n *Node) Columns() []expr.Named {
	columns := make([]expr.Named, n.Schema.NumFields())
	for i, e := range references(n.Schema) {
		columns[i] = expr.Named{Name: n.Schema.Field(i).Name, Expr: e}
	}
	return columns
}

// maxMoved is the largest expression that a filter may become by moving past a projection.
const maxMoved = 64

func (p project) plan(n *Node, d Demand) recipe {
	definition := func(name string) *expr.Expr { return p.columns[name] }
	d, rest := d.split(func(e *expr.Expr) bool {
		moved := e.Substitute(definition)
		return !moved.CanFail() && moved.Size() <= max(e.Size(), maxMoved) && (only(p.copies)(e) || isFilter(moved))
	})
	names := d.names(n.Schema)
	exprs := make([]*expr.Expr, len(names))
	for i, name := range names {
		exprs[i] = n.Reference(name).Substitute(definition)
	}
	parent := Demand{limit: d.limit}.reading(exprs...)
	for _, f := range d.filters {
		parent.filters = append(parent.filters, f.Substitute(definition))
	}
	return recipe{parents: []Demand{parent}, rest: rest, build: func(b *builder, inputs []*plan.Node) (*plan.Node, error) {
		return b.project(inputs[0], schemaOf(n.Schema, names), exprs), nil
	}}
}

// copies reports whether a column is only another's copy, so that a filter on
// it costs no more upstream.
func (p project) copies(name string) bool {
	e := p.columns[name]
	return e == nil || e.Size() == 1
}

func isFilter(e *expr.Expr) bool {
	_, ok := expr.ToFilter(e)
	return ok
}

func (b *builder) project(input *plan.Node, schema *arrow.Schema, exprs []*expr.Expr) *plan.Node {
	var (
		computed []int
		renamed  = map[string]string{}
	)
	for i, e := range slices.Backward(exprs) {
		source, copied := e.AsColumn()
		if copied {
			renamed[source] = schema.Field(i).Name
		}
		if source != schema.Field(i).Name {
			computed = slices.Insert(computed, 0, i)
		}
	}
	if len(computed) == 0 {
		return b.refine(input, nil, column.Names(schema))
	}
	label := "Project " + list(computed, func(i int) string {
		if text, name := exprs[i].String(), schema.Field(i).Name; text != name && !isHidden(name) {
			return text + " AS " + name
		}
		return exprs[i].String()
	})
	node := b.Narrow(label, &operator.Project{Rows: [][]*expr.Expr{exprs}}, schema, input)
	node.Partitioner = input.Partitioner.Renamed(func(name string) (string, bool) {
		to, ok := renamed[name]
		return to, ok
	})
	return node
}

// withColumns returns parent with a column for each checked expression, and the
// names of those columns. An expression that is not yet a column gets a hidden name.
func withColumns(parent *Node, exprs []*expr.Expr) (*Node, []string) {
	columns, names := parent.Columns(), make([]string, len(exprs))
	for i, e := range exprs {
		var plain bool
		if names[i], plain = e.AsColumn(); plain && parent.Schema.HasField(names[i]) {
			continue
		}
		columns, names[i] = include(columns, Hidden(e.String()), e)
	}
	if len(columns) == parent.Schema.NumFields() {
		return parent, names
	}
	return mustProject(parent, columns), names
}

// include adds e to columns under a hidden name made from its text, unless it is
// there. The text leaves out implicit casts, so the type must agree too.
func include(columns []expr.Named, name string, e *expr.Expr) ([]expr.Named, string) {
	at := slices.IndexFunc(columns, func(c expr.Named) bool { return c.Name == name })
	switch {
	case at < 0:
		return append(columns, expr.Named{Name: name, Expr: e}), name
	case arrow.TypeEqual(columns[at].Expr.Type(), e.Type()):
		return columns, name
	}
	return include(columns, Hidden(name), e)
}

// Hidden makes a name that no column of a user's has, and that labels show as text.
func Hidden(text string) string { return text + plan.HiddenMark }
func isHidden(name string) bool { return strings.HasSuffix(name, plan.HiddenMark) }

// mustProject is Project for names that are known to differ.
func mustProject(parent *Node, columns []expr.Named) *Node {
	n, _ := Project(parent, columns)
	return n
}

// withoutHidden returns n with only the columns of like.
func withoutHidden(n, like *Node) *Node {
	if n.Schema.NumFields() == like.Schema.NumFields() {
		return n
	}
	return mustProject(n, like.Columns())
}

type explode struct {
	list *expr.Expr
	name string
}

// Explode returns a row for each element of a checked list, in the named column.
func Explode(parent *Node, list *expr.Expr, name string) (*Node, error) {
	listType, ok := list.Type().(*arrow.ListType)
	if !ok {
		return nil, fmt.Errorf("explode needs an array, and this is %s", sqltext.TypeName(list.Type()))
	}
	fields, element := parent.Schema.Fields(), column.Field(name, listType.Elem())
	if at, err := expr.Resolve(name, parent.Schema); err == nil {
		fields[at] = element
	} else {
		fields = append(fields, element)
	}
	return rowWise(explode{list, name}, arrow.NewSchema(fields, nil), parent), nil
}

// usualLength is the guess at how many elements a list has.
const usualLength = 8

func (e explode) plan(n *Node, d Demand) recipe {
	d, rest := d.split(only(func(name string) bool { return name != e.name }))
	parent := Demand{columns: maps.Clone(d.columns), filters: d.filters}
	delete(parent.columns, e.name)
	return recipe{parents: []Demand{parent.reading(e.list)}, rest: rest, build: func(b *builder, inputs []*plan.Node) (*plan.Node, error) {
		node := b.Narrow(fmt.Sprintf("Explode %s AS %s", e.list, e.name), &operator.Explode{List: e.list, Name: e.name}, schemaOf(n.Schema, d.names(n.Schema)), inputs[0])
		node.Partitioner = inputs[0].Partitioner.Renamed(func(name string) (string, bool) { return name, name != e.name && d.columns[name] })
		node.Estimate.Grow(usualLength)
		node.Estimate.Stretch = 1
		return node, nil
	}}
}

type sample operator.Sample

// Sample returns each row of parent with some probability.
func Sample(parent *Node, fraction float64, seed uint64) *Node {
	return wide(sample{fraction, seed}, parent.Schema, parent) // so that its readers share one draw
}

// Which rows are drawn depends on their positions, so every job reads all of the parent.
func (s sample) plan(n *Node, d Demand) recipe {
	return recipe{parents: []Demand{Whole(n)}, rest: d.filters, build: func(b *builder, inputs []*plan.Node) (*plan.Node, error) {
		node := b.Keeping(fmt.Sprintf("Sample %g, seed %d", s.Fraction, s.Seed), (*operator.Sample)(&s), n.Schema, inputs[0])
		if node.Estimate.Rows *= s.Fraction; node.Repeats != sdk.SameOrder {
			node.Repeats = sdk.Unrepeatable
			return b.Hold(node), nil
		}
		return node, nil
	}}
}

type limit int64

// Limit returns the first rows of parent, in partition order.
func Limit(parent *Node, rows int64) *Node { return wide(limit(rows), parent.Schema, parent) }

func (l limit) plan(_ *Node, d Demand) recipe {
	d, rest := d.split(none)
	rows := int64(l)
	if d.limit > 0 {
		rows = min(rows, d.limit)
	}
	d.limit = max(rows, 1)
	return recipe{parents: []Demand{d}, rest: rest, build: func(b *builder, inputs []*plan.Node) (*plan.Node, error) {
		cut := func(label string, input *plan.Node) *plan.Node {
			node := b.Narrow(label, &operator.Limit{Rows: rows}, input.Schema, input)
			if node.Estimate.Rows = min(node.Estimate.Rows, float64(rows)); node.Repeats != sdk.SameOrder {
				node.Repeats = sdk.Unrepeatable
			}
			return node
		}
		label := fmt.Sprintf("Limit %d", rows)
		if inputs[0].Partitions <= 1 && inputs[0].Repeats == sdk.SameOrder {
			return cut(label, inputs[0]), nil
		}
		return cut(label, b.GatherFirst(cut(label+" a partition", inputs[0]), d.limit)), nil
	}}
}

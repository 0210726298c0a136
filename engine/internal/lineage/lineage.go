// Package lineage holds datasets as their users describe them, and compiles
// them to physical plans.
//
// A [Node] is an immutable step over its parents. The [Planner] asks each node
// for only the columns and rows that a job needs, its [Demand]; the step turns
// that into demands on its parents, which is all that pushdown is. What comes of
// a demand is remembered, so later jobs share its scans and shuffles.
package lineage

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/engine/internal/plan"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// A Node is one dataset.
type Node struct {
	// Serial is greater than that of any node made earlier, and so than its parents'.
	Serial int64
	Schema *arrow.Schema
	Marks  *plan.Marks
	// Function is the user's Go code that the step runs, if any.
	Function any

	// The planner's lock guards the rest.
	step    step
	parents []*Node
	// fileName says that rows still know their file: see [sdk.FileNameColumn].
	fileName bool
	// wide says that the step shuffles, and shuffles that computing the node twice would.
	wide, shuffles bool
	// bypassed says that some plan gets the node's rows without its whole node.
	bypassed bool
	memo     []*entry
}

// A step is what a node does with its parents.
type step interface {
	// plan says how to meet a demand on n.
	plan(n *Node, d Demand) recipe
}

// A recipe is one way to compute a node.
type recipe struct {
	// parents has the demand on each parent.
	parents []Demand
	// rest are filters of the demand that the planner is to apply to what build returns.
	rest []*expr.Expr
	// build returns a node with at least the demanded columns, and those of rest.
	// Each input has exactly the columns demanded of it.
	build func(b *builder, inputs []*plan.Node) (*plan.Node, error)
}

// A builder is what a recipe builds with.
type builder struct {
	*plan.Graph
	ctx     context.Context
	planner *Planner
}

var serials atomic.Int64

// Now returns a number less than the Serial of any node made later.
func Now() int64 { return serials.Add(1) }

func newNode(s step, schema *arrow.Schema, parents ...*Node) *Node {
	return &Node{
		Serial: Now(), Schema: schema, Marks: new(plan.Marks), step: s, parents: parents,
		shuffles: slices.ContainsFunc(parents, func(p *Node) bool { return p.shuffles }),
	}
}

// rowWise is newNode for a step whose rows each come from one row of a parent.
func rowWise(s step, schema *arrow.Schema, parents ...*Node) *Node {
	n := newNode(s, schema, parents...)
	n.fileName = !slices.ContainsFunc(parents, func(p *Node) bool { return !p.fileName })
	return n
}

// wide is newNode for a step that shuffles.
func wide(s step, schema *arrow.Schema, parents ...*Node) *Node {
	n := newNode(s, schema, parents...)
	n.wide, n.shuffles = true, true
	return n
}

// Placeholder returns a node that has a schema and cannot be computed.
func Placeholder(schema *arrow.Schema) *Node { return newNode(nil, schema) }

// Shuffles reports whether computing n involves a shuffle that a narrower demand could not share.
func (n *Node) Shuffles() bool { return n.shuffles }

// Reference returns the expression for one of n's columns.
func (n *Node) Reference(name string) *expr.Expr { return reference(n.Schema, name) }

func reference(schema *arrow.Schema, name string) *expr.Expr {
	return expr.Column(name, field(schema, name).Type)
}

// field also knows the column of file names, which no dataset's schema lists.
func field(schema *arrow.Schema, name string) arrow.Field {
	if at := schema.FieldIndices(name); len(at) > 0 {
		return schema.Field(at[0])
	}
	return column.Field(name, arrow.BinaryTypes.String)
}

func schemaOf(from *arrow.Schema, names []string) *arrow.Schema {
	fields := make([]arrow.Field, len(names))
	for i, name := range names {
		fields[i] = field(from, name)
	}
	return arrow.NewSchema(fields, nil)
}

// A Demand is what is needed of a node.
type Demand struct {
	columns map[string]bool
	// filters are conditions that every row must meet. None can fail, so they may run in any order.
	filters []*expr.Expr
	// limit, if positive, says that the first rows of each partition are enough.
	limit int64
}

// Whole returns the demand for all of n.
func Whole(n *Node) Demand { return Demand{}.with(column.Names(n.Schema)...) }

func (d Demand) with(names ...string) Demand {
	columns := make(map[string]bool, len(d.columns)+len(names))
	maps.Copy(columns, d.columns)
	for _, name := range names {
		columns[name] = true
	}
	d.columns = columns
	return d
}

// reading adds the columns of some expressions.
func (d Demand) reading(exprs ...*expr.Expr) Demand {
	var names []string
	for _, e := range exprs {
		if e != nil {
			names = append(names, e.Columns()...)
		}
	}
	return d.with(names...)
}

// maxFilters keeps planning linear along a chain of any length.
const maxFilters = 32

// split keeps the filters that accept takes, and returns the others. Their
// columns are then demanded too, and the limit no longer holds.
func (d Demand) split(accept func(*expr.Expr) bool) (_ Demand, rest []*expr.Expr) {
	var kept []*expr.Expr
	for _, f := range d.filters {
		if len(kept) < maxFilters && accept(f) {
			kept = append(kept, f)
		} else {
			rest = append(rest, f)
		}
	}
	if d.filters = kept; len(rest) > 0 {
		d.limit = 0
	}
	return d.reading(rest...), rest
}

func none(*expr.Expr) bool { return false }

// only returns the test that an expression reads no columns but those that has accepts.
func only(has func(string) bool) func(*expr.Expr) bool {
	return func(e *expr.Expr) bool {
		return !slices.ContainsFunc(e.Columns(), func(name string) bool { return !has(name) })
	}
}

func among(names []string) func(string) bool {
	return func(name string) bool { return slices.Contains(names, name) }
}

// names returns the demanded columns that a schema has, in its order, and then
// the file name if that is demanded.
func (d Demand) names(schema *arrow.Schema) []string {
	names := slices.DeleteFunc(column.Names(schema), func(name string) bool { return !d.columns[name] })
	if d.columns[sdk.FileNameColumn] && !schema.HasField(sdk.FileNameColumn) {
		names = append(names, sdk.FileNameColumn)
	}
	return names
}

// beyond returns the filters of d that other lacks.
func (d Demand) beyond(other Demand) []*expr.Expr {
	if len(other.filters) == 0 {
		return d.filters
	}
	texts := map[string]bool{}
	for _, f := range other.filters {
		texts[f.String()] = true
	}
	return slices.DeleteFunc(slices.Clone(d.filters), func(f *expr.Expr) bool { return texts[f.String()] })
}

// covers reports whether what meets d needs only filtering and narrowing to meet other.
func (d Demand) covers(other Demand) bool {
	rest := other.beyond(d)
	for name := range other.reading(rest...).columns {
		if !d.columns[name] {
			return false
		}
	}
	return len(d.beyond(other)) == 0 && (d.limit == 0 || len(rest) == 0 && other.limit > 0 && other.limit <= d.limit)
}

func (d Demand) equal(other Demand) bool { return d.covers(other) && other.covers(d) }

// merge returns the least demand that covers both.
func (d Demand) merge(other Demand) Demand {
	mine, theirs := d.beyond(other), other.beyond(d)
	d.filters, d.limit = d.beyond(Demand{filters: mine}), 0
	return d.with(slices.Collect(maps.Keys(other.columns))...).reading(slices.Concat(mine, theirs)...)
}

func list[T any](items []T, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, ", ")
}

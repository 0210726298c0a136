package expr

import (
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr/internal/kernel"
	"github.com/headwater/headwater/engine/internal/decimal"
)

// An Aggregate is one value that is computed over the rows of each group. All
// of them leave out nulls. It may be sent with encoding/gob.
type Aggregate struct {
	// Function is count, sum, min, max or collect_list.
	Function string
	// Distinct says to take each value once. It is never set for min and max.
	Distinct bool
	// Arg is checked, and nil for count(*). That of sum is a bigint, a double
	// or a decimal of at most 38 digits.
	Arg *Expr
	// Type is that of the result.
	Type arrow.DataType
	// Name is that of the result's column, such as "sum(price)".
	Name string
}

// aggregateFunctions gives, for each name, the function that it is a form of.
var aggregateFunctions = map[string]string{
	"count": "count", "count_if": "count", "sum": "sum", "avg": "avg", "mean": "avg",
	"min": "min", "bool_and": "min", "max": "max", "bool_or": "max",
	"collect_list": "collect_list", "array_agg": "collect_list", "collect_set": "collect_list",
}

// CheckAggregates checks the outputs of a grouping by keys, which are checked.
// It returns the aggregates to compute over rows of the schema, each once, and
// the outputs as checked expressions over columns that have the names of the
// keys and of those aggregates.
func CheckAggregates(outputs []*Expr, keys []Named, schema *arrow.Schema) (results []*Expr, aggregates []Aggregate, err error) {
	defer catch(&err)
	g := &grouping{keys: keys, byArg: map[uint64][]Aggregate{}, names: map[string]bool{}}
	c := &checker{schema: schema, grouping: g}
	results = mapped(outputs, func(e *Expr) *Expr {
		checked := c.root(e)
		result := *checked.rewrite(g.overGroups)
		result.label = checked.DefaultName()
		return &result
	})
	return results, g.aggregates, nil
}

type grouping struct {
	keys       []Named
	aggregates []Aggregate
	byArg      map[uint64][]Aggregate // by its hash
	names      map[string]bool        // of the aggregates
}

// keyNamed returns the key with a name that no column of the input has.
func (g *grouping) keyNamed(name string, input *arrow.Schema) *Expr {
	if g == nil || hasColumn(input, name) {
		return nil
	}
	if found := matching(name, mapped(g.keys, func(key Named) arrow.Field { return arrow.Field{Name: key.Name} })); len(found) == 1 {
		key := *g.keys[found[0]].Expr
		key.label = g.keys[found[0]].Name
		return &key
	}
	return nil
}

// overGroups replaces a key by its column, and refuses any other column of the input.
func (g *grouping) overGroups(e *Expr) *Expr {
	if e.constant {
		return e
	}
	for _, key := range g.keys {
		if key.Expr.equal(e) {
			return Column(key.Name, e.typ)
		}
	}
	if e.op == opColumn && !g.names[e.name] {
		fail(e.offset, "the column %s is neither a key of the grouping nor inside an aggregate; group by it, or write for example max(%[1]s)", e)
	}
	return nil
}

// aggregate returns an expression over the columns of aggregates.
func (c *checker) aggregate(e *Expr) *Expr {
	if c.grouping == nil {
		fail(e.offset, "the aggregate %s is not allowed here: use it in what an aggregate step computes, outside any other aggregate", e.op)
	}
	if e.op == "count" && len(e.args) == 0 {
		return c.add(Aggregate{Function: "count", Type: bigint}, e.offset)
	}
	pending := &call{*e}
	pending.arity(1, 1)
	pending.args, pending.flags = mapped(e.args, (&checker{schema: c.schema}).check), 0
	rejectFailingConstants(pending.args[0])
	a := Aggregate{Function: aggregateFunctions[e.op], Distinct: e.flags&distinct != 0 || e.op == "collect_set", Arg: pending.args[0]}
	switch e.op {
	case "count_if":
		a.Arg = pending.as(opCase, a.Arg, boolLiteral(true), written(null(arrow.Null), e.offset))
	case "bool_and", "bool_or":
		a.Arg = condition(a.Arg, "the argument of "+e.op)
	}
	switch a.Function {
	case "count":
		if a.Type = bigint; !a.Distinct && a.Arg.op == opLiteral && !a.Arg.isNull() {
			a.Arg = nil
		}
	case "min", "max":
		a.Type, a.Distinct = a.Arg.typ, false
	case "collect_list":
		a.Type = arrow.ListOf(a.Arg.typ)
	case "sum":
		return c.sum(pending, a.Distinct)
	case "avg":
		return c.average(pending, a.Distinct)
	}
	return c.add(a, e.offset)
}

func (c *checker) sum(of *call, distinct bool) *Expr {
	a := Aggregate{Function: "sum", Distinct: distinct}
	switch t := of.number(); {
	case kernel.IsFloat(t):
		a.Arg, a.Type = of.need(0, double), double
	case arrow.IsInteger(t.ID()):
		a.Arg, a.Type = of.need(0, bigint), bigint
	default:
		a.Arg, a.Type = of.args[0], decimal.Bounded(asDecimal(t).Precision+10, asDecimal(t).Scale)
	}
	return c.add(a, of.offset)
}

// average divides a sum by a count. Over no values the sum is null, and so is the quotient.
func (c *checker) average(of *call, distinct bool) *Expr {
	counted := of.args[0]
	t := of.number()
	if distinct {
		counted = of.args[0]
	}
	if t.ID() == arrow.INT64 {
		of.need(0, double) // or the sum could overflow where the average does not
	}
	sum := c.sum(of, distinct)
	count := c.add(Aggregate{Function: "count", Distinct: distinct, Arg: counted, Type: bigint}, of.offset)
	d, ok := t.(*decimal.Type)
	if !ok {
		return of.as("/", sum, count)
	}
	quotient := &call{Expr{op: "/", args: []*Expr{sum, cast(count, asDecimal(bigint))}, offset: of.offset}}
	return quotient.returns(decimal.Bounded(d.Precision+4, d.Scale+4))
}

// add returns the column of an aggregate, which it names unless it has been added before.
func (c *checker) add(a Aggregate, offset int) *Expr {
	g, hash := c.grouping, uint64(0)
	if a.Arg != nil {
		hash = a.Arg.hash
	}
	i := slices.IndexFunc(g.byArg[hash], func(b Aggregate) bool {
		return a.Function == b.Function && a.Distinct == b.Distinct && (a.Arg == b.Arg || a.Arg != nil && b.Arg != nil && a.Arg.equal(b.Arg))
	})
	if i < 0 {
		spelled := Expr{op: a.Function}
		if a.Arg != nil {
			spelled.args = []*Expr{a.Arg}
		}
		if a.Distinct {
			spelled.flags = distinct
		}
		a.Name = spelled.String()
		for g.names[a.Name] || c.schema.HasField(a.Name) || slices.ContainsFunc(g.keys, func(key Named) bool { return key.Name == a.Name }) {
			a.Name += "'"
		}
		i, g.names[a.Name] = len(g.byArg[hash]), true
		g.aggregates, g.byArg[hash] = append(g.aggregates, a), append(g.byArg[hash], a)
	}
	return build(Expr{op: opColumn, name: g.byArg[hash][i].Name, typ: a.Type, offset: offset})
}

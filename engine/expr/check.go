package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr/internal/kernel"
	"github.com/headwater/headwater/internal/suggest"
	"github.com/headwater/headwater/sdk/sqltext"
)

// Check resolves an expression against a schema. In the result, columns have
// their exact names, every node has a type, implicit casts are explicit and
// constants are folded. What is already checked stays as it is. The error is
// an [*Error].
func Check(e *Expr, schema *arrow.Schema) (checked *Expr, err error) {
	defer catch(&err)
	return (&checker{schema: schema}).root(e), nil
}

// CheckCondition is [Check] for an expression that must be a boolean.
func CheckCondition(e *Expr, schema *arrow.Schema) (checked *Expr, err error) {
	defer catch(&err)
	return condition((&checker{schema: schema}).root(e), "a condition"), nil
}

// Cast returns a checked expression converted to a type, as by CAST.
func Cast(e *Expr, to arrow.DataType) (converted *Expr, err error) {
	defer catch(&err)
	return explicit(cast(e, to)), nil
}

// Resolve returns the index of the column with a name, which may be in another
// letter case if only one column is spelled so.
func Resolve(name string, schema *arrow.Schema) (index int, err error) {
	defer catch(&err)
	return columnAt(0, name, schema), nil
}

// Finder returns a function that lists the columns which a name could mean. It
// is for many names, of which [Resolve] would seek a hint for each that is new.
func Finder(schema *arrow.Schema) func(name string) []int {
	folded := map[string][]int{}
	for i, f := range schema.Fields() {
		name := strings.ToLower(f.Name)
		folded[name] = append(folded[name], i)
	}
	return func(name string) []int {
		if exact := schema.FieldIndices(name); len(exact) > 0 {
			return exact
		}
		return folded[strings.ToLower(name)]
	}
}

// columnAt spares most names a search of all the columns.
func columnAt(offset int, name string, schema *arrow.Schema) int {
	if found := schema.FieldIndices(name); len(found) == 1 {
		return found[0]
	}
	return resolve(offset, "column", name, schema.Fields())
}

func hasColumn(schema *arrow.Schema, name string) bool {
	return schema.HasField(name) || len(matching(name, schema.Fields())) > 0
}

func matching(name string, fields []arrow.Field) []int {
	var exact, loose []int
	for i, f := range fields {
		if f.Name == name {
			exact = append(exact, i)
		} else if strings.EqualFold(f.Name, name) {
			loose = append(loose, i)
		}
	}
	if len(exact) > 0 {
		return exact
	}
	return loose
}

func resolve(offset int, what, name string, fields []arrow.Field) int {
	found := matching(name, fields)
	if len(found) == 0 {
		known := mapped(fields, func(f arrow.Field) string { return quoteName(f.Name) })
		hint := suggest.Hint(name[:min(len(name), 200)], known)
		for i, f := range fields {
			if rest, ok := strings.CutPrefix(f.Name, name); ok && rest != "" && wordLength(rest) == 0 {
				hint = "did you mean " + known[i] + "?"
			}
		}
		fail(offset, "unknown %s %.200s: %s", what, quoteName(name), hint)
	}
	if len(found) > 1 {
		fail(offset, "the %s %s is ambiguous: it could be %s", what, quoteName(name),
			strings.Join(mapped(found, func(i int) string { return quoteName(fields[i].Name) }), " or "))
	}
	return found[0]
}

type checker struct {
	schema   *arrow.Schema
	grouping *grouping // nil where aggregates are not allowed
}

func (c *checker) root(e *Expr) *Expr {
	if e.typ != nil {
		return e
	}
	checked := *c.check(e)
	rejectFailingConstants(&checked)
	if e.op != opColumn && e.op != opField && (e.op != opCast || c.grouping != nil) {
		checked.label = e.String()
	}
	return &checked
}

func (c *checker) check(e *Expr) *Expr {
	if e.typ != nil {
		return e
	}
	if e.op == opColumn {
		if key := c.grouping.keyNamed(e.name, c.schema); key != nil {
			return key
		}
		f := c.schema.Field(columnAt(e.offset, e.name, c.schema))
		return build(Expr{op: opColumn, name: f.Name, typ: f.Type, offset: e.offset})
	}
	if _, ok := aggregateFunctions[e.op]; ok {
		return c.aggregate(e)
	}
	if e.flags&distinct != 0 {
		fail(e.offset, "DISTINCT is for aggregates, and %s is not one", e.op)
	}
	pending := *e
	pending.op, pending.flags = canonical(e)
	pending.args = mapped(e.args, c.check)
	return (&call{pending}).resolve()
}

// A call is a node that is being checked, and whose arguments have been. The
// check of its function may change it.
type call struct{ Expr }

func (c *call) resolve() *Expr {
	f := functions[c.op]
	c.arity(f.fewest, f.most)
	return explicit(f.check(c))
}

func (c *call) arity(fewest, most int) {
	switch n := len(c.args); {
	case n >= fewest && n <= most:
	case most == many:
		c.fail("takes at least %d arguments, not %d", fewest, n)
	case fewest == 1 && most == 1:
		c.fail("takes 1 argument, not %d", n)
	case fewest == most:
		c.fail("takes %d arguments, not %d", fewest, n)
	default:
		c.fail("takes %d to %d arguments, not %d", fewest, most, n)
	}
}

func (c *call) fail(format string, args ...any) {
	name := c.op
	switch c.op {
	case opNegate:
		name = "-"
	case opIndex:
		name = "[]"
	}
	fail(c.offset, "%s %s", name, fmt.Sprintf(format, args...))
}

// as checks another operation in the place of c.
func (c *call) as(op string, args ...*Expr) *Expr {
	return (&call{Expr{op: op, args: args, offset: c.offset, flags: c.flags}}).resolve()
}

// castTo is [call.as] for a cast.
func (c *call) castTo(e *Expr, to arrow.DataType) *Expr {
	return (&call{Expr{op: opCast, args: []*Expr{e}, to: to, offset: c.offset, flags: c.flags}}).resolve()
}

// returns finishes c, whose arguments have the types that its kernel takes.
func (c *call) returns(t arrow.DataType) *Expr {
	c.typ = t
	if !functions[c.op].seesNulls && slices.ContainsFunc(c.args, (*Expr).isNull) {
		e := null(t)
		e.offset = c.offset
		return e
	}
	return fold(bounded(c.Expr))
}

// maxFolded is the most bytes of a constant that is worth sending with every task.
const maxFolded = 1 << 20

// fold evaluates a constant. One that fails stays as it is, for it may never be reached.
func fold(e *Expr) *Expr {
	if !e.constant {
		return e
	}
	v, err := evaluateConstant(e)
	if err != nil || v.Size() > maxFolded {
		return e
	}
	folded := Literal(v)
	if folded.offset = e.offset; e.name == wholeDays && e.op != opField {
		folded.name = wholeDays
	}
	return build(*folded)
}

// rejectFailingConstants reports a constant that fails, unless it is in a branch.
func rejectFailingConstants(e *Expr) {
	switch {
	case e.op == opLiteral:
	case e.constant:
		if _, err := evaluateConstant(e); err != nil {
			fail(e.offset, "%v", err)
		}
	case e.op == opCase || e.op == "coalesce":
		rejectFailingConstants(e.args[0])
	default:
		for _, arg := range e.args {
			rejectFailingConstants(arg)
		}
	}
}

// describe names an expression and its type, for an error.
func describe(e *Expr) string {
	return fmt.Sprintf("%s (%s)", shorten(e.String()), sqltext.TypeName(e.typ))
}

// shorten cuts text that is too long for an error.
func shorten(text string) string {
	if cut := fmt.Sprintf("%.200s", text); len(cut) < len(text) {
		return cut + "..."
	}
	return text
}

// cast converts e implicitly.
func cast(e *Expr, to arrow.DataType) *Expr {
	if arrow.TypeEqual(e.typ, to) {
		return e
	}
	converted := *checkCast(&call{Expr{op: opCast, args: []*Expr{e}, to: to, offset: e.offset}})
	if converted.implicit = true; converted.op == opLiteral {
		converted.text = e.text
	}
	return &converted
}

// explicit makes visible an implicit cast that has left the place that implied it.
func explicit(e *Expr) *Expr {
	if !e.implicit {
		return e
	}
	shown := *e
	shown.implicit, shown.text = false, ""
	return &shown
}

func checkCast(c *call) *Expr {
	e := c.args[0]
	switch {
	case arrow.TypeEqual(e.typ, c.to) && e.op != opLiteral:
		return e
	case kernel.Cast(e.typ, c.to) != nil:
		return c.returns(c.to)
	case e.typ.ID() == arrow.DURATION && kernel.IsNumber(c.to):
		fail(c.offset, "cannot cast %s to a number; use datediff for days, or subtract two unix_timestamp for seconds", describe(e))
	}
	fail(c.offset, "cannot cast %s to %s", describe(e), sqltext.TypeName(c.to))
	return nil
}

func condition(e *Expr, what string) *Expr {
	if id := e.typ.ID(); id != arrow.BOOL && id != arrow.NULL {
		fail(e.offset, "%s must be true or false, not %s", what, describe(e))
	}
	return cast(e, boolean)
}

// need converts an argument to the type of its parameter.
func (c *call) need(i int, t arrow.DataType) *Expr {
	if !assignable(c.args[i].typ, t) {
		c.mismatch(i, sqltext.TypeName(t))
	}
	c.args[i] = cast(c.args[i], t)
	return c.args[i]
}

func (c *call) mismatch(i int, wanted string) {
	c.offset = c.args[i].offset
	c.fail("needs %s, not %s", wanted, describe(c.args[i]))
}

// unify converts every step-th argument from first to the type that they have in common.
func (c *call) unify(first, step int, more ...int) arrow.DataType {
	var indices []int
	for i := first; i < len(c.args); i += step {
		indices = append(indices, i)
	}
	indices = append(indices, more...)
	t := c.common(mapped(indices, func(i int) *Expr { return c.args[i] }))
	for _, i := range indices {
		c.args[i] = cast(c.args[i], t)
	}
	return t
}

func (c *call) common(values []*Expr) arrow.DataType {
	var t arrow.DataType = arrow.Null
	for _, e := range values {
		wider := commonType(t, e.typ)
		if wider == nil {
			c.fail("cannot mix %s with %s; cast one to the other's type", sqltext.TypeName(t), describe(e))
		}
		t = wider
	}
	return t
}

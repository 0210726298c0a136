package expr

import (
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr/internal/kernel"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

func defineLogic() {
	functions[opCast] = &function{
		fewest: 1, most: 1, check: checkCast,
		kernel:  func(e *Expr) kernel.Func { return kernel.Cast(e.args[0].typ, e.typ) },
		canFail: func(e *Expr) bool { return castCanFail(e.args[0].typ, e.typ) },
	}
	for _, op := range []string{opAnd, opOr} {
		functions[op] = &function{
			most: many, check: checkConnective, seesNulls: true, cheap: true,
			kernel: func(*Expr) kernel.Func { return kernel.Connective(op == opOr) },
		}
	}
	functions[opNot] = &function{fewest: 1, most: 1, check: checkNot, kernel: stateless(kernel.Not), cheap: true}
	isBoolean := func(c *call) *Expr { return c.returns(boolean) }
	functions[opIsNull] = &function{fewest: 1, most: 1, check: isBoolean, kernel: stateless(kernel.IsNull), seesNulls: true, cheap: true}
	functions[opIsNotNull] = &function{fewest: 1, most: 1, check: isBoolean, kernel: stateless(kernel.IsNotNull), seesNulls: true, cheap: true}
	for op, comparison := range comparisons {
		functions[op] = &function{
			fewest: 2, most: 2, check: checkComparison, cheap: true,
			kernel: func(*Expr) kernel.Func { return kernel.Compare(comparison) },
		}
	}
	functions[opSame] = &function{fewest: 2, most: 2, check: checkComparison, kernel: fresh(kernel.Same), seesNulls: true, cheap: true}
	functions[opIn] = &function{
		fewest: 2, most: many, check: checkIn, cheap: true,
		kernel: func(e *Expr) kernel.Func { return kernel.In(e.args[1].value.Elements()) },
	}

	functions[opCase] = &function{fewest: 3, most: many, check: checkCase, kernel: fresh(kernel.Case), seesNulls: true}
	unified := func(c *call) *Expr { return c.returns(c.unify(0, 1)) }
	functions["coalesce"] = &function{fewest: 1, most: many, check: unified, kernel: fresh(kernel.Coalesce), seesNulls: true}
	for name, comparison := range map[string]column.Comparison{"greatest": column.Greater, "least": column.Less} {
		functions[name] = &function{
			fewest: 2, most: many, check: unified, seesNulls: true,
			kernel: func(*Expr) kernel.Func { return kernel.Extreme(comparison) },
		}
	}
	sugar("if", 3, 3, func(c *call) *Expr { return c.as(opCase, c.args...) })
	sugar("nullif", 2, 2, func(c *call) *Expr {
		return c.as(opCase, c.as("=", c.args[0], c.args[1]), written(null(arrow.Null), c.offset), c.args[0])
	})
	sugar("input_file_name", 0, 0, func(c *call) *Expr {
		return build(Expr{op: opColumn, name: sdk.FileNameColumn, typ: str, offset: c.offset})
	})
}

var comparisons = map[string]column.Comparison{
	"=": column.Equal, "<>": column.NotEqual, "<": column.Less, "<=": column.LessOrEqual, ">": column.Greater, ">=": column.GreaterOrEqual,
}

func operatorFor(comparison column.Comparison) string {
	return [...]string{column.Less: "<", column.Equal: "=", column.Greater: ">", column.LessOrEqual: "<=", column.GreaterOrEqual: ">=", column.NotEqual: "<>"}[comparison]
}

func checkConnective(c *call) *Expr {
	e := *connect(c.op, mapped(c.args, func(arg *Expr) *Expr { return condition(arg, "each side of "+c.op) }))
	e.offset = c.offset
	return fold(bounded(e))
}

// connect joins checked conditions with AND or OR, and leaves out any that are nil.
func connect(op string, parts []*Expr) *Expr {
	decisive := op == opOr
	var flat []*Expr
	for _, part := range parts {
		switch {
		case part == nil, part.isBool(!decisive):
		case part.isBool(decisive):
			return part
		case part.op == op:
			flat = append(flat, part.args...)
		default:
			flat = append(flat, part)
		}
	}
	switch len(flat) {
	case 0:
		return boolLiteral(!decisive)
	case 1:
		return explicit(flat[0])
	}
	return build(Expr{op: op, args: flat, typ: boolean})
}

func checkNot(c *call) *Expr {
	e := condition(c.args[0], "what follows NOT")
	switch c.args[0] = e; e.op {
	case opNot:
		return e.args[0]
	case opIsNull:
		return c.as(opIsNotNull, e.args[0])
	case opIsNotNull:
		return c.as(opIsNull, e.args[0])
	}
	return c.returns(boolean)
}

func checkCase(c *call) *Expr {
	last := len(c.args) - 1
	for i := 0; i < last; i += 2 {
		c.args[i] = condition(c.args[i], "a condition")
	}
	return c.returns(c.unify(1, 2, last))
}

// checkComparison puts a literal on the right, and where it can in the type of
// the left, so that a column need not be converted and a source can apply it.
func checkComparison(c *call) *Expr {
	if c.args[0].op == opLiteral && c.args[1].op != opLiteral {
		if slices.Reverse(c.args); c.op != opSame {
			c.op = operatorFor(comparisons[c.op].Flip())
		}
	}
	left, right := c.args[0], c.args[1]
	t := commonType(typeBeside(left, right), typeBeside(right, left))
	if t == nil {
		fail(c.offset, "cannot compare %s with %s; cast one to the other's type", describe(left), describe(right))
	}
	if stamp, ok := t.(*arrow.TimestampType); ok && right.op == opLiteral && cast(right, t).op != opLiteral {
		// The literal is outside the 584 years of nanoseconds, so they cannot matter.
		t = &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: stamp.TimeZone}
		left = explicit(cast(left, t))
	}
	c.args = []*Expr{cast(left, t), cast(right, t)}
	near, order := nearest(c.args[1], left.typ)
	comparison := comparisons[c.op]
	switch {
	case near == nil:
	case order == 0:
		c.args = []*Expr{left, near}
	case comparison != 0 && comparison != column.Equal && comparison != column.NotEqual:
		// No value of the left's type lies between near and the literal.
		if comparison &^= column.Equal; (order < 0) == (comparison == column.Less) {
			comparison |= column.Equal
		}
		c.op, c.args = operatorFor(comparison), []*Expr{left, near}
	}
	return c.returns(boolean)
}

// nearest returns a literal in a narrower type, and how that compares with the
// original. It returns nil if there is no such literal.
func nearest(literal *Expr, t arrow.DataType) (near *Expr, order int) {
	if literal.op != opLiteral || literal.isNull() || !lossless(t, literal.typ) {
		return nil, 0
	}
	near = cast(literal, t)
	back := cast(near, literal.typ)
	if back.op != opLiteral || back.isNull() {
		return nil, 0
	}
	if order = column.CompareRows(back.value, 0, literal.value, 0); order != 0 {
		if near.text = ""; isExact(t) {
			near.text, _ = spellValue(near.value, 0)
		}
	}
	return near, order
}

func checkIn(c *call) *Expr {
	subject, t := c.args[0], c.common(c.args)
	items := mapped(c.args[1:], func(item *Expr) *Expr { return cast(item, t) })
	if len(items) == 1 || slices.ContainsFunc(items, func(item *Expr) bool { return item.op != opLiteral }) {
		return c.as(opOr, mapped(c.args[1:], func(item *Expr) *Expr { return c.as("=", subject, item) })...)
	}
	narrowed := mapped(items, func(item *Expr) *Expr {
		if item.isNull() {
			return null(subject.typ)
		}
		if near, order := nearest(item, subject.typ); order == 0 {
			return near
		}
		return nil
	})
	if !slices.Contains(narrowed, nil) && lossless(subject.typ, t) {
		items, t = narrowed, subject.typ
	}
	values := column.New(arrow.ListOf(t))
	for _, item := range items {
		values.Children[0].Append(item.value)
	}
	values.EndRow()
	var text printer
	text.items(c.args[1:])
	list := Literal(values)
	list.text, c.args = text.String(), []*Expr{cast(subject, t), list}
	return c.returns(boolean)
}

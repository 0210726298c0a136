package expr

import (
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr/internal/kernel"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// And joins checked conditions, and leaves out any that are nil. Of none it is true.
func And(parts ...*Expr) *Expr { return connect(opAnd, parts) }

// Or joins checked conditions, and leaves out any that are nil. Of none it is false.
func Or(parts ...*Expr) *Expr { return connect(opOr, parts) }

// IsNotNull returns the test that a checked expression is not null.
func IsNotNull(e *Expr) *Expr { return build(Expr{op: opIsNotNull, args: []*Expr{e}, typ: boolean}) }

// AsEquality returns the sides of e, if it is "left = right".
func (e *Expr) AsEquality() (left, right *Expr, ok bool) {
	if e.op != "=" {
		return nil, nil, false
	}
	return e.args[0], e.args[1], true
}

// Conjuncts returns conditions that are all true exactly when a checked one is,
// in the order in which it tests them. It takes what all sides of an OR share
// out of it: (a AND b) OR (a AND c) gives a, and b OR c.
func Conjuncts(e *Expr) []*Expr {
	switch {
	case e.isBool(true):
		return nil
	case e.op == opAnd:
		return slices.Concat(mapped(e.args, Conjuncts)...)
	case e.op != opOr:
		return []*Expr{e}
	}
	sides := mapped(e.args, Conjuncts)
	// One that can fail stays behind whatever guards it.
	shared := slices.DeleteFunc(slices.Clone(sides[0]), (*Expr).CanFail)
	for _, side := range sides[1:] {
		inSide := among(side)
		if shared = slices.DeleteFunc(shared, func(part *Expr) bool { return !inSide(part) }); len(shared) == 0 {
			return []*Expr{e}
		}
	}
	isShared := among(shared)
	rest := Or(mapped(sides, func(side []*Expr) *Expr { return And(slices.DeleteFunc(side, isShared)...) })...)
	if rest.isBool(true) {
		return shared
	}
	return append(shared, rest)
}

// among returns the test of whether an expression equals one of some.
func among(some []*Expr) func(*Expr) bool {
	byHash := map[uint64][]*Expr{}
	for _, e := range some {
		byHash[e.hash] = append(byHash[e.hash], e)
	}
	return func(e *Expr) bool { return slices.ContainsFunc(byHash[e.hash], e.equal) }
}

// Implied returns a condition that is true whenever e is, reads only columns
// that has accepts, and cannot fail. It returns nil if it finds none.
func Implied(e *Expr, has func(column string) bool) *Expr {
	if e.op == opAnd || e.op == opOr {
		parts := mapped(e.args, func(arg *Expr) *Expr { return Implied(arg, has) })
		if e.op == opOr && slices.Contains(parts, nil) {
			return nil
		}
		e = connect(e.op, parts)
	} else if e.CanFail() || e.any(func(e *Expr) bool { return e.op == opColumn && !has(e.name) }) {
		return nil
	}
	if e.isBool(true) {
		return nil
	}
	return e
}

// CanFail reports whether some row may make a checked expression fail, as by an
// overflow, a cast or a division.
func (e *Expr) CanFail() bool {
	return e.any(func(e *Expr) bool {
		f := functions[e.op]
		return f != nil && f.canFail != nil && e.flags&tried == 0 && f.canFail(e)
	})
}

// RejectsNulls reports whether a checked condition is sure not to be true when
// all the columns that has accepts are null.
func (e *Expr) RejectsNulls(has func(column string) bool) bool {
	rejects := func(arg *Expr) bool { return arg.RejectsNulls(has) }
	switch e.op {
	case opAnd:
		return slices.ContainsFunc(e.args, rejects)
	case opOr:
		return all(e.args, rejects)
	case opIsNotNull:
		return e.args[0].nullWith(has)
	}
	return e.nullWith(has)
}

// nullWith reports whether e is sure to be null when those columns are.
func (e *Expr) nullWith(has func(column string) bool) bool {
	isNull := func(arg *Expr) bool { return arg.nullWith(has) }
	switch e.op {
	case opColumn:
		return has(e.name)
	case opLiteral:
		return e.isNull()
	case opAnd, opOr, "coalesce", "greatest", "least":
		return all(e.args, isNull)
	}
	return !functions[e.op].seesNulls && slices.ContainsFunc(e.args, isNull)
}

func all(parts []*Expr, test func(*Expr) bool) bool {
	return !slices.ContainsFunc(parts, func(e *Expr) bool { return !test(e) })
}

// ToFilter returns a filter that passes exactly the rows for which a checked
// condition is true, if there is one.
func ToFilter(e *Expr) (sdk.Filter, bool) { return filterFor(e, true) }

// filterFor passes the rows for which e has the given value.
func filterFor(e *Expr, value bool) (sdk.Filter, bool) {
	either := func(ifTrue, ifFalse sdk.FilterOp) sdk.FilterOp {
		if value {
			return ifTrue
		}
		return ifFalse
	}
	switch e.op {
	case opNot:
		return filterFor(e.args[0], !value)
	case opAnd, opOr:
		f := sdk.Filter{Op: either(sdk.And, sdk.Or)}
		if e.op == opOr {
			f.Op = either(sdk.Or, sdk.And)
		}
		for _, arg := range e.args {
			operand, ok := filterFor(arg, value)
			if !ok {
				return sdk.Filter{}, false
			}
			f.Operands = append(f.Operands, operand)
		}
		return f, true
	case opColumn:
		return sdk.Filter{Op: sdk.Equal, Column: e.name, Values: boolLiteral(value).value}, e.typ.ID() == arrow.BOOL
	}
	if len(e.args) == 0 || e.args[0].op != opColumn || arrow.IsNested(e.args[0].typ.ID()) || e.args[0].name == sdk.FileNameColumn {
		return sdk.Filter{}, false
	}
	f := sdk.Filter{Column: e.args[0].name}
	switch {
	case e.op == opIsNull:
		f.Op = either(sdk.IsNull, sdk.IsNotNull)
	case e.op == opIsNotNull:
		f.Op = either(sdk.IsNotNull, sdk.IsNull)
	case len(e.args) != 2 || e.args[1].op != opLiteral || e.args[1].isNull():
	case e.op == opIn:
		list := e.args[1].value.Elements()
		if f.Values = list.WithoutNulls(); f.Values.Len == list.Len || value && f.Values.Len > 0 {
			f.Op = either(sdk.In, sdk.NotIn)
		}
	default:
		f.Op, f.Values = testAgainst(e.op, e.args[1], value)
	}
	return f, f.Op != ""
}

// testAgainst returns no operation if a filter has none for the test.
func testAgainst(op string, literal *Expr, value bool) (sdk.FilterOp, *column.Vector) {
	if op == opLike {
		pattern, _ := literal.asString()
		switch parts, _, _ := kernel.LikeParts(pattern); {
		case len(parts) == 1:
			op, literal = "=", stringLiteral(parts[0])
		case len(parts) == 2 && parts[1] == "":
			op, literal = "startswith", stringLiteral(parts[0])
		case len(parts) == 3 && parts[0] == "" && parts[2] == "":
			op, literal = "contains", stringLiteral(parts[1])
		}
	}
	comparison, isComparison := comparisons[op]
	switch {
	case isComparison && value:
		return sdk.FilterOp(op), literal.value
	case isComparison:
		return sdk.FilterOp(operatorFor(comparison ^ (column.Less | column.Equal | column.Greater))), literal.value
	case op == opSame && value:
		return sdk.Equal, literal.value
	case op == "startswith" && value:
		return sdk.StartsWith, literal.value
	case op == "contains" && value:
		return sdk.Contains, literal.value
	}
	return "", nil
}

package expr

import (
	"math"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr/internal/kernel"
	"github.com/headwater/headwater/engine/internal/decimal"
)

var operators = map[string]kernel.Operator{
	"+": kernel.Add, "-": kernel.Subtract, "*": kernel.Multiply, "/": kernel.Divide, opDiv: kernel.Divide, "%": kernel.Remainder,
}

func defineNumbers() {
	for op := range operators {
		functions[op] = &function{fewest: 2, most: 2, check: checkArithmetic, kernel: arithmeticKernel, canFail: arithmeticCanFail, cheap: true}
	}
	for _, name := range []string{opNegate, "abs"} {
		functions[name] = &function{
			fewest: 1, most: 1, cheap: true,
			check: func(c *call) *Expr {
				if t := c.args[0].typ; isInterval(t) {
					c.name = c.args[0].daysMark()
					return c.returns(t)
				}
				return c.returns(c.number())
			},
			kernel:  func(e *Expr) kernel.Func { return kernel.Negate(e.typ, name == "abs") },
			canFail: func(e *Expr) bool { return !kernel.IsFloat(e.typ) && e.typ.ID() != arrow.DECIMAL128 },
		}
	}
	sugar("positive", 1, 1, func(c *call) *Expr {
		c.number()
		return c.args[0]
	})
	functions["round"] = (&function{fewest: 2, most: 2, check: checkRound, kernel: roundKernel, canFail: roundingCanFail}).optional(anInt(0))
	defineWhole("floor", math.Floor, decimal.Floor)
	defineWhole("ceil", math.Ceil, decimal.Ceiling)
	everywhere := math.NaN()
	define("sqrt", double, stateless(kernel.Math(math.Sqrt, everywhere)), double)
	define("exp", double, stateless(kernel.Math(math.Exp, everywhere)), double)
	define("ln", double, stateless(kernel.Math(math.Log, 0)), double)
	define("log2", double, stateless(kernel.Math(math.Log2, 0)), double)
	define("log10", double, stateless(kernel.Math(kernel.Log10, 0)), double)
	define("pow", double, stateless(kernel.Power), double, double)
	define("isnan", boolean, stateless(kernel.IsNaN), double).seesNulls = true
}

// number converts the first argument to a type that arithmetic takes, and returns that.
func (c *call) number() arrow.DataType {
	t := sparkType(c.args[0].typ)
	switch {
	case t.ID() == arrow.STRING, t.ID() == arrow.NULL:
		t = double
	case t.ID() == arrow.DECIMAL256:
		c.mismatch(0, "a double or a decimal of at most 38 digits")
	case !kernel.IsNumber(t):
		c.mismatch(0, "a number")
	}
	return c.need(0, t).typ
}

// typeBeside returns the type that e counts as in an operation with other.
// Beside a decimal, a whole number in the text has only the digits written.
func typeBeside(e, other *Expr) arrow.DataType {
	if e.text != "" && arrow.IsInteger(e.typ.ID()) && e.typ.ID() != arrow.INT8 && arrow.IsDecimal(sparkType(other.typ).ID()) {
		return &decimal.Type{Precision: int32(len(strings.TrimPrefix(textOf(e.value, 0), "-")))}
	}
	return e.typ
}

func checkArithmetic(c *call) *Expr {
	a, b := c.args[0], c.args[1]
	if isTemporal(a.typ) || isTemporal(b.typ) {
		return checkTimeArithmetic(c)
	}
	t := commonType(a.typ, b.typ)
	if t == nil || t.ID() != arrow.NULL && !kernel.IsNumber(t) {
		hint := ""
		if c.op == "+" && t != nil && t.ID() == arrow.STRING {
			hint = "; use || to join strings"
		}
		c.fail("needs numbers, not %s and %s%s", describe(a), describe(b), hint)
	}
	switch t = sparkType(t); {
	case arrow.IsDecimal(t.ID()):
		return checkDecimalArithmetic(c, t)
	case c.op == opDiv && kernel.IsFloat(t):
		c.fail("needs whole numbers or decimals, not %s and %s", describe(a), describe(b))
	case c.op == opDiv:
		t = bigint
	case c.op == "/", t.ID() == arrow.NULL:
		// A string beside a whole number is read as one, even to be divided.
		if a.typ.ID() == arrow.STRING {
			a = explicit(cast(a, t))
		} else if b.typ.ID() == arrow.STRING {
			b = explicit(cast(b, t))
		}
		t = double
	}
	c.args = []*Expr{cast(a, t), cast(b, t)}
	return c.returns(t)
}

func checkDecimalArithmetic(c *call, common arrow.DataType) *Expr {
	var types [2]*decimal.Type
	for i, e := range c.args {
		if types[i] = asDecimal(common); isExact(e.typ) {
			types[i] = asDecimal(sparkType(typeBeside(e, c.args[1-i])))
		}
		if types[i].Precision > decimal.MaxPrecision {
			c.mismatch(i, "a double or a decimal of at most 38 digits")
		}
	}
	a, b := types[0], types[1]
	c.args = []*Expr{cast(c.args[0], a), cast(c.args[1], b)}
	wholeA, wholeB, scale := a.Precision-a.Scale, b.Precision-b.Scale, max(a.Scale, b.Scale)
	switch c.op {
	case "*":
		return c.returns(decimal.Adjusted(a.Precision+b.Precision+1, a.Scale+b.Scale))
	case "/":
		scale = max(6, a.Scale+b.Precision+1)
		return c.returns(decimal.Adjusted(wholeA+b.Scale+scale, scale))
	case "%":
		return c.returns(decimal.Adjusted(min(wholeA, wholeB)+scale, scale))
	case opDiv:
		return c.returns(bigint)
	}
	return c.returns(decimal.Adjusted(max(wholeA, wholeB)+scale+1, scale))
}

func arithmeticKernel(e *Expr) kernel.Func {
	switch {
	case e.op == opDiv && e.args[0].typ.ID() == arrow.DECIMAL128:
		return kernel.DecimalQuotient()
	case kernel.IsInstant(e.typ) && e.args[1].typ.ID() == arrow.INTERVAL_MONTHS:
		return kernel.AddMonths(e.op == "-")
	}
	return kernel.Arithmetic(operators[e.op], e.typ)
}

func arithmeticCanFail(e *Expr) bool {
	if operators[e.op] >= kernel.Divide {
		if by := e.args[1]; by.op != opLiteral || strings.Trim(textOf(by.value, 0), "-0.") == "" {
			return true
		}
	}
	if t, ok := e.typ.(*decimal.Type); ok {
		return t.Precision == decimal.MaxPrecision
	}
	return !kernel.IsFloat(e.typ) && e.op != "%"
}

func checkRound(c *call) *Expr {
	t := c.number()
	places, ok := c.need(1, integer).asInt()
	switch {
	case c.args[1].isNull():
		return c.returns(t)
	case !ok || places < -decimal.MaxPrecision || places > decimal.MaxPrecision:
		c.mismatch(1, "a constant from -38 to 38")
	case t.ID() == arrow.FLOAT64:
		return c.returns(t)
	case t.ID() == arrow.FLOAT32:
		return c.castTo(c.as("round", c.castTo(c.args[0], double), c.args[1]), t)
	case arrow.IsInteger(t.ID()) && places >= 0:
		return c.args[0]
	case arrow.IsInteger(t.ID()):
		return c.castTo(c.as("round", c.castTo(c.args[0], asDecimal(t)), c.args[1]), t)
	}
	d := asDecimal(t)
	whole, scale := d.Precision-d.Scale+1, max(min(d.Scale, places), 0)
	return c.returns(decimal.Bounded(max(whole, 1-places)+scale, scale))
}

func roundKernel(e *Expr) kernel.Func {
	places, _ := e.args[1].asInt()
	if e.typ.ID() == arrow.FLOAT64 {
		return kernel.RoundFloats(places)
	}
	return kernel.RoundDecimals(places, decimal.HalfUp)
}

func roundingCanFail(e *Expr) bool {
	t, ok := e.typ.(*decimal.Type)
	return ok && t.Precision == decimal.MaxPrecision
}

// defineWhole adds floor or ceil.
func defineWhole(name string, ofDouble func(float64) float64, rounding decimal.Rounding) {
	functions[name] = &function{
		fewest: 1, most: 1,
		check: func(c *call) *Expr {
			switch t := c.number(); {
			case kernel.IsFloat(t):
				c.need(0, double)
				return c.returns(bigint)
			case arrow.IsInteger(t.ID()):
				return cast(c.args[0], bigint)
			case asDecimal(t).Scale == 0:
				return c.args[0]
			default:
				return c.returns(decimal.Bounded(asDecimal(t).Precision-asDecimal(t).Scale+1, 0))
			}
		},
		kernel: func(e *Expr) kernel.Func {
			if e.typ.ID() == arrow.INT64 {
				return kernel.Whole(ofDouble)
			}
			return kernel.RoundDecimals(0, rounding)
		},
		canFail: func(e *Expr) bool { return e.typ.ID() == arrow.INT64 },
	}
}

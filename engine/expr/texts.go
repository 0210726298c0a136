package expr

import (
	"math"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr/internal/kernel"
)

func defineTexts() {
	orBinary(define("length", integer, stateless(kernel.Length), str), integer)
	orBinary(define("substr", str, func(*Expr) kernel.Func { return kernel.Substring() }, str, integer, integer), arrow.BinaryTypes.Binary).optional(anInt(math.MaxInt32))
	sugar("left", 2, 2, func(c *call) *Expr { return c.as("substr", c.args[0], fixed(integer, int32(1)), c.args[1]) })
	sugar("right", 2, 2, func(c *call) *Expr {
		count := c.as("greatest", explicit(c.need(1, integer)), fixed(integer, int32(0)))
		return c.as("substr", c.args[0], c.as(opNegate, count), c.args[1])
	})
	define("lower", str, func(*Expr) kernel.Func { return kernel.ChangeCase(false) }, str)
	define("upper", str, func(*Expr) kernel.Func { return kernel.ChangeCase(true) }, str)
	define("trim", str, stateless(kernel.Trim(true, true)), str, str).fewest = 1
	define("ltrim", str, stateless(kernel.Trim(true, false)), str, str).fewest = 1
	define("rtrim", str, stateless(kernel.Trim(false, true)), str, str).fewest = 1
	define("lpad", str, stateless(kernel.Pad(true)), str, integer, str).optional(aString(" ")).failing()
	define("rpad", str, stateless(kernel.Pad(false)), str, integer, str).optional(aString(" ")).failing()
	define("replace", str, stateless(kernel.Replace), str, str, str).optional(aString(""))
	define("instr", integer, stateless(kernel.Position), str, str)
	define("split_part", str, stateless(kernel.SplitPart), str, str, integer).failing()
	functions["concat"] = &function{most: many, check: checkConcat, kernel: func(e *Expr) kernel.Func {
		if e.typ.ID() == arrow.LIST {
			return kernel.ConcatLists()
		}
		return kernel.Concat()
	}}
	functions["concat_ws"] = &function{fewest: 1, most: many, kernel: stateless(kernel.Join), seesNulls: true, check: func(c *call) *Expr {
		for i, arg := range c.args {
			if i == 0 || !arrow.TypeEqual(arg.typ, arrow.ListOf(str)) {
				c.need(i, str)
			}
		}
		return c.returns(str)
	}}

	matching := func(name string, compile func(string) (kernel.Matcher, error)) *function {
		return define(name, boolean, func(*Expr) kernel.Func { return kernel.Match(compile) }, str, str)
	}
	matching("startswith", kernel.Prefix)
	matching("endswith", kernel.Suffix)
	matching("contains", kernel.Containing)
	matching(opLike, kernel.Like).pattern(1, compiles(kernel.Like))
	regexp := compiles(kernel.CompileRegexp)
	matching(opRegexp, kernel.Regexp).pattern(1, regexp)
	define("split", arrow.ListOf(str), fresh(kernel.Split), str, str, integer).optional(anInt(-1)).pattern(1, regexp)
	withGroups(define("regexp_extract", str, fresh(kernel.Extract), str, str, integer), integer).optional(anInt(1)).pattern(1, regexp)
	withGroups(define("regexp_replace", str, fresh(kernel.ReplaceMatches), str, str, str), str).pattern(1, regexp)
}

// orBinary lets the first argument be binary.
func orBinary(f *function, result arrow.DataType) *function {
	check := f.check
	f.check = func(c *call) *Expr {
		if !isBytes(c.args[0].typ) {
			return check(c)
		}
		c.need(0, arrow.BinaryTypes.Binary)
		for i := 1; i < len(c.args); i++ {
			c.need(i, integer)
		}
		return c.returns(result)
	}
	return f
}

// withGroups checks that a literal third argument, of the given type, names
// only groups that a literal regular expression has.
func withGroups(f *function, third arrow.DataType) *function {
	check := f.check
	f.canFail = func(e *Expr) bool { return e.args[1].op != opLiteral || e.args[2].op != opLiteral }
	f.check = func(c *call) *Expr {
		groups := c.need(2, third)
		text, literal := c.args[1].asString()
		re, err := kernel.CompileRegexp(text)
		if !literal || err != nil {
			return check(c)
		}
		if group, ok := groups.asInt(); ok && (group < 0 || int(group) > re.NumSubexp()) {
			c.fail("asks for group %d, but %s has %d; group 0 is the whole match", group, shorten(quote(text)), re.NumSubexp())
		}
		if replacement, ok := groups.asString(); ok {
			if err := kernel.CheckReplacement(re, replacement); err != nil {
				fail(groups.offset, "%s cannot use %s: %v", c.op, shorten(quote(replacement)), err)
			}
		}
		return check(c)
	}
	return f
}

func checkConcat(c *call) *Expr {
	var t arrow.DataType = str
	switch {
	case slices.ContainsFunc(c.args, func(e *Expr) bool { return e.typ.ID() == arrow.LIST }):
		return c.returns(c.unify(0, 1))
	case len(c.args) > 0 && !slices.ContainsFunc(c.args, func(e *Expr) bool { return !isBytes(e.typ) }):
		t = arrow.BinaryTypes.Binary
	}
	var parts []*Expr
	for i := range c.args {
		if part := c.need(i, t); part.op == c.op {
			parts = append(parts, part.args...)
		} else {
			parts = append(parts, part)
		}
	}
	c.args = parts
	return c.returns(t)
}

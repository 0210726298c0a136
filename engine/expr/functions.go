package expr

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr/internal/kernel"
	"github.com/headwater/headwater/internal/suggest"
)

// A function is an operator or a named function.
type function struct {
	// fewest and most bound the number of arguments.
	fewest, most int
	// check converts the arguments and gives the node its type, or returns
	// another checked expression to take its place.
	check func(c *call) *Expr
	// kernel is nil if check always returns another expression.
	kernel func(e *Expr) kernel.Func
	// seesNulls says that a null argument need not make the result null.
	seesNulls bool
	// canFail is nil if no arguments make it fail.
	canFail func(e *Expr) bool
	// cheap says that it costs less than picking out the rows that need it.
	cheap bool
}

// many is the most arguments of a function that takes any number.
const many = math.MaxInt

// functions is filled in by init because checks call one another through it.
var functions = make(map[string]*function, 128)

func init() {
	defineLogic()
	defineNumbers()
	defineTexts()
	defineTimes()
	defineNested()
}

// aliases are other names for functions.
var aliases = map[string]string{
	"||": "concat", "add": "+", "subtract": "-", "multiply": "*", "divide": "/", "mod": "%", "negative": opNegate,
	"isnull": opIsNull, "isnotnull": opIsNotNull, "like": opLike, "rlike": opRegexp, "regexp_like": opRegexp,
	"nvl": "coalesce", "ifnull": "coalesce", "ceiling": "ceil", "power": "pow",
	"substring": "substr", "char_length": "length", "character_length": "length", "len": "length", "lcase": "lower", "ucase": "upper",
	"dayofmonth": "day", "date_diff": "datediff", "cardinality": "size", "array_size": "size",
}

// canonical returns the key of a parsed node's function. A name may start with try_.
func canonical(e *Expr) (string, flags) {
	name, lenient := strings.CutPrefix(e.op, "try_")
	if op, ok := aliases[name]; ok {
		name = op
	}
	_, infix := triedNames[name]
	switch {
	case functions[name] == nil, lenient && !infix && name != strings.ToLower(name):
		known := slices.Concat(slices.Collect(maps.Keys(functions)), slices.Collect(maps.Keys(aliases)), slices.Collect(maps.Keys(aggregateFunctions)))
		known = slices.DeleteFunc(known, func(name string) bool { return name[0] < 'a' || name[0] > 'z' })
		slices.Sort(known)
		fail(e.offset, "unknown function %.100s: %s", e.op, suggest.Hint(e.op[:min(len(e.op), 100)], known))
	case lenient:
		return name, e.flags | tried
	}
	return name, e.flags
}

// define adds a function whose parameters have fixed types.
func define(name string, result arrow.DataType, makeKernel func(*Expr) kernel.Func, parameters ...arrow.DataType) *function {
	functions[name] = &function{fewest: len(parameters), most: len(parameters), kernel: makeKernel, check: func(c *call) *Expr {
		for i := range c.args {
			c.need(i, parameters[i])
		}
		return c.returns(result)
	}}
	return functions[name]
}

// sugar adds a function that is written in terms of others.
func sugar(name string, fewest, most int, check func(c *call) *Expr) {
	functions[name] = &function{fewest: fewest, most: most, check: check}
}

// omitted is the label of an argument that was left out, and so is not printed.
const omitted = "(omitted)"

// optional lets the last argument be left out.
func (f *function) optional(otherwise func() *Expr) *function {
	check := f.check
	f.fewest--
	f.check = func(c *call) *Expr {
		if len(c.args) < f.most {
			arg := otherwise()
			arg.label, c.args = omitted, append(c.args, arg)
		}
		return check(c)
	}
	return f
}

// pattern says that an argument is compiled. A literal that does not compile is
// a mistake in the expression; any other may fail at run time.
func (f *function) pattern(i int, compile func(string) error) *function {
	check := f.check
	f.check = func(c *call) *Expr {
		if i < len(c.args) {
			if text, ok := c.need(i, str).asString(); ok {
				if err := compile(text); err != nil {
					fail(c.args[i].offset, "%s cannot use %s: %s", c.op, shorten(quote(text)), shorten(err.Error()))
				}
			}
		}
		return check(c)
	}
	if f.canFail == nil {
		f.canFail = func(e *Expr) bool { return e.args[i].op != opLiteral }
	}
	return f
}

func (f *function) failing() *function {
	f.canFail = always
	return f
}

func always(*Expr) bool { return true }

// compiles drops the result of a compiler.
func compiles[T any](compile func(string) (T, error)) func(string) error {
	return func(text string) error {
		_, err := compile(text)
		return err
	}
}

// stateless is for a kernel that all nodes can share.
func stateless(run kernel.Func) func(*Expr) kernel.Func {
	return func(*Expr) kernel.Func { return run }
}

// fresh is for a kernel that keeps scratch space.
func fresh(newKernel func() kernel.Func) func(*Expr) kernel.Func {
	return func(*Expr) kernel.Func { return newKernel() }
}

func anInt(x int32) func() *Expr { return func() *Expr { return fixed(integer, x) } }

func aString(s string) func() *Expr { return func() *Expr { return stringLiteral(s) } }

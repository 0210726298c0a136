// Package expr parses, checks and evaluates expressions, with the syntax and
// meaning of Spark SQL in ANSI mode.
//
// [Parse] turns text into a tree. [Check] resolves that against a schema, after
// which every node has a type and every conversion is a node of its own. A
// planner takes checked trees apart and puts them together ([Conjuncts],
// [Implied], [ToFilter]), and [Compile] and [CompileFilter] run them on batches.
package expr

import (
	"hash/maphash"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/sqltext"
)

// The limits on an expression.
const (
	maxLength = 1 << 20 // bytes of text
	maxDepth  = 1000
	maxSize   = 200_000 // nodes, counting what BETWEEN and its like repeat
)

// An Expr is an immutable tree. It may be shared by goroutines, and sent with encoding/gob.
type Expr struct {
	op    string // a key of functions, or of aggregateFunctions until it is checked
	args  []*Expr
	typ   arrow.DataType // nil until checked
	name  string         // of a column or field; wholeDays for such an interval
	value *column.Vector // the only row of a literal
	to    arrow.DataType // of a cast
	flags flags

	// What follows does not affect the value.
	offset   int
	implicit bool   // a cast, or its constant result, that nobody wrote
	text     string // how a literal was written
	label    string // the default name, where the tree no longer shows it

	size, depth int
	constant    bool
	hash        uint64
}

type flags uint8

const (
	tried    flags = 1 << iota // a row that fails is null
	distinct                   // an aggregate takes each value once
)

// The operations that are not written as calls. Those that are have lower-case names.
const (
	opColumn    = "COLUMN"
	opLiteral   = "LITERAL"
	opCast      = "CAST"
	opField     = "FIELD"
	opIndex     = "INDEX"
	opCase      = "CASE"
	opAnd       = "AND"
	opOr        = "OR"
	opNot       = "NOT"
	opIsNull    = "IS NULL"
	opIsNotNull = "IS NOT NULL"
	opIn        = "IN" // once checked, of a value and one literal list
	opLike      = "LIKE"
	opRegexp    = "RLIKE"
	opNegate    = "NEGATE"
	opDiv       = "DIV"
	opSame      = "<=>"
)

// wholeDays marks an interval counted in days, which leaves a date a date.
const wholeDays = "days"

var (
	boolean   = arrow.FixedWidthTypes.Boolean
	integer   = arrow.PrimitiveTypes.Int32
	bigint    = arrow.PrimitiveTypes.Int64
	double    = arrow.PrimitiveTypes.Float64
	str       = arrow.BinaryTypes.String
	date      = arrow.FixedWidthTypes.Date32
	timestamp = arrow.FixedWidthTypes.Timestamp_us
	duration  = arrow.FixedWidthTypes.Duration_us
	months    = arrow.FixedWidthTypes.MonthInterval
)

// An Error is a mistake in an expression, found by parsing or checking it.
type Error struct {
	// Offset is where, in bytes from the start of the parsed text.
	Offset  int
	Message string
}

func (e *Error) Error() string { return e.Message }

var seed = maphash.MakeSeed()

// build fills in what is derived from the rest of a node.
func build(e Expr) *Expr {
	e.size, e.depth, e.constant = 1, 1, e.op != opColumn
	e.hash = maphash.String(seed, e.op) + 3*maphash.String(seed, e.name)
	if e.value != nil {
		e.hash += maphash.String(seed, textOf(e.value, 0))
	}
	for _, arg := range e.args {
		e.size, e.depth, e.constant = min(e.size+arg.size, 1<<40), max(e.depth, arg.depth+1), e.constant && arg.constant
		e.hash = maphash.Comparable(seed, [2]uint64{e.hash, arg.hash})
	}
	return &e
}

// with returns e over other arguments.
func (e *Expr) with(args ...*Expr) *Expr {
	if slices.Equal(args, e.args) {
		return e
	}
	changed := *e
	changed.args = args
	return build(changed)
}

// equal reports whether two checked expressions compute the same in the same way.
func (e *Expr) equal(other *Expr) bool {
	if e == other {
		return true
	}
	return e.hash == other.hash && e.op == other.op && e.name == other.name && e.flags == other.flags &&
		arrow.TypeEqual(e.typ, other.typ) && slices.EqualFunc(e.args, other.args, (*Expr).equal) &&
		(e.value == nil || column.CompareRows(e.value, 0, other.value, 0) == 0)
}

func textOf(v *column.Vector, row int) string {
	if v.IsNull(row) {
		return "NULL"
	}
	return string(sqltext.Formatter(v)(nil, row))
}

// Column returns a checked reference to a column.
func Column(name string, t arrow.DataType) *Expr {
	return build(Expr{op: opColumn, name: name, typ: t})
}

// Literal returns a checked constant, with a copy of the first row of value.
func Literal(value *column.Vector) *Expr {
	v := value.Slice(0, 1)
	switch {
	case v.IsNull(0):
		v = column.New(v.Type)
		v.Narrow = v.Type.ID() == arrow.DECIMAL128
		v.AppendNulls(1)
	case v.Dict != nil:
		v = v.Plain(column.New(v.Type))
		v.Valid = nil
	default:
		v = v.Clone()
		v.Valid = nil
	}
	if v.Type.ID() == arrow.DECIMAL128 && v.Decimal(0).HighBits() == int64(v.Decimal(0).LowBits())>>63 {
		v.Narrow, v.Data = true, v.Data[:8]
	}
	return build(Expr{op: opLiteral, typ: v.Type, value: v})
}

func fixed[T any](t arrow.DataType, value T) *Expr {
	v := column.New(t)
	column.Extend[T](v, 1)[0] = value
	return Literal(v)
}

func stringLiteral(s string) *Expr {
	v := column.New(str)
	v.AppendString(s)
	return Literal(v)
}

func boolLiteral(b bool) *Expr {
	v := column.New(boolean)
	v.AppendBool(b)
	return Literal(v)
}

func null(t arrow.DataType) *Expr {
	v := column.New(t)
	v.AppendNulls(1)
	return Literal(v)
}

func (e *Expr) isNull() bool { return e.value != nil && e.value.IsNull(0) }

func (e *Expr) isBool(b bool) bool {
	return e.value != nil && e.typ.ID() == arrow.BOOL && !e.isNull() && e.value.Bool(0) == b
}

// asString returns the value of a string literal.
func (e *Expr) asString() (string, bool) {
	if e.value == nil || e.typ.ID() != arrow.STRING || e.isNull() {
		return "", false
	}
	return string(e.value.Bytes(0)), true
}

// asInt returns the value of an int literal.
func (e *Expr) asInt() (int32, bool) {
	if e.value == nil || e.typ.ID() != arrow.INT32 || e.isNull() {
		return 0, false
	}
	return column.Values[int32](e.value)[0], true
}

// Type returns the type of a checked expression.
func (e *Expr) Type() arrow.DataType { return e.typ }

// Size returns the number of nodes in e.
func (e *Expr) Size() int { return e.size }

// AsColumn returns the name of the column that e is, if it is no more than that.
func (e *Expr) AsColumn() (name string, ok bool) {
	if e.op != opColumn {
		return "", false
	}
	return e.name, true
}

// DefaultName returns the name for a checked expression that was given none:
// that of its column or field, or else its text.
func (e *Expr) DefaultName() string {
	switch {
	case e.label != "":
		return e.label
	case e.op == opColumn || e.op == opField:
		return e.name
	case e.op == opCast && (e.args[0].op == opColumn || e.args[0].op == opField):
		return e.args[0].name
	}
	return e.String()
}

// Columns returns the columns that e reads, sorted, each once.
func (e *Expr) Columns() []string {
	var names []string
	e.any(func(e *Expr) bool {
		if e.op == opColumn {
			names = append(names, e.name)
		}
		return false
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// any reports whether some node of e passes the test.
func (e *Expr) any(test func(*Expr) bool) bool {
	return test(e) || slices.ContainsFunc(e.args, func(arg *Expr) bool { return arg.any(test) })
}

// Substitute returns e with each column replaced by an expression of the same
// type, or kept where replace gives nil.
func (e *Expr) Substitute(replace func(column string) *Expr) *Expr {
	return e.rewrite(func(e *Expr) *Expr {
		if e.op == opColumn {
			return replace(e.name)
		}
		return nil
	})
}

// rewrite replaces the topmost nodes for which replace gives something.
func (e *Expr) rewrite(replace func(*Expr) *Expr) *Expr {
	if replaced := replace(e); replaced != nil {
		return replaced
	}
	return e.with(mapped(e.args, func(arg *Expr) *Expr { return arg.rewrite(replace) })...)
}

func mapped[From, To any](values []From, f func(From) To) []To {
	out := make([]To, len(values))
	for i, v := range values {
		out[i] = f(v)
	}
	return out
}

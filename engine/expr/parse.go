package expr

import (
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/sqltext"
)

// Parse reads an expression. Its error is an [*Error].
func Parse(text string) (e *Expr, err error) {
	defer catch(&err)
	p := newParser(text)
	parsed := p.expression()
	p.finish("an operator")
	return parsed, nil
}

// A Named is an expression and the name of its result.
type Named struct {
	Name string
	Expr *Expr
}

// ParseNamed reads "expression AS name". Without AS the name is empty. A lone *
// has that name and no expression.
func ParseNamed(text string) (named Named, err error) {
	defer catch(&err)
	p := newParser(text)
	if p.accept("*") {
		p.finish("nothing after *")
		return Named{Name: "*"}, nil
	}
	e := p.expression()
	if !p.accept("AS") {
		p.finish("an operator or AS")
		return Named{Expr: e}, nil
	}
	name := p.name()
	p.finish("nothing after the name (put a name with spaces in backquotes)")
	return Named{name, e}, nil
}

// A SortKey is an expression to sort by.
type SortKey struct {
	Expr                   *Expr
	Descending, NullsFirst bool
}

// ParseSortKey reads "expression [ASC | DESC] [NULLS FIRST | NULLS LAST]". By
// default a null is less than any value.
func ParseSortKey(text string) (key SortKey, err error) {
	defer catch(&err)
	p := newParser(text)
	e := p.expression()
	descending := !p.accept("ASC") && p.accept("DESC")
	first := p.accept("NULLS", "FIRST") || !p.accept("NULLS", "LAST") && !descending
	p.finish("ASC, DESC, NULLS FIRST or NULLS LAST")
	return SortKey{e, descending, first}, nil
}

// A parser descends through the levels of precedence, loosest first.
type parser struct {
	lexer
	depth int
}

func newParser(text string) *parser {
	if len(text) > maxLength {
		fail(0, "the expression is longer than the limit of %d bytes", maxLength)
	}
	p := &parser{lexer: lexer{source: text}}
	p.seek(0)
	return p
}

func (p *parser) finish(expected string) {
	if p.kind != endOfText {
		p.expected(expected)
	}
}

// bounded builds a node, unless that passes a limit.
func bounded(e Expr) *Expr {
	built := build(e)
	if built.depth > maxDepth {
		tooDeep(e.offset)
	}
	if built.size > maxSize {
		fail(e.offset, "the expression has more than the limit of %d parts", maxSize)
	}
	return built
}

func tooDeep(offset int) {
	fail(offset, "the expression nests more than the limit of %d levels deep", maxDepth)
}

func node(offset int, op string, args ...*Expr) *Expr {
	return bounded(Expr{op: op, args: args, offset: offset})
}

// nested guards each path by which the parser calls itself.
func (p *parser) nested(parse func() *Expr) *Expr {
	if p.depth++; p.depth > maxDepth {
		tooDeep(p.start)
	}
	e := parse()
	p.depth--
	return e
}

func (p *parser) expression() *Expr {
	return p.nested(func() *Expr {
		return p.joined(opOr, func() *Expr { return p.joined(opAnd, p.negation) })
	})
}

func (p *parser) joined(op string, operand func() *Expr) *Expr {
	parts := []*Expr{operand()}
	at := p.start
	for p.accept(op) {
		parts = append(parts, operand())
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return node(at, op, parts...)
}

func (p *parser) negation() *Expr {
	if at := p.start; p.accept("NOT") || p.accept("!") {
		return node(at, opNot, p.nested(p.negation))
	}
	return p.predicate()
}

func (p *parser) predicate() *Expr {
	e := p.binary(comparing)
	at := p.start
	if p.accept("IS") {
		return p.test(at, e)
	}
	negated := p.accept("NOT")
	switch {
	case p.accept("BETWEEN"):
		low := p.binary(comparing)
		p.expect("AND")
		e = node(at, opAnd, node(at, ">=", e, low), node(at, "<=", e, p.binary(comparing)))
	case p.accept("IN"):
		p.expect("(")
		e = node(at, opIn, append([]*Expr{e}, p.list()...)...)
		p.expect(")")
	case p.accept("LIKE"):
		e = node(at, opLike, e, p.likePattern())
	case p.accept("ILIKE"):
		e = node(at, opLike, node(at, "lower", e), node(at, "lower", p.likePattern()))
	case p.accept("RLIKE"), p.accept("REGEXP"):
		e = node(at, opRegexp, e, p.binary(comparing))
	case negated:
		p.expected("BETWEEN, IN, LIKE or RLIKE")
	}
	if negated {
		return node(at, opNot, e)
	}
	return e
}

// test reads what follows IS.
func (p *parser) test(at int, e *Expr) *Expr {
	negated := p.accept("NOT")
	switch {
	case p.accept("NULL"), p.accept("UNKNOWN"):
		if negated {
			return node(at, opIsNotNull, e)
		}
		return node(at, opIsNull, e)
	case p.is("TRUE"), p.is("FALSE"):
		e = node(at, opSame, e, p.primary())
	case p.accept("DISTINCT", "FROM"):
		e, negated = node(at, opSame, e, p.binary(comparing)), !negated
	default:
		p.expected("NULL, TRUE, FALSE or DISTINCT FROM")
	}
	if negated {
		return node(at, opNot, e)
	}
	return e
}

// likePattern respells a pattern that has an ESCAPE of its own with backslashes.
func (p *parser) likePattern() *Expr {
	pattern := p.binary(comparing)
	at := p.start
	if !p.accept("ESCAPE") {
		return pattern
	}
	text, literal := pattern.asString()
	escape, _ := p.primary().asString()
	if !literal || len([]rune(escape)) != 1 {
		fail(at, "ESCAPE needs a pattern in quotes before it, and one character in quotes after it")
	}
	if escape == `\` {
		return pattern
	}
	plain := escape
	if escape == "%" || escape == "_" {
		plain = `\` + escape
	}
	return written(stringLiteral(strings.NewReplacer(escape+escape, plain, escape, `\`, `\`, `\\`).Replace(text)), pattern.offset)
}

// The levels of precedence.
const (
	disjunction = iota + 1
	conjunction
	negating
	testing
	comparing
	adding
	multiplying
	prefixed
	primary
)

func precedence(op string) int {
	switch op {
	case opOr:
		return disjunction
	case opAnd:
		return conjunction
	case opNot:
		return negating
	case opIsNull, opIsNotNull, opIn, opLike, opRegexp:
		return testing
	case "=", "<>", "<", "<=", ">", ">=", opSame:
		return comparing
	case "+", "-", "||":
		return adding
	case "*", "/", "%", opDiv:
		return multiplying
	case opNegate:
		return prefixed
	}
	return primary
}

func (p *parser) binary(level int) *Expr {
	if level == prefixed {
		return p.unary()
	}
	e := p.binary(level + 1)
	for p.kind == symbol || p.is(opDiv) {
		op := strings.ToUpper(p.text)
		switch op {
		case "==":
			op = "="
		case "!=":
			op = "<>"
		}
		if precedence(op) != level {
			break
		}
		e = node(p.next().start, op, e, p.binary(level+1))
	}
	return e
}

func (p *parser) unary() *Expr {
	at := p.start
	switch {
	case p.accept("+"):
		return node(at, "positive", p.nested(p.unary))
	case !p.accept("-"):
		return p.postfix(p.primary())
	case p.kind == numeral:
		return p.postfix(number(at, "-"+p.next().text))
	}
	return node(at, opNegate, p.nested(p.unary))
}

func (p *parser) postfix(e *Expr) *Expr {
	for {
		switch at := p.start; {
		case p.accept("."):
			at = p.start
			e = bounded(Expr{op: opField, name: p.name(), args: []*Expr{e}, offset: at})
		case p.accept("["):
			e = node(at, opIndex, e, p.expression())
			p.expect("]")
		case p.accept("::"):
			e = bounded(Expr{op: opCast, to: p.dataType(), args: []*Expr{e}, offset: at})
		default:
			return e
		}
	}
}

func (p *parser) name() string {
	if p.kind != word && p.kind != quotedName || p.text == "" {
		p.expected("a name, bare or in backquotes")
	}
	return p.next().text
}

func (p *parser) dataType() arrow.DataType {
	t, rest, err := sqltext.CutType(p.source[p.start:])
	if err != nil {
		fail(p.start, "%v", err)
	}
	p.seek(len(p.source) - len(rest))
	return t
}

func (p *parser) list() []*Expr {
	items := []*Expr{p.expression()}
	for p.accept(",") {
		items = append(items, p.expression())
	}
	return items
}

// isReserved reports whether a name needs backquotes to be taken for a column.
func isReserved(name string) bool {
	return slices.ContainsFunc([]string{"AND", "OR", "NOT", "NULL", "TRUE", "FALSE", "CASE", "WHEN", "THEN", "ELSE", "AS", "DISTINCT"},
		func(reserved string) bool { return strings.EqualFold(name, reserved) })
}

func (p *parser) primary() *Expr {
	at := p.start
	switch {
	case p.kind == numeral:
		return number(at, p.next().text)
	case p.kind == quotedText:
		return written(stringLiteral(p.next().text), at)
	case p.kind == quotedName:
		return bounded(Expr{op: opColumn, name: p.next().text, offset: at})
	case p.accept("("):
		e := p.expression()
		p.expect(")")
		return e
	case p.accept("NULL"):
		return written(null(arrow.Null), at)
	case p.is("TRUE"), p.is("FALSE"):
		return written(boolLiteral(strings.EqualFold(p.next().text, "TRUE")), at)
	case p.accept("CASE"):
		return p.caseWhen(at)
	case p.kind != word || isReserved(p.text):
		p.expected("a column, a value or a function")
	}
	name := p.next().text
	if p.accept("(") {
		e := p.call(at, strings.ToLower(name))
		p.expect(")")
		return p.filtered(e)
	}
	if e := p.typedLiteral(at, strings.ToLower(name)); e != nil {
		return e
	}
	return bounded(Expr{op: opColumn, name: name, offset: at})
}

// caseWhen gives conditions and values in turn, and last the value of ELSE.
func (p *parser) caseWhen(at int) *Expr {
	var (
		subject *Expr
		args    []*Expr
	)
	if !p.is("WHEN") {
		subject = p.expression()
	}
	for p.expect("WHEN"); len(args) == 0 || p.accept("WHEN"); {
		condition := p.expression()
		if subject != nil {
			condition = node(condition.offset, "=", subject, condition)
		}
		p.expect("THEN")
		args = append(args, condition, p.expression())
	}
	otherwise := written(null(arrow.Null), at)
	if p.accept("ELSE") {
		otherwise = p.expression()
	}
	p.expect("END")
	return node(at, opCase, append(args, otherwise)...)
}

// call reads what is between the brackets of a call.
func (p *parser) call(at int, name string) *Expr {
	e := Expr{op: name, offset: at}
	switch {
	case name == "cast" || name == "try_cast":
		e.op, e.args = opCast, []*Expr{p.expression()}
		p.expect("AS")
		if e.to = p.dataType(); name == "try_cast" {
			e.flags = tried
		}
	case name == "extract":
		part := written(stringLiteral(p.name()), at)
		p.expect("FROM")
		e.op, e.args = "date_part", []*Expr{part, p.expression()}
	case name == "count" && p.accept("*"):
	case p.is(")") && name != "count":
	default:
		if p.accept("DISTINCT") {
			e.flags = distinct
		}
		e.args = p.list()
		if (name == "substring" || name == "substr") && len(e.args) == 1 && p.accept("FROM") {
			if e.args = append(e.args, p.expression()); p.accept("FOR") {
				e.args = append(e.args, p.expression())
			}
		}
	}
	return bounded(e)
}

// filtered reads the FILTER of an aggregate, which leaves out rows as a null does.
func (p *parser) filtered(e *Expr) *Expr {
	if _, ok := aggregateFunctions[e.op]; !ok || len(e.args) > 1 || !p.accept("FILTER", "(", "WHERE") {
		return e
	}
	value := append(slices.Clone(e.args), boolLiteral(true))[0]
	e = e.with(node(e.offset, opCase, p.expression(), value, written(null(arrow.Null), e.offset)))
	p.expect(")")
	return e
}

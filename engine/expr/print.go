package expr

import (
	"fmt"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr/internal/kernel"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/sqltext"
)

// String returns text that parses to an expression with the same meaning. It
// leaves out the casts that checking would put back.
func (e *Expr) String() string {
	var p printer
	p.print(e, 0)
	return p.String()
}

type printer struct{ strings.Builder }

// triedNames are the names of operators in the form of try_add(a, b).
var triedNames = map[string]string{"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "%": "mod"}

// visible skips implicit casts.
func (e *Expr) visible() *Expr {
	for e.op == opCast && e.implicit {
		e = e.args[0]
	}
	return e
}

// print puts e in brackets if it binds more loosely than least.
func (p *printer) print(e *Expr, least int) {
	e = e.visible()
	level := precedence(e.op)
	if e.flags&tried != 0 {
		level = primary
	}
	if level < least {
		p.WriteString("(")
		defer p.WriteString(")")
	}
	switch {
	case e.op == opNot:
		p.around("NOT ", e.args[0], primary, "")
	case e.op == opNegate && e.args[0].visible().op == opLiteral:
		p.around("-(", e.args[0], 0, ")")
	case e.op == opNegate:
		p.around("-", e.args[0], primary, "")
	case e.op == opIsNull || e.op == opIsNotNull:
		p.around("", e.args[0], adding, " "+e.op)
	case e.op == opIn && e.typ != nil:
		p.around("", e.args[0], adding, " IN ("+e.args[1].text+")")
	case e.op == opIn:
		p.around("", e.args[0], adding, " IN ")
		p.list(e.args[1:])
	case level < primary:
		first, others := level, level+1
		if level == testing || level == comparing {
			first, others = adding, adding
		}
		p.print(e.args[0], first)
		for _, arg := range e.args[1:] {
			p.around(" "+e.op+" ", arg, others, "")
		}
	default:
		p.primary(e)
	}
}

func (p *printer) around(before string, e *Expr, least int, after string) {
	p.WriteString(before)
	p.print(e, least)
	p.WriteString(after)
}

func (p *printer) list(args []*Expr) {
	p.WriteString("(")
	p.items(args)
	p.WriteString(")")
}

func (p *printer) items(args []*Expr) {
	for i, arg := range args {
		if arg.label == omitted {
			break
		}
		if i > 0 {
			p.WriteString(", ")
		}
		p.print(arg, 0)
	}
}

func (p *printer) primary(e *Expr) {
	switch e.op {
	case opColumn:
		p.WriteString(quoteName(e.name))
	case opLiteral:
		p.WriteString(e.spelling())
	case opField:
		p.around("", e.args[0], primary, "."+sqltext.QuoteName(e.name))
	case opIndex:
		p.print(e.args[0], primary)
		p.around("[", e.args[1], 0, "]")
	case opCast:
		if e.flags&tried != 0 {
			p.WriteString("TRY_")
		}
		p.around("CAST(", e.args[0], 0, " AS "+sqltext.TypeName(e.to)+")")
	case opCase:
		p.WriteString("CASE")
		last := len(e.args) - 1
		for i := 0; i < last; i += 2 {
			p.around(" WHEN ", e.args[i], 0, " THEN ")
			p.print(e.args[i+1], 0)
		}
		if e.args[last].text != "NULL" {
			p.around(" ELSE ", e.args[last], 0, "")
		}
		p.WriteString(" END")
	default:
		p.call(e)
	}
}

func (p *printer) call(e *Expr) {
	if e.flags&tried != 0 {
		p.WriteString("try_")
	}
	if name, ok := triedNames[e.op]; ok {
		p.WriteString(name)
	} else {
		p.WriteString(e.op)
	}
	p.WriteString("(")
	if e.flags&distinct != 0 {
		p.WriteString("DISTINCT ")
	}
	if p.items(e.args); e.op == "count" && len(e.args) == 0 {
		p.WriteString("*")
	}
	p.WriteString(")")
}

func quoteName(name string) string {
	switch {
	case name == sdk.FileNameColumn:
		return name
	case isReserved(name):
		return "`" + name + "`"
	}
	return sqltext.QuoteName(name)
}

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

// spelling returns the text of a literal.
func (e *Expr) spelling() string {
	switch {
	case e.text != "":
		return e.text
	case e.name == wholeDays && !e.isNull():
		return fmt.Sprintf("INTERVAL %d DAY", column.Values[int64](e.value)[0]/kernel.Day)
	}
	return spell(e.value, 0)
}

// spell returns an expression that has the value and the very type of a row.
func spell(v *column.Vector, row int) string {
	text, exact := spellValue(v, row)
	if exact {
		return text
	}
	return "CAST(" + text + " AS " + sqltext.TypeName(v.Type) + ")"
}

// spellValue returns the shortest literal for a value, and whether that has its type.
func spellValue(v *column.Vector, row int) (text string, exact bool) {
	if v.IsNull(row) {
		return "NULL", v.Type.ID() == arrow.NULL
	}
	if column.KindOf(v.Type) == column.Nested {
		return spellNested(v, row), false
	}
	text = textOf(v, row)
	special := text == "NaN" || strings.HasSuffix(text, "Infinity")
	switch id, name := v.Type.ID(), sqltext.TypeName(v.Type); {
	case id == arrow.BOOL, id == arrow.INT32, id == arrow.INTERVAL_MONTHS, arrow.TypeEqual(v.Type, duration):
		return text, true
	case id == arrow.INT64:
		return text + "L", true
	case id == arrow.FLOAT64 && !special:
		return text + "D", true
	case id == arrow.STRING:
		return quote(text), true
	case id == arrow.BINARY || id == arrow.FIXED_SIZE_BINARY:
		return fmt.Sprintf("X'%X'", text), id == arrow.BINARY
	case id == arrow.DATE32, id == arrow.TIMESTAMP && !strings.Contains(name, "("):
		return strings.ToUpper(name) + " " + quote(text), true
	case arrow.IsInteger(id), id == arrow.DECIMAL128, id == arrow.DURATION:
		return text, false
	}
	return quote(text), false
}

func spellNested(v *column.Vector, row int) string {
	var parts []string
	if t, ok := v.Type.(*arrow.StructType); ok {
		for i, f := range t.Fields() {
			parts = append(parts, quote(f.Name), spell(v.Children[i], row))
		}
		return "named_struct(" + strings.Join(parts, ", ") + ")"
	}
	maker, columns := "array(", v.Children
	if v.Type.ID() == arrow.MAP {
		maker, columns = "map(", v.Children[0].Children
	}
	for i := v.Offsets[row]; i < v.Offsets[row+1]; i++ {
		for _, c := range columns {
			parts = append(parts, spell(c, int(i)))
		}
	}
	return maker + strings.Join(parts, ", ") + ")"
}

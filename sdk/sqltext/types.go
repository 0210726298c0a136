package sqltext

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/internal/suggest"
	"github.com/headwater/headwater/sdk/column"
)

type namedType struct {
	name string
	arrow.DataType
}

// plainTypes lists each type's own name ahead of its aliases, and a name ahead
// of any that is its first word.
var plainTypes = []namedType{
	{"boolean", arrow.FixedWidthTypes.Boolean}, {"tinyint", arrow.PrimitiveTypes.Int8}, {"smallint", arrow.PrimitiveTypes.Int16},
	{"int", arrow.PrimitiveTypes.Int32}, {"bigint", arrow.PrimitiveTypes.Int64}, {"float", arrow.PrimitiveTypes.Float32},
	{"double", arrow.PrimitiveTypes.Float64}, {"string", arrow.BinaryTypes.String}, {"binary", arrow.BinaryTypes.Binary},
	{"date", arrow.FixedWidthTypes.Date32}, {"timestamp", arrow.FixedWidthTypes.Timestamp_us},
	{"timestamp_ntz", &arrow.TimestampType{Unit: arrow.Microsecond}},
	{"utinyint", arrow.PrimitiveTypes.Uint8}, {"usmallint", arrow.PrimitiveTypes.Uint16},
	{"uint", arrow.PrimitiveTypes.Uint32}, {"ubigint", arrow.PrimitiveTypes.Uint64},
	{"float16", arrow.FixedWidthTypes.Float16}, {"date64", arrow.FixedWidthTypes.Date64}, {"void", arrow.Null},
	{"interval day to second", arrow.FixedWidthTypes.Duration_us}, {"interval year to month", arrow.FixedWidthTypes.MonthInterval},
	{"interval day to millisecond", arrow.FixedWidthTypes.DayTimeInterval}, {"interval", arrow.FixedWidthTypes.MonthDayNanoInterval},

	{"bool", arrow.FixedWidthTypes.Boolean}, {"byte", arrow.PrimitiveTypes.Int8}, {"short", arrow.PrimitiveTypes.Int16},
	{"integer", arrow.PrimitiveTypes.Int32}, {"long", arrow.PrimitiveTypes.Int64}, {"real", arrow.PrimitiveTypes.Float32},
	{"varchar", arrow.BinaryTypes.String}, {"char", arrow.BinaryTypes.String}, {"text", arrow.BinaryTypes.String},
	{"timestamp_ltz", arrow.FixedWidthTypes.Timestamp_us}, {"time", arrow.FixedWidthTypes.Time64us},
	{"decimal", defaultDecimal}, {"dec", defaultDecimal}, {"numeric", defaultDecimal}, {"decimal256", &arrow.Decimal256Type{Precision: 10}},
}

var defaultDecimal = &arrow.Decimal128Type{Precision: 10}

// TypeName returns the name of a logical type: bigint, decimal(15,2),
// array<string>, struct<a:int>. Types that Spark lacks have names in its style,
// such as ubigint, binary(16), and timestamp(9) for nanoseconds.
func TypeName(t arrow.DataType) string {
	switch t := t.(type) {
	case *arrow.Decimal128Type:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case *arrow.Decimal256Type:
		if t.Precision <= 38 {
			return fmt.Sprintf("decimal256(%d,%d)", t.Precision, t.Scale)
		}
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case *arrow.FixedSizeBinaryType:
		return fmt.Sprintf("binary(%d)", t.ByteWidth)
	case *arrow.TimestampType:
		if t.TimeZone == "" {
			return withUnit("timestamp_ntz", t.Unit)
		}
		return withUnit("timestamp", t.Unit)
	case *arrow.DurationType:
		return withUnit("interval day to second", t.Unit)
	case *arrow.Time32Type:
		return fmt.Sprintf("time(%d)", 3*t.Unit)
	case *arrow.Time64Type:
		return fmt.Sprintf("time(%d)", 3*t.Unit)
	case *arrow.MapType:
		return "map<" + TypeName(t.KeyType()) + "," + TypeName(t.ItemType()) + ">"
	case *arrow.ListType:
		return "array<" + TypeName(t.Elem()) + ">"
	case *arrow.StructType:
		parts := make([]string, t.NumFields())
		for i, f := range t.Fields() {
			parts[i] = QuoteName(f.Name) + ":" + TypeName(f.Type)
		}
		return "struct<" + strings.Join(parts, ",") + ">"
	}
	if i := slices.IndexFunc(plainTypes, func(p namedType) bool { return p.ID() == t.ID() }); i >= 0 {
		return plainTypes[i].name
	}
	return t.String()
}

func withUnit(name string, unit arrow.TimeUnit) string {
	if unit == arrow.Microsecond {
		return name
	}
	return fmt.Sprintf("%s(%d)", name, 3*unit)
}

// QuoteName puts a name in backquotes, unless it is ASCII letters, digits and
// underscores and does not start with a digit.
func QuoteName(name string) string {
	if name != "" && name[0] > '9' && !strings.ContainsFunc(name, func(r rune) bool { return r > 'z' || !isWordByte(byte(r)) }) {
		return name
	}
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

func isWordByte(c byte) bool { return c|0x20-'a' < 26 || c-'0' <= 9 || c == '_' || c >= 0x80 }

// ParseType is the inverse of [TypeName]. It takes any letter case, and the
// usual aliases such as integer, long, numeric and varchar(20).
func ParseType(text string) (arrow.DataType, error) {
	t, rest, err := CutType(text)
	if err == nil && strings.TrimSpace(rest) != "" {
		return nil, fmt.Errorf("unexpected %.20q after the type %s", strings.TrimSpace(rest), TypeName(t))
	}
	return t, err
}

// CutType reads the type that text starts with, and returns what follows it.
func CutType(text string) (t arrow.DataType, rest string, err error) {
	p := typeParser{rest: text}
	if t = p.dataType(0); p.err != nil {
		return nil, "", p.err
	}
	return t, p.rest, nil
}

// ParseSchema reads names and types, as in "id BIGINT, tags ARRAY<STRING>".
func ParseSchema(text string) (*arrow.Schema, error) {
	p := typeParser{rest: text}
	fields := p.fields(0)
	if strings.TrimSpace(p.rest) != "" {
		p.expected("a comma")
	}
	if p.err != nil {
		return nil, p.err
	}
	return arrow.NewSchema(fields, nil), nil
}

// maxTypeDepth is how deeply types may nest.
const maxTypeDepth = 100

// A typeParser keeps its first error, and reads nothing after it.
type typeParser struct {
	rest string
	err  error
}

func (p *typeParser) fail(format string, args ...any) {
	if p.err == nil {
		p.rest, p.err = "", fmt.Errorf(format, args...)
	}
}

func (p *typeParser) expected(what string) {
	if rest := strings.TrimSpace(p.rest); rest != "" {
		p.fail("expected %s at %.20q", what, rest)
	}
	p.fail("expected %s at the end", what)
}

func (p *typeParser) skip(symbol string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimLeft(p.rest, " \t\r\n"), symbol)
	return found
}

func (p *typeParser) expect(symbol string) {
	if !p.skip(symbol) {
		p.expected(symbol)
	}
}

func (p *typeParser) word() string {
	p.skip("")
	end := 0
	for end < len(p.rest) && isWordByte(p.rest[end]) {
		end++
	}
	word := p.rest[:end]
	p.rest = p.rest[end:]
	return word
}

func (p *typeParser) skipWords(words string) bool {
	ahead := *p
	for word := range strings.SplitSeq(words, " ") {
		if !strings.EqualFold(ahead.word(), word) {
			return false
		}
	}
	*p = ahead
	return true
}

func (p *typeParser) name() string {
	if !p.skip("`") {
		word := p.word()
		if word == "" {
			p.expected("a name")
		}
		return word
	}
	var parts []string
	for more := true; more; p.rest, more = strings.CutPrefix(p.rest, "`") {
		part, rest, closed := strings.Cut(p.rest, "`")
		if parts, p.rest = append(parts, part), rest; !closed {
			p.expected("a closing backquote")
		}
	}
	return strings.Join(parts, "`")
}

func (p *typeParser) fields(depth int) (fields []arrow.Field) {
	seen := map[string]bool{}
	for more := true; more; more = p.skip(",") {
		name := p.name()
		if seen[name] && depth == 0 {
			p.fail("the name %s is given twice", name)
		}
		seen[name] = true
		p.skip(":")
		fields = append(fields, column.Field(name, p.dataType(depth)))
		p.skipWords("not null")
	}
	return fields
}

func (p *typeParser) dataType(depth int) arrow.DataType {
	if depth > maxTypeDepth {
		p.fail("the type nests more than %d levels deep", maxTypeDepth)
	}
	var t arrow.DataType
	switch {
	case p.skipWords("array"):
		p.expect("<")
		t = arrow.ListOf(p.dataType(depth + 1))
	case p.skipWords("map"):
		p.expect("<")
		key := p.dataType(depth + 1)
		p.expect(",")
		t = arrow.MapOf(key, p.dataType(depth+1))
	case p.skipWords("struct"):
		if p.expect("<"); p.skip(">") {
			return arrow.StructOf()
		}
		t = arrow.StructOf(p.fields(depth + 1)...)
	default:
		return p.flatType()
	}
	p.expect(">")
	return t
}

func (p *typeParser) flatType() arrow.DataType {
	var names []string
	for _, plain := range plainTypes {
		if !p.skipWords(plain.name) {
			names = append(names, plain.name)
			continue
		}
		if !p.skip("(") {
			return plain.DataType
		}
		var sizes []int32
		for more := true; more; more = p.skip(",") {
			sign := ""
			if p.skip("-") {
				sign = "-"
			}
			size, err := strconv.ParseInt(sign+p.word(), 10, 32)
			if err != nil {
				p.fail("the size of %s must be a whole number", plain.name)
			}
			sizes = append(sizes, int32(size))
		}
		p.expect(")")
		return p.sized(plain, sizes)
	}
	if word := p.word(); word != "" {
		p.fail("unknown type %.40s: %s", word, suggest.Hint(word, append([]string{"decimal", "array", "map", "struct"}, names...)))
	}
	p.expected("a type")
	return arrow.Null
}

// sized applies the numbers in brackets after a type's name.
func (p *typeParser) sized(t namedType, sizes []int32) arrow.DataType {
	size, unit := sizes[0], arrow.TimeUnit(sizes[0]/3)
	switch id := t.ID(); {
	case arrow.IsDecimal(id):
		scale := append(sizes, 0)[1]
		if len(sizes) > 2 || size < 1 || size > 76 || scale < -38 || scale > size {
			p.fail("a decimal has a precision from 1 to 76, and a scale no greater")
		}
		if size > 38 || id == arrow.DECIMAL256 {
			return &arrow.Decimal256Type{Precision: size, Scale: scale}
		}
		return &arrow.Decimal128Type{Precision: size, Scale: scale}
	case len(sizes) > 1 || size < 0:
	case id == arrow.STRING:
		return t.DataType
	case id == arrow.BINARY && size > 0 && size <= 1<<20:
		return &arrow.FixedSizeBinaryType{ByteWidth: int(size)}
	case id != arrow.TIMESTAMP && id != arrow.TIME64 && id != arrow.DURATION:
	case size > 9 || size%3 != 0:
		p.fail("%s keeps 0, 3, 6 or 9 digits of a second", t.name)
	case id == arrow.TIMESTAMP:
		return &arrow.TimestampType{Unit: unit, TimeZone: t.DataType.(*arrow.TimestampType).TimeZone}
	case id == arrow.DURATION:
		return &arrow.DurationType{Unit: unit}
	case unit <= arrow.Millisecond:
		return &arrow.Time32Type{Unit: unit}
	default:
		return &arrow.Time64Type{Unit: unit}
	}
	p.fail("the type %s does not take that size", t.name)
	return arrow.Null
}

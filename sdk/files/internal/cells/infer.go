package cells

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/sqltext"
)

// A Guess narrows down the type of a column as it sees cells. The zero value
// has seen none.
type Guess struct {
	seen, notBoolean, notNumber, notDate bool
	// Each spelling is tried until a cell rules it out.
	numbers [len(marks)]numberGuess
	dates   [len(orders)]dateGuess
	// example is a cell that two spellings read differently.
	example string
	comma   bool // a cell holds one
	parser  Parser
}

var (
	marks  = [...]byte{0, '.', ','}
	orders = [...]DateOrder{"", DayFirst, MonthFirst, YearFirst}

	micros = &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}
	nanos  = &arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "UTC"}
)

type numberGuess struct {
	out                           bool
	whole, fraction               int // the most digits
	notInt64, notDouble, floating bool
}

type dateGuess struct{ out, clock, notMicros, notNanos bool }

// Observe takes note of a cell. Blank ones say nothing. With plain, only the
// spellings of programs count.
func (g *Guess) Observe(cell []byte, plain bool) {
	if g.notBoolean && g.notNumber && g.notDate {
		return
	}
	if cell = Trim(cell); len(cell) == 0 {
		return
	}
	g.seen = true
	if !g.notBoolean {
		_, ok := trueOrFalse(cell)
		g.notBoolean = !ok
	}
	if !g.notNumber {
		g.observeNumber(cell, plain)
		g.notNumber = g.numbers[0].out && g.numbers[1].out && g.numbers[2].out
	}
	if !g.notDate {
		g.observeDate(cell, plain)
		g.notDate = !slices.ContainsFunc(g.dates[:], func(d dateGuess) bool { return !d.out })
	}
}

func (g *Guess) observeNumber(cell []byte, plain bool) {
	x, scale, usual := plainNumber(cell, Span{0, int32(len(cell))})
	if usual && uint64(x+1e15) >= 2e15 {
		_, usual = longDouble(x, scale)
	}
	for i := range g.numbers {
		n := &g.numbers[i]
		switch {
		case n.out || plain && i > 0:
			n.out = true
		case usual && (scale == 0 || marks[i] != ','):
			digits, _ := cutSign(cell)
			n.whole, n.fraction, n.notInt64 = max(n.whole, len(digits)-scale-min(scale, 1)), max(n.fraction, scale), n.notInt64 || scale > 0
			if g.example == "" && scale > 0 {
				g.example = string(cell)
			}
		case isNonFinite(cell):
			n.floating = true
		default:
			g.parser.Spelling = Spelling{Inferred: true, Decimal: marks[i]}
			text, s, ok := g.parser.number(cell)
			if n.out = !ok; ok {
				n.observe(text, s)
				g.comma = g.comma || bytes.IndexByte(cell, ',') >= 0
				if g.example == "" && s.fraction > 0 {
					g.example = string(cell)
				}
			}
		}
	}
}

func (n *numberGuess) observe(text []byte, s shape) {
	n.whole, n.fraction, n.floating = max(n.whole, s.whole), max(n.fraction, s.fraction), n.floating || s.exponent
	if !n.notInt64 {
		_, ok := sqltext.ParseInt(text)
		n.notInt64 = !ok
	}
	if !n.notDouble && (s.exponent || s.whole+s.fraction > 15) {
		f, _ := sqltext.ParseFloat(text, 64)
		n.notDouble = math.IsInf(f, 0) || !keepsDigits(f, text, s)
	}
}

// typeOf returns the first type that keeps every digit, if any does.
func (n *numberGuess) typeOf() arrow.DataType {
	const maxDigits = 38
	switch {
	case n.out || n.whole+n.fraction == 0:
	case !n.notInt64 && !n.floating:
		return arrow.PrimitiveTypes.Int64
	case !n.notDouble && (n.floating || n.fraction > 0):
		return arrow.PrimitiveTypes.Float64
	case !n.floating && n.whole+n.fraction <= maxDigits:
		return &arrow.Decimal128Type{Precision: maxDigits, Scale: int32(n.fraction)}
	}
	return nil
}

func (g *Guess) observeDate(cell []byte, plain bool) {
	if len(cell) == isoDateLength && !g.dates[0].out && (cell[0] == '2' && cell[1] < '2' || cell[0] == '1' && cell[1] > '6') {
		if _, ok := isoDate(cell); ok { // which every order reads alike, and every unit holds
			return
		}
	}
	var first int64
	read, iso := false, false
	for i := range g.dates {
		d := &g.dates[i]
		if d.out = d.out || plain && i > 0; d.out {
			continue
		}
		if iso { // which every order reads alike
			d.clock, d.notMicros, d.notNanos = g.dates[0].clock, g.dates[0].notMicros, g.dates[0].notNanos
			continue
		}
		g.parser.Spelling = Spelling{Order: orders[i]}
		x, inMicros := g.parser.timestamp(cell, micros)
		_, inNanos := g.parser.timestamp(cell, nanos)
		d.clock = d.clock || bytes.IndexByte(cell, ':') >= 0
		d.notMicros, d.notNanos = d.notMicros || !inMicros, d.notNanos || !inNanos
		if d.out = d.notMicros && d.notNanos; d.out {
			continue
		}
		if !read {
			first, read, iso = x, true, i == 0
		} else if x != first && g.example == "" {
			g.example = string(cell)
		}
	}
}

func (d *dateGuess) typeOf() arrow.DataType {
	switch {
	case !d.clock:
		return arrow.FixedWidthTypes.Date32
	case d.notMicros:
		return nanos
	}
	return micros
}

// IsNumber reports whether every cell was a number as programs write it.
func (g *Guess) IsNumber() bool { return g.numbers[0].typeOf() != nil }

// Hints settle what the cells of one column leave open.
type Hints struct {
	// Decimal and Order are the user's choice, if any.
	Decimal byte
	Order   DateOrder
	// Delimiter parts the cells: a semicolon goes with decimal commas.
	Delimiter byte

	// What other columns of the table have shown.
	points, commas bool
	orders         []DateOrder
}

// Learn notes the spellings that one column of the table leaves no doubt about.
func (h *Hints) Learn(g *Guess) {
	point, comma := &g.numbers[1], &g.numbers[2]
	h.points = h.points || !point.out && comma.out && point.fraction > 0
	h.commas = h.commas || !comma.out && point.out && comma.fraction > 0
	if fit := g.orders(); len(fit) == 1 && !slices.Contains(h.orders, fit[0]) {
		h.orders = append(h.orders, fit[0])
	}
}

func (g *Guess) orders() (fit []DateOrder) {
	for i, d := range g.dates[1:] {
		if !d.out && g.seen {
			fit = append(fit, orders[i+1])
		}
	}
	return fit
}

// Resolve returns the type of the column and its spelling. Where the cells can
// be read in two ways, its error names the option that chooses.
func (g *Guess) Resolve(h Hints) (arrow.DataType, Spelling, error) {
	spelling := Spelling{Inferred: true}
	switch fit := g.orders(); {
	case !g.seen:
		return arrow.BinaryTypes.String, spelling, nil
	case !g.notBoolean:
		return arrow.FixedWidthTypes.Boolean, spelling, nil
	case !g.dates[0].out:
		return g.dates[0].typeOf(), spelling, nil
	case len(fit) == 0:
		return g.resolveNumber(h)
	case slices.Contains(fit, h.Order):
		spelling.Order = h.Order
	case h.Order != "":
		return nil, spelling, fmt.Errorf("its dates are not in the order %s, which the option date_order gives", h.Order)
	case len(fit) == 1:
		spelling.Order = fit[0]
	case len(h.orders) == 1 && slices.Contains(fit, h.orders[0]):
		spelling.Order = h.orders[0]
	case g.example == "" && len(fit) == len(orders)-1, len(g.example) >= isoDateLength && g.example[2] == '.' && g.example[5] == '.' && countDigits([]byte(g.example[6:])) == 4:
		spelling.Order = DayFirst // as all who write dots have it
	default:
		return nil, spelling, fmt.Errorf("its dates%s can be read in more than one order: set the option date_order to dmy, mdy or ymd", suchAs(g.example))
	}
	return g.dates[slices.Index(orders[:], spelling.Order)].typeOf(), spelling, nil
}

func suchAs(example string) string {
	if example == "" {
		return ""
	}
	return fmt.Sprintf(", such as %q,", example)
}

func (g *Guess) resolveNumber(h Hints) (t arrow.DataType, spelling Spelling, err error) {
	plain, point, comma := g.numbers[0].typeOf(), g.numbers[1].typeOf(), g.numbers[2].typeOf()
	points, commas := h.points && !h.commas, h.commas && !h.points && h.Delimiter != ','
	if h.Decimal != 0 {
		points, commas = h.Decimal == '.', h.Decimal == ','
	}
	spelling.Inferred = true
	switch {
	case comma != nil && commas:
		t, spelling.Decimal = comma, ','
	case plain != nil && (comma == nil || g.example == "" || points || h.Delimiter != ';'):
		t = plain
	case point != nil && (points && (g.comma || h.Decimal != 0) || comma == nil && (g.comma || g.numbers[1].fraction > 0)):
		t, spelling.Decimal = point, '.'
	case comma == nil || g.example == "" || h.Decimal != 0:
		t = arrow.BinaryTypes.String // digits in groups, with no fraction in sight, may be an address
	case point == nil && h.Delimiter != ',':
		t, spelling.Decimal = comma, ','
	default:
		err = fmt.Errorf(`%q can be read in more than one way: set the option decimal to "." or ","`, g.example)
	}
	return t, spelling, err
}

// FolderType returns the type of the values of key=value folders: as in Spark,
// but a string unless the type spells each number as the folder does.
func FolderType(values []string) arrow.DataType {
	var g Guess
	for _, value := range values {
		if g.Observe([]byte(value), true); len(Trim([]byte(value))) != len(value) || value == "" {
			return arrow.BinaryTypes.String
		}
	}
	t, _, _ := g.Resolve(Hints{})
	if !g.IsNumber() && g.notBoolean {
		return t
	}
	for _, t := range []arrow.DataType{arrow.PrimitiveTypes.Int32, t} {
		respelt := func(value string) bool {
			v := column.New(t)
			return AppendText(v, value) != nil || string(sqltext.Formatter(v)(nil, 0)) != value
		}
		if len(values) > 0 && !slices.ContainsFunc(values, respelt) {
			return t
		}
	}
	return arrow.BinaryTypes.String
}

package cells

import (
	"bytes"
	"encoding/binary"
	"strings"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/sqltext"
)

// A DateOrder says how to read a date such as 01/02/03. Under the empty order
// only ISO 8601 is a date.
type DateOrder string

// The orders.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
	YearFirst  DateOrder = "ymd"
)

const (
	isoDateLength = 10
	secondsPerDay = 24 * 60 * 60
)

// isoDate reads the 2024-02-29 that text starts with.
func isoDate(text []byte) (int32, bool) {
	const dashes = 0xff00_00ff_0000_0000
	w := binary.LittleEndian.Uint64(text) ^ 0x2d30_302d_3030_3030
	tensOfDays, days := text[8]-'0', text[9]-'0'
	if nonDigits(w) != 0 || w&dashes != 0 || tensOfDays > 9 || days > 9 {
		return 0, false
	}
	w = w*10 + w>>8
	year, month, day := int(w&0xff*100+w>>16&0xff), int(w>>40&0xff), int(tensOfDays*10+days)
	if uint(month-1) > 11 || day == 0 || day > 28 && day > sqltext.DaysIn(year, month) {
		return 0, false
	}
	return int32(sqltext.Days(year, month, day)), true
}

// iso returns a date, and any time after it, in ISO 8601, and where the time starts.
func (p *Parser) iso(cell []byte) (text []byte, clock int, ok bool) {
	clock = isoDateLength
	if len(cell) > isoDateLength && (cell[0] == '+' || cell[0] == '-') { // a year beyond 0000 to 9999
		clock = 1 + countDigits(cell[1:]) + len("-01-01")
		return cell, clock, clock > isoDateLength && clock <= len(cell) && cell[clock-3] == '-' && cell[clock-6] == '-'
	}
	if p.Order != "" {
		p.scratch, ok = respellDate(p.scratch[:0], cell, p.Order)
		if cell = p.scratch; !ok {
			return nil, 0, false
		}
	}
	if len(cell) >= isoDateLength {
		_, ok = isoDate(cell)
	}
	return cell, clock, ok
}

func (p *Parser) date(cell []byte) (int32, bool) {
	text, clock, ok := p.iso(cell)
	if !ok {
		return 0, false
	}
	days, ok := sqltext.ParseDate(text)
	return days, ok && len(bytes.Trim(text[clock:], "T 0:.Z")) == 0 // midnight loses nothing
}

func (p *Parser) timestamp(cell []byte, t *arrow.TimestampType) (int64, bool) {
	if x, ok := isoTimestamp(cell, t.Unit); ok {
		return x, true
	}
	text, clock, ok := p.iso(cell)
	if !ok || len(text) > clock && !isClock(text[clock+1:], t.Unit) {
		return 0, false
	}
	if t.TimeZone == "" {
		return sqltext.ParseTimestampNTZ(text, t.Unit)
	}
	return sqltext.ParseTimestamp(text, t.Unit)
}

// isoTimestamp reads 2024-02-29 13:05:00, perhaps with a T, a fraction and a Z.
func isoTimestamp(cell []byte, unit arrow.TimeUnit) (int64, bool) {
	const colons = 0x0000_ff00_00ff_0000
	if len(cell) < len("2024-02-29 13:05:00") || cell[10] != ' ' && cell[10] != 'T' {
		return 0, false
	}
	days, ok := isoDate(cell)
	w := binary.LittleEndian.Uint64(cell[11:]) ^ 0x3030_3a30_303a_3030
	pairs := w*10 + w>>8
	hour, minute, second := int64(pairs&0xff), int64(pairs>>24&0xff), int64(pairs>>48&0xff)
	if !ok || nonDigits(w) != 0 || w&colons != 0 || hour > 23 || minute > 59 || second > 59 {
		return 0, false
	}
	rest, nanos := cell[19:], 0
	if len(rest) > 1 && rest[0] == '.' {
		n := countDigits(rest[1:])
		if n > 3*int(unit) {
			return 0, false
		}
		for _, c := range rest[1 : 1+n] {
			nanos = nanos*10 + int(c-'0')
		}
		rest, nanos = rest[1+n:], nanos*int(tens[9-n])
	}
	x, ok := sqltext.Instant(int64(days)*secondsPerDay+hour*3600+minute*60+second, nanos, unit)
	return x, ok && (len(rest) == 0 || string(rest) == "Z")
}

// isClock reports whether text starts with hours and minutes, and has no digit finer than unit.
func isClock(text []byte, unit arrow.TimeUnit) bool {
	if n := countDigits(text); n == 0 || n == len(text) || text[n] != ':' {
		return false
	}
	_, fraction, _ := bytes.Cut(text, []byte("."))
	return len(bytes.TrimRight(fraction[:countDigits(fraction)], "0")) <= 3*int(unit)
}

func timeOfDay(cell []byte, unit arrow.TimeUnit) (int64, bool) {
	x, ok := sqltext.ParseTime(cell, unit)
	return x, ok && isClock(cell, unit)
}

// A datePart is a number, or the name of a month.
type datePart struct {
	value, digits int // no digits for a name
	after         byte
}

// cutDate reads the three parts that text starts with.
func cutDate(text []byte) (parts [3]datePart, rest []byte, ok bool) {
	for i := range parts {
		part, n := &parts[i], countDigits(text)
		if n > 4 {
			return parts, nil, false
		}
		for _, c := range text[:n] {
			part.value = part.value*10 + int(c-'0')
		}
		if part.digits = n; n == 0 {
			for n < len(text) && text[n]|0x20-'a' < 26 {
				n++
			}
			if part.value = monthOf(text[:n]); part.value == 0 {
				return parts, nil, false
			}
		}
		if text = text[n:]; i < 2 {
			rest = bytes.TrimLeft(text, "-/., ")
			if len(rest) == len(text) || len(text)-len(rest) > 2 {
				return parts, nil, false
			}
			part.after, text = text[0], rest
		}
	}
	return parts, text, true
}

func monthOf(name []byte) int {
	for month := time.January; month <= time.December; month++ {
		if full := month.String(); len(name) >= 3 && len(name) <= len(full) && strings.EqualFold(full[:len(name)], string(name)) {
			return int(month)
		}
	}
	return 0
}

// respellDate appends a date, and any time after it, in ISO 8601. The order
// matters only where the text leaves it open.
func respellDate(dst, text []byte, order DateOrder) ([]byte, bool) {
	parts, rest, ok := cutDate(text)
	a, b, c := parts[0], parts[1], parts[2]
	named := a.digits == 0 || b.digits == 0
	if !ok || c.digits == 0 || !named && (a.after != b.after || a.after == ' ' || a.after == ',') {
		return dst, false
	}
	year, month, day := c, b, a
	switch {
	case a.digits == 0:
		month, day = a, b
	case a.digits == 4, !named && order == YearFirst:
		year, day = a, c
	case !named && order == MonthFirst:
		month, day = a, b
	}
	// Without its zeros, 1.2.24 is a version.
	if year.digits == 2 && (named || a.after == '/' || month.digits == 2 && day.digits == 2) {
		year.digits, year.value = 4, 1969+(year.value+31)%100 // as POSIX has it
	}
	if year.digits != 4 || day.digits == 0 || day.digits > 2 || month.digits > 2 {
		return dst, false
	}
	dst = append(sqltext.AppendPadded(dst, uint64(year.value), 4), '-')
	dst = append(sqltext.AppendPadded(dst, uint64(month.value), 2), '-')
	if dst = sqltext.AppendPadded(dst, uint64(day.value), 2); len(rest) == 0 {
		return dst, true
	}
	clock := bytes.TrimLeft(rest, "T, ")
	return respellClock(append(dst, ' '), clock), len(clock) < len(rest)
}

// respellClock appends a time, on the 24-hour clock if it ends with AM or PM.
func respellClock(dst, clock []byte) []byte {
	n, end := countDigits(clock), len(clock)-2
	if n == 0 || n > 2 || end < n || clock[end+1]|0x20 != 'm' || clock[end]|0x20 != 'a' && clock[end]|0x20 != 'p' {
		return append(dst, clock...)
	}
	hour, _ := sqltext.ParseUint(clock[:n])
	if hour > 12 {
		return append(dst, clock...)
	}
	if hour %= 12; clock[end]|0x20 == 'p' {
		hour += 12
	}
	return append(sqltext.AppendPadded(dst, hour, 2), Trim(clock[n:end])...)
}

// Package timepattern writes and reads times in UTC by Spark's pattern letters,
// such as yyyy-MM-dd'T'HH:mm:ss.SSSXXX.
package timepattern

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/sqltext"
)

// A Pattern is a sequence of fields and literal texts.
type Pattern []element

type element struct {
	letter   byte // 0 for literal text, and '[' for an optional section
	count    int
	text     string
	optional Pattern
}

// maxLength is the longest pattern, in bytes.
const maxLength = 1000

// widest returns how often a letter may repeat: not at all if it is unknown.
func widest(letter byte) int {
	switch letter {
	case 'a', 'F':
		return 1
	case 'd', 'H', 'h', 'k', 'K', 'm', 's', 'V':
		return 2
	case 'D', 'G':
		return 3
	case 'M', 'L', 'E', 'Q', 'q', 'z', 'O':
		return 4
	case 'X', 'x', 'Z':
		return 5
	case 'y':
		return 6
	case 'S':
		return 9
	}
	return 0
}

// Compile reads a pattern for [Pattern.Append].
func Compile(text string) (Pattern, error) { return compile(text, "") }

// CompileForParsing reads a pattern for [Pattern.Parse].
func CompileForParsing(text string) (Pattern, error) { return compile(text, "EFQqG") }

func compile(text, forbidden string) (Pattern, error) {
	if len(text) > maxLength {
		return nil, fmt.Errorf("a time pattern longer than %d bytes", maxLength)
	}
	p, rest, err := section(text, forbidden)
	if err == nil && rest != "" {
		return nil, errors.New("a time pattern with ] before [")
	}
	return p, err
}

// section reads up to a closing bracket.
func section(text, forbidden string) (p Pattern, rest string, err error) {
	for text != "" && text[0] != ']' {
		e := element{letter: text[0]}
		switch {
		case e.letter == '[':
			if e.optional, text, err = section(text[1:], forbidden); err != nil {
				return nil, "", err
			}
			text = strings.TrimPrefix(text, "]")
		case e.letter == '\'':
			var parts []string
			for strings.HasPrefix(text, "'") {
				part, after, closed := strings.Cut(text[1:], "'")
				if parts, text = append(parts, part), after; !closed {
					return nil, "", errors.New("a time pattern with an unclosed quote")
				}
			}
			if e = (element{text: strings.Join(parts, "'")}); e.text == "" {
				e.text = "'"
			}
		case e.letter|0x20-'a' >= 26:
			e, text = element{text: text[:1]}, text[1:]
		default:
			e.count = len(text) - len(strings.TrimLeft(text, text[:1]))
			if e.count > widest(e.letter) {
				return nil, "", fmt.Errorf("the unknown field %s in a time pattern (fields are as in yyyy-MM-dd HH:mm:ss.SSS; quote other letters)", text[:e.count])
			}
			if strings.Contains(forbidden, text[:1]) {
				return nil, "", fmt.Errorf("the field %s, which can be written but not read, in a time pattern", text[:e.count])
			}
			text = text[e.count:]
		}
		p = append(p, e)
	}
	return p, text, nil
}

// name abbreviates the name of a month or day, unless the field has four letters.
func (e *element) name(full string) string {
	if e.count < 4 {
		return full[:3]
	}
	return full
}

// Append appends a time given in microseconds since 1970.
func (p Pattern) Append(dst []byte, micros int64) []byte {
	const microsPerDay = 86400e6
	days := micros/microsPerDay + micros%microsPerDay>>63
	ofDay := int(micros - days*microsPerDay)
	year, month, day := sqltext.Civil(int32(days))
	hour := ofDay / 3600e6
	for i := range p {
		e, number := &p[i], -1
		switch e.letter {
		case 0:
			dst = append(dst, e.text...)
		case '[':
			dst = e.optional.Append(dst, micros)
		case 'y':
			if number = max(year, -year); e.count == 2 {
				number %= 100
			} else if year < 0 {
				dst = append(dst, '-')
			} else if e.count == 4 && year > 9999 {
				dst = append(dst, '+')
			}
		case 'G':
			dst = append(dst, either(year > 0, "AD", "BC")...)
		case 'M', 'L':
			if number = month; e.count > 2 {
				dst, number = append(dst, e.name(time.Month(month).String())...), -1
			}
		case 'Q', 'q':
			if number = (month + 2) / 3; e.count > 2 {
				quarter := [...]string{"1st quarter", "2nd quarter", "3rd quarter", "4th quarter"}[number-1]
				dst, number = append(dst, either(e.count == 3, "Q"+quarter[:1], quarter)...), -1
			}
		case 'd':
			number = day
		case 'D':
			number = int(days-sqltext.Days(year, 1, 1)) + 1
		case 'F':
			number = (day-1)%7 + 1
		case 'E':
			dst = append(dst, e.name(time.Weekday((days%7+11)%7).String())...)
		case 'a':
			dst = append(dst, either(hour < 12, "AM", "PM")...)
		case 'H':
			number = hour
		case 'k':
			number = (hour+23)%24 + 1
		case 'K':
			number = hour % 12
		case 'h':
			number = (hour+11)%12 + 1
		case 'm':
			number = ofDay / 60e6 % 60
		case 's':
			number = ofDay / 1e6 % 60
		case 'S':
			dst = sqltext.AppendPadded(dst, uint64(ofDay%1e6*1000), 9)[:len(dst)+e.count]
		default:
			dst = append(dst, e.utc()...)
		}
		if number >= 0 {
			dst = sqltext.AppendPadded(dst, uint64(number), e.count)
		}
	}
	return dst
}

func either(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}

// utc returns what a field for a zone shows.
func (e *element) utc() string {
	switch e.letter {
	case 'X':
		return "Z"
	case 'x':
		return [...]string{"+00", "+0000", "+00:00", "+0000", "+00:00"}[e.count-1]
	case 'Z':
		return [...]string{"+0000", "+0000", "+0000", "GMT", "Z"}[e.count-1]
	case 'O':
		return "GMT"
	}
	return either(e.count == 4, "Coordinated Universal Time", "UTC")
}

// A reading is what has been made of a text so far.
type reading struct {
	rest, zone                  []byte
	year, month, day, dayOfYear int
	hour, minute, second, nanos int
	afternoon                   bool
}

// Parse returns the microseconds since 1970 that all of text stands for.
func (p Pattern) Parse(text []byte) (int64, bool) {
	r := reading{rest: text, year: 1970, month: 1, day: 1}
	if !r.all(p) || len(r.rest) > 0 || r.day > sqltext.DaysIn(r.year, r.month) || r.dayOfYear > 337+sqltext.DaysIn(r.year, 2) {
		return 0, false
	}
	days := sqltext.Days(r.year, r.month, r.day)
	if r.dayOfYear > 0 {
		days = sqltext.Days(r.year, 1, r.dayOfYear)
	}
	if r.afternoon && r.hour < 12 {
		r.hour += 12
	}
	seconds := days*86400 + int64(r.hour*3600+r.minute*60+r.second)
	if r.zone != nil {
		offset, ok := sqltext.ZoneOffset(r.zone, seconds)
		if seconds -= offset; !ok {
			return 0, false
		}
	}
	return sqltext.Instant(seconds, r.nanos, arrow.Microsecond)
}

func (r *reading) all(p Pattern) bool {
	for i := range p {
		if !r.field(&p[i], p[i+1:]) {
			return false
		}
	}
	return true
}

func (r *reading) word(want string) bool {
	found := len(r.rest) >= len(want) && strings.EqualFold(string(r.rest[:len(want)]), want)
	if found {
		r.rest = r.rest[len(want):]
	}
	return found
}

// number reads a field of fewest to most digits. It leaves enough of them for
// the numbers of fixed width that follow at once, as in Hmmss.
func (r *reading) number(into *int, fewest, most, least, greatest int, next Pattern) bool {
	n := 0
	for n < len(r.rest) && r.rest[n]-'0' <= 9 {
		n++
	}
	for i := 0; fewest < most && i < len(next) && next[i].count > 1 && next[i].isNumber(); i++ {
		n -= next[i].count
	}
	if n = min(n, most); n < fewest {
		return false
	}
	*into = 0
	for _, c := range r.rest[:n] {
		*into = *into*10 + int(c-'0')
	}
	r.rest = r.rest[n:]
	return *into >= least && *into <= greatest
}

func (e *element) isNumber() bool {
	return strings.IndexByte("ydDHhkKms", e.letter) >= 0 || (e.letter == 'M' || e.letter == 'L') && e.count <= 2
}

func (r *reading) field(e *element, next Pattern) (ok bool) {
	switch e.letter {
	case 0:
		return r.word(e.text)
	case '[':
		if before := *r; !r.all(e.optional) {
			*r = before
		}
		return true
	case 'y':
		if e.count == 1 || e.count == 3 {
			return r.number(&r.year, e.count, 6, 0, 999999, next)
		}
		if ok = r.number(&r.year, e.count, e.count, 0, 999999, nil); e.count == 2 {
			r.year += 2000
		}
		return ok
	case 'M', 'L':
		if e.count <= 2 {
			return r.number(&r.month, e.count, 2, 1, 12, next)
		}
		for r.month = 1; r.month <= 12; r.month++ {
			if r.word(e.name(time.Month(r.month).String())) {
				return true
			}
		}
		return false
	case 'd':
		return r.number(&r.day, e.count, 2, 1, 31, next)
	case 'D':
		return r.number(&r.dayOfYear, e.count, 3, 1, 366, next)
	case 'a':
		r.afternoon = r.word("PM")
		return r.afternoon || r.word("AM")
	case 'H':
		return r.number(&r.hour, e.count, 2, 0, 23, next)
	case 'K':
		return r.number(&r.hour, e.count, 2, 0, 11, next)
	case 'h', 'k':
		period := 12
		if e.letter == 'k' {
			period = 24
		}
		ok = r.number(&r.hour, e.count, 2, 1, period, next)
		r.hour %= period
		return ok
	case 'm':
		return r.number(&r.minute, e.count, 2, 0, 59, next)
	case 's':
		return r.number(&r.second, e.count, 2, 0, 59, next)
	case 'S':
		before := len(r.rest)
		ok = r.number(&r.nanos, 1, e.count, 0, 1e9, nil)
		for range 9 - (before - len(r.rest)) {
			r.nanos *= 10
		}
		return ok
	}
	end := 0
	for end < len(r.rest) && (r.rest[end]|0x20-'a' < 26 || strings.IndexByte("+-:/_0123456789", r.rest[end]) >= 0) {
		end++
	}
	r.zone, r.rest = r.rest[:end], r.rest[end:]
	return end > 0
}

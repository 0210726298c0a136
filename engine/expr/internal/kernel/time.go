package kernel

import (
	"fmt"
	"math"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr/internal/timepattern"
	"github.com/headwater/headwater/engine/internal/decimal"
	"github.com/headwater/headwater/engine/internal/simd"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/sqltext"
)

// The lengths of units of time, in microseconds.
const (
	Second = 1_000_000
	Minute = 60 * Second
	Hour   = 60 * Minute
	Day    = 24 * Hour
)

func floorDiv(x, by int64) int64 { return x/by + x%by>>63 }

func floorMod(x, by int64) int64 { return x%by + x%by>>63&by }

// IsInstant reports whether t is a date or a timestamp.
func IsInstant(t arrow.DataType) bool {
	return t.ID() == arrow.DATE32 || t.ID() == arrow.DATE64 || t.ID() == arrow.TIMESTAMP
}

// IsClock reports whether t is a time of day.
func IsClock(t arrow.DataType) bool { return t.ID() == arrow.TIME32 || t.ID() == arrow.TIME64 }

// perDay returns how many steps of a date, time or duration make a day.
func perDay(t arrow.DataType) int64 {
	switch t := t.(type) {
	case arrow.TemporalWithUnit:
		return Day / Second * sqltext.PerSecond(t.TimeUnit())
	case *arrow.Date64Type:
		return Day / 1000
	}
	return 1
}

func castTimes(from, to arrow.DataType) Func {
	timestamp, seconds := arrow.FixedWidthTypes.Timestamp_us, decimal.Bounded(19, 6)
	switch source, target := from.ID(), to.ID(); {
	case source == arrow.TIMESTAMP && target == arrow.DATE64:
		return via(from, arrow.FixedWidthTypes.Date32, to)
	case IsInstant(from) && IsInstant(to), IsClock(from) && IsClock(to), source == arrow.DURATION && target == source:
		return chain(widen(column.KindOf(from)), bigint, chain(rescale(perDay(from), perDay(to)), bigint, fromBigint(to)))
	case source == arrow.TIMESTAMP && arrow.IsInteger(target):
		return chain(rescale(perDay(from), Day/Second), bigint, Cast(bigint, to))
	case source == arrow.TIMESTAMP && IsNumber(to):
		exact, view := decimal.Bounded(19, 3*int32(from.(*arrow.TimestampType).Unit)), column.Vector{Narrow: true}
		return chain(func(c *Call) { view.Data, c.view = c.args[0].Data, &view }, exact, Cast(exact, to))
	case arrow.IsInteger(source) && target == arrow.TIMESTAMP:
		return chain(Cast(from, bigint), bigint, rescale(Day/Second, perDay(to)))
	case IsFloat(from) && target == arrow.TIMESTAMP:
		return chain(chain(Cast(from, double), double, func(c *Call) {
			checked(c, outOfRange, func(x float64) (int64, bool) { return int64(x * Second), math.Abs(x*Second) < 1<<63 })
		}), timestamp, Cast(timestamp, to))
	case source == arrow.DECIMAL128 && target == arrow.TIMESTAMP:
		return chain(chain(RoundDecimals(6, decimal.TowardZero), seconds, func(c *Call) {
			eachValue(c, outOfRange, func(i int) (int64, bool) {
				x := c.args[0].Decimal(i)
				return int64(x.LowBits()), x.HighBits() == int64(x.LowBits())>>63
			})
		}), timestamp, Cast(timestamp, to))
	}
	return nil
}

// rescale converts 64-bit counts between units, given as steps a day, and rounds down.
func rescale(from, to int64) Func {
	switch {
	case from == to:
		return relabel
	case from == Day && to == 1: // a constant divisor is several times faster
		return func(c *Call) {
			out := output[int64](c)
			for i, x := range column.Values[int64](c.args[0])[:len(out)] {
				out[i] = floorDiv(x, Day)
			}
		}
	case from > to:
		by := from / to
		return func(c *Call) { unary(c, func(x int64) int64 { return floorDiv(x, by) }) }
	}
	by := []int64{to / from}
	return func(c *Call) {
		if !bulk(Multiply, output[int64](c), column.Values[int64](c.args[0])[:c.n], by) {
			checked(c, outOfRange, func(x int64) (int64, bool) { return product(x, by[0]) })
		}
	}
}

func parseTimes(to arrow.DataType) Func {
	switch t := to.(type) {
	case *arrow.Date32Type:
		return parsed(sqltext.ParseDate)
	case *arrow.Date64Type:
		return via(text, arrow.FixedWidthTypes.Date32, to)
	case *arrow.TimestampType:
		if t.TimeZone == "" {
			return parsed(func(s []byte) (int64, bool) { return sqltext.ParseTimestampNTZ(s, t.Unit) })
		}
		return parsed(func(s []byte) (int64, bool) { return sqltext.ParseTimestamp(s, t.Unit) })
	case *arrow.Time32Type:
		return via(text, arrow.FixedWidthTypes.Time64us, to)
	case *arrow.Time64Type:
		return parsed(func(s []byte) (int64, bool) { return sqltext.ParseTime(s, t.Unit) })
	}
	return nil
}

// OfDate returns a function of a date's place in the calendar.
// It remembers its answers for the 89 years from 1970, once it meets enough rows.
func OfDate(part func(days int32) int) Func {
	var (
		known []int32 // by date: one more than the answer, or zero until it is computed
		words []int64
	)
	return func(c *Call) {
		if known == nil && c.n >= 1000 {
			known = make([]int32, 1<<15)
		}
		out, days := output[int32](c), column.Values[int32](c.args[0])
		words = column.Resize(words[:0], len(out))
		if simd.Widen(words, days); simd.Index(out, words, known, 0) {
			return
		}
		for i, answer := range out {
			if answer >= 0 {
				continue
			}
			if out[i] = int32(part(days[i])); uint(days[i]) < uint(len(known)) {
				known[days[i]] = out[i] + 1
			}
		}
	}
}

// Year is the year of a date.
func Year(days int32) int {
	year, _, _ := sqltext.Civil(days)
	return year
}

// Month is the month of a date, from 1.
func Month(days int32) int {
	_, month, _ := sqltext.Civil(days)
	return month
}

// DayOfMonth is the day of a date, from 1.
func DayOfMonth(days int32) int {
	_, _, day := sqltext.Civil(days)
	return day
}

// Quarter is the quarter of a date, from 1.
func Quarter(days int32) int { return (Month(days) + 2) / 3 }

// Weekday is 0 for Monday and 6 for Sunday.
func Weekday(days int32) int { return int(floorMod(int64(days)+3, 7)) }

// DayOfWeek is 1 for Sunday and 7 for Saturday.
func DayOfWeek(days int32) int { return (Weekday(days)+1)%7 + 1 }

// DayOfYear is 1 for 1 January.
func DayOfYear(days int32) int { return int(int64(days)-sqltext.Days(Year(days), 1, 1)) + 1 }

// WeekOfYear is the ISO week, which belongs to the year of its Thursday.
func WeekOfYear(days int32) int { return (DayOfYear(days-int32(Weekday(days))+3) + 6) / 7 }

// LastDay is the last date of a date's month.
func LastDay(days int32) int {
	year, month, day := sqltext.Civil(days)
	return int(days) - day + sqltext.DaysIn(year, month)
}

// OfClock gives the [Hour], [Minute] or [Second] of a time in microseconds.
func OfClock(unit int64) Func {
	return func(c *Call) {
		out := output[int32](c)
		for i, x := range column.Values[int64](c.args[0])[:len(out)] {
			second := uint32(uint64(floorMod(x, Day)) / Second)
			switch unit {
			case Hour:
				out[i] = int32(second / 3600)
			case Minute:
				out[i] = int32(second / 60 % 60)
			default:
				out[i] = int32(second % 60)
			}
		}
	}
}

// Seconds gives a time in microseconds as whole seconds, rounded toward zero.
func Seconds(c *Call) { unary(c, func(x int64) int64 { return x / Second }) }

// MakeDate puts a year, a month and a day together.
func MakeDate(c *Call) {
	years, months, days := operandOf[int32](c.args[0]), operandOf[int32](c.args[1]), operandOf[int32](c.args[2])
	eachValue(c, "no such date", func(i int) (int32, bool) {
		year, month, day := int(years.at(i)), int(months.at(i)), int(days.at(i))
		date := sqltext.Days(year, month, day)
		return int32(date), month >= 1 && month <= 12 && day >= 1 && day <= sqltext.DaysIn(year, month) && date == int64(int32(date))
	})
}

// addMonths keeps the day of the month, or takes the last if there is no such day.
func addMonths(days int32, months int64) (int32, bool) {
	year, month, day := sqltext.Civil(days)
	months += int64(12*year + month - 1)
	year, month = int(floorDiv(months, 12)), int(floorMod(months, 12))+1
	date := sqltext.Days(year, month, min(day, sqltext.DaysIn(year, month)))
	return int32(date), date == int64(int32(date))
}

// AddMonths moves a date or a timestamp by a number of months.
func AddMonths(backwards bool) Func {
	sign := 1 - 2*int64(bit(backwards))
	return func(c *Call) {
		months := operandOf[int32](c.args[1])
		if c.out.Type.ID() == arrow.DATE32 {
			dates := operandOf[int32](c.args[0])
			eachValue(c, overflow, func(i int) (int32, bool) { return addMonths(dates.at(i), sign*int64(months.at(i))) })
			return
		}
		times, day := operandOf[int64](c.args[0]), perDay(c.out.Type)
		eachValue(c, overflow, func(i int) (int64, bool) {
			date, ok := addMonths(int32(floorDiv(times.at(i), day)), sign*int64(months.at(i)))
			midnight, fits := product(int64(date), day)
			moved := midnight + floorMod(times.at(i), day)
			return moved, ok && fits && moved >= midnight
		})
	}
}

// A Truncation rounds a time in microseconds down.
type Truncation func(micros int64) int64

// ParseTruncation reads the unit of date_trunc.
func ParseTruncation(unit string) (Truncation, error) {
	every := func(length, shift int64) (Truncation, error) {
		return func(x int64) int64 { return x - floorMod(x+shift, length) }, nil
	}
	months := func(n int) (Truncation, error) {
		return func(x int64) int64 {
			year, month, _ := sqltext.Civil(int32(floorDiv(x, Day)))
			return sqltext.Days(year, month-(month-1)%n, 1) * Day
		}, nil
	}
	switch strings.ToLower(unit) {
	case "year", "yyyy", "yy":
		return months(12)
	case "quarter":
		return months(3)
	case "month", "mon", "mm":
		return months(1)
	case "week":
		return every(7*Day, 3*Day)
	case "day", "dd":
		return every(Day, 0)
	case "hour":
		return every(Hour, 0)
	case "minute":
		return every(Minute, 0)
	case "second":
		return every(Second, 0)
	case "millisecond":
		return every(1000, 0)
	case "microsecond":
		return every(1, 0)
	}
	return nil, fmt.Errorf("unknown unit %q: choose from year, quarter, month, week, day, hour, minute, second, millisecond, microsecond", unit)
}

// Truncate takes a unit and a timestamp. An unknown unit gives null.
func Truncate() Func {
	units := pattern[Truncation]{compile: ParseTruncation}
	return func(c *Call) {
		names, times := textsOf(c.args[0]), operandOf[int64](c.args[1])
		var truncate Truncation
		eachValue(c, overflow, func(i int) (int64, bool) {
			if truncate == nil || names.mask != 0 {
				truncate, _ = units.of(names.at(i))
			}
			if truncate == nil {
				c.setNull(i)
				return 0, true
			}
			return truncate(times.at(i)), true
		})
	}
}

// FormatTime takes a timestamp and a pattern.
func FormatTime() Func {
	patterns := pattern[timepattern.Pattern]{compile: timepattern.Compile}
	return func(c *Call) {
		times, layouts := operandOf[int64](c.args[0]), textsOf(c.args[1])
		eachText(c, func(dst []byte, i int) []byte {
			p, _ := patterns.at(c, layouts, i)
			return p.Append(dst, times.at(i))
		})
	}
}

// ParseTime takes a string and a pattern, and gives a timestamp or a date.
func ParseTime(result arrow.DataType) Func {
	patterns := pattern[timepattern.Pattern]{compile: timepattern.CompileForParsing}
	timestamp := arrow.FixedWidthTypes.Timestamp_us
	return chain(func(c *Call) {
		in, layouts := textsOf(c.args[0]), textsOf(c.args[1])
		eachValue(c, "text that does not fit the pattern", func(i int) (int64, bool) {
			p, _ := patterns.at(c, layouts, i)
			return p.Parse(in.at(i))
		})
	}, timestamp, Cast(timestamp, result))
}

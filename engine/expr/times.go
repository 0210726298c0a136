package expr

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr/internal/kernel"
	"github.com/headwater/headwater/engine/expr/internal/timepattern"
	"github.com/headwater/headwater/sdk/column"
)

const defaultTimePattern = "yyyy-MM-dd HH:mm:ss"

func defineTimes() {
	for name, part := range map[string]func(int32) int{
		"year": kernel.Year, "quarter": kernel.Quarter, "month": kernel.Month, "day": kernel.DayOfMonth,
		"weekofyear": kernel.WeekOfYear, "dayofyear": kernel.DayOfYear, "dayofweek": kernel.DayOfWeek, "weekday": kernel.Weekday,
	} {
		define(name, integer, func(*Expr) kernel.Func { return kernel.OfDate(part) }, date)
	}
	define("last_day", date, func(*Expr) kernel.Func { return kernel.OfDate(kernel.LastDay) }, date)
	defineClockPart("hour", kernel.Hour)
	defineClockPart("minute", kernel.Minute)
	defineClockPart("second", kernel.Second)
	sugar("date_part", 2, 2, checkDatePart)

	days := func(op kernel.Operator) func(*Expr) kernel.Func { return stateless(kernel.Arithmetic(op, date)) }
	define("date_add", date, days(kernel.Add), date, integer).failing()
	define("date_sub", date, days(kernel.Subtract), date, integer).failing()
	define("datediff", integer, days(kernel.Subtract), date, date).failing()
	define("add_months", date, stateless(kernel.AddMonths(false)), date, integer).failing()
	define("make_date", date, stateless(kernel.MakeDate), integer, integer, integer).failing()
	define("date_trunc", timestamp, fresh(kernel.Truncate), str, timestamp).pattern(0, compiles(kernel.ParseTruncation))
	sugar("trunc", 2, 2, func(c *call) *Expr { return c.castTo(c.as("date_trunc", c.args[1], explicit(c.need(0, date))), date) })

	define("date_format", str, fresh(kernel.FormatTime), timestamp, str).pattern(1, compiles(timepattern.Compile))
	defineConversion("to_date", date)
	defineConversion("to_timestamp", timestamp)
	functions["unix_timestamp"] = &function{fewest: 1, most: 2, kernel: stateless(kernel.Seconds), check: func(c *call) *Expr {
		if c.args[0].typ.ID() == arrow.STRING {
			c.args[0] = c.as("to_timestamp", c.args[0], append(c.args, stringLiteral(defaultTimePattern))[1])
		}
		c.args = []*Expr{c.need(0, timestamp)}
		return c.returns(bigint)
	}}
	sugar("from_unixtime", 1, 2, func(c *call) *Expr {
		return c.as("date_format", c.castTo(explicit(c.need(0, bigint)), timestamp), append(c.args, stringLiteral(defaultTimePattern))[1])
	})
	// The present is fixed when the expression is checked, so that a retry gives the same rows.
	now := func() *Expr { return fixed(timestamp, time.Now().UnixMicro()) }
	sugar("current_timestamp", 0, 0, func(*call) *Expr { return now() })
	sugar("current_date", 0, 0, func(*call) *Expr { return cast(now(), date) })
}

func defineClockPart(name string, unit int64) {
	functions[name] = &function{fewest: 1, most: 1, kernel: stateless(kernel.OfClock(unit)), check: func(c *call) *Expr {
		if kernel.IsClock(c.args[0].typ) {
			c.need(0, arrow.FixedWidthTypes.Time64us)
		} else {
			c.need(0, timestamp)
		}
		return c.returns(integer)
	}}
}

// defineConversion adds a function that is a cast, unless it has a string and a pattern.
func defineConversion(name string, to arrow.DataType) {
	f := define(name, to, func(*Expr) kernel.Func { return kernel.ParseTime(to) }, str, str)
	withPattern := f.failing().pattern(1, compiles(timepattern.CompileForParsing)).check
	f.fewest, f.check = 1, func(c *call) *Expr {
		if len(c.args) == 1 || kernel.IsInstant(c.args[0].typ) {
			return c.castTo(c.args[0], to)
		}
		return withPattern(c)
	}
}

func checkDatePart(c *call) *Expr {
	parts := map[string]string{
		"year": "year", "quarter": "quarter", "month": "month", "week": "weekofyear", "day": "day",
		"dow": "dayofweek", "dayofweek": "dayofweek", "doy": "dayofyear", "hour": "hour", "minute": "minute", "second": "second",
	}
	name, _ := c.args[0].asString()
	switch part := parts[strings.ToLower(name)]; part {
	case "":
		c.mismatch(0, "one of "+strings.Join(slices.Sorted(maps.Keys(parts)), ", "))
	case "second": // which keeps its fraction here
		return c.castTo(c.as("date_format", c.args[1], stringLiteral("ss.SSSSSS")), &arrow.Decimal128Type{Precision: 8, Scale: 6})
	default:
		return c.as(part, c.args[1])
	}
	return nil
}

func isTemporal(t arrow.DataType) bool { return kernel.IsInstant(t) || isInterval(t) }

// daysMark returns wholeDays if e is an interval counted in days.
func (e *Expr) daysMark() string {
	if e.op != opColumn && e.op != opField && e.name == wholeDays {
		return wholeDays
	}
	return ""
}

func checkTimeArithmetic(c *call) *Expr {
	a, b := c.args[0], c.args[1]
	if c.op == "+" && (kernel.IsInstant(b.typ) || !isTemporal(a.typ)) || c.op == "*" && isInterval(b.typ) {
		a, b = b, a
	}
	if c.op == "+" && isInterval(a.typ) && b.typ.ID() == arrow.STRING {
		a, b = b, a
	}
	if a.typ.ID() == arrow.STRING && isInterval(b.typ) {
		a = explicit(cast(a, timestamp))
	}
	isDate, common := kernel.IsInstant(a.typ) && a.typ.ID() != arrow.TIMESTAMP, commonType(a.typ, b.typ)
	switch {
	case c.op == "*" && isInterval(a.typ) && arrow.IsInteger(b.typ.ID()):
		c.args = []*Expr{a, cast(b, map[int]arrow.DataType{32: integer, 64: bigint}[bitWidth(a.typ)])}
		return c.returns(a.typ)
	case c.op != "+" && c.op != "-":
	case isDate && (arrow.IsInteger(b.typ.ID()) || b.typ.ID() == arrow.NULL):
		return c.as(map[string]string{"+": "date_add", "-": "date_sub"}[c.op], a, b)
	case isDate && b.daysMark() != "" && b.op == opLiteral && !b.isNull():
		return c.as(c.op, a, fixed(integer, int32(column.Values[int64](b.value)[0]/kernel.Day)))
	case isDate && b.typ.ID() == arrow.INTERVAL_MONTHS:
		c.args = []*Expr{cast(a, date), b}
		return c.returns(date)
	case kernel.IsInstant(a.typ) && isInterval(b.typ):
		t := &arrow.TimestampType{Unit: max(unitOf(a.typ), unitOf(b.typ), arrow.Microsecond), TimeZone: zoneOf(a.typ)}
		if isDate {
			t.TimeZone = zoneOf(timestamp)
		}
		if b.typ.ID() == arrow.DURATION {
			b = cast(b, &arrow.DurationType{Unit: t.Unit})
		}
		c.args = []*Expr{cast(a, t), b}
		return c.returns(t)
	case common == nil:
	case isInterval(common):
		c.args, c.name = []*Expr{cast(a, common), cast(b, common)}, min(a.daysMark(), b.daysMark())
		return c.returns(common)
	case c.op == "-":
		if common.ID() != arrow.TIMESTAMP {
			a, b = explicit(cast(a, date)), explicit(cast(b, date))
		}
		common = commonType(common, &arrow.TimestampType{Unit: arrow.Microsecond})
		c.args = []*Expr{cast(a, common), cast(b, common)}
		return c.returns(&arrow.DurationType{Unit: unitOf(common)})
	}
	c.fail("cannot take %s and %s; to move a time, add an interval such as INTERVAL 1 DAY", describe(c.args[0]), describe(c.args[1]))
	return nil
}

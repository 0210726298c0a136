package sqltext

import (
	"bytes"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
)

// AppendDate appends the date that is a number of days after 1970-01-01.
func AppendDate(dst []byte, days int32) []byte { return appendAnyDate(dst, int64(days)) }

// appendAnyDate is [AppendDate] for the days that seconds or milliseconds can reach.
func appendAnyDate(dst []byte, days int64) []byte {
	var eras int64
	if days != int64(int32(days)) {
		eras = days / daysPerEra
	}
	year, month, day := Civil(int32(days - eras*daysPerEra))
	year += 400 * int(eras)
	digits := digitsOf(uint64(max(year, -year)%10000*10000+month*100+day)) | zeros
	switch {
	case year < 0:
		dst = AppendPadded(append(dst, '-'), uint64(-year), 4)
	case year > 9999:
		dst = AppendPadded(append(dst, '+'), uint64(year), 4)
	default:
		dst = appendFirst(dst, digits, 4)
	}
	return appendFirst(dst, '-'|digits>>32&0xffff<<8|'-'<<24|digits>>48<<32, 6)
}

func pair(dst []byte, x int) []byte { return append(dst, '0'+byte(x)/10, '0'+byte(x)%10) }

// AppendTimestamp appends a time since 1970-01-01, as in 2024-02-29 13:05:00.25.
func AppendTimestamp(dst []byte, value int64, unit arrow.TimeUnit) []byte {
	perDay := secondsPerDay * PerSecond(unit)
	days := floorDiv(value, perDay)
	return AppendTime(append(appendAnyDate(dst, days), ' '), value-days*perDay, unit)
}

// AppendTime appends a time since midnight, as in 13:05:00.25.
func AppendTime(dst []byte, value int64, unit arrow.TimeUnit) []byte {
	per := uint64(PerSecond(unit))
	seconds := int(uint64(value) / per % (100 * 3600))
	dst = append(pair(dst, seconds/3600), ':')
	dst = pair(append(pair(dst, seconds/60%60), ':'), seconds%60)
	if fraction := uint64(value) % per; fraction != 0 {
		dst = bytes.TrimRight(AppendPadded(append(dst, '.'), fraction, 3*int(unit)), "0")
	}
	return dst
}

func intervalStart(dst []byte, value int64) ([]byte, uint64) {
	if dst = append(dst, "INTERVAL '"...); value < 0 {
		return append(dst, '-'), -uint64(value)
	}
	return dst, uint64(value)
}

func appendDuration(dst []byte, value int64, unit arrow.TimeUnit) []byte {
	dst, size := intervalStart(dst, value)
	perDay := uint64(secondsPerDay * PerSecond(unit))
	dst = append(strconv.AppendUint(dst, size/perDay, 10), ' ')
	return append(AppendTime(dst, int64(size%perDay), unit), "' DAY TO SECOND"...)
}

func appendMonths(dst []byte, months int32) []byte {
	dst, size := intervalStart(dst, int64(months))
	return fmt.Appendf(dst, "%d-%d' YEAR TO MONTH", size/12, size%12)
}

func appendInterval(dst []byte, x arrow.MonthDayNanoInterval) []byte {
	dst = fmt.Appendf(dst, "%d months %d days ", x.Months, x.Days)
	return append(bytes.TrimSuffix(bytes.TrimRight(AppendDecimal64(dst, x.Nanoseconds, 9), "0"), []byte(".")), " seconds"...)
}

// A scanner reads the parts of a date or time from left to right.
type scanner struct {
	text []byte
	at   int
	bad  bool
}

func (s *scanner) done() bool { return s.at == len(s.text) }

func (s *scanner) skip(c byte) bool {
	found := s.at < len(s.text) && s.text[s.at] == c
	if found {
		s.at++
	}
	return found
}

func (s *scanner) number(fewest, most int) (x int) {
	start := s.at
	for ; s.at < len(s.text) && s.at-start < most && s.text[s.at]-'0' <= 9; s.at++ {
		x = x*10 + int(s.text[s.at]-'0')
	}
	s.bad = s.bad || s.at-start < fewest
	return x
}

// date reads a year, then perhaps a month, then perhaps a day and the space or
// T after it. Only after that may there be more text.
func (s *scanner) date() int64 {
	year, month, day := 0, 1, 1
	if t := s.text; len(t) >= 10 && t[4] == '-' && t[7] == '-' &&
		max(t[0]-'0', t[1]-'0', t[2]-'0', t[3]-'0', t[5]-'0', t[6]-'0', t[8]-'0', t[9]-'0') <= 9 {
		year, month, day = 100*twoDigits(t)+twoDigits(t[2:]), twoDigits(t[5:]), twoDigits(t[8:])
		s.at = 10
	} else {
		negative := !s.skip('+') && s.skip('-')
		if year = s.number(4, 7); negative {
			year = -year
		}
		if s.skip('-') {
			month = s.number(1, 2)
		}
		if !s.done() {
			s.bad = s.bad || !s.skip('-')
			day = s.number(1, 2)
		}
	}
	if month < 1 || month > 12 || day < 1 || day > 28 && day > DaysIn(year, month) || !s.done() && !s.skip(' ') && !s.skip('T') {
		s.bad = true
		return 0
	}
	return Days(year, month, day)
}

func twoDigits(t []byte) int { return int(t[0]-'0')*10 + int(t[1]-'0') }

// clock reads hours, then perhaps minutes, seconds and a fraction.
func (s *scanner) clock() (seconds int64, nanos int) {
	hour, minute, second := s.number(1, 2), 0, 0
	if s.skip(':') {
		if minute = s.number(1, 2); s.skip(':') {
			if second = s.number(1, 2); s.skip('.') {
				start := s.at
				nanos = s.number(0, 9)
				nanos *= int(powers[9-(s.at-start)])
				s.number(0, len(s.text))
			}
		}
	}
	s.bad = s.bad || hour > 23 || minute > 59 || second > 59
	return int64(hour*3600 + minute*60 + second), nanos
}

// ParseDate reads 2024-02-29, 2024-2-9, 2024-02 or 2024, as days since
// 1970-01-01. It ignores what follows a space or T after the day.
func ParseDate(text []byte) (int32, bool) {
	s := scanner{text: trim(text)}
	days := s.date()
	return int32(days), !s.bad && days == int64(int32(days))
}

// ParseTime reads 13:05, 13:05:00 or 13:05:00.25, as a time since midnight.
func ParseTime(text []byte, unit arrow.TimeUnit) (int64, bool) {
	s := scanner{text: trim(text)}
	seconds, nanos := s.clock()
	value, _ := Instant(seconds, nanos, unit)
	return value, !s.bad && s.done() && s.at > 2
}

// ParseTimestamp reads a date, then perhaps a space or T, a time and a zone as
// for [ZoneOffset]. It returns the time since 1970-01-01 UTC, rounded down to unit.
func ParseTimestamp(text []byte, unit arrow.TimeUnit) (int64, bool) {
	return parseTimestamp(text, unit, 1)
}

// ParseTimestampNTZ is [ParseTimestamp] for a type without a zone: it returns
// the time as written, whatever zone follows it.
func ParseTimestampNTZ(text []byte, unit arrow.TimeUnit) (int64, bool) {
	return parseTimestamp(text, unit, 0)
}

func parseTimestamp(text []byte, unit arrow.TimeUnit, zoneWeight int64) (int64, bool) {
	s := scanner{text: trim(text)}
	seconds, nanos := s.date()*secondsPerDay, 0
	if !s.bad && (!s.done() || s.text[s.at-1] == 'T') {
		var ofDay int64
		ofDay, nanos = s.clock()
		seconds += ofDay
	}
	if s.bad {
		return 0, false
	}
	if !s.done() {
		offset, ok := ZoneOffset(trim(s.text[s.at:]), seconds)
		if !ok {
			return 0, false
		}
		seconds -= offset * zoneWeight
	}
	return Instant(seconds, nanos, unit)
}

// ZoneOffset returns the seconds by which a zone is ahead of UTC when its
// clocks show local, in seconds since 1970-01-01. A zone is Z, UTC, GMT, an
// offset such as +02, -0330 or UTC+05:45, or a region such as Europe/Oslo.
func ZoneOffset(zone []byte, local int64) (int64, bool) {
	if string(zone) == "Z" {
		return 0, true
	}
	if bytes.IndexByte(zone, '/') > 0 {
		return regionOffset(string(zone), local)
	}
	s := scanner{text: zone}
	if bytes.HasPrefix(zone, []byte("UTC")) || bytes.HasPrefix(zone, []byte("GMT")) {
		if s.at = 3; s.done() {
			return 0, true
		}
	}
	negative := s.skip('-')
	s.bad = !negative && !s.skip('+')
	offset := 3600 * s.number(1, 2)
	for weight := 60; weight > 0 && !s.done(); weight /= 60 {
		s.skip(':')
		part := s.number(1, 2)
		offset, s.bad = offset+weight*part, s.bad || part > 59
	}
	ok := !s.bad && s.done() && offset <= 18*3600
	if negative {
		offset = -offset
	}
	return int64(offset), ok
}

// regions holds a *time.Location for each name that has been loaded.
var regions sync.Map

func regionOffset(name string, local int64) (int64, bool) {
	region, ok := regions.Load(name)
	if !ok {
		loaded, err := time.LoadLocation(name)
		if err != nil {
			return 0, false
		}
		region = loaded
		regions.Store(name, region)
	}
	at := func(instant int64) int64 {
		_, offset := time.Unix(instant, 0).In(region.(*time.Location)).Zone()
		return int64(offset)
	}
	// A time that a change of the clocks skips or repeats has the earlier offset.
	before, after := at(local-secondsPerDay), at(local+secondsPerDay)
	if at(local-before) != before && at(local-after) == after {
		return after, true
	}
	return before, true
}

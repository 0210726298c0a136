package sqltext

import (
	"math/bits"

	"github.com/apache/arrow/go/v15/arrow"
)

const secondsPerDay = 86400

// The calendar repeats every 400 years. Counting from a 1 March enough such
// eras ago keeps the arithmetic unsigned, and puts leap days last in a year.
const (
	erasBack   = 30000
	daysPerEra = 146097
	epochDay   = 719468 + erasBack*daysPerEra
)

// Civil returns the date that is a number of days after 1970-01-01.
func Civil(days int32) (year, month, day int) {
	quarters := 4*uint64(int64(days)+epochDay) + 3
	century, ofCentury := quarters/daysPerEra, uint32(quarters%daysPerEra)|3
	ofYear := ofCentury % 1461 / 4
	fromMarch := (5*ofYear + 2) / 153
	nextYear := int(fromMarch+6) >> 4 // January and February
	return int(100*century) + int(ofCentury/1461) + nextYear - 400*erasBack,
		int(fromMarch) + 3 - 12*nextYear, int(ofYear-(153*fromMarch+2)/5) + 1
}

// Days is the inverse of [Civil]. The month is from 1 to 12, and the year has
// seven digits at most.
func Days(year, month, day int) int64 {
	if month <= 2 {
		year, month = year-1, month+12
	}
	y := uint64(year + 400*erasBack)
	return int64(365*y+y/4-y/100+y/400) + int64((153*uint(month-3)+2)/5) + int64(day-1) - epochDay
}

// DaysIn returns the length of a month.
func DaysIn(year, month int) int {
	switch {
	case month != 2:
		return 30 + (month+month>>3)&1
	case year%4 == 0 && (year%100 != 0 || year%400 == 0):
		return 29
	}
	return 28
}

// PerSecond returns how many of a unit make a second.
func PerSecond(unit arrow.TimeUnit) int64 { return int64(powers[3*unit]) }

// Instant returns seconds and nanoseconds in a unit, rounded down, if that fits 64 bits.
func Instant(seconds int64, nanos int, unit arrow.TimeUnit) (int64, bool) {
	per := uint64(PerSecond(unit))
	high, low := bits.Mul64(uint64(seconds), per)
	low, carry := bits.Add64(low, uint64(nanos)*per/1e9, 0)
	return int64(low), int64(high+carry-per&uint64(seconds>>63)) == int64(low)>>63
}

func floorDiv(x, by int64) int64 { return x/by + x%by>>63 }

package reader

import (
	"errors"
	"fmt"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/plugins/parquet/internal/meta"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// Days since 1970.
const (
	firstGregorianDay = -141427 // 1582-10-15
	firstDayOf1900    = -25567
)

const day = 24 * time.Hour

var errLocalTime = sdk.Permanent(errors.New("a time before 1900 was written in Spark's legacy calendar, in a zone other than UTC: " +
	"have Spark write the file again, with spark.sql.parquet.datetimeRebaseModeInWrite and int96RebaseModeInWrite set to CORRECTED"))

// rebase gives dates or times of the hybrid calendar the Gregorian values that
// are spelt the same. It keeps their order, so that bounds stay bounds.
func rebase(t arrow.DataType, calendar meta.Calendar) func(dst, src *column.Vector) error {
	if t, ok := t.(*arrow.TimestampType); ok {
		return rebaseTicks[int64](int64(day/t.Unit.Multiplier()), calendar)
	}
	return rebaseTicks[int32](1, calendar)
}

func rebaseTicks[T int32 | int64](perDay int64, calendar meta.Calendar) func(dst, src *column.Vector) error {
	return func(dst, src *column.Vector) error {
		out := column.Extend[T](dst, src.Len)
		copy(out, column.Values[T](src))
		for i, x := range out {
			if int64(x) >= firstDayOf1900*perDay {
				continue
			}
			if calendar == meta.HybridLocal {
				return errLocalTime
			}
			if days := (int64(x)+1)/perDay - 1; days < firstGregorianDay {
				rebased, err := fromJulian(days)
				if err != nil {
					return err
				}
				out[i] += T((rebased - days) * perDay)
			}
		}
		return nil
	}
}

// fromJulian returns the day whose Gregorian date is the Julian date of the given one.
func fromJulian(days int64) (int64, error) {
	// The Julian calendar repeats every four years, and around 1970 is 13 days behind.
	const cycle, behind, seconds = 4*365 + 1, 13, int64(day / time.Second)
	y, m, d := time.Unix((days%cycle-behind)*seconds, 0).UTC().Date()
	y += 4 * int(days/cycle)
	t := time.Date(y, m, d, 0, 0, 0, 0, time.UTC)
	if t.Day() != d {
		return 0, sdk.Permanent(fmt.Errorf("the Julian date %04d-02-29 does not exist in the Gregorian calendar: mend it with the program that wrote it", y))
	}
	return t.Unix() / seconds, nil
}

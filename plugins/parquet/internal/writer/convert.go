package writer

import (
	"errors"
	"math"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

var errRange = sdk.Permanent(errors.New("a value is out of the range of its type"))

// toStored returns the values of v, none null, in the width and unit of the
// type of scratch, which holds them if they have to change.
func toStored(v, scratch *column.Vector) (*column.Vector, error) {
	scratch.Reset()
	fits := true
	switch t := v.Type.(type) {
	case *arrow.Int8Type:
		widen[int8](scratch, v)
	case *arrow.Int16Type:
		widen[int16](scratch, v)
	case *arrow.Uint8Type:
		widen[uint8](scratch, v)
	case *arrow.Uint16Type:
		widen[uint16](scratch, v)
	case *arrow.Date64Type:
		days := column.Extend[int32](scratch, v.Len)
		for i, ms := range column.Values[int64](v) {
			days[i] = int32(math.Floor(float64(ms) / 86_400_000))
		}
	case *arrow.Time32Type:
		fits = multiply(scratch, v, int32(t.Unit.Multiplier()/arrow.Millisecond.Multiplier()))
	case *arrow.TimestampType:
		if t.Unit >= arrow.Microsecond {
			return v, nil
		}
		fits = multiply(scratch, v, int64(t.Unit.Multiplier()/arrow.Microsecond.Multiplier()))
	case *arrow.Decimal128Type:
		switch width := scratch.Width(); {
		case width == 16:
			return v.Plain(scratch), nil
		case width == 4:
			fits = narrow[int32](scratch, v)
		case v.Narrow:
			return &column.Vector{Type: scratch.Type, Len: v.Len, Data: v.Data}, nil
		default:
			fits = narrow[int64](scratch, v)
		}
	default:
		return v, nil
	}
	if !fits {
		return nil, errRange
	}
	return scratch, nil
}

func widen[T int8 | int16 | uint8 | uint16](dst, src *column.Vector) {
	out := column.Extend[int32](dst, src.Len)
	for i, x := range column.Values[T](src) {
		out[i] = int32(x)
	}
}

func multiply[T int32 | int64](dst, src *column.Vector, factor T) (fits bool) {
	out := column.Extend[T](dst, src.Len)
	for i, x := range column.Values[T](src) {
		if out[i] = x * factor; out[i]/factor != x {
			return false
		}
	}
	return true
}

func narrow[T int32 | int64](dst, src *column.Vector) (fits bool) {
	out, words, lost := column.Extend[T](dst, src.Len), column.Values[int64](src), int64(0)
	if src.Narrow {
		for i, x := range words {
			out[i], lost = T(x), lost|(x^int64(T(x)))
		}
		return lost == 0
	}
	for i := range out {
		low, high := words[2*i], words[2*i+1]
		out[i], lost = T(low), lost|(low^int64(T(low)))|(high^low>>63)
	}
	return lost == 0
}

package aggregate

import (
	"bytes"
	"math"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/decimal128"

	"github.com/headwater/headwater/engine/internal/decimal"
	"github.com/headwater/headwater/engine/internal/simd"
	"github.com/headwater/headwater/sdk/column"
)

// addAll does not look for overflow.
func addAll[T int64 | float64](sums []T, groups *Groups, values []T) {
	if groups.few() {
		var l lanes[T]
		l.add(groups.IDs, values)
		for id, total := range l.totals(groups.Count) {
			sums[id] += total
		}
		return
	}
	for from := 0; from < len(values); from += run {
		ids := groups.run(from, column.Cast[byte](sums))
		for i, x := range values[from:][:len(ids)] {
			sums[ids[i]] += x
		}
	}
}

// An adder sums into 64 bits. An integer sum is low + high*2^64, both signed,
// and high is left short until some sum overflows.
type adder struct {
	low  []int64 // or the bits of a float64
	high []int64
	// reach bounds every low, and while it is small no sum needs checking.
	reach uint64
	// empty marks the groups that have had only nulls. It is left short until a null comes.
	empty   []bool
	present present
	out     *column.Vector
}

func (a *adder) Add(groups *Groups, values *column.Vector) error {
	count := groups.Count
	if had := len(a.low); values.HasNulls() && had < count {
		a.empty = grow(a.empty, count)
		for g := had; g < count; g++ {
			a.empty[g] = true
		}
	}
	a.low = grow(a.low, count)
	if len(a.empty) > 0 {
		a.empty = grow(a.empty, count)
	}
	if groups.masked() && values.Width() == 8 && a.addMasked(groups, values) {
		return nil
	}
	groups, values = a.present.of(groups, values)
	if len(a.empty) > 0 {
		for _, g := range groups.IDs {
			a.empty[g] = false
		}
		if count <= len(groups.IDs) && !slices.Contains(a.empty, true) {
			a.empty = a.empty[:0]
		}
	}
	switch {
	case len(groups.IDs) == 0:
	case values.Type.ID() == arrow.FLOAT64:
		addAll(column.Cast[float64](a.low), groups, column.Values[float64](values))
	case values.Width() == 8:
		a.addNarrow(groups, column.Values[int64](values))
	default:
		return a.addWide(groups.IDs, column.Values[decimal128.Num](values))
	}
	return nil
}

func (a *adder) Merge(groups *Groups, states *column.Vector) error {
	return a.Add(groups, states)
}

// addMasked reports false, having added nothing, if a sum might overflow.
func (a *adder) addMasked(groups *Groups, values *column.Vector) bool {
	floats := values.Type.ID() == arrow.FLOAT64
	if !floats && !a.hasRoomFor(column.Values[int64](values)) {
		return false
	}
	for id := range groups.Count {
		rows := groups.rowsOf(id, values)
		if floats {
			column.Cast[float64](a.low)[id] += simd.Sum(column.Values[float64](values), rows)
		} else {
			a.low[id] += simd.Sum(column.Values[int64](values), rows)
		}
		if len(a.empty) > 0 && a.empty[id] {
			a.empty[id] = rows.Count(values.Len) == 0
		}
	}
	return true
}

// hasRoomFor reports whether no sum of the values can overflow, and if so counts them in.
func (a *adder) hasRoomFor(values []int64) bool {
	more, each := uint64(len(values)), magnitude(values)
	if each >= math.MaxInt64/more || a.reach >= math.MaxInt64-each*more {
		return false
	}
	a.reach += each * more
	return true
}

func (a *adder) addNarrow(groups *Groups, values []int64) {
	if a.hasRoomFor(values) {
		addAll(a.low, groups, values)
		return
	}
	a.reach = math.MaxInt64
	for i, x := range values {
		g := groups.IDs[i]
		sum := a.low[g] + x
		if (a.low[g]^sum)&(x^sum) < 0 {
			a.high = grow(a.high, len(a.low))
			a.high[g] += x>>63 | 1
		}
		a.low[g] = sum
	}
}

func (a *adder) addWide(groups []int32, values []decimal128.Num) error {
	a.high, a.reach = grow(a.high, len(a.low)), math.MaxInt64
	for i, x := range values {
		g := int(groups[i])
		sum, ok := decimal.Add(a.wide(g), x)
		if !ok {
			return a.overflow()
		}
		a.low[g] = int64(sum.LowBits())
		a.high[g] = sum.HighBits() - a.low[g]>>63
	}
	return nil
}

// wide returns a group's sum in two's complement.
func (a *adder) wide(g int) decimal128.Num {
	return decimal128.New(a.high[g]+a.low[g]>>63, uint64(a.low[g]))
}

func (a *adder) overflow() error {
	return decimal.SumOverflow("a sum", a.out.Type)
}

func (a *adder) States(from, to int) (*column.Vector, error) {
	out, used := a.out, len(a.low)
	out.Reset()
	a.low = grow(a.low, to)
	exact, _ := out.Type.(*arrow.Decimal128Type)
	if len(a.high) == 0 && (exact == nil || exact.Precision > 18) {
		out.Narrow = exact != nil
		copy(column.Extend[int64](out, to-from), a.low[from:to])
	} else if err := a.wideStates(exact, from, to); err != nil {
		return nil, err
	}
	for g := max(from, used); g < to; g++ {
		out.SetNull(g - from)
	}
	for g, end := from, min(to, len(a.empty)); g < end; g++ {
		found := bytes.IndexByte(column.Cast[byte](a.empty[g:end]), 1)
		if g += found; found < 0 {
			break
		}
		out.SetNull(g - from)
	}
	return out, nil
}

// wideStates checks each sum against its type: a decimal, or else int64.
func (a *adder) wideStates(exact *arrow.Decimal128Type, from, to int) error {
	a.high = grow(a.high, to)
	for g := from; g < to; g++ {
		switch sum := a.wide(g); {
		case exact == nil && a.high[g] == 0:
			column.Extend[int64](a.out, 1)[0] = a.low[g]
		case exact != nil && decimal.Fits(sum, exact.Precision):
			column.Extend[decimal128.Num](a.out, 1)[0] = sum
		default:
			return a.overflow()
		}
	}
	return nil
}

func (a *adder) Size() int { return 8*len(a.low) + 8*len(a.high) + len(a.empty) }
func (a *adder) Reset()    { a.low, a.high, a.empty, a.reach = a.low[:0], a.high[:0], a.empty[:0], 0 }

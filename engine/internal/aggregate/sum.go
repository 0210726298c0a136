package aggregate

import (
	"encoding/gob"
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/decimal128"

	"github.com/headwater/headwater/engine/internal/decimal"
	"github.com/headwater/headwater/sdk/column"
)

// A Builtin is one of the aggregate functions that need no Go code of the user's.
type Builtin string

// The built-in functions. All but CollectAll pass over nulls.
const (
	Count      Builtin = "count"
	Sum        Builtin = "sum" // of int64, float64 or decimal values
	Min        Builtin = "min"
	Max        Builtin = "max"
	Collect    Builtin = "collect_list"
	CollectAll Builtin = "collect_all"
	// CollectBoxed collects the only field of each struct, so that a null value can be told from no value.
	CollectBoxed Builtin = "collect_boxed"
)

func init() { gob.Register(Count) }

// New implements [Function].
func (f Builtin) New(state arrow.DataType) (Accumulator, error) {
	switch f {
	case Count:
		return new(counter), nil
	case Sum:
		return &adder{out: column.New(state)}, nil
	case Min, Max:
		return newExtreme(state, f == Max), nil
	case Collect, CollectAll, CollectBoxed:
		return newCollector(state, f), nil
	}
	return nil, fmt.Errorf("unknown aggregate %s", f)
}

// Shrinks reports whether the states of a function can be smaller than its rows.
func Shrinks(f Function) bool { return f != Collect && f != CollectAll && f != CollectBoxed }

// Merging returns the function that folds f's results, as values, into its result.
func (f Builtin) Merging() Function { return merging{f} }

type merging struct{ Of Builtin }

func init() { gob.Register(merging{}) }

func (m merging) New(state arrow.DataType) (Accumulator, error) {
	a, err := m.Of.New(state)
	return merger{a}, err
}

type merger struct{ Accumulator }

func (m merger) Add(groups []int32, count int, states *column.Vector) error {
	return m.Merge(groups, count, states)
}

type counter struct {
	counts  []int64
	present present
}

func (c *counter) Add(groups []int32, count int, values *column.Vector) error {
	c.counts = grow(c.counts, count)
	counts := c.counts
	if groups = c.present.groupsOf(groups, values); count == 1 {
		counts[0] += int64(len(groups))
		return nil
	}
	for _, g := range groups {
		counts[g]++
	}
	return nil
}

func (c *counter) Merge(groups []int32, count int, states *column.Vector) error {
	c.counts = grow(c.counts, count)
	addAll(c.counts, groups, column.Values[int64](states))
	return nil
}

func (c *counter) States(from, to int) (*column.Vector, error) {
	c.counts = grow(c.counts, to)
	return &column.Vector{Type: arrow.PrimitiveTypes.Int64, Len: to - from, Data: column.Cast[byte](c.counts[from:to])}, nil
}

func (c *counter) Size() int { return 8 * len(c.counts) }
func (c *counter) Reset()    { c.counts = c.counts[:0] }

func addAll[T int64 | float64](sums []T, groups []int32, values []T) {
	if len(sums) == 1 {
		sum := sums[0]
		for _, x := range values {
			sum += x
		}
		sums[0] = sum
		return
	}
	for i, x := range values[:len(groups)] {
		sums[groups[i]] += x
	}
}

// An adder sums into 64 bits. An integer sum is low + high*2^64, both signed,
// and high is left short until some sum overflows.
type adder struct {
	low  []int64 // or the bits of a float64
	high []int64
	// empty marks the groups that have had only nulls. It is left short until a null comes.
	empty   []bool
	present present
	out     *column.Vector
}

func (a *adder) Add(groups []int32, count int, values *column.Vector) error {
	if had := len(a.low); values.HasNulls() {
		a.empty = grow(a.empty, count)
		for g := had; g < count; g++ {
			a.empty[g] = true
		}
	}
	a.low = grow(a.low, count)
	groups, values = a.present.of(groups, values)
	if len(a.empty) > 0 {
		a.empty = grow(a.empty, count)
		for _, g := range groups {
			a.empty[g] = false
		}
	}
	switch {
	case len(groups) == 0:
	case values.Type.ID() == arrow.FLOAT64:
		addAll(column.Cast[float64](a.low), groups, column.Values[float64](values))
	case values.Width() == 8:
		a.addNarrow(groups, column.Values[int64](values))
	default:
		return a.addWide(groups, column.Values[decimal128.Num](values))
	}
	return nil
}

func (a *adder) Merge(groups []int32, count int, states *column.Vector) error {
	return a.Add(groups, count, states)
}

func (a *adder) addNarrow(groups []int32, values []int64) {
	for len(values) > 0 {
		var done int
		if len(a.low) == 1 {
			done = addToOne(&a.low[0], values)
		} else {
			done = addToGroups(a.low, groups, values)
		}
		if done == len(values) {
			return
		}
		g, x := groups[done], values[done]
		a.high = grow(a.high, len(a.low))
		a.low[g] += x
		a.high[g] += x>>63 | 1
		groups, values = groups[done+1:], values[done+1:]
	}
}

// addToOne and addToGroups stop at a value that would overflow, and return how many they added.
func addToOne(sum *int64, values []int64) int {
	total := *sum
	for i, x := range values {
		next := total + x
		if (total^next)&(x^next) < 0 {
			*sum = total
			return i
		}
		total = next
	}
	*sum = total
	return len(values)
}

func addToGroups(sums []int64, groups []int32, values []int64) int {
	groups = groups[:len(values)]
	for i, x := range values {
		sum := &sums[groups[i]]
		next := *sum + x
		if (*sum^next)&(x^next) < 0 {
			return i
		}
		*sum = next
	}
	return len(values)
}

func (a *adder) addWide(groups []int32, values []decimal128.Num) error {
	a.high = grow(a.high, len(a.low))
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
	for g := from; g < to && (len(a.empty) > 0 || used < to); g++ {
		if g >= used || g < len(a.empty) && a.empty[g] {
			out.SetNull(g - from)
		}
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
func (a *adder) Reset()    { a.low, a.high, a.empty = a.low[:0], a.high[:0], a.empty[:0] }

// Package enginetest checks an engine, on any backend, against a naive model of its operators.
package enginetest

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// A Record is the row of every dataset here: each step maps back to these columns.
type Record struct {
	K *int32
	J *int64
	S *string
	F *float64
	V *int64
}

// get returns a column's value in a form whose equality is SQL's grouping equality.
func (r Record) get(column string) any {
	switch {
	case column == "k" && r.K != nil:
		return int64(*r.K)
	case column == "j" && r.J != nil:
		return *r.J
	case column == "s" && r.S != nil:
		return *r.S
	case column == "v" && r.V != nil:
		return *r.V
	case column != "f" || r.F == nil:
		return nil
	case math.IsNaN(*r.F):
		return notANumber{}
	case *r.F == 0:
		return 0.0
	}
	return *r.F
}

type notANumber struct{}

var columns = []string{"k", "j", "s", "f", "v"}

// A key is the values of up to five columns.
type key [5]any

func (r Record) key(by []string) (k key) {
	for i, column := range by {
		k[i] = r.get(column)
	}
	return k
}

func (r Record) String() string { return fmt.Sprintf("%.12v", r.key(columns)) }

// order compares two values of one column, nulls first and NaN last.
func order(a, b any) int {
	rank := func(x any) int {
		switch x.(type) {
		case nil:
			return -1
		case notANumber:
			return 1
		}
		return 0
	}
	if rank(a) != 0 || rank(b) != 0 {
		return cmp.Compare(rank(a), rank(b))
	}
	switch a := a.(type) {
	case int64:
		return cmp.Compare(a, b.(int64))
	case float64:
		return cmp.Compare(a, b.(float64))
	}
	return cmp.Compare(a.(string), b.(string))
}

// compareBy takes keys such as "v DESC" and "s NULLS LAST".
func compareBy(keys []string) func(a, b Record) int {
	return func(a, b Record) int {
		for _, k := range keys {
			x, y := a.get(k[:1]), b.get(k[:1])
			result, null := order(x, y), x == nil || y == nil
			if strings.HasSuffix(k, "DESC") || null && strings.HasSuffix(k, "LAST") {
				result = -result
			}
			if result != 0 {
				return result
			}
		}
		return 0
	}
}

// groups returns the rows of each key, in order of first appearance.
func groups(rows []Record, by []string) (all [][]Record) {
	index := map[key]int{}
	for _, r := range rows {
		at, seen := index[r.key(by)]
		if !seen {
			at, index[r.key(by)], all = len(all), len(all), append(all, nil)
		}
		all[at] = append(all[at], r)
	}
	return all
}

// Records returns n rows with about so many values in each key column, and among
// them nulls, NaN, -0.0, long strings and one key far commoner than the others.
func Records(random *rand.Rand, n, keys int) []Record {
	floats := []float64{0, math.Copysign(0, -1), math.NaN(), 1.5, -2, math.Inf(1)}
	draw := func() int { return random.IntN(keys) * min(random.IntN(30), 1) }
	rows := make([]Record, n)
	for i := range rows {
		s := draw()
		rows[i] = Record{
			K: sometimes(random, int32(draw())), J: sometimes(random, int64(draw())<<(40*random.IntN(2))),
			S: sometimes(random, fmt.Sprint(s, strings.Repeat("-", s%5*9))), F: sometimes(random, floats[random.IntN(len(floats))]),
			V: sometimes(random, random.Int64N(200)-100),
		}
	}
	return rows
}

func sometimes[T any](random *rand.Rand, value T) *T {
	if random.IntN(12) == 0 {
		return nil
	}
	return &value
}

// Difference describes how two lists of rows differ, or returns "".
func Difference(got, want []Record, ordered bool) string {
	if !ordered {
		got, want = slices.SortedFunc(slices.Values(got), compareBy(columns)), slices.SortedFunc(slices.Values(want), compareBy(columns))
	}
	for i := range min(len(got), len(want)) {
		if got[i].key(columns) != want[i].key(columns) {
			return fmt.Sprintf("%d rows, want %d; row %d is %v, want %v", len(got), len(want), i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		return fmt.Sprintf("%d rows, want %d", len(got), len(want))
	}
	return ""
}

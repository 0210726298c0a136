package aggregate

import (
	"encoding/gob"
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"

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

func (m merger) Add(groups *Groups, states *column.Vector) error {
	return m.Merge(groups, states)
}

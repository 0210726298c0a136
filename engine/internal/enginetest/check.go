package enginetest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/headwater/headwater/engine"
)

// NewTable returns n random rows in some partitions.
func NewTable(e *engine.Engine, random *rand.Rand, name string, n int) Table {
	rows := Records(random, n, pick(random, 5, n/8+1, n+1))
	return Table{Dataset: engine.Parallelize(e, rows, pick(random, 1, 2, 5)), Want: rows, Ordered: true, Recipe: name}
}

// Verify runs the table, and reports how its rows are wrong.
func (a Table) Verify(ctx context.Context) error {
	got, err := a.Collect(ctx)
	if err == nil {
		if difference := Difference(got, a.Want, a.Ordered); difference != "" {
			err = errors.New(difference)
		}
	}
	if err != nil {
		plan, _ := a.Explain(ctx)
		return fmt.Errorf("%w\n%s\n%s", err, a.Recipe, plan)
	}
	return nil
}

// Grow adds some tables, each a random step from earlier ones, mostly the latest.
func Grow(random *rand.Rand, tables []Table, steps int) []Table {
	names := append(slices.Sorted(maps.Keys(Steps)), "join", "filter", "place")
	for range steps {
		last := tables[len(tables)-1]
		tables = append(tables, Steps[pick(random, names...)](random, pick(random, last, last, pick(random, tables...)), pick(random, tables...)))
	}
	return tables
}

// Operators runs each step on its own, with so many draws of its arguments.
func Operators(t *testing.T, e *engine.Engine, draws int) {
	for _, name := range slices.Sorted(maps.Keys(Steps)) {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(draws) {
				random := rand.New(rand.NewPCG(seed, 1))
				if err := Steps[name](random, NewTable(e, random, "a", 400), NewTable(e, random, "b", 200)).Verify(t.Context()); err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
			}
		})
	}
}

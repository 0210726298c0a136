package engine_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/headwater/headwater/engine"
)

// Count words with Go functions, and sort the counts with an expression.
func Example() {
	e, err := engine.New(engine.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer e.Close()

	lines := engine.Parallelize(e, []string{"to be or", "not to be"}, 2)
	words := engine.FlatMap(lines, strings.FieldsSeq)
	ones := engine.Map(words, func(w string) engine.Pair[string, int] { return engine.KV(w, 1) })
	counts := engine.ReduceByKey(ones, func(a, b int) int { return a + b })
	fmt.Println(counts.Sort("value DESC", "key").Take(context.Background(), 3))
	// Output: [{be 2} {to 2} {not 1}] <nil>
}

// A struct's fields are columns, so expressions work on typed datasets.
func Example_expressions() {
	e, err := engine.New(engine.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer e.Close()

	type Order struct{ CustomerID, Cents int }
	type Customer struct {
		ID   int
		City string
	}
	orders := engine.Parallelize(e, []Order{{1, 250}, {2, 100}, {1, 50}, {2, 0}}, 2)
	customers := engine.Parallelize(e, []Customer{{1, "Lagos"}, {2, "Oslo"}}, 1)
	byCity := orders.Where("cents > 0").
		Join(customers, engine.JoinOn{By: []string{"customer_id = id"}}).
		Aggregate([]string{"city"}, []string{"sum(cents) AS cents", "count(*) AS orders"})
	if err := byCity.Sort("city").Print(context.Background(), os.Stdout, "csv"); err != nil {
		fmt.Println(err)
	}
	// Output:
	// city,cents,orders
	// Lagos,300,2
	// Oslo,100,1
}

// A persisted dataset is computed once, however many actions read it.
func ExampleDataset_Persist() {
	e, err := engine.New(engine.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer e.Close()
	ctx, calls := context.Background(), e.NewCounter()

	squares := engine.TryMap(engine.Parallelize(e, []int{1, 2, 3}, 2), func(t *engine.Task, n int) (int, error) {
		calls.Add(t, 1)
		return n * n, nil
	}).Persist(engine.Memory)
	fmt.Println(squares.Count(ctx))
	fmt.Println(squares.Collect(ctx))
	fmt.Println(calls.Value(), "calls")
	// Output:
	// 3 <nil>
	// [1 4 9] <nil>
	// 3 calls
}

// Command jobs holds the benchmark cases that need the Go API. Each prints its
// answer as CSV. One that times itself ends stderr with its seconds.
//
//	jobs expressions|functions|second-pass SALES
//	jobs plugin|in-process SALES|numbers://ROWS
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/plugins"
	"github.com/headwater/headwater/sdk"
)

var jobs = map[string]func(ctx context.Context, e *engine.Engine, argument string) error{
	"expressions": expressions,
	"functions":   functions,
	"second-pass": secondPass,
	"plugin":      asPlugin,
	"in-process":  inProcess,
}

func main() {
	engine.Init(append(plugins.Bundled(), sdk.Plugin{Name: "numbers", Schemes: []string{"numbers"}, Source: numbers{}})...)
	if len(os.Args) != 3 || jobs[os.Args[1]] == nil {
		log.Fatal("usage: jobs expressions|functions|second-pass SALES, or jobs plugin|in-process SALES|numbers://ROWS")
	}
	e, err := engine.New(engine.Options{})
	if err == nil {
		err = errors.Join(jobs[os.Args[1]](context.Background(), e, os.Args[2]), e.Close())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func expressions(ctx context.Context, e *engine.Engine, url string) error {
	return engine.Read[engine.Row](ctx, e, engine.Source{URL: url}).
		Where("quantity > 10 AND weight IS NOT NULL").
		Aggregate([]string{"product"}, []string{"sum(weight * quantity) AS total"}).
		Print(ctx, os.Stdout, "csv")
}

// functions gives the answer of expressions.
func functions(ctx context.Context, e *engine.Engine, url string) error {
	type sale struct {
		Product  int32
		Quantity *int32
		Weight   *float64
	}
	bulk := engine.Read[sale](ctx, e, engine.Source{URL: url}).Filter(func(s sale) bool {
		return s.Quantity != nil && *s.Quantity > 10 && s.Weight != nil
	})
	weights := engine.Map(bulk, func(s sale) engine.Pair[int32, float64] {
		return engine.KV(s.Product, *s.Weight*float64(*s.Quantity))
	})
	return engine.ReduceByKey(weights, func(a, b float64) float64 { return a + b }).Print(ctx, os.Stdout, "csv")
}

func secondPass(ctx context.Context, e *engine.Engine, url string) error {
	sales := engine.Read[engine.Row](ctx, e, engine.Source{URL: url}).
		Select("channel", "product", "quantity", "price").
		Persist(engine.Memory)
	if _, err := sales.Count(ctx); err != nil {
		return err
	}
	defer printSeconds(time.Now())
	return sales.Aggregate([]string{"channel"}, []string{"sum(price * quantity) AS total", "max(product) AS highest"}).
		Print(ctx, os.Stdout, "csv")
}

func printSeconds(began time.Time) {
	fmt.Fprintln(os.Stderr, time.Since(began).Seconds())
}

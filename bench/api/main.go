// Command api runs one query through the Go API: "expressions" or "cached", on the table of sales at a URL.
// For "cached" it times the second pass alone, and ends its stderr with the seconds.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/plugins"
)

func main() {
	engine.Init(plugins.Bundled()...)
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, query, url string) error {
	e, err := engine.New(engine.Options{})
	if err != nil {
		return err
	}
	defer e.Close()
	sales := engine.Read[engine.Row](ctx, e, engine.Source{URL: url}).Select("city", "quantity", "price")
	if query == "cached" {
		if _, err := sales.Persist(engine.Memory).Count(ctx); err != nil {
			return err
		}
	}
	start := time.Now()
	err = sales.Where("quantity > 10").Aggregate([]string{"city"}, []string{"sum(price * quantity)", "count(*)"}).Print(ctx, os.Stdout, "csv")
	fmt.Fprintln(os.Stderr, time.Since(start).Seconds())
	return err
}

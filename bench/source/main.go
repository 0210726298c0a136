// Command source sums four columns of a plugin that yields structs. Its argument is the number of rows.
package main

import (
	"context"
	"log"
	"os"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/sdk"
)

type table struct {
	Rows int64 `option:"rows,required"`
}

type row struct {
	ID, Bucket    int64
	Price, Weight float64
}

func (t table) Partitions(_ context.Context, scan sdk.Scan) ([]sdk.Range, error) {
	return scan.Split(0, t.Rows), nil
}

func (table) Read(_ context.Context, _ sdk.Scan, part sdk.Range, out *sdk.Rows[row]) error {
	for n := part.From; n < part.To; n++ {
		if err := out.Add(row{n, n % 1000, float64(n) * 0.5, float64(n%7) * 0.25}); err != nil {
			return err
		}
	}
	return nil
}

func main() {
	engine.Init(sdk.Plugin{Name: "numbers", Schemes: []string{"numbers"}, Source: sdk.NewSource(table{})})
	if len(os.Args) != 2 {
		log.Fatal("usage: source ROWS")
	}
	if err := run(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, rows string) error {
	e, err := engine.New(engine.Options{})
	if err != nil {
		return err
	}
	defer e.Close()
	numbers := engine.Read[engine.Row](ctx, e, engine.Source{URL: "numbers://", Options: sdk.Options{"rows": rows}})
	return numbers.Aggregate(nil, []string{"sum(id) AS id", "sum(bucket) AS bucket", "sum(price) AS price", "sum(weight) AS weight"}).Print(ctx, os.Stdout, "csv")
}

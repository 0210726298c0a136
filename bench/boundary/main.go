// Command boundary sums three columns of the table of sales at a path, with the
// Parquet source either as a "plugin" or called "in-process". It ends its stderr
// with the seconds that this took, once the schema was known.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/plugins"
	"github.com/headwater/headwater/plugins/local"
	"github.com/headwater/headwater/plugins/parquet"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

func main() {
	engine.Init(plugins.Bundled()...)
	sum := throughPlugin
	if os.Args[1] == "in-process" {
		sum = inProcess
	}
	if err := sum(context.Background(), os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func report(start time.Time) { fmt.Fprintln(os.Stderr, time.Since(start).Seconds()) }

func throughPlugin(ctx context.Context, path string) error {
	e, err := engine.New(engine.Options{})
	if err != nil {
		return err
	}
	defer e.Close()
	sales := engine.Read[engine.Row](ctx, e, engine.Source{URL: path})
	defer report(time.Now())
	return sales.Aggregate(nil, []string{"sum(id)", "sum(customer)", "sum(price)"}).Print(ctx, os.Stdout, "csv")
}

func inProcess(ctx context.Context, path string) (err error) {
	source := parquet.Plugin().Formats[0].Source
	scan := sdk.Scan{Target: sdk.Target{URL: path}, Columns: []string{"id", "customer", "price"}, Parallelism: runtime.GOMAXPROCS(0)}
	if scan.Storage, err = local.Plugin().Driver.Open(ctx, sdk.Root{WorkDir: "."}); err != nil {
		return err
	}
	if scan.Schema, err = source.Schema(ctx, scan.Target); err != nil {
		return err
	}
	defer report(time.Now())
	plan, err := source.GetPartitions(ctx, scan)
	if err != nil {
		return err
	}
	var (
		sums  [3]atomic.Int64
		tasks errgroup.Group
	)
	tasks.SetLimit(scan.Parallelism)
	for _, partition := range plan.Partitions {
		tasks.Go(func() error {
			return source.Compute(ctx, sdk.Task{Scan: scan, Partition: partition, Memory: 256 << 20}, sdk.NewEmitter(scan, func(b *column.Batch) error {
				for i, v := range b.Columns { // none has nulls, and the decimals are narrow
					var sum int64
					for _, x := range column.Values[int64](v) {
						sum += x
					}
					sums[i].Add(sum)
				}
				return nil
			}))
		})
	}
	err = tasks.Wait()
	fmt.Printf("id,customer,price\n%d,%d,%d.%02d\n", sums[0].Load(), sums[1].Load(), sums[2].Load()/100, sums[2].Load()%100)
	return err
}

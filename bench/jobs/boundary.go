package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/plugins/local"
	"github.com/headwater/headwater/plugins/parquet"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// summed returns the columns of 64-bit integers that both sides of the boundary sum.
func summed(url string) []string {
	if strings.HasPrefix(url, "numbers:") {
		return []string{"a", "b", "c", "d"}
	}
	return []string{"id", "customer"}
}

// asPlugin has the engine do the sums, with the source in a process of its own.
func asPlugin(ctx context.Context, e *engine.Engine, url string) error {
	var sums []string
	for _, name := range summed(url) {
		sums = append(sums, fmt.Sprintf("sum(%s) AS %[1]s", name))
	}
	source := engine.Read[engine.Row](ctx, e, engine.Source{URL: url})
	defer printSeconds(time.Now())
	return source.Aggregate(nil, sums).Print(ctx, os.Stdout, "csv")
}

// inProcess calls the source from one goroutine a core, and sums its batches where they lie.
func inProcess(ctx context.Context, _ *engine.Engine, url string) (err error) {
	var source sdk.Source = numbers{}
	scan := sdk.Scan{Target: sdk.Target{URL: url}, Columns: summed(url), Parallelism: runtime.GOMAXPROCS(0)}
	if !strings.HasPrefix(url, "numbers:") {
		source = parquet.Plugin().Formats[0].Source
		if scan.Storage, err = local.Plugin().Driver.Open(ctx, sdk.Root{}); err != nil {
			return err
		}
	}
	if scan.Schema, err = source.Schema(ctx, scan.Target); err != nil {
		return err
	}
	defer printSeconds(time.Now())
	plan, err := source.GetPartitions(ctx, scan)
	if err != nil {
		return err
	}
	sums := make([]atomic.Int64, len(scan.Columns))
	add := func(b *column.Batch) error { //nolint:unparam // an emitter wants this shape
		for i, c := range b.Columns {
			var sum int64
			for _, n := range column.Values[int64](c) {
				sum += n
			}
			sums[i].Add(sum)
		}
		return nil
	}
	var tasks errgroup.Group
	tasks.SetLimit(scan.Parallelism)
	for _, p := range plan.Partitions {
		tasks.Go(func() error {
			return source.Compute(ctx, sdk.Task{Scan: scan, Partition: p, State: plan.State, Memory: 64 << 20}, sdk.NewEmitter(scan, add))
		})
	}
	if err := tasks.Wait(); err != nil {
		return err
	}
	var totals []string
	for i := range sums {
		totals = append(totals, fmt.Sprint(sums[i].Load()))
	}
	_, err = fmt.Printf("%s\n%s\n", strings.Join(scan.Columns, ","), strings.Join(totals, ","))
	return err
}

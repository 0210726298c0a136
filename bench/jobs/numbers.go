package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// numbers is a source whose rows cost next to nothing to make, so that nothing
// hides the cost of moving them. numbers://N has ten partitions of N rows.
type numbers struct{}

const batchRows = 8192

func (numbers) Schema(context.Context, sdk.Target) (*arrow.Schema, error) {
	var fields []arrow.Field
	for _, name := range []string{"a", "b", "c", "d"} {
		fields = append(fields, column.Field(name, arrow.PrimitiveTypes.Int64))
	}
	return arrow.NewSchema(fields, nil), nil
}

func (numbers) GetPartitions(_ context.Context, scan sdk.Scan) (plan sdk.Plan, err error) {
	_, count, _ := sdk.SplitURL(scan.URL)
	rows, err := strconv.ParseInt(count, 10, 64)
	for i := range int64(10) {
		plan.Partitions = append(plan.Partitions, sdk.Partition{Start: i * rows, Rows: rows})
	}
	return plan, sdk.Permanent(err)
}

func (numbers) Compute(_ context.Context, task sdk.Task, out *sdk.Emitter) error {
	batch := column.NewBatch(task.Schema)
	for start, end := task.Partition.Start, task.Partition.Start+task.Partition.Rows; start < end; start += batchRows {
		batch.Reset()
		batch.Len = int(min(batchRows, end-start))
		extend := func(i int) []int64 { return column.Extend[int64](batch.Columns[i], batch.Len) }
		a, b, c, d := extend(0), extend(1), extend(2), extend(3)
		for i := range a {
			n := start + int64(i)
			a[i], b[i], c[i], d[i] = n, n*3, n^255, n&1023
		}
		if err := out.Emit(batch); err != nil {
			return err
		}
	}
	return nil
}

// asPlugin has the engine sum each column of the source, which runs in a process of its own.
func asPlugin(ctx context.Context, e *engine.Engine, rows string) error {
	source := engine.Read[engine.Row](ctx, e, engine.Source{URL: "numbers://" + rows})
	defer printSeconds(time.Now())
	return source.Aggregate(nil, []string{"sum(a) AS a", "sum(b) AS b", "sum(c) AS c", "sum(d) AS d"}).
		Print(ctx, os.Stdout, "csv")
}

// inProcess calls the source from one goroutine a core, and sums its batches where they lie.
func inProcess(ctx context.Context, _ *engine.Engine, rows string) (err error) {
	scan := sdk.Scan{Target: sdk.Target{URL: "numbers://" + rows}, Columns: []string{"a", "b", "c", "d"}}
	if scan.Schema, err = (numbers{}).Schema(ctx, scan.Target); err != nil {
		return err
	}
	defer printSeconds(time.Now())
	plan, err := numbers{}.GetPartitions(ctx, scan)
	if err != nil {
		return err
	}
	var sums [4]atomic.Int64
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
	tasks.SetLimit(runtime.GOMAXPROCS(0))
	for _, p := range plan.Partitions {
		tasks.Go(func() error {
			return numbers{}.Compute(ctx, sdk.Task{Scan: scan, Partition: p}, sdk.NewEmitter(scan, add))
		})
	}
	if err := tasks.Wait(); err != nil {
		return err
	}
	_, err = fmt.Printf("a,b,c,d\n%d,%d,%d,%d\n", sums[0].Load(), sums[1].Load(), sums[2].Load(), sums[3].Load())
	return err
}

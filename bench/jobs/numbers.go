package main

import (
	"context"
	"strconv"

	"github.com/apache/arrow/go/v15/arrow"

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

package sdktest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/rows"
)

type row struct {
	N    int64
	Name *string
}

const rowCount = 120

// A flawed source takes every kind of pushdown, and is right but for its flaw.
type flawed struct {
	flaw    string
	process int64
	ended   <-chan struct{}

	plans, computes atomic.Int64
	cursor          atomic.Int64
}

func (f *flawed) Schema(context.Context, sdk.Target) (*arrow.Schema, error) {
	if f.flaw == "wrong type" {
		return arrow.NewSchema([]arrow.Field{column.Field("n", arrow.PrimitiveTypes.Int32)}, nil), nil
	}
	codec, err := rows.For[row]()
	return codec.Schema, err
}

func (f *flawed) GetPartitions(_ context.Context, scan sdk.Scan) (sdk.Plan, error) {
	plan := sdk.Plan{Repeats: sdk.SameOrder, Filters: slices.Repeat([]sdk.Pushdown{sdk.Exact}, len(scan.Filters))}
	ranges := scan.Split(0, rowCount)
	switch f.flaw {
	case "live":
		plan.Repeats = sdk.Unrepeatable
	case "one at a time":
		plan.MaxConcurrency = 1
	case "inexact", "prunes too much":
		plan.Filters = slices.Repeat([]sdk.Pushdown{sdk.Inexact}, len(scan.Filters))
	case "shuffled plan":
		at := int(f.plans.Add(1)) % len(ranges)
		ranges = slices.Concat(ranges[at:], ranges[:at])
	case "drops the remainder":
		ranges = scan.Split(0, int64(rowCount/len(ranges)*len(ranges)))
	case "limits only the first partition":
		if scan.Limit > 0 {
			ranges = ranges[:1]
		}
	}
	if f.flaw == "prunes too much" && len(scan.Filters) > 0 {
		ranges = ranges[1:]
	}
	for _, r := range ranges {
		if f.flaw == "closed ranges" {
			r.To = min(r.To+1, rowCount)
		}
		plan.Partitions = append(plan.Partitions, sdk.Partition{Spec: []byte{byte(r.From), byte(r.To)}})
	}
	return plan, nil
}

func (f *flawed) row(n int64, task sdk.Task) row {
	r := row{n, new(fmt.Sprint("name ", n%7))}
	switch {
	case f.flaw == "live":
		r.N += f.computes.Load()
	case f.flaw == "seeded by the process":
		r.N += f.process
	case f.flaw == "fills by position" && len(task.Columns) == 2 && task.Columns[0] == "name":
		r.N = 0
	}
	if n%5 == 0 {
		r.Name = nil
	}
	return r
}

func (f *flawed) Compute(ctx context.Context, task sdk.Task, out *sdk.Emitter) error {
	if f.computes.Add(1)%50 == 1 && f.flaw == "rate limit" {
		return sdk.RetryAfter(errors.New("busy"), 0)
	}
	from, to := int64(task.Partition.Spec[0]), int64(task.Partition.Spec[1])
	cursor := new(atomic.Int64)
	if f.flaw == "shared cursor" || f.flaw == "one at a time" {
		cursor = &f.cursor
	}
	codec, _ := rows.For[row]()
	for cursor.Store(from); ; {
		n := cursor.Add(1) - 1
		if n >= to || f.flaw == "limits before filtering" && task.Limit > 0 && n-from >= task.Limit {
			return nil
		}
		if f.flaw == "order by the process" && f.process > 1 {
			n = to - 1 - (n - from)
		}
		b := column.NewBatch(codec.Schema)
		codec.Append(b, []row{f.row(n, task)})
		if slices.ContainsFunc(task.Filters, func(filter sdk.Filter) bool { return !f.passes(b, filter) }) {
			continue
		}
		if err := out.Emit(b); f.flaw == "hangs" && ctx.Err() != nil {
			<-f.ended
			return err
		} else if err != nil && f.flaw != "ignores errors" {
			return err
		}
	}
}

func (f *flawed) passes(b *column.Batch, filter sdk.Filter) bool {
	switch {
	case f.flaw == "inexact":
		return true
	case f.flaw == "off by one" && filter.Op == sdk.Less:
		filter.Op = sdk.LessOrEqual
	case f.flaw == "null is unequal" && filter.Op == sdk.NotEqual && filter.Column == "name" && b.Columns[1].IsNull(0):
		return true
	}
	match, _ := filter.Matcher()
	return match(b).Get(0)
}

func TestEachCheckCatchesItsFlaw(t *testing.T) {
	defer func(usual time.Duration) { stopping = usual }(stopping)
	for flaw, want := range map[string]string{
		"none": "", "inexact": "", "live": "", "rate limit": "", "one at a time": "",

		"wrong type":                      "batches match the schema: column n is int64 in a batch but int32",
		"shuffled plan":                   "the plan is stable: one scan was cut",
		"drops the remainder":             `partitions hold each row once: with min_partitions 7, as against 1: 119 rows for 120: 1 missing, such as {"n":119,`,
		"closed ranges":                   "partitions hold each row once: with min_partitions 0, as against 1: 121 rows for 120: 1 extra or repeated",
		"seeded by the process":           "a new process gives the same rows: partition 3",
		"order by the process":            "a new process gives the same rows: partition 3, computed again: the rows came in another order",
		"fills by position":               `pushed columns: with the columns ["name" "n"]`,
		"off by one":                      "pushed filters: where n < 60: 61 rows for 60",
		"null is unequal":                 "pushed filters: where name <> name 3:",
		"prunes too much":                 "pushed filters: where n IS NOT NULL",
		"limits before filtering":         "apply a limit after the filters",
		"limits only the first partition": "pushed limits: with the limit 61: only 30 rows came",
		"shared cursor":                   "concurrent computes: ",
		"ignores errors":                  "cancelling stops it: a compute sent 119 more batches",
		"hangs":                           "cancelling stops it: a compute was still running",
	} {
		if stopping = time.Minute; flaw == "hangs" {
			stopping = 10 * time.Millisecond
		}
		var processes int64
		start := func() sdk.Source {
			processes++
			return &flawed{flaw: flaw, process: processes, ended: t.Context().Done()}
		}
		err := TestSource(t.Context(), start, sdk.Target{})
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: want %q, got %v", flaw, want, err)
		}
	}
}

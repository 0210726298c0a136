package sdktest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// TestSource checks that a Source keeps the promises of [sdk.Source] for a target,
// and returns every violation that it finds. The target must have rows, a million
// at most, and be left alone meanwhile. Each call of start stands for a new process.
//
//	if err := sdktest.TestSource(t.Context(), newSource, sdk.Target{URL: "squares://demo"}); err != nil {
//		t.Fatal(err)
//	}
func TestSource(ctx context.Context, start func() sdk.Source, target sdk.Target) error {
	return Violations(CheckSource(ctx, start, target))
}

// A Result is the outcome of one check.
type Result struct {
	Check string
	// Err holds the violations. It is nil if the check passed or was skipped.
	Err error
	// Skipped says why the check could not be made, in whole or in part.
	Skipped string
}

// Violations joins the errors of some results, each under the name of its check.
func Violations(results iter.Seq[Result]) error {
	var violations []error
	for r := range results {
		if r.Err != nil {
			violations = append(violations, fmt.Errorf("%s: %w", r.Check, r.Err))
		}
	}
	return errors.Join(violations...)
}

// Remote is a Source whose Compute returns on cancellation without waiting for
// the process that does the work.
type Remote interface {
	// Computing returns how many computes that process is running, or
	// [errors.ErrUnsupported] if it does not say.
	Computing(ctx context.Context) (int, error)
}

// CheckSource is [TestSource], with the result of each check as it is made. If
// the first fails, there are no rows to hold the source to, and no others follow.
func CheckSource(ctx context.Context, start func() sdk.Source, target sdk.Target) iter.Seq[Result] {
	return func(yield func(Result) bool) {
		c := &sourceCheck{ctx: ctx, start: start, source: start(), target: target}
		for i, check := range []struct {
			name string
			run  func() error
		}{
			{"batches match the schema", c.readWhole},
			{"the plan is stable", c.stablePlan},
			{"partitions hold each row once", c.partitioning},
			{"a new process gives the same rows", c.recomputation},
			{"pushed columns", c.columns},
			{"pushed filters", c.filters},
			{"pushed limits", c.limits},
			{"concurrent computes", c.concurrency},
			{"cancelling stops it", c.cancellation}, // last, since it may leave a compute running
		} {
			result := Result{Check: check.name, Err: check.run()}
			if why, ok := errors.AsType[skipped](result.Err); ok {
				result.Err, result.Skipped = nil, string(why)
			}
			if !yield(result) || i == 0 && result.Err != nil || ctx.Err() != nil {
				return
			}
		}
	}
}

type skipped string

func (s skipped) Error() string { return string(s) }

const errChanging = skipped("the source is unrepeatable, and its rows do change")

type sourceCheck struct {
	ctx    context.Context
	start  func() sdk.Source
	source sdk.Source
	target sdk.Target

	whole sdk.Scan      // of every column
	rows  *column.Batch // what whole gave, which other scans are held to
	// changing says that the source claims to give other rows each time, and does.
	changing bool
}

// several is a number of partitions that makes most sources cut a target.
const several = 4

func (c *sourceCheck) cut(partitions int) sdk.Scan {
	scan := c.whole
	scan.MinPartitions = partitions
	return scan
}

func (c *sourceCheck) readWhole() error {
	schema, err := c.schema(c.source)
	if err != nil {
		return err
	}
	c.whole = sdk.Scan{Target: c.target, Schema: schema, Columns: column.Names(schema), Parallelism: 2}
	if len(slices.Compact(slices.Sorted(slices.Values(c.whole.Columns)))) < len(c.whole.Columns) {
		return fmt.Errorf("two of the columns %q have one name", c.whole.Columns)
	}
	return c.planned(c.cut(1), func(p planned) (err error) {
		if c.rows, err = c.read(c.source, p, p.Partitions...); err != nil {
			return err
		}
		if c.rows.Len == 0 {
			return errors.New("the target has no rows, so nothing can be checked; give one that has")
		}
		if p.Repeats != sdk.Unrepeatable {
			return nil
		}
		again, err := c.read(c.source, p, p.Partitions...)
		c.changing = err == nil && compareRows(again, c.rows) != nil
		return err
	})
}

func (c *sourceCheck) stablePlan() error {
	other := c.start()
	if schema, err := c.schema(other); err != nil {
		return err
	} else if !schema.Equal(c.whole.Schema) {
		return fmt.Errorf("the columns were %s, and in a new process %s", c.whole.Schema.Fields(), schema.Fields())
	}
	if c.changing {
		return errChanging
	}
	return c.planned(c.cut(several), func(first planned) error {
		if locator, ok := c.source.(sdk.Locator); ok && len(first.Partitions) > 0 {
			if _, err := locator.GetPreferredLocations(c.ctx, c.target, first.Partitions[0]); err != nil {
				return fmt.Errorf("GetPreferredLocations: %w", err)
			}
		}
		compare := func(second planned) error {
			if !first.samePartitions(second) {
				return fmt.Errorf("one scan was cut into %d partitions, and then into %d that are not the same", len(first.Partitions), len(second.Partitions))
			}
			return nil
		}
		return cmp.Or(c.planned(first.scan, compare), c.plannedBy(other, first.scan, compare))
	})
}

// gives checks that a scan of every row has the given ones.
func (c *sourceCheck) gives(scan sdk.Scan, want *column.Batch) error {
	return c.planned(scan, func(p planned) error {
		got, err := c.read(c.source, p, p.Partitions...)
		if err != nil || c.changing {
			return err
		}
		return compareRows(got, want)
	})
}

// conclude ends a check that could compare no rows if they were changing.
func (c *sourceCheck) conclude(violations []error) error {
	const shown = 3
	if len(violations) > shown {
		violations = append(violations[:shown], fmt.Errorf("and %d more", len(violations)-shown))
	}
	if len(violations) == 0 && c.changing {
		return errChanging
	}
	return errors.Join(violations...)
}

func (c *sourceCheck) partitioning() error {
	const most = 257
	var violations []error
	for _, n := range slices.Compact(slices.Sorted(slices.Values([]int{0, 2, 3, 7, 16, 61, min(c.rows.Len+1, most)}))) {
		if err := c.gives(c.cut(n), c.rows); err != nil {
			violations = append(violations, fmt.Errorf("with min_partitions %d, as against 1: %w", n, err))
		}
	}
	return c.conclude(violations)
}

func (c *sourceCheck) recomputation() error {
	return c.planned(c.cut(several), func(p planned) error {
		// The new process has planned nothing, and goes through the partitions backwards.
		other := c.start()
		for i, partition := range slices.Backward(p.Partitions) {
			first, err := c.read(c.source, p, partition)
			if err != nil {
				return err
			}
			second, err := c.read(other, p, partition)
			if err == nil && p.Repeats != sdk.Unrepeatable {
				err = compareRows(second, first)
			}
			if err == nil && p.Repeats == sdk.SameOrder && !slices.Equal(lines(second), lines(first)) {
				err = errors.New("the rows came in another order, although the plan promises the same")
			}
			if err != nil {
				return fmt.Errorf("partition %d, computed again: %w", i, err)
			}
		}
		return nil
	})
}

func (c *sourceCheck) concurrency() error {
	return c.planned(c.cut(several), func(p planned) error {
		// Each partition runs twice, as it does when a task is retried or speculated.
		tasks := slices.Concat(p.Partitions, p.Partitions)
		got, want := column.NewBatch(c.rows.Schema), c.rows.Clone()
		want.Append(c.rows)
		for wave := range slices.Chunk(tasks, min(cmp.Or(p.MaxConcurrency, 2*several), 2*several)) {
			batches, err := c.together(p, wave)
			if err != nil {
				return err
			}
			for _, b := range batches {
				got.Append(b)
			}
		}
		if c.changing {
			return errChanging
		}
		if err := compareRows(got, want); err != nil {
			return fmt.Errorf("with each partition computed twice, several at once: %w", err)
		}
		return nil
	})
}

// together computes partitions so that they overlap: each waits in its first
// batch for the others, unless the source itself keeps them apart.
func (c *sourceCheck) together(p planned, partitions []sdk.Partition) ([]*column.Batch, error) {
	const longestWait = 200 * time.Millisecond
	all, met := context.WithTimeout(c.ctx, longestWait)
	defer met()
	batches, errs := make([]*column.Batch, len(partitions)), make([]error, len(partitions))
	var running, arriving sync.WaitGroup
	arriving.Add(len(partitions))
	for i, partition := range partitions {
		running.Go(func() {
			arrive := sync.OnceFunc(arriving.Done)
			defer arrive()
			batches[i], errs[i] = c.readPausing(c.source, p, partition, func() {
				arrive()
				<-all.Done()
			})
		})
	}
	arriving.Wait()
	met()
	running.Wait()
	return batches, cmp.Or(errs...)
}

// stopping is how long a cancelled compute may take to end.
var stopping = 5 * time.Second

func (c *sourceCheck) cancellation() error {
	return c.planned(c.cut(1), func(p planned) error {
		for _, partition := range p.Partitions {
			if hadRows, err := c.cancelAtFirstBatch(p, partition); hadRows || err != nil {
				return err
			}
		}
		return errChanging
	})
}

func (c *sourceCheck) cancelAtFirstBatch(p planned, partition sdk.Partition) (hadRows bool, err error) {
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	var failure error
	batches, ended := 0, make(chan struct{})
	go func() {
		defer close(ended)
		failure = patiently(ctx, func() error {
			return p.compute(ctx, c.source, partition, func(*column.Batch) error {
				batches++
				cancel()
				return ctx.Err()
			})
		})
	}()
	select {
	case <-ended:
		if batches == 0 {
			return false, failure
		}
	case <-ctx.Done():
	}
	stillRunning, deadline := fmt.Errorf("a compute was still running %s after it was cancelled", stopping), time.After(stopping)
	select {
	case <-ended:
	case <-deadline:
		return true, stillRunning
	}
	if batches > 1 {
		return true, fmt.Errorf("a compute sent %d more batches after one had failed; return the first error", batches-1)
	}
	for remote, ok := c.source.(Remote); ok; {
		if n, err := remote.Computing(c.ctx); errors.Is(err, errors.ErrUnsupported) {
			return true, skipped("the plugin does not answer the call Status")
		} else if n == 0 || err != nil {
			return true, err
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-deadline:
			return true, stillRunning
		}
	}
	return true, nil
}

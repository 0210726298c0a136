package sdktest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/rowtext"
)

const (
	// The rows of a target are held in memory, several times over.
	maxRows, maxBytes = 1_000_000, 256 << 20
	taskMemory        = 64 << 20
)

var errTooLarge = errors.New("the target has over a million rows or 256 MiB; give a smaller one")

// patiently makes a call again for as long as it asks for that, as the engine does.
func patiently(ctx context.Context, call func() error) error {
	for {
		err := call()
		delay, again := sdk.RetryDelay(err)
		if !again {
			return err
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *sourceCheck) schema(source sdk.Source) (schema *arrow.Schema, err error) {
	err = patiently(c.ctx, func() (err error) {
		schema, err = source.Schema(c.ctx, c.target)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("asking for the schema: %w", err)
	}
	if schema == nil {
		return nil, errors.New("the source returned neither a schema nor an error")
	}
	return column.LogicalSchema(schema)
}

// planned is a scan and its plan, which has an answer for each filter.
type planned struct {
	sdk.Plan
	scan sdk.Scan
}

func (p planned) samePartitions(other planned) bool {
	return slices.EqualFunc(p.Partitions, other.Partitions, func(a, b sdk.Partition) bool { return bytes.Equal(a.Spec, b.Spec) })
}

func (c *sourceCheck) planned(scan sdk.Scan, use func(planned) error) error {
	return c.plannedBy(c.source, scan, use)
}

// plannedBy calls use between the planning of a scan and its release.
func (c *sourceCheck) plannedBy(source sdk.Source, scan sdk.Scan, use func(planned) error) error {
	p := planned{scan: scan}
	err := patiently(c.ctx, func() (err error) {
		p.Plan, err = source.GetPartitions(c.ctx, scan)
		return err
	})
	if err != nil {
		return fmt.Errorf("planning: %w", err)
	}
	if unanswered := len(scan.Filters) - len(p.Filters); unanswered < 0 {
		err = fmt.Errorf("the plan answers for %d filters of %d", len(p.Filters), len(scan.Filters))
	} else {
		p.Filters = slices.Concat(p.Filters, make([]sdk.Pushdown, unanswered))
		err = use(p)
	}
	if releaser, ok := source.(sdk.Releaser); ok {
		if err := releaser.Release(c.ctx, c.target, p.State); err != nil {
			return fmt.Errorf("releasing the scan: %w", err)
		}
	}
	return err
}

func (p planned) compute(ctx context.Context, source sdk.Source, partition sdk.Partition, deliver func(*column.Batch) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	task := sdk.Task{Scan: p.scan, State: p.State, Partition: partition, Memory: taskMemory}
	if err := source.Compute(ctx, task, sdk.NewEmitter(p.scan, deliver)); !errors.Is(err, sdk.ErrEnough) {
		return err
	}
	return nil
}

// readPausing returns the rows of a partition, and calls pause before it copies each batch.
func (c *sourceCheck) readPausing(source sdk.Source, p planned, partition sdk.Partition, pause func()) (*column.Batch, error) {
	rows := column.NewBatch(p.scan.Projection())
	return rows, patiently(c.ctx, func() error {
		rows.Reset()
		return p.compute(c.ctx, source, partition, func(b *column.Batch) error {
			pause()
			rows.Append(b)
			return checkSize(rows)
		})
	})
}

func checkSize(rows *column.Batch) error {
	if rows.Len > maxRows || rows.Size() > maxBytes {
		return errTooLarge
	}
	return nil
}

// read returns the rows of some partitions, computed in turn.
func (c *sourceCheck) read(source sdk.Source, p planned, partitions ...sdk.Partition) (*column.Batch, error) {
	all := column.NewBatch(p.scan.Projection())
	for _, partition := range partitions {
		rows, err := c.readPausing(source, p, partition, func() {})
		if err != nil {
			return nil, err
		}
		all.Append(rows)
		if err := checkSize(all); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// lines returns each row as JSON, which tells any two values apart and can be shown.
func lines(b *column.Batch) []string {
	var text strings.Builder
	_ = rowtext.NewJSONLWriter(&text, b.Schema).Write(b) // a Builder never fails
	return strings.Split(text.String(), "\n")[:b.Len]
}

// surplus describes the rows of b that are not in other, or are in it less often.
func surplus(b, other []string, how string) error {
	counts := make(map[string]int, len(other))
	for _, line := range other {
		counts[line]++
	}
	var extra []string
	for _, line := range b {
		if counts[line]--; counts[line] < 0 {
			extra = append(extra, line)
		}
	}
	if len(extra) == 0 {
		return nil
	}
	return fmt.Errorf("%d %s, such as %.200s", len(extra), how, extra[0])
}

const missingRows, extraRows = "missing", "extra or repeated"

// compareRows says how two batches differ, whatever their order.
func compareRows(got, want *column.Batch) error {
	g, w := lines(got), lines(want)
	if slices.Equal(g, w) {
		return nil
	}
	missing, extra := surplus(w, g, missingRows), surplus(g, w, extraRows)
	switch {
	case missing != nil && extra != nil:
		return fmt.Errorf("%d rows for %d: %w, and %w", got.Len, want.Len, missing, extra)
	case missing != nil || extra != nil:
		return fmt.Errorf("%d rows for %d: %w", got.Len, want.Len, errors.Join(missing, extra))
	}
	return nil
}

// project returns a view of the named columns.
func project(b *column.Batch, names []string) *column.Batch {
	view := &column.Batch{Schema: sdk.Scan{Schema: b.Schema, Columns: names}.Projection(), Len: b.Len}
	for _, name := range names {
		view.Columns = append(view.Columns, b.Columns[b.Schema.FieldIndices(name)[0]])
	}
	return view
}

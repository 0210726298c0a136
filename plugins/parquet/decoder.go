package parquet

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow/go/v15/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/plugins/parquet/internal/meta"
	"github.com/headwater/headwater/plugins/parquet/internal/reader"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/files"
)

// remoteRequests is how many footers are awaited at once from remote storage.
const remoteRequests = 32

// A Decoder reads Parquet files. Its zero value is ready for use.
type Decoder struct {
	footers footerCache
}

var (
	_ files.Chunker  = (*Decoder)(nil)
	_ files.Filterer = (*Decoder)(nil)
)

type readOptions struct {
	Int96 string `option:"int96" default:"microseconds" oneof:"microseconds,nanoseconds,truncate" help:"how INT96 timestamps are read; truncate drops digits past the microsecond"`
}

// Options implements [sdk.Configurable].
func (*Decoder) Options() any { return new(readOptions) }

// Schema merges the schemas of all the files.
func (d *Decoder) Schema(ctx context.Context, inputs []*files.File, options sdk.Options) (*arrow.Schema, error) {
	var o readOptions
	if err := options.Decode(&o); err != nil {
		return nil, err
	}
	own, err := d.schemas(ctx, inputs)
	if err != nil {
		return nil, err
	}
	int96 := arrow.FixedWidthTypes.Timestamp_us
	if o.Int96 == reader.Int96Nanoseconds {
		int96 = arrow.FixedWidthTypes.Timestamp_ns
	}
	var (
		names   []string
		schemas []*arrow.Schema
	)
	for i, s := range own {
		if i == 0 || s != own[i-1] {
			names = append(names, inputs[i].URL)
			schemas = append(schemas, arrow.NewSchema(s.Root.TypeWith(int96).(*arrow.StructType).Fields(), nil))
		}
	}
	return files.MergeSchemas(names, schemas)
}

func (d *Decoder) schemas(ctx context.Context, inputs []*files.File) ([]*meta.Schema, error) {
	schemas, workers := make([]*meta.Schema, len(inputs)), runtime.GOMAXPROCS(0)
	if slices.ContainsFunc(inputs, (*files.File).Remote) {
		workers = remoteRequests
	}
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range min(workers, len(inputs)) {
		group.Go(func() error {
			for i := taken.Add(1) - 1; i < int64(len(inputs)); i = taken.Add(1) - 1 {
				footer, err := d.footers.get(ctx, inputs[i])
				if err = errors.Join(err, inputs[i].Close()); err != nil {
					return fmt.Errorf("%s: %w", inputs[i].URL, err)
				}
				schemas[i] = footer.Schema
			}
			return nil
		})
	}
	return schemas, group.Wait()
}

// Pushdown implements [files.Filterer]: every known filter is applied exactly.
func (d *Decoder) Pushdown(schema *arrow.Schema, filter sdk.Filter) sdk.Pushdown {
	_, known := filter.Op.Comparison()
	switch filter.Op {
	case sdk.And, sdk.Or:
		known = !slices.ContainsFunc(filter.Operands, func(f sdk.Filter) bool { return d.Pushdown(schema, f) != sdk.Exact })
	case sdk.In, sdk.NotIn, sdk.StartsWith, sdk.Contains, sdk.IsNull, sdk.IsNotNull:
		known = true
	}
	if len(filter.Operands) == 0 {
		at := schema.FieldIndices(filter.Column)
		known = known && len(at) == 1 && column.KindOf(schema.Field(at[0]).Type) != column.Nested
	}
	if known {
		return sdk.Exact
	}
	return sdk.Unapplied
}

// Chunks implements [files.Chunker].
func (d *Decoder) Chunks(ctx context.Context, file *files.File, scan sdk.Scan) ([]files.Chunk, error) {
	footer, err := d.footers.get(ctx, file)
	if err != nil {
		return nil, err
	}
	scan.Filters = slices.DeleteFunc(slices.Clone(scan.Filters), func(f sdk.Filter) bool { return d.Pushdown(scan.Schema, f) != sdk.Exact })
	return reader.Chunks(file, footer, scan)
}

// Decode implements [files.Decoder].
func (d *Decoder) Decode(ctx context.Context, file *files.File, r files.Range, task sdk.Task, out *sdk.Emitter) error {
	var o readOptions
	if len(task.Options) > 0 {
		if err := task.Options.Decode(&o); err != nil {
			return err
		}
	}
	footer, err := d.footers.get(ctx, file)
	if err != nil {
		return err
	}
	return reader.Scan(ctx, file, footer, r, task, o.Int96 == reader.Int96Truncate, out)
}

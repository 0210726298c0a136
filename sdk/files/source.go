package files

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// NewSource returns a Source of the files that d decodes, on each target's
// Storage. It is also an [sdk.Locator] and [sdk.Configurable].
func NewSource(d Decoder) sdk.Source { return &source{decoder: d} }

type source struct {
	decoder Decoder
	recent  recent
}

type sourceOptions struct {
	MinSplitSize sdk.Size `option:"min_split_size" default:"1" help:"the fewest bytes that a file is cut into"`
}

func (s *source) Options() any { return append([]any{new(sourceOptions)}, optionsOf(s.decoder)...) }

func optionsOf(part any) []any {
	if c, ok := part.(sdk.Configurable); ok {
		return []any{c.Options()}
	}
	return nil
}

func (s *source) Schema(ctx context.Context, target sdk.Target) (*arrow.Schema, error) {
	if err := target.Options.Decode(s.Options()); err != nil {
		return nil, err
	}
	l, err := list(ctx, target)
	if err != nil {
		return nil, err
	}
	keys, err := newKeyTable(l.files)
	if err != nil {
		return nil, err
	}
	schema, err := schemaOf(ctx, s.decoder, l.files, target.Options)
	if err != nil {
		return nil, err
	}
	s.recent.keep(l)
	return keys.addTo(schema), nil
}

func schemaOf(ctx context.Context, d Decoder, files []*File, options sdk.Options) (*arrow.Schema, error) {
	schema, err := d.Schema(ctx, slices.Clone(files), options)
	for _, f := range files {
		err = cmp.Or(finish(f, nil), err)
	}
	return schema, err
}

func (s *source) GetPartitions(ctx context.Context, scan sdk.Scan) (sdk.Plan, error) {
	var options sourceOptions
	if err := scan.Options.Decode(&options); err != nil {
		return sdk.Plan{}, err
	}
	files, err := s.recent.list(ctx, scan.Target)
	if err != nil {
		return sdk.Plan{}, err
	}
	table, keys, err := keysOf(files, scan.Schema)
	if err != nil {
		return sdk.Plan{}, err
	}
	plan := sdk.Plan{Repeats: sdk.SameOrder, Filters: make([]sdk.Pushdown, len(scan.Filters))}
	inner := hideKeys(scan, keys.Schema)
	inner.Filters = nil
	pruned := make([]bool, keys.Len)
	for i, filter := range scan.Filters {
		columns := filter.Columns()
		if !slices.ContainsFunc(columns, not(keys.Schema.HasField)) {
			if match, err := filter.Matcher(); err == nil {
				passes := match(keys)
				for row := range pruned {
					pruned[row] = pruned[row] || !passes.Get(row)
				}
				plan.Filters[i] = sdk.Exact
			}
		} else if f, ok := s.decoder.(Filterer); ok && !slices.ContainsFunc(columns, not(inner.Schema.HasField)) {
			if plan.Filters[i] = f.Pushdown(inner.Schema, filter); plan.Filters[i] != sdk.Unapplied {
				inner.Filters = append(inner.Filters, filter)
			}
		}
	}
	var kept []*File
	for i, f := range files {
		if !pruned[table.rowOf[i]] {
			kept = append(kept, f)
		}
	}
	partitions, err := planner{s.decoder, inner, int64(options.MinSplitSize)}.plan(ctx, kept)
	for _, pieces := range partitions {
		plan.Partitions = append(plan.Partitions, partitionOf(pieces))
	}
	return plan, err
}

func not(test func(string) bool) func(string) bool {
	return func(s string) bool { return !test(s) }
}

func keysOf(files []*File, schema *arrow.Schema) (*keyTable, *column.Batch, error) {
	table, err := newKeyTable(files)
	if err != nil {
		return nil, nil, err
	}
	keys, err := table.batch(schema)
	return table, keys, err
}

func (s *source) Compute(ctx context.Context, task sdk.Task, out *sdk.Emitter) error {
	pieces, err := piecesOf(task.Target, task.Partition)
	if err != nil {
		return err
	}
	if len(pieces) == 1 || task.Limit > 0 {
		return s.decode(ctx, pieces, task, out)
	}
	small := &coalescer{out: out, rows: column.NewBatch(task.Projection())}
	each := sdk.NewEmitter(task.Scan, small.emit)
	err = s.decode(ctx, pieces, task, each)
	for counter, n := range each.Counters() {
		out.Count(counter, n)
	}
	if err != nil {
		return err
	}
	return small.flush()
}

func (s *source) decode(ctx context.Context, pieces []piece, task sdk.Task, out *sdk.Emitter) error {
	files := make([]*File, len(pieces))
	for i, p := range pieces {
		files[i] = p.file
	}
	table, keys, err := keysOf(files, task.Schema)
	if err != nil {
		return err
	}
	task.Scan = hideKeys(task.Scan, keys.Schema)
	for _, hint := range task.Hints {
		if f, ok := s.decoder.(Filterer); ok && !slices.ContainsFunc(hint.Columns(), not(task.Schema.HasField)) && f.Pushdown(task.Schema, hint) != sdk.Unapplied {
			task.Filters = append(slices.Clip(task.Filters), hint)
		}
	}
	named := slices.Contains(task.Columns, sdk.FileNameColumn)
	for i, p := range pieces {
		if named {
			out.SetFileName(p.file.URL)
		}
		if row := table.rowOf[i]; i == 0 || row != table.rowOf[i-1] {
			for k, v := range keys.Columns {
				out.SetConstant(keys.Schema.Field(k).Name, v.Slice(row, row+1))
			}
		}
		err := finish(p.file, s.decoder.Decode(ctx, p.file, p.Range, task, out))
		out.Count(sdk.BytesRead, p.file.bytesRead.Load())
		if err != nil {
			return err
		}
	}
	return nil
}

// A coalescer joins the batches of small files, since each batch has a price.
type coalescer struct {
	out  *sdk.Emitter
	rows *column.Batch
}

func (c *coalescer) emit(b *column.Batch) error {
	const smallRows, smallBytes = 2048, 64 << 10
	if b.Len >= smallRows || b.Size() >= smallBytes {
		if err := c.flush(); err != nil {
			return err
		}
		return c.out.Emit(b)
	}
	if c.rows.Append(b); c.rows.Len >= 4*smallRows || c.rows.Size() >= 4*smallBytes {
		return c.flush()
	}
	return nil
}

func (c *coalescer) flush() error {
	defer c.rows.Reset()
	return c.out.Emit(c.rows)
}

// GetPreferredLocations returns the hosts that hold most of a partition's
// bytes, as many as a block has replicas.
func (s *source) GetPreferredLocations(ctx context.Context, target sdk.Target, partition sdk.Partition) ([]sdk.Location, error) {
	locator, ok := target.Storage.(sdk.BlockLocator)
	if !ok {
		return nil, nil
	}
	pieces, err := piecesOf(target, partition)
	if err != nil {
		return nil, err
	}
	// Each file costs a request, so the largest speak for the rest.
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(b.Length, a.Length) })
	var (
		hosts    []sdk.Location
		held     = map[sdk.Location]int64{}
		inRack   = map[string]int64{}
		replicas int
	)
	for _, p := range pieces[:min(len(pieces), requests)] {
		blocks, err := locator.BlockLocations(ctx, p.file.FileInfo)
		if errors.Is(err, errors.ErrUnsupported) {
			return nil, nil
		} else if err != nil {
			return nil, finish(p.file, err)
		}
		for _, block := range blocks {
			overlap := min(p.End(), block.Offset+block.Length) - max(p.Start, block.Offset)
			if overlap <= 0 {
				continue
			}
			replicas = max(replicas, len(block.Locations))
			for i, at := range block.Locations {
				if held[at] == 0 {
					hosts = append(hosts, at)
				}
				held[at] += overlap
				if !slices.ContainsFunc(block.Locations[:i], func(l sdk.Location) bool { return l.Rack == at.Rack }) {
					inRack[at.Rack] += overlap
				}
			}
		}
	}
	slices.SortStableFunc(hosts, func(a, b sdk.Location) int {
		return cmp.Or(cmp.Compare(held[b], held[a]), cmp.Compare(inRack[b.Rack], inRack[a.Rack]))
	})
	return hosts[:min(replicas, len(hosts))], nil
}

// Package reader decodes Parquet row groups into column vectors.
//
// A scan first rules out row groups and pages by their statistics and bloom
// filters. It then takes the remaining rows a batch at a time. Stages test the
// filters' columns, the most rewarding first, and each reads only the rows
// that are still wanted; the other columns are read last, for the rows that
// passed. A page in which no row is wanted is not decompressed.
package reader

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/plugins/parquet/internal/meta"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/files"
)

// The values of the option int96, besides its default.
const (
	Int96Nanoseconds = "nanoseconds"
	Int96Truncate    = "truncate"
)

const (
	maxBatchRows = 16 << 10
	// batchBytes keeps a batch in the processor's second-level cache.
	batchBytes = 512 << 10
	// Wide rows get up to wideBatchBytes, so that a batch has wideBatchRows.
	wideBatchRows, wideBatchBytes = 2 << 10, 8 << 20
	// A stage reads only the rows still wanted if they are under one in sparse.
	sparse         = 8
	localReadAhead = 16 << 10
	defaultMemory  = 256 << 20
)

// A source is where a file keeps a column of the table.
type source struct {
	node   *meta.Node // nil if it has none
	target arrow.DataType
}

type sources map[string]source

func sourcesOf(table *arrow.Schema, file *meta.Schema) sources {
	fields, columns := table.Fields(), sources{}
	for i, at := range files.MatchFields(fields, file.Root.Fields()) {
		s := source{target: fields[i].Type}
		if at >= 0 {
			s.node = file.Root.Children[at]
		}
		columns[fields[i].Name] = s
	}
	return columns
}

func errUnknownColumn(name string) error {
	return fmt.Errorf("a filter names the unknown column %s", name)
}

// An output is a column that the scan emits.
type output struct {
	field *field
	// stage also reads the column, as its column number place.
	stage *stage
	place int
}

// A scanner is set up for one scan and one file schema. It is pooled, so that
// it serves many small files, and its buffers serve many scans.
type scanner struct {
	scan          sdk.Scan
	schema        *meta.Schema
	truncateInt96 bool

	stages       []*stage
	outputs      []output
	outputLeaves []*leaf
	batch        *column.Batch

	leaves  []*leaf // the first used are in use
	used    int
	scratch scratch

	wanted, among column.Bitmap
	rows, places  []int32
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// Scan emits the rows of a range of a file that pass the task's filters.
func Scan(ctx context.Context, file *files.File, footer *meta.Footer, r files.Range, task sdk.Task, truncateInt96 bool, out *sdk.Emitter) error {
	s := scanners.Get().(*scanner)
	if !s.serves(task.Scan, footer.Schema, truncateInt96) {
		if err := s.setUp(task.Scan, footer.Schema, truncateInt96); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The allowance holds the round being decoded, the next one, and pages.
	in, allowance := input{ctx, file, footer}, cmp.Or(task.Memory, defaultMemory)/3
	rounds := s.rounds(in, r, allowance)
	if file.Remote() {
		rounds = ahead(rounds, cancel)
	}
	for round, err := range rounds {
		if err != nil {
			return err
		}
		for _, v := range round.visits {
			if err := s.readGroup(in, round, v, allowance, out); err != nil {
				return err
			}
		}
		round.release()
	}
	scanners.Put(s)
	return nil
}

func (s *scanner) serves(scan sdk.Scan, schema *meta.Schema, truncateInt96 bool) bool {
	return s.schema == schema && s.truncateInt96 == truncateInt96 && s.scan.Limit == scan.Limit && slices.Equal(s.scan.Columns, scan.Columns) &&
		slices.EqualFunc(s.scan.Filters, scan.Filters, sameFilter) && (s.scan.Schema == scan.Schema || s.scan.Schema.Equal(scan.Schema))
}

func sameFilter(a, b sdk.Filter) bool {
	return a.Op == b.Op && a.Column == b.Column && a.Values == b.Values && slices.EqualFunc(a.Operands, b.Operands, sameFilter)
}

func (s *scanner) setUp(scan sdk.Scan, schema *meta.Schema, truncateInt96 bool) error {
	s.scan, s.schema, s.truncateInt96 = scan, schema, truncateInt96
	s.scan.Columns, s.scan.Filters = slices.Clone(scan.Columns), slices.Clone(scan.Filters)
	s.stages, s.outputs, s.outputLeaves, s.used = nil, nil, nil, 0
	columns, staged := sourcesOf(scan.Schema, schema), map[string]output{}
	for _, filter := range groupFilters(scan.Filters) {
		st, err := s.newStage(filter, columns)
		if err != nil {
			return err
		}
		s.stages = append(s.stages, st)
		for i, f := range st.fields {
			staged[st.batch.Schema.Field(i).Name] = output{f, st, i}
		}
	}
	var fields []arrow.Field
	for _, name := range scan.Columns {
		source, ok := columns[name]
		if !ok {
			continue // a constant, which the emitter adds
		}
		delete(columns, name)
		o, ok := staged[name]
		if !ok {
			from := s.used
			var err error
			if o.field, err = s.newField(source.node, source.target, false); err != nil {
				return err
			}
			s.outputLeaves = append(s.outputLeaves, s.leaves[from:s.used]...)
		} else if o.field.leaf != nil {
			s.outputLeaves = append(s.outputLeaves, o.field.leaf)
		}
		s.outputs, fields = append(s.outputs, o), append(fields, column.Field(name, source.target))
	}
	s.batch = column.NewBatch(arrow.NewSchema(fields, nil))
	return nil
}

func (s *scanner) newLeaf(node *meta.Node, target arrow.DataType, nested bool) (l *leaf, err error) {
	if s.used == len(s.leaves) {
		s.leaves = append(s.leaves, &leaf{scratch: &s.scratch})
	}
	l = s.leaves[s.used]
	s.used++
	l.node, l.target, l.nested, l.filtered = node, target, nested, false
	l.conversion, err = newConversion(node, target, s.truncateInt96)
	return l, err
}

// open readies the leaves and stages of a visit, and returns the rows of a batch.
func (s *scanner) open(in input, r round, v visit, allowance int64) int {
	g, size, readAhead := &in.footer.Groups[v.number], int64(0), int64(localReadAhead)
	if in.file.Remote() {
		readAhead = max(readAhead, 2*allowance/int64(len(v.leaves)+1))
	}
	for _, l := range v.leaves {
		chunk := &g.Chunks[l.node.Leaf]
		l.open(in, chunk, r.spanOf(chunk.Offset), readAhead)
		size += decodedSize(l.node, chunk)
	}
	for _, o := range s.outputs {
		if o.stage != nil && o.field.leaf != nil {
			// Where statistics settle the filter, its column is read as any other.
			o.field.leaf.filtered = len(o.stage.fields) == 1 && slices.Contains(v.stages, o.stage)
		}
	}
	for _, st := range v.stages {
		st.cost, st.hopeless = 0, false
		for _, f := range st.fields {
			if f.leaf != nil {
				st.cost += 1 + float64(g.Chunks[f.source.Leaf].Uncompressed)/float64(g.Rows)
			}
		}
	}
	perRow := size/g.Rows + 1
	rows := min(max(batchBytes/perRow, min(wideBatchRows, min(wideBatchBytes, allowance)/perRow), 1), maxBatchRows)
	if rows > 512 {
		rows &^= 511
	}
	if s.scan.Limit > 0 && len(v.stages) == 0 {
		rows = min(rows, s.scan.Limit)
	}
	return int(rows)
}

func (s *scanner) readGroup(in input, r round, v visit, allowance int64, out *sdk.Emitter) error {
	size := s.open(in, r, v, allowance)
	s.batch.Reset()
	next := int64(0)
	for _, rows := range v.rows {
		for next = max(next, rows.from); next < rows.to; {
			err := in.ctx.Err()
			if err == nil {
				next, err = s.readBatch(v.stages, next, int(min(int64(size), rows.to-next)))
			}
			if err != nil {
				return fmt.Errorf("row group %d: %w", v.number, err)
			}
			if s.batch.Len > size/2 || s.scan.Limit > 0 {
				if err := out.Emit(s.batch); err != nil {
					return err
				}
				s.batch.Reset()
			}
		}
	}
	for _, l := range v.leaves {
		if l.row == in.footer.Groups[v.number].Rows && (l.at < l.count || l.unread > 0) {
			return fmt.Errorf("row group %d: %w", v.number, l.blame(meta.Corrupt("it holds more rows than declared")))
		}
	}
	return out.Emit(s.batch) // the next group has other dictionaries
}

// readBatch adds to the batch those of n rows that pass the stages, and returns
// the next row that may.
func (s *scanner) readBatch(stages []*stage, first int64, n int) (next int64, err error) {
	slices.SortStableFunc(stages, func(a, b *stage) int { return cmp.Compare(a.rank(), b.rank()) })
	count := n
	for i, st := range stages {
		var rows []int32
		if count < n/sparse {
			s.rows = s.wanted.Rows(s.rows, n)
			rows = s.rows
		}
		passes, err := st.apply(first, n, rows)
		switch {
		case err != nil:
			return 0, err
		case st.hopeless:
			until, err := st.fields[0].leaf.indexedUntil()
			return max(until, first+int64(n)), err
		case i == 0:
			s.wanted = append(s.wanted[:0], passes...)
		case rows == nil:
			s.wanted.And(passes)
		}
		for j, row := range rows {
			s.wanted[row>>3] &^= (passes.Bit(j) ^ 1) << (row & 7)
		}
		if count = s.wanted.Count(n); count == 0 {
			return first + int64(n), nil
		}
	}
	var rows []int32
	if count < n {
		s.rows = s.wanted.Rows(s.rows, n)
		rows = s.rows
	}
	for i, o := range s.outputs {
		switch dst := s.batch.Columns[i]; {
		case o.stage == nil || !slices.Contains(stages, o.stage):
			if err := o.field.read(dst, first, n, rows); err != nil {
				return 0, err
			}
		case o.stage.loaded == nil:
			o.stage.appendRows(dst, o.place, rows, &s.scratch)
		default:
			s.among = s.among.Gather(0, s.wanted, o.stage.loaded)
			s.places = s.among.Rows(s.places, len(o.stage.loaded))
			o.stage.appendRows(dst, o.place, s.places, &s.scratch)
		}
	}
	s.batch.Len += count
	return first + int64(n), nil
}

package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/engine/internal/host"
	"github.com/headwater/headwater/engine/internal/lineage"
	"github.com/headwater/headwater/internal/frame"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/rows"
	"github.com/headwater/headwater/sdk/sqltext"
)

// A Source is something to read.
type Source struct {
	// URL's scheme picks the plugin; a bare path is local. For files it names
	// one, a folder or a glob.
	URL string
	// Format is that of the files. By default their suffix gives it.
	Format string
	// MinPartitions asks for at least about so many. By default the plan suits the machine.
	MinPartitions int
	// MaxConcurrency, if positive, caps how many partitions a worker reads at
	// once. The source may have a lower cap of its own.
	MaxConcurrency int
	Options        sdk.Options
}

// Read returns the rows of a source, as [As] converts them. It asks the source
// for its schema now, and for its partitions when a job first needs them.
func Read[T any](ctx context.Context, e *Engine, s Source) Dataset[T] {
	return As[T](newDataset[Row](e, func() (*lineage.Node, error) {
		if s.MinPartitions != 0 {
			if err := checkPartitions(s.MinPartitions); err != nil {
				return nil, &RequestError{Message: err.Error()}
			}
		}
		return e.planner.Read(ctx, host.Request{URL: s.URL, Format: s.Format, Options: s.Options, Settings: e.options.Settings}, s.MinPartitions, s.MaxConcurrency)
	}))
}

// Parallelize returns a copy of values, cut into runs of equal length.
func Parallelize[T any](e *Engine, values []T, partitions int) Dataset[T] {
	return newDataset[T](e, func() (*lineage.Node, error) {
		codec, err := rows.For[T]()
		if err = errors.Join(err, checkPartitions(partitions)); err != nil {
			return nil, err
		}
		frames, b := make([][][]byte, partitions), column.NewBatch(codec.Schema)
		for i := range frames {
			for run := range slices.Chunk(values[i*len(values)/partitions:(i+1)*len(values)/partitions], block.BatchRows) {
				b.Reset()
				codec.Append(b, run)
				frames[i] = append(frames[i], new(frame.Encoder).Append(nil, b))
			}
		}
		return lineage.Values(codec.Schema, frames, int64(len(values))), nil
	})
}

// FromRecords returns a copy of Arrow records of one schema, each as a partition.
func FromRecords(e *Engine, schema *arrow.Schema, records ...arrow.Record) Dataset[Row] {
	return newDataset[Row](e, func() (*lineage.Node, error) {
		logical, err := column.LogicalSchema(schema)
		if err != nil {
			return nil, err
		}
		frames, count := make([][][]byte, len(records)), int64(0)
		for i, record := range records {
			b, err := batchOf(record, logical)
			if err != nil {
				return nil, err
			}
			var encoder frame.Encoder
			for from := 0; from < b.Len; from += block.BatchRows {
				frames[i] = append(frames[i], encoder.Append(nil, b.Slice(from, min(from+block.BatchRows, b.Len))))
			}
			count += int64(b.Len)
		}
		return lineage.Values(logical, frames, count), nil
	})
}

func batchOf(record arrow.Record, schema *arrow.Schema) (*column.Batch, error) {
	b, err := column.FromArrow(record)
	if err == nil && !b.Schema.Equal(schema) {
		err = fmt.Errorf("a record is %s, and should be %s", typeName(b.Schema), typeName(schema))
	}
	return b, sdk.Permanent(err)
}

func typeName(schema *arrow.Schema) string {
	return sqltext.TypeName(arrow.StructOf(schema.Fields()...))
}

// As returns the rows of d as values of type T, laid out as package sdk/rows says.
//
// A struct takes the column of each field, whose name may differ in letter case
// and underscores, and drops the others. Any other T takes the only column. A
// value is converted only where that keeps it, or to a float or a string; an
// integer that does not fit fails the job. As[Row] keeps every column.
func As[T any](d Any) Dataset[T] {
	from := d.untyped()
	return derive[T](func() (*lineage.Node, error) {
		if isRow[T]() {
			return from.node, nil
		}
		codec, err := rows.For[T]()
		if err != nil || codec.Schema.Equal(from.node.Schema) {
			return from.node, err
		}
		have := from.node.Columns()
		if !codec.IsStruct() && len(have) != 1 {
			return nil, fmt.Errorf("a Go %T holds one column, and there are %d: select one, or use a struct", *new(T), len(have))
		}
		columns := make([]expr.Named, codec.Schema.NumFields())
		for i, f := range codec.Schema.Fields() {
			var at int
			if codec.IsStruct() {
				if at, err = fieldColumn(f.Name, from.node.Schema); err != nil {
					return nil, err
				}
			}
			if !converts(have[at].Expr.Type(), f.Type) {
				return nil, fmt.Errorf("the column %s is %s, which a Go value for %s cannot hold; CAST it first", have[at].Name, sqltext.TypeName(have[at].Expr.Type()), sqltext.TypeName(f.Type))
			}
			columns[i].Name = f.Name
			if columns[i].Expr, err = expr.Cast(have[at].Expr, f.Type); err != nil {
				return nil, err
			}
		}
		return lineage.Project(from.node, columns)
	}, from)
}

func isRow[T any]() bool {
	_, ok := any((*T)(nil)).(*Row)
	return ok
}

func sameName(a, b string) bool {
	return strings.EqualFold(strings.ReplaceAll(a, "_", ""), strings.ReplaceAll(b, "_", ""))
}

func fieldColumn(name string, schema *arrow.Schema) (int, error) {
	at, err := expr.Resolve(name, schema)
	if err == nil {
		return at, nil
	}
	if alike := slices.DeleteFunc(column.Names(schema), func(other string) bool { return !sameName(name, other) }); len(alike) == 1 {
		return schema.FieldIndices(alike[0])[0], nil
	}
	return 0, err
}

// converts reports whether casting may be left unsaid.
func converts(from, to arrow.DataType) bool {
	a, fromNested := from.(arrow.NestedType)
	b, toNested := to.(arrow.NestedType)
	switch f, t := from.ID(), to.ID(); {
	case f == arrow.NULL:
		return true
	case fromNested || toNested:
		return f == t && slices.EqualFunc(a.Fields(), b.Fields(), func(x, y arrow.Field) bool { return sameName(x.Name, y.Name) && converts(x.Type, y.Type) })
	case t == arrow.STRING, t == arrow.BINARY && arrow.IsBinaryLike(f):
		return true
	case arrow.IsInteger(t):
		return arrow.IsInteger(f) || arrow.IsDecimal(f) && from.(arrow.DecimalType).GetScale() == 0
	case arrow.IsFloating(t):
		return arrow.IsInteger(f) || arrow.IsFloating(f) || arrow.IsDecimal(f)
	case t == arrow.DECIMAL128:
		return arrow.IsInteger(f) || arrow.IsDecimal(f) && from.(arrow.DecimalType).GetScale() <= to.(arrow.DecimalType).GetScale()
	default:
		return f == t || t == arrow.TIMESTAMP && f == arrow.DATE32
	}
}

// A decoder returns the rows of a batch, in the memory of into if it has room.
type decoder[T any] func(into []T, b *column.Batch) ([]T, error)

// decoderFor returns the decoder for the batches of a Dataset[T].
func decoderFor[T any]() decoder[T] {
	if isRow[T]() {
		return any(decoder[Row](decodeRows)).(decoder[T])
	}
	codec, _ := rows.For[T]() // no Dataset[T] is made without one
	return func(into []T, b *column.Batch) ([]T, error) {
		into, err := codec.Rows(into, b)
		return into, sdk.Permanent(err)
	}
}

func decodeRows(into []Row, b *column.Batch) ([]Row, error) {
	into = column.Resize(into[:0], b.Len)
	for i := range into {
		into[i] = make(Row, len(b.Columns))
		for at, v := range b.Columns {
			into[i][b.Schema.Field(at).Name] = rows.Value(v, i)
		}
	}
	return into, nil
}

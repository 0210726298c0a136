package sdk

import (
	"context"
	"fmt"
	"reflect"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/internal/frame"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/rows"
)

// A Table is a source of Go values: rows of type R, in partitions of type P.
// Package [rows] says how either is stored. [NewSource] makes it a [Source].
//
// A Table is a struct, or a pointer to one, whose tagged fields are its options;
// see [Configurable]. Each call is made on a copy with the options filled in,
// perhaps in a new process on another host, so a partition must say all that
// Read needs. A Table may also be a [Filterer], a [Placer] and [Characterized].
type Table[P, R any] interface {
	// Partitions cuts a scan into partitions that hold each row once.
	Partitions(ctx context.Context, scan Scan) ([]P, error)
	// Read adds the rows of one partition to out. It returns the first error
	// that out gives it, and stops when ctx is done. Fields that are not among
	// the scan's Columns may be left empty.
	Read(ctx context.Context, scan Scan, partition P, out *Rows[R]) error
}

// A Filterer is a [Table] that drops rows at their origin.
type Filterer interface {
	// Pushdown says how far the table applies a filter. Unless that is
	// [Unapplied], the filter is in the scan that Partitions and Read get.
	Pushdown(filter Filter) Pushdown
}

// A Placer is a [Table] that knows where its partitions are cheap to read.
type Placer[P any] interface {
	// Locations returns hints, best first.
	Locations(ctx context.Context, target Target, partition P) ([]Location, error)
}

// Characterized is a [Table] whose [Traits] are not the zero ones.
type Characterized interface {
	Traits() Traits
}

// Traits say how a table's partitions may be run. They go into its [Plan].
type Traits struct {
	Repeats        Repeatability
	MaxConcurrency int
}

// NewSource returns the Source of a table. It panics if a type cannot be stored,
// or if a method has the name of an optional one but another signature.
func NewSource[P, R any](table Table[P, R]) Source {
	s := tableSource[P, R]{prototype: newPrototype(table), partitions: mustCodec[P](), rows: mustCodec[R]()}
	_, named := reflect.TypeOf(table).MethodByName("Pushdown")
	insist[Filterer](table, named)
	_, named = reflect.TypeOf(table).MethodByName("Traits")
	insist[Characterized](table, named)
	_, named = reflect.TypeOf(table).MethodByName("Locations")
	if insist[Placer[P]](table, named); named {
		return placedSource[P, R]{s}
	}
	return s
}

// insist keeps a slip in an optional method from turning its feature off unnoticed.
func insist[I any](table any, named bool) {
	if _, ok := table.(I); named && !ok {
		want := reflect.TypeFor[I]()
		panic(fmt.Sprintf("sdk: %T has a method with the name of that of %s, but another signature", table, want))
	}
}

func mustCodec[T any]() *rows.Codec[T] {
	codec, err := rows.For[T]()
	if err != nil {
		panic("sdk: " + err.Error())
	}
	return codec
}

// A prototype is an author's struct, which is copied to take each call's options.
type prototype[T any] struct{ value reflect.Value }

func newPrototype[T any](part T) prototype[T] {
	value := reflect.Indirect(reflect.ValueOf(part))
	if value.Kind() != reflect.Struct {
		panic(fmt.Sprintf("sdk: %T is neither a struct nor a pointer to one", part))
	}
	return prototype[T]{value}
}

// Options implements [Configurable].
func (p prototype[T]) Options() any {
	copied := reflect.New(p.value.Type())
	copied.Elem().Set(p.value)
	return copied.Interface()
}

func (p prototype[T]) with(options Options) (T, error) {
	copied := p.Options()
	return copied.(T), options.Decode(copied)
}

type tableSource[P, R any] struct {
	prototype[Table[P, R]]
	partitions *rows.Codec[P]
	rows       *rows.Codec[R]
}

func (s tableSource[P, R]) Schema(_ context.Context, target Target) (*arrow.Schema, error) {
	_, err := s.with(target.Options)
	return s.rows.Schema, err
}

func (s tableSource[P, R]) GetPartitions(ctx context.Context, scan Scan) (plan Plan, err error) {
	table, err := s.with(scan.Options)
	if err != nil {
		return plan, err
	}
	offered := scan.Filters
	scan.Filters = nil
	if filterer, ok := table.(Filterer); ok {
		for _, f := range offered {
			pushdown := filterer.Pushdown(f)
			if plan.Filters = append(plan.Filters, pushdown); pushdown != Unapplied {
				scan.Filters = append(scan.Filters, f)
			}
		}
	}
	if characterized, ok := table.(Characterized); ok {
		traits := characterized.Traits()
		plan.Repeats, plan.MaxConcurrency = traits.Repeats, traits.MaxConcurrency
	}
	partitions, err := table.Partitions(ctx, scan)
	b := column.NewBatch(s.partitions.Schema)
	for i := range partitions {
		b.Reset()
		s.partitions.Append(b, partitions[i:i+1])
		plan.Partitions = append(plan.Partitions, Partition{Spec: new(frame.Encoder).Append(nil, b)})
	}
	return plan, err
}

// open returns the table with its options, and the partition as the table made it.
func (s tableSource[P, R]) open(target Target, p Partition) (table Table[P, R], partition P, err error) {
	var decoded []P
	b, err := frame.NewDecoder(s.partitions.Schema).Decode(p.Spec)
	if err == nil {
		decoded, err = s.partitions.Rows(nil, b)
	}
	if err != nil || len(decoded) != 1 {
		return nil, partition, Permanent(fmt.Errorf("a partition is not a %T: another build of the plugin must have planned it", partition))
	}
	table, err = s.with(target.Options)
	return table, decoded[0], err
}

func (s tableSource[P, R]) Compute(ctx context.Context, task Task, out *Emitter) error {
	table, partition, err := s.open(task.Target, task.Partition)
	if err != nil {
		return err
	}
	return gather(ctx, s.rows, task.Limit, out, func(ctx context.Context, rows *Rows[R]) error {
		return table.Read(ctx, task.Scan, partition, rows)
	})
}

type placedSource[P, R any] struct{ tableSource[P, R] }

func (s placedSource[P, R]) GetPreferredLocations(ctx context.Context, target Target, p Partition) ([]Location, error) {
	table, partition, err := s.open(target, p)
	if err != nil {
		return nil, err
	}
	return table.(Placer[P]).Locations(ctx, target, partition)
}

package aggregate

import (
	"context"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/engine/internal/keys"
	"github.com/headwater/headwater/sdk/column"
)

// A Grouping is a hash table of groups and their states. Its batches have the
// key columns and then a column for each aggregate.
type Grouping struct {
	table        keys.Table
	cursor       *keys.Cursor
	keys         *column.Batch
	accumulators []Accumulator
	out          column.Batch
	groups       Groups
	numbers      []int32 // zeros without keys; 0, 1, 2... with
}

// NewGrouping returns an empty grouping whose batches have the given schema.
func NewGrouping(ctx context.Context, schema *arrow.Schema, functions []Function) (*Grouping, error) {
	keyCount := schema.NumFields() - len(functions)
	g := &Grouping{keys: column.NewBatch(arrow.NewSchema(schema.Fields()[:keyCount], nil)), out: column.Batch{Schema: schema}}
	g.cursor, g.groups.Task = g.table.Cursor(), ctx
	for i, f := range functions {
		accumulator, err := f.New(schema.Field(keyCount + i).Type)
		if err != nil {
			return nil, err
		}
		g.accumulators = append(g.accumulators, accumulator)
	}
	return g, nil
}

// Len returns the number of groups. Without keys there is always one.
func (g *Grouping) Len() int {
	if len(g.keys.Columns) == 0 {
		return 1
	}
	return g.keys.Len
}

// Size returns the bytes held.
func (g *Grouping) Size() int {
	size := g.table.Size() + g.keys.Size()
	for _, a := range g.accumulators {
		size += a.Size()
	}
	return size
}

// Reserve makes room for the keys of about n groups, like those so far.
func (g *Grouping) Reserve(n int) {
	g.table.Reserve(n)
	for _, v := range g.keys.Columns {
		v.Reserve(n)
	}
}

// Add folds one or more rows, given as the key columns and then each function's argument.
func (g *Grouping) Add(n int, columns []*column.Vector) error {
	return g.fold(g.assign(n, columns), columns, Accumulator.Add)
}

// Merge folds a batch that another grouping emitted.
func (g *Grouping) Merge(n int, columns []*column.Vector) error {
	return g.fold(g.assign(n, columns), columns, Accumulator.Merge)
}

func (g *Grouping) assign(n int, columns []*column.Vector) *Groups {
	keyColumns := columns[:len(g.keys.Columns)]
	if len(keyColumns) == 0 {
		g.numbers = column.Resize(g.numbers, n)
		return g.groups.set(g.numbers, 1)
	}
	groups, fresh := g.cursor.Insert(keyColumns)
	g.keys.AppendRows(&column.Batch{Columns: keyColumns}, fresh)
	return g.groups.set(groups, g.Len())
}

func (g *Grouping) fold(groups *Groups, columns []*column.Vector, step func(Accumulator, *Groups, *column.Vector) error) error {
	for i, a := range g.accumulators {
		if err := step(a, groups, columns[len(g.keys.Columns)+i]); err != nil {
			return err
		}
	}
	return nil
}

// Pass emits each row as a group of its own, without hashing it. The grouping
// must have keys, and be empty.
func (g *Grouping) Pass(n int, columns []*column.Vector, emit block.Emit) error {
	for i := len(g.numbers); i < n; i++ {
		g.numbers = append(g.numbers, int32(i))
	}
	defer g.resetStates()
	if err := g.fold(g.groups.set(g.numbers[:n], n), columns, Accumulator.Add); err != nil {
		return err
	}
	return g.emit(columns[:len(g.keys.Columns)], 0, n, emit)
}

// Drain emits every group and empties the grouping.
func (g *Grouping) Drain(emit block.Emit) error {
	count := g.Len()
	step := max(min(block.BatchRows, count*(4<<20)/max(g.Size(), 1)), 1)
	for from := 0; from < count; from += step {
		to := min(from+step, count)
		if err := g.emit(g.keys.Slice(from, to).Columns, from, to, emit); err != nil {
			return err
		}
	}
	g.cursor.Reset()
	g.keys.Reset()
	g.resetStates()
	return nil
}

func (g *Grouping) resetStates() {
	for _, a := range g.accumulators {
		a.Reset()
	}
}

func (g *Grouping) emit(keyColumns []*column.Vector, from, to int, emit block.Emit) error {
	g.out.Len, g.out.Columns = to-from, append(g.out.Columns[:0], keyColumns...)
	for _, a := range g.accumulators {
		states, err := a.States(from, to)
		if err != nil {
			return err
		}
		g.out.Columns = append(g.out.Columns, states)
	}
	return emit(&g.out)
}

package operator

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/sdk/column"
)

// Project computes each of the node's columns from a row of its input.
type Project struct {
	// Rows has the expressions. With several sets, each input batch is emitted once for each.
	Rows [][]*expr.Expr
}

// Compute implements [task.Operator].
func (p *Project) Compute(c *task.Context, n *task.Node, partition int, emit task.Emit) error {
	programs := make([]*expr.Program, len(p.Rows))
	for i, exprs := range p.Rows {
		programs[i] = expr.Compile(exprs, n.Inputs[0].Schema)
	}
	out := &column.Batch{Schema: n.Schema}
	return c.Read(n.Inputs[0], partition, func(b *column.Batch) (err error) {
		for _, program := range programs {
			if out.Columns, err = program.Eval(b); err != nil {
				return err
			}
			out.Len = b.Len
			if err := emit(out); err != nil {
				return err
			}
		}
		return nil
	})
}

// Pack makes the node's last column a struct of some columns of its input, and
// passes the others on.
type Pack struct {
	Fields []string
	// Rank, if it has columns, adds a first field of bytes that sort in that order.
	Rank Ordering
}

// Compute implements [task.Operator].
func (p *Pack) Compute(c *task.Context, n *task.Node, partition int, emit task.Emit) error {
	input, last := n.Inputs[0], n.Schema.NumFields()-1
	others, fields, rank := input.Positions(column.Names(n.Schema)[:last]), input.Positions(p.Fields), p.Rank.keyMaker(input)
	return c.Read(input, partition, func(b *column.Batch) error {
		packed := &column.Vector{Type: n.Schema.Field(last).Type, Len: b.Len, Children: b.Pick(nil, fields)}
		if len(p.Rank.Columns) > 0 {
			packed.Children = slices.Insert(packed.Children, 0, rank.of(b))
		}
		return emit(&column.Batch{Schema: n.Schema, Len: b.Len, Columns: append(b.Pick(nil, others), packed)})
	})
}

// Filter keeps the rows for which a condition is true.
type Filter struct {
	Condition *expr.Expr
}

// Compute implements [task.Operator].
func (f *Filter) Compute(c *task.Context, n *task.Node, partition int, emit task.Emit) error {
	return keepRows(c, n, partition, emit, expr.CompileFilter(f.Condition, n.Inputs[0].Schema).Select)
}

func keepRows(c *task.Context, n *task.Node, partition int, emit task.Emit, choose func(*column.Batch) ([]int32, error)) error {
	columns, out := newPicker(n.Inputs[0], n, ""), outputOf(n)
	return c.Read(n.Inputs[0], partition, func(b *column.Batch) error {
		rows, err := choose(b)
		if err != nil || len(rows) == 0 {
			return err
		}
		columns.keep(out, b, rows)
		return emit(out)
	})
}

// Sample keeps each row with some probability. Which it keeps depends on the
// seed, the partition and the row's position, and not on the sizes of batches.
type Sample struct {
	Fraction float64
	Seed     uint64
}

// Compute implements [task.Operator].
func (s *Sample) Compute(c *task.Context, n *task.Node, partition int, emit task.Emit) error {
	random, below := rand.NewPCG(s.Seed, uint64(partition)), uint64(math.Ldexp(s.Fraction, 63))
	var rows []int32
	return keepRows(c, n, partition, emit, func(b *column.Batch) ([]int32, error) {
		rows = rows[:0]
		for row := range int32(b.Len) {
			if random.Uint64()>>1 < below {
				rows = append(rows, row)
			}
		}
		return rows, nil
	})
}

// Limit stops each partition after some rows.
type Limit struct {
	Rows int64
}

// Compute implements [task.Operator].
func (l *Limit) Compute(c *task.Context, n *task.Node, partition int, emit task.Emit) error {
	if l.Rows == 0 {
		return nil
	}
	left, stop := l.Rows, new(task.Stop)
	return stop.Clear(c.Read(n.Inputs[0], partition, func(b *column.Batch) error {
		rows := min(left, int64(b.Len))
		if err := emit(b.Slice(0, int(rows))); err != nil {
			return err
		}
		if left -= rows; left == 0 {
			return stop
		}
		return nil
	}))
}

// Explode emits a row for each element of a list.
type Explode struct {
	List *expr.Expr
	// Name is the column of the elements, which the node may lack.
	Name string
}

// Compute implements [task.Operator].
func (e *Explode) Compute(c *task.Context, n *task.Node, partition int, emit task.Emit) error {
	program := expr.Compile([]*expr.Expr{e.List}, n.Inputs[0].Schema)
	others, out, target := newPicker(n.Inputs[0], n, e.Name), outputOf(n), n.Schema.FieldIndices(e.Name)
	var owners, present []int32
	scratch := column.New(e.List.Type())
	return c.Read(n.Inputs[0], partition, func(b *column.Batch) error {
		results, err := program.Eval(b)
		if err != nil {
			return err
		}
		lists := results[0]
		if lists.HasNulls() { // a null may cover elements
			present = lists.Valid.Rows(present, lists.Len)
			lists = scratch.Take(lists, present)
		}
		elements, row := lists.Elements(), 0
		for from := 0; from < elements.Len; from += block.BatchRows {
			to := min(from+block.BatchRows, elements.Len)
			owners = column.Resize(owners, to-from)
			if len(others.from) > 0 {
				row = findOwners(owners, lists.Offsets, row, lists.Offsets[0]+int32(from))
			}
			if len(others.from) > 0 && lists == scratch {
				column.Gather(column.Cast[byte](owners), column.Cast[byte](present), 4, owners)
			}
			others.take(out, b, owners)
			for _, at := range target {
				out.Columns[at] = elements.Slice(from, to)
			}
			if err := emit(out); err != nil {
				return err
			}
		}
		return nil
	})
}

// Regroup makes each partition of some partitions of its inputs: a union, a
// coalesce, or a choice of partitions.
type Regroup struct {
	Groups [][]task.Parent
}

// Parents implements [task.Mapper].
func (r *Regroup) Parents(partition int) []task.Parent { return r.Groups[partition] }

// Compute implements [task.Operator].
func (r *Regroup) Compute(c *task.Context, n *task.Node, partition int, emit task.Emit) error {
	for _, parent := range r.Groups[partition] {
		if err := c.Read(n.Inputs[parent.Input], parent.Partition, emit); err != nil {
			return err
		}
	}
	return nil
}

// findOwners sets the list of each element from first on, none of which is
// before the given list, and returns the last.
func findOwners(owners, offsets []int32, list int, first int32) int {
	clear(owners)
	for _, end := range offsets[list+1:] {
		if int(end-first) >= len(owners) {
			break
		}
		owners[max(end-first, 0)]++
	}
	for i, ended := range owners {
		list += int(ended)
		owners[i] = int32(list)
	}
	return list
}

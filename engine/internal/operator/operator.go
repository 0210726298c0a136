// Package operator holds what a task can compute, and where it can send the rows.
//
// Operators push batches downstream, and find their columns by name in the
// schemas of their nodes. Each is plain data, so that a stage can travel.
package operator

import (
	"encoding/gob"

	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/sdk/column"
)

func init() {
	for _, travels := range []any{
		&Scan{}, &Values{}, &ReadCheckpoint{}, &Project{}, &Filter{}, &Explode{}, &Pack{}, &Limit{}, &Sample{},
		Identity(0), &Regroup{}, &Aggregate{}, &Join{}, &Sort{}, &TopK{},
		&Blocks{}, &Write{}, Discard(0), &Hash{}, &Range{}, RoundRobin(0),
	} {
		gob.Register(travels)
	}
}

// Identity passes its input on. It stands for a dataset that needs no work of its own.
type Identity byte

// Compute implements [task.Operator].
func (Identity) Compute(c *task.Context, n *task.Node, partition int, emit task.Emit) error {
	return c.Read(n.Inputs[0], partition, emit)
}

// A picker gathers, for the columns of a node that one of its inputs has, some
// rows of that input.
type picker struct {
	from, to []int
	scratch  []*column.Vector
}

func newPicker(input, n *task.Node, except string) *picker {
	p := new(picker)
	for to, f := range n.Schema.Fields() {
		if from := input.Schema.FieldIndices(f.Name); len(from) > 0 && f.Name != except {
			p.from, p.to, p.scratch = append(p.from, from[0]), append(p.to, to), append(p.scratch, column.New(f.Type))
		}
	}
	return p
}

func (p *picker) take(out, b *column.Batch, rows []int32) {
	for i, from := range p.from {
		out.Columns[p.to[i]] = p.scratch[i].Take(b.Columns[from], rows)
	}
	out.Len = len(rows)
}

// keep is take for rows that are ascending and distinct, and so may be all of b.
func (p *picker) keep(out, b *column.Batch, rows []int32) {
	if len(rows) < b.Len {
		p.take(out, b, rows)
		return
	}
	for i, from := range p.from {
		out.Columns[p.to[i]] = b.Columns[from]
	}
	out.Len = b.Len
}

func (p *picker) nulls(out *column.Batch, n int) {
	for i, v := range p.scratch {
		v.Reset()
		v.AppendNulls(n)
		out.Columns[p.to[i]] = v
	}
}

// outputOf returns a batch whose columns are to be set to other batches' vectors.
func outputOf(n *task.Node) *column.Batch {
	return &column.Batch{Schema: n.Schema, Columns: make([]*column.Vector, n.Schema.NumFields())}
}

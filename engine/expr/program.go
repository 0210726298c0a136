package expr

import (
	"errors"
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr/internal/kernel"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// A Program evaluates expressions on batch after batch, for one goroutine.
//
// Each distinct node is computed once, for all rows. A row that fails is only
// marked; it becomes an error if evaluating that row alone would reach the node.
type Program struct {
	steps   []*step // each after its arguments
	outputs []output
	results []*column.Vector
	known   map[uint64][]*step // by hash
	err     error              // from compiling
}

type output struct {
	*step
	broadcast *kernel.Call // for a constant
}

// A step computes one node.
type step struct {
	expr   *Expr
	args   []*step
	column int          // in the batch, for a column
	call   *kernel.Call // nil for a column or a literal
	inputs []*column.Vector
	value  *column.Vector // of one row if the node is constant
	// tainted says that some row failed here or in an argument.
	tainted bool
}

// Compile prepares checked expressions for batches of a schema, in which their
// columns are found by exact name.
func Compile(exprs []*Expr, schema *arrow.Schema) *Program {
	p := &Program{known: map[uint64][]*step{}, results: make([]*column.Vector, len(exprs))}
	for _, e := range exprs {
		if e.typ == nil {
			p.err = fmt.Errorf("the expression %s has not been checked", e)
			break
		}
		out := output{step: p.compile(e, schema)}
		if e.constant {
			out.broadcast = kernel.SeeingNulls(kernel.Broadcast(), e.typ)
		}
		p.outputs = append(p.outputs, out)
	}
	return p
}

func (p *Program) compile(e *Expr, schema *arrow.Schema) *step {
	for _, s := range p.known[e.hash] {
		if s.expr.equal(e) {
			return s
		}
	}
	s := &step{expr: e, value: e.value, inputs: make([]*column.Vector, len(e.args))}
	s.args = mapped(e.args, func(arg *Expr) *step { return p.compile(arg, schema) })
	switch e.op {
	case opLiteral:
	case opColumn:
		if found := schema.FieldIndices(e.name); len(found) > 0 && arrow.TypeEqual(schema.Field(found[0]).Type, e.typ) {
			s.column = found[0]
		} else {
			p.err = fmt.Errorf("the input has no column %s", describe(e))
		}
	default:
		s.call = newCall(e)
	}
	p.steps, p.known[e.hash] = append(p.steps, s), append(p.known[e.hash], s)
	return s
}

func newCall(e *Expr) *kernel.Call {
	f := functions[e.op]
	if f.seesNulls {
		return kernel.SeeingNulls(f.kernel(e), e.typ)
	}
	return kernel.Strict(f.kernel(e), e.typ)
}

// Eval returns a vector of b.Len rows for each expression. They are borrowed:
// valid until the next call, and no longer than b. A plain column is b's own
// vector. An error is [sdk.Permanent].
func (p *Program) Eval(b *column.Batch) ([]*column.Vector, error) { return p.eval(b, nil) }

// eval raises errors only for the given rows, or for all if that is nil.
func (p *Program) eval(b *column.Batch, rows column.Bitmap) (_ []*column.Vector, err error) {
	if p.err != nil {
		return nil, sdk.Permanent(p.err)
	}
	defer func() {
		if r := recover(); r != nil {
			if cause, _ := r.(error); !errors.Is(cause, column.ErrTooLarge) {
				panic(r)
			}
			err = sdk.Permanent(column.ErrTooLarge)
		}
	}()
	for _, s := range p.steps {
		s.run(b)
	}
	for i, out := range p.outputs {
		if out.tainted {
			if err := out.failure(rows, b.Len); err != nil {
				return nil, sdk.Permanent(err)
			}
		}
		if p.results[i] = out.value; out.broadcast != nil && b.Len != 1 {
			p.results[i] = out.broadcast.Run(b.Len, out.value)
		}
	}
	return p.results, nil
}

func (s *step) run(b *column.Batch) {
	if s.expr.op == opColumn {
		s.value = b.Columns[s.column]
	}
	if s.call == nil || s.expr.constant && s.value != nil {
		return
	}
	n := b.Len
	if s.tainted = false; s.expr.constant {
		n = 1
	}
	for i, arg := range s.args {
		s.inputs[i], s.tainted = arg.value, s.tainted || arg.tainted
	}
	s.value = s.call.Run(n, s.inputs...)
	s.tainted = s.tainted || s.failedHere()
}

func (s *step) failedHere() bool { return len(s.call.Failed) > 0 && s.expr.flags&tried == 0 }

func evaluateConstant(e *Expr) (*column.Vector, error) {
	results, err := Compile([]*Expr{e}, nil).Eval(&column.Batch{Len: 1})
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

package expr

import (
	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr/internal/kernel"
	"github.com/headwater/headwater/sdk/column"
)

// A Selector finds the rows for which a condition is true, for one goroutine.
type Selector struct {
	tests        []*test
	alive, found column.Bitmap
	rows         []int32
	subset       column.Batch
}

// A test is one conjunct. When few rows are left, it is given only those.
type test struct {
	program *Program
	// sparse is how many rows there must be for each that is left, to make it
	// worth picking those out.
	sparse  int
	columns []int
}

// CompileFilter prepares a checked condition as [Compile] does. Its conjuncts
// are tested in order, each on the rows that passed those before it.
func CompileFilter(e *Expr, schema *arrow.Schema) *Selector {
	conjuncts := []*Expr{e}
	if e.typ != nil {
		conjuncts = Conjuncts(e)
	}
	subset := column.Batch{Columns: make([]*column.Vector, schema.NumFields())}
	return &Selector{subset: subset, tests: mapped(conjuncts, func(conjunct *Expr) *test {
		t := &test{program: Compile([]*Expr{conjunct}, schema), sparse: 32}
		for _, s := range t.program.steps {
			switch {
			case s.expr.op == opColumn:
				t.columns, subset.Columns[s.column] = append(t.columns, s.column), column.New(s.expr.typ)
				if !isCheapToTest(s.expr.typ) {
					t.sparse = min(t.sparse, 4)
				}
			case s.call != nil && !functions[s.expr.op].cheap:
				t.sparse = 2
			}
		}
		return t
	})}
}

func isCheapToTest(t arrow.DataType) bool {
	layout := column.LayoutOf(t)
	return layout == column.Fixed || layout == column.Bits
}

// Select returns the rows of b that pass, in ascending order. They are valid
// until the next call.
func (s *Selector) Select(b *column.Batch) (rows []int32, err error) {
	s.alive = kernel.Filled(s.alive, b.Len, true)
	left := b.Len
	for i, t := range s.tests {
		if left*t.sparse <= b.Len {
			return s.refine(b, s.tests[i:])
		}
		results, err := t.program.eval(b, s.alive)
		if err != nil {
			return nil, err
		}
		s.found = kernel.Where(s.found, results[0], true, b.Len)
		s.alive.And(s.found)
		left = s.alive.Count(b.Len)
	}
	s.rows = s.alive.Rows(s.rows, b.Len)
	return s.rows, nil
}

// refine runs tests on the rows that are left, and on no others.
func (s *Selector) refine(b *column.Batch, tests []*test) ([]int32, error) {
	s.rows = s.alive.Rows(s.rows, b.Len)
	for _, t := range tests {
		if s.subset.Len = len(s.rows); len(s.rows) == 0 {
			break
		}
		for _, i := range t.columns {
			s.subset.Columns[i].Take(b.Columns[i], s.rows)
		}
		results, err := t.program.Eval(&s.subset)
		if err != nil {
			return nil, err
		}
		s.found = kernel.Where(s.found, results[0], true, len(s.rows))
		kept := 0
		for i, row := range s.rows {
			s.rows[kept] = row
			kept += int(s.found.Bit(i))
		}
		s.rows = s.rows[:kept]
	}
	return s.rows, nil
}

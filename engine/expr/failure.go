package expr

import (
	"errors"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr/internal/kernel"
	"github.com/headwater/headwater/sdk/column"
)

// failure returns the error of a failed row that evaluation reaches, if there is
// one. The given rows of n reach s, or all of them if that is nil.
func (s *step) failure(rows column.Bitmap, n int) error {
	if !s.tainted || n == 0 {
		return nil
	}
	if rows == nil {
		rows = kernel.Filled(nil, n, true)
	}
	args := s.args
	if operators[s.expr.op] >= kernel.Divide { // Spark evaluates the divisor first
		args = []*step{args[1], args[0]}
	}
	var (
		pending = slices.Clone(rows) // the rows whose result is still open
		taken   column.Bitmap        // those that the last argument settled
	)
	for i, arg := range args {
		reached := pending
		if s.expr.op == opCase && i%2 == 1 {
			reached = taken
		}
		if err := arg.failure(reached, n); err != nil {
			return err
		}
		if settled := s.settledBy(i, arg.value, n); settled != nil {
			settled.And(pending)
			pending.Xor(settled)
			taken = settled
		}
	}
	if !s.failedHere() {
		return nil
	}
	failed := slices.Clone(s.call.Failed)
	if s.expr.constant {
		failed = kernel.Filled(failed, n, true)
	}
	if failed.And(rows); failed.Count(n) == 0 {
		return nil
	}
	return s.explain(int(failed.Rows(nil, n)[0]))
}

// settledBy returns the rows for which the value of an argument makes those
// after it needless, or nil for none.
func (s *step) settledBy(i int, value *column.Vector, n int) column.Bitmap {
	switch op := s.expr.op; {
	case op == opAnd, op == opOr:
		return kernel.Where(nil, value, op == opOr, n)
	case op == opCase && i%2 == 0 && i < len(s.args)-1:
		return kernel.Where(nil, value, true, n)
	case op == "coalesce":
		return kernel.Present(nil, value, n)
	case functions[op].seesNulls:
		return nil
	}
	nulls := kernel.Present(nil, value, n)
	nulls.Not()
	return nulls
}

// explain computes a failed row again by itself, to learn why it failed.
func (s *step) explain(row int) error {
	var (
		inputs []*column.Vector
		values []string
	)
	for _, arg := range s.args {
		input := arg.value
		if !arg.expr.constant {
			input = input.Slice(row, row+1)
			values = append(values, arg.valueAt(row))
		}
		inputs = append(inputs, input)
	}
	again := newCall(s.expr)
	again.Run(1, inputs...)
	message := again.Reason + " in " + shorten(explicit(s.expr).String())
	if len(values) > 0 {
		message += ", where " + strings.Join(slices.Compact(values), " and ")
	}
	switch op := s.expr.op; {
	case op == opCast:
		message += "; use TRY_CAST to get null instead"
	case op == opIndex:
		message += "; use try_element_at, which counts from 1, to get null instead"
	case triedNames[op] != "":
		message += "; use try_" + triedNames[op] + " to get null instead"
	case op == strings.ToLower(op):
		message += "; use try_" + op + " to get null instead"
	}
	return errors.New(message)
}

// valueAt says what a row of s is, before any implicit cast.
func (s *step) valueAt(row int) string {
	if s.expr.visible() != s.expr {
		return s.args[0].valueAt(row)
	}
	text := textOf(s.value, row)
	if s.expr.typ.ID() == arrow.STRING && !s.value.IsNull(row) {
		text = quote(text)
	}
	return shorten(s.expr.String()) + " is " + shorten(text)
}

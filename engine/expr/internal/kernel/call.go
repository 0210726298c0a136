// Package kernel holds the loops behind expressions: functions from vectors to
// a vector, which know nothing of syntax or of implicit casts.
//
// A kernel never stops at a bad row. It marks the row as failed and goes on,
// and the caller decides whether the expression really reaches that row.
package kernel

import (
	"math"
	"unsafe"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
)

// A Func fills in the result of a [Call]. It may keep scratch space, so it
// serves one goroutine.
type Func func(c *Call)

// A Call runs one function on batch after batch, and reuses its buffers.
type Call struct {
	// Failed has a set bit for each row of the last run that failed, and is
	// empty if none did. Those rows are null in the result.
	Failed column.Bitmap
	// Reason says why one of those rows failed.
	Reason string

	run    Func
	strict bool
	args   []*column.Vector // each of n rows, or of one that stands for all
	n      int
	valid  column.Bitmap
	out    *column.Vector // the buffers that the function fills
	view   *column.Vector // the values of the result: out, unless they exist elsewhere
	result column.Vector
	memo   memo
}

// Strict returns a call whose result is null wherever an argument is.
func Strict(run Func, result arrow.DataType) *Call {
	return &Call{run: run, strict: true, out: column.New(result)}
}

// SeeingNulls returns a call whose function deals with null arguments itself.
func SeeingNulls(run Func, result arrow.DataType) *Call {
	return &Call{run: run, out: column.New(result)}
}

// Run returns n rows, valid until the next run. An argument has n rows, or a
// single one that is the same in every run.
func (c *Call) Run(n int, args ...*column.Vector) *column.Vector {
	c.args, c.n, c.view = args, n, c.out
	c.valid, c.Failed = c.valid[:0], c.Failed[:0]
	c.out.Reset()
	if n == 0 || c.strict && !c.inheritNulls() {
		c.out.Narrow = c.out.Type.ID() == arrow.DECIMAL128
		c.out.AppendNulls(n)
	} else if !c.strict || !c.lookUp() {
		c.run(c)
	}
	c.keep(c.view.Valid)
	c.result = *c.view
	c.result.Type, c.result.Len, c.result.Valid = c.out.Type, n, c.valid
	return &c.result
}

// inheritNulls reports false if one argument makes every row null.
func (c *Call) inheritNulls() bool {
	for _, arg := range c.args {
		if arg.Len > 1 && arg.Type.ID() != arrow.NULL {
			c.keep(arg.Valid)
		} else if arg.IsNull(0) {
			return false
		}
	}
	return true
}

// keep makes null the rows that are clear in valid, unless that is empty.
func (c *Call) keep(valid column.Bitmap) {
	switch {
	case len(valid) == 0:
	case len(c.valid) == 0:
		c.valid = append(c.valid, valid[:(c.n+7)/8]...)
	default:
		c.valid.And(valid)
	}
}

func (c *Call) isNull(i int) bool { return len(c.valid) > 0 && !c.valid.Get(i) }

func (c *Call) setNull(i int) {
	if len(c.valid) == 0 {
		c.valid = Filled(c.valid, c.n, true)
	}
	c.valid.Set(i, false)
}

// fail marks row i, unless it is null: the values under nulls mean nothing.
func (c *Call) fail(i int, reason string) {
	if c.isNull(i) {
		return
	}
	if len(c.Failed) == 0 {
		c.Failed = Filled(c.Failed, c.n, false)
	}
	c.Failed.Set(i, true)
	c.Reason = reason
	c.setNull(i)
}

// through runs another call over the same rows, as a step of this one.
func (c *Call) through(step *Call, args ...*column.Vector) *column.Vector {
	v := step.Run(c.n, args...)
	for i := 0; len(step.Failed) > 0 && i < c.n; i++ {
		if step.Failed.Get(i) {
			c.fail(i, step.Reason)
		}
	}
	return v
}

// A memo holds a function's results for the values of one dictionary.
type memo struct {
	dictionary *column.Vector
	rows       int // seen with this dictionary so far
	results    *column.Vector
	call       *Call
	view       column.Vector
}

// lookUp answers from the memo, when the only argument that varies is a
// dictionary that has been used for enough rows to repay computing all of it.
func (c *Call) lookUp() bool {
	at := -1
	for i, arg := range c.args {
		if arg.Len > 1 {
			if at >= 0 || arg.Dict == nil {
				return false
			}
			at = i
		}
	}
	if at < 0 {
		return false
	}
	m, arg := &c.memo, c.args[at]
	if m.dictionary != arg.Dict {
		m.dictionary, m.rows, m.results = arg.Dict, 0, nil
	}
	if m.rows += c.n; m.rows < arg.Dict.Len {
		return false
	}
	if m.results == nil {
		if m.call == nil {
			m.call = Strict(c.run, c.out.Type)
		}
		args := append([]*column.Vector(nil), c.args...)
		args[at] = arg.Dict
		m.results = m.call.Run(arg.Dict.Len, args...).Clone()
	}
	indices := column.Values[int32](arg)[:c.n]
	for i := 0; len(m.call.Failed) > 0 && i < c.n; i++ {
		if m.call.Failed.Get(int(indices[i])) {
			c.fail(i, m.call.Reason)
		}
	}
	if m.results.Layout() == column.Variable && !m.results.HasNulls() {
		m.view = column.Vector{Dict: m.results, Data: arg.Data}
		c.view = &m.view
	} else {
		c.out.AppendRows(m.results, indices)
	}
	return true
}

// Filled returns n equal bits, in b's memory if it has room.
func Filled(b column.Bitmap, n int, value bool) column.Bitmap {
	b = b.Resize(n)
	if clear(b); value {
		b.Not()
	}
	return b
}

// output returns the values of a fixed-width result, to be filled in.
func output[T any](c *Call) []T {
	var value T
	c.out.Data = column.Resize(c.out.Data[:0], c.n*int(unsafe.Sizeof(value)))
	return column.Values[T](c.out)
}

// spread returns what to AND a row number with, so that a scalar gives its
// only row for each.
func spread(length int) int {
	if length == 1 {
		return 0
	}
	return -1
}

// An operand reads a fixed-width argument, scalar or not.
type operand[T any] struct {
	values []T
	mask   int
}

func operandOf[T any](v *column.Vector) operand[T] {
	return operand[T]{column.Values[T](v)[:v.Len], spread(v.Len)}
}

func (o operand[T]) at(i int) T { return o.values[i&o.mask] }

// texts reads a string or binary argument in any encoding, scalar or not.
type texts struct {
	data             []byte
	offsets, indices []int32
	mask             int
}

func textsOf(v *column.Vector) *texts {
	t := &texts{data: v.Data, offsets: v.Offsets, mask: spread(v.Len)}
	if v.Dict != nil {
		t.data, t.offsets, t.indices = v.Dict.Data, v.Dict.Offsets, column.Cast[int32](v.Data)
	}
	return t
}

func (t *texts) at(i int) []byte {
	if i &= t.mask; t.indices != nil {
		i = int(t.indices[i])
	}
	return t.data[t.offsets[i]:t.offsets[i+1]]
}

// contents returns the bytes of all rows of a plain string vector.
func contents(v *column.Vector) []byte { return v.Data[v.Offsets[0]:v.Offsets[v.Len]] }

// unary applies f to each value of the first argument.
func unary[In, Out any](c *Call, f func(In) Out) {
	out := output[Out](c)
	for i, x := range column.Values[In](c.args[0])[:len(out)] {
		out[i] = f(x)
	}
}

// checked is [unary] for a function that may fail.
func checked[In, Out any](c *Call, reason string, f func(In) (Out, bool)) {
	in := column.Values[In](c.args[0])
	eachValue(c, reason, func(i int) (Out, bool) { return f(in[i]) })
}

// eachValue makes a fixed-width result from the rows that are not null.
func eachValue[T any](c *Call, reason string, f func(i int) (T, bool)) {
	out := output[T](c)
	for i := range out {
		if c.isNull(i) {
			continue
		}
		var ok bool
		if out[i], ok = f(i); !ok {
			c.fail(i, reason)
		}
	}
}

// eachBool makes a boolean result from the rows that are not null.
func eachBool(c *Call, f func(i int) bool) {
	out := Filled(c.out.Data, c.n, false)
	for i := range c.n {
		if !c.isNull(i) {
			out[i>>3] |= bit(f(i)) << (i & 7)
		}
	}
	c.out.Data = out
}

// eachText makes a string result from what f appends for the rows that are not null.
func eachText(c *Call, f func(dst []byte, i int) []byte) {
	data, offsets := c.out.Data, column.Resize(c.out.Offsets, c.n+1)
	for i := range c.n {
		if !c.isNull(i) {
			data = f(data, i)
		}
		if len(data) > math.MaxInt32 {
			panic(column.ErrTooLarge)
		}
		offsets[i+1] = int32(len(data))
	}
	c.out.Data, c.out.Offsets = data, offsets
}

func bit(b bool) byte {
	if b {
		return 1
	}
	return 0
}

// A pattern is an argument that needs compiling, and is nearly always the same
// from row to row.
type pattern[T any] struct {
	compile func(text string) (T, error)
	text    string
	ready   bool
	value   T
	err     error
}

func (p *pattern[T]) of(text []byte) (T, error) {
	if !p.ready || p.text != string(text) {
		p.text, p.ready = string(text), true
		p.value, p.err = p.compile(p.text)
	}
	return p.value, p.err
}

// at fails row i if its pattern is malformed.
func (p *pattern[T]) at(c *Call, arg *texts, i int) (T, bool) {
	value, err := p.of(arg.at(i))
	if err != nil {
		c.fail(i, err.Error())
	}
	return value, err == nil
}

package sdk

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
)

// BytesRead is the counter for bytes fetched from storage or the network.
const BytesRead = "bytes_read"

// ErrEnough is what an [Emitter] returns once it has the scan's Limit of rows.
// Compute returns it like any other error, and it counts as success.
var ErrEnough = errors.New("the scan has enough rows")

// An Emitter takes the rows of one partition. Only Count may be called
// concurrently.
type Emitter struct {
	deliver   func(*column.Batch) error
	out       column.Batch
	remaining int64 // rows until the limit, or -1
	constants map[string]*constant

	from      *arrow.Schema // the schema that positions was worked out for
	positions []int         // where each output column is in from, or -1 for a constant

	mu       sync.Mutex
	counters map[string]int64
}

// A constant is one value and the longest run of it made so far.
type constant struct{ value, run *column.Vector }

// NewEmitter returns an Emitter that hands deliver batches of the scan's
// Columns, each borrowed for the call. The SDK makes one for each Compute;
// tests can too.
func NewEmitter(scan Scan, deliver func(*column.Batch) error) *Emitter {
	e := &Emitter{deliver: deliver, remaining: -1, constants: map[string]*constant{}, counters: map[string]int64{}}
	e.out.Schema = scan.Projection()
	e.out.Columns = make([]*column.Vector, len(scan.Columns))
	if scan.Limit > 0 {
		e.remaining = scan.Limit
	}
	e.SetFileName("")
	return e
}

// Projection returns the schema of the scan's Columns.
func (s Scan) Projection() *arrow.Schema {
	fields := make([]arrow.Field, len(s.Columns))
	for i, name := range s.Columns {
		fields[i] = column.Field(name, arrow.BinaryTypes.String)
		if at := s.Schema.FieldIndices(name); len(at) > 0 {
			fields[i].Type = s.Schema.Field(at[0]).Type
		}
	}
	return arrow.NewSchema(fields, nil)
}

// Emit sends a batch of any size, which the caller may reuse afterwards. The
// batch must have the scan's Columns, under their names; others are dropped.
func (e *Emitter) Emit(b *column.Batch) error {
	if e.remaining == 0 {
		return ErrEnough
	}
	if b.Len == 0 {
		return nil
	}
	if err := e.locate(b.Schema); err != nil {
		return Permanent(err)
	}
	e.out.Len = b.Len
	for i, at := range e.positions {
		if at < 0 {
			e.out.Columns[i] = e.constants[e.out.Schema.Field(i).Name].repeat(b.Len)
		} else if e.out.Columns[i] = b.Columns[at]; b.Columns[at].Len != b.Len {
			return Permanent(fmt.Errorf("column %s has %d rows in a batch of %d", b.Schema.Field(at).Name, b.Columns[at].Len, b.Len))
		}
	}
	if e.remaining < 0 {
		return e.deliver(&e.out)
	}
	n := min(int64(b.Len), e.remaining)
	e.remaining -= n
	if err := e.deliver(e.out.Slice(0, int(n))); err != nil || e.remaining > 0 {
		return err
	}
	return ErrEnough
}

// EmitRecord is [Emitter.Emit] for an Arrow record. The caller still releases it.
func (e *Emitter) EmitRecord(record arrow.Record) error {
	b, err := column.FromArrow(record)
	if err != nil {
		return Permanent(err)
	}
	return e.Emit(b)
}

func (e *Emitter) locate(schema *arrow.Schema) error {
	if schema == e.from {
		return nil
	}
	e.from, e.positions = nil, e.positions[:0]
	for _, want := range e.out.Schema.Fields() {
		at := schema.FieldIndices(want.Name)
		switch {
		case len(at) == 0 && e.constants[want.Name] != nil:
			e.positions = append(e.positions, -1)
		case len(at) == 0:
			return fmt.Errorf("a batch lacks the column %s", want.Name)
		case !arrow.TypeEqual(schema.Field(at[0]).Type, want.Type):
			return fmt.Errorf("column %s is %s in a batch but %s in the schema", want.Name, schema.Field(at[0]).Type, want.Type)
		default:
			e.positions = append(e.positions, at[0])
		}
	}
	e.from = schema
	return nil
}

// SetConstant gives the named column one value, the only row of value, in all
// later batches that lack it.
func (e *Emitter) SetConstant(name string, value *column.Vector) {
	value = value.Clone()
	if value.Layout() == column.Variable && !value.HasNulls() {
		value = &column.Vector{Type: value.Type, Len: 1, Data: column.Cast[byte]([]int32{0}), Dict: value}
	}
	e.constants[name] = &constant{value: value, run: column.New(value.Type)}
}

// SetFileName sets the [FileNameColumn] of later batches.
func (e *Emitter) SetFileName(url string) {
	name := column.New(arrow.BinaryTypes.String)
	name.AppendString(url)
	e.SetConstant(FileNameColumn, name)
}

func (c *constant) repeat(n int) *column.Vector {
	if c.run.Len < n {
		c.run.Take(c.value, slices.Repeat([]int32{0}, n))
	}
	return c.run.Slice(0, n)
}

// Count adds n to a counter of the run report, such as [BytesRead].
func (e *Emitter) Count(counter string, n int64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.counters[counter] += n
}

// Counters returns what has been counted.
func (e *Emitter) Counters() map[string]int64 {
	e.mu.Lock()
	defer e.mu.Unlock()
	return maps.Clone(e.counters)
}

// Package rows converts between Go values and batches, a column at a time.
//
// A struct is a row with a column for each field, exported or not; the fields
// of an embedded struct count as its own. A value of any other type is a row
// with one column, "value". A field's column is its name in snake_case, unless
// a tag says otherwise:
//
//	type Order struct {
//		CustomerID int64                                 // customer_id
//		Note       *string        `column:"comment"`     // nil is null
//		Placed     time.Time      `type:"date"`
//		Price      decimal128.Num `type:"decimal(15,2)"` // in hundredths
//		cache      func()         `column:"-"`
//	}
//
// Booleans, numbers and strings are themselves, and int is a bigint. A
// time.Time is a timestamp, to the microsecond and in UTC. A []byte or [N]byte
// is binary. Other slices and arrays are arrays, maps are maps, and structs are
// structs. A null is a nil pointer, slice or map, and in any other field an
// error; a nil slice or map is written as an empty one.
package rows

import (
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
)

// valueColumn names the only column of a row that is not a struct.
const valueColumn = "value"

// A Codec converts values of type T. It may be used concurrently.
type Codec[T any] struct {
	// Schema is that of a batch of T, and Type that of a column of T.
	Schema *arrow.Schema
	Type   arrow.DataType
	coder  *coder
}

var codecs sync.Map // reflect.Type -> *Codec

// For returns the codec for T, or why T has none.
func For[T any]() (*Codec[T], error) {
	t := reflect.TypeFor[T]()
	if c, ok := codecs.Load(t); ok {
		return c.(*Codec[T]), nil
	}
	coder, err := newCoder(t, "", nil)
	if err != nil {
		return nil, fmt.Errorf("the Go type %s cannot be a row: %w", t, err)
	}
	c := &Codec[T]{Type: coder.arrow, coder: coder, Schema: arrow.NewSchema([]arrow.Field{column.Field(valueColumn, coder.arrow)}, nil)}
	if coder.isStruct {
		c.Schema = arrow.NewSchema(coder.arrow.(*arrow.StructType).Fields(), nil)
	}
	codecs.Store(t, c)
	return c, nil
}

// IsStruct reports whether the columns of a T are its fields.
func (c *Codec[T]) IsStruct() bool { return c.coder.isStruct }

// Holds reports whether a T can refer to memory beyond its own.
func (c *Codec[T]) Holds() bool { return c.coder.holds }

func spanOf[T any](values []T) span {
	var value T
	return span{unsafe.Pointer(unsafe.SliceData(values)), unsafe.Sizeof(value), len(values)}
}

// AppendValues adds values to a plain vector of the codec's Type.
func (c *Codec[T]) AppendValues(v *column.Vector, values []T) { c.coder.encode(v, spanOf(values)) }

// Values returns the rows of a vector of the codec's Type, in the memory of
// into if it has room. They share nothing with the vector that may be reused.
// A vector of another type is an error.
func (c *Codec[T]) Values(into []T, v *column.Vector) ([]T, error) {
	into = column.Resize(into[:0], v.Len)
	if c.coder.skips {
		clear(into)
	}
	return into, c.coder.decodeChecked(spanOf(into), v)
}

// Append adds rows to a plain batch of the codec's Schema.
func (c *Codec[T]) Append(b *column.Batch, rows []T) {
	if c.coder.isStruct {
		c.AppendValues(&column.Vector{Children: b.Columns}, rows)
	} else {
		c.AppendValues(b.Columns[0], rows)
	}
	b.Len += len(rows)
}

// Rows is [Codec.Values] for a batch of the codec's Schema.
func (c *Codec[T]) Rows(into []T, b *column.Batch) ([]T, error) {
	if c.coder.isStruct {
		return c.Values(into, &column.Vector{Type: c.Type, Len: b.Len, Children: b.Columns})
	}
	if len(b.Columns) != 1 {
		return into[:0], fmt.Errorf("a Go %s takes one column, not %d", c.coder.goType, len(b.Columns))
	}
	into, err := c.Values(into, b.Columns[0])
	if err != nil {
		err = fmt.Errorf("%s: %w", valueColumn, err)
	}
	return into, err
}

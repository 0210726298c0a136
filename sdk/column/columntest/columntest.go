// Package columntest builds, compares and draws vectors, for tests.
package columntest

import (
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/decimal128"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"pgregory.net/rapid"

	"github.com/headwater/headwater/sdk/column"
)

// Vector returns the vector that a JSON array such as `[1, null, 3]` describes.
// It panics if the text does not suit the type.
func Vector(t arrow.DataType, values string) *column.Vector {
	a, _, err := array.FromJSON(memory.DefaultAllocator, t, strings.NewReader(values), array.WithUseNumber())
	if err != nil {
		panic(err)
	}
	schema := arrow.NewSchema([]arrow.Field{column.Field("v", t)}, nil)
	b, err := column.FromArrow(array.NewRecord(schema, []arrow.Array{a}, int64(a.Len())))
	if err != nil {
		panic(err)
	}
	return b.Columns[0].Clone()
}

// Equal reports whether two vectors hold the same values, in whatever encoding.
func Equal(a, b *column.Vector) bool {
	if a.Len != b.Len || !arrow.TypeEqual(a.Type, b.Type) {
		return false
	}
	for i := range a.Len {
		if column.CompareRows(a, i, b, i) != 0 {
			return false
		}
	}
	return true
}

// EqualBatches is [Equal] for each column.
func EqualBatches(a, b *column.Batch) bool {
	return a.Len == b.Len && slices.EqualFunc(a.Columns, b.Columns, Equal)
}

// FlatTypes are the types of most columns.
var FlatTypes = []arrow.DataType{
	arrow.FixedWidthTypes.Boolean, arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Int16, arrow.PrimitiveTypes.Int32,
	arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Uint32, arrow.PrimitiveTypes.Uint64, arrow.PrimitiveTypes.Float32,
	arrow.PrimitiveTypes.Float64, &arrow.Decimal128Type{Precision: 15, Scale: 2}, &arrow.Decimal128Type{Precision: 38, Scale: 6},
	arrow.BinaryTypes.String, arrow.BinaryTypes.Binary, arrow.FixedWidthTypes.Date32, arrow.FixedWidthTypes.Timestamp_us,
	&arrow.FixedSizeBinaryType{ByteWidth: 3},
}

// DrawType draws a type, nested to the given depth at most.
func DrawType(t *rapid.T, depth int) arrow.DataType {
	switch shape := rapid.IntRange(0, 7).Draw(t, "shape"); {
	case depth > 0 && shape == 5:
		return arrow.ListOf(DrawType(t, depth-1))
	case depth > 0 && shape == 6:
		return arrow.StructOf(column.Field("a", DrawType(t, depth-1)), column.Field("b", DrawType(t, depth-1)))
	case depth > 0 && shape == 7:
		return arrow.MapOf(arrow.BinaryTypes.String, DrawType(t, depth-1))
	}
	return rapid.SampledFrom(FlatTypes).Draw(t, "type")
}

// DrawBatch draws n rows with [DrawVector].
func DrawBatch(t *rapid.T, schema *arrow.Schema, n int) *column.Batch {
	b := &column.Batch{Schema: schema, Len: n}
	for _, f := range schema.Fields() {
		b.Columns = append(b.Columns, DrawVector(t, f.Type, n))
	}
	return b
}

// DrawVector draws n rows, rich in nulls, repeats and edge values, in any
// encoding, and sometimes as a view that starts inside its buffers.
func DrawVector(t *rapid.T, of arrow.DataType, n int) *column.Vector {
	skip := rapid.SampledFrom([]int{0, 0, 3}).Draw(t, "skip")
	v := drawValues(t, of, skip+n)
	if rapid.Bool().Draw(t, "nullable") {
		for i := range v.Len {
			if rapid.IntRange(0, 3).Draw(t, "null") == 3 {
				v.SetNull(i)
			}
		}
	}
	return v.Slice(skip, skip+n)
}

var (
	words  = []string{"", "a", "a\x00", "ab", "b", "é", "eleven byte", "twelve bytes", "a string too long for any short-string path", "a string too long for any short-string path!"}
	floats = []float64{0, math.Copysign(0, -1), 1, -1, 0.5, 1e30, math.NaN(), math.Inf(1), math.Inf(-1)}
)

func drawValues(t *rapid.T, of arrow.DataType, n int) *column.Vector {
	v := column.New(of)
	switch column.KindOf(of) {
	case column.Bool:
		for range n {
			v.AppendBool(rapid.Bool().Draw(t, "bool"))
		}
	case column.Float32:
		fill(v, n, func() float32 { return float32(rapid.SampledFrom(floats).Draw(t, "float")) })
	case column.Float64:
		fill(v, n, func() float64 { return rapid.SampledFrom(floats).Draw(t, "float") })
	case column.Decimal128:
		drawDecimals(t, v, n)
	case column.Bytes:
		for _, w := range words {
			v.AppendString(w)
		}
		indices := &column.Vector{Type: of, Dict: v}
		fill(indices, n, func() int32 { return rapid.Int32Range(0, int32(len(words)-1)).Draw(t, "word") })
		if rapid.Bool().Draw(t, "dictionary") {
			return indices
		}
		return indices.Plain(column.New(of))
	case column.Nested:
		drawNested(t, v, n)
	default:
		for range n {
			value := []int64{rapid.OneOf(rapid.Int64Range(-2, 2), rapid.Int64()).Draw(t, "integer")}
			v.Data = append(v.Data, slices.Repeat(column.Cast[byte](value), v.Width())[:v.Width()]...)
		}
		v.AddRows(n)
	}
	return v
}

func fill[T any](v *column.Vector, n int, draw func() T) {
	values := column.Extend[T](v, n)
	for i := range values {
		values[i] = draw()
	}
}

func drawDecimals(t *rapid.T, v *column.Vector, n int) {
	precision := int(v.Type.(*arrow.Decimal128Type).Precision)
	limit := int64(math.Pow10(min(precision, 18))) - 1
	small := rapid.OneOf(rapid.Int64Range(-2, 2), rapid.Int64Range(-limit, limit))
	if v.Narrow = rapid.Bool().Draw(t, "narrow"); v.Narrow {
		fill(v, n, func() int64 { return small.Draw(t, "decimal") })
		return
	}
	fill(v, n, func() decimal128.Num {
		zeros := rapid.SampledFrom([]int{0, max(precision-18, 0)}).Draw(t, "zeros")
		return decimal128.FromI64(small.Draw(t, "decimal")).Mul(decimal128.GetScaleMultiplier(zeros))
	})
}

func drawNested(t *rapid.T, v *column.Vector, n int) {
	if v.Layout() == column.Struct {
		for _, c := range v.Children {
			c.Append(DrawVector(t, c.Type, n))
		}
		v.AddRows(n)
		return
	}
	for range n {
		elements, length := v.Children[0], rapid.IntRange(0, 3).Draw(t, "length")
		if v.Type.ID() == arrow.MAP {
			for _, key := range words[:length] {
				elements.Children[0].AppendString(key)
			}
			elements.Children[1].Append(DrawVector(t, elements.Children[1].Type, length))
			elements.AddRows(length)
		} else {
			elements.Append(DrawVector(t, elements.Type, length))
		}
		v.EndRow()
	}
}

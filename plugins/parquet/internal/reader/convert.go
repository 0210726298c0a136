package reader

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/decimal128"
	"github.com/apache/arrow/go/v15/arrow/float16"
	"github.com/parquet-go/parquet-go/format"

	"github.com/headwater/headwater/plugins/parquet/internal/meta"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/files"
	"github.com/headwater/headwater/sdk/sqltext"
)

// narrowDigits is the greatest precision of a decimal that fits in an int64.
const narrowDigits = 18

// A conversion turns a leaf's stored values, none null, into the table's type.
type conversion struct {
	// stored is an empty vector of the type in which values are decoded. With
	// no steps, that is the table's type.
	stored column.Vector
	steps  []step
	narrow bool
}

// A step appends the values of src to dst. All but the last fill their own out.
type step struct {
	apply func(dst, src *column.Vector) error
	out   *column.Vector
}

func newConversion(leaf *meta.Node, target arrow.DataType, truncateInt96 bool) (*conversion, error) {
	from := leaf.Type
	times := from.ID() == arrow.TIMESTAMP && target.ID() == arrow.TIMESTAMP
	if common := files.CommonType(from, target); !times && (common == nil || !arrow.TypeEqual(common, target)) {
		return nil, mismatch(leaf, target)
	}
	c := &conversion{stored: column.Vector{Type: storedType(leaf)}}
	switch kind := column.KindOf(from); {
	case leaf.Physical == format.Int96:
		from = target
		c.add(target, fromInt96(target.(*arrow.TimestampType).Unit, truncateInt96))
	case kind == column.Int8, kind == column.Uint8, kind == column.Int16, kind == column.Uint16:
		c.add(from, castFrom[int32](kind))
	case kind == column.Decimal128 && leaf.Physical == format.Int32:
		c.narrow = true
		c.add(from, cast[int32, int64])
	case kind == column.Decimal128 && leaf.Physical == format.Int64:
		c.narrow = true
	case kind == column.Decimal128, kind == column.Decimal256:
		c.narrow = from.(arrow.DecimalType).GetPrecision() <= narrowDigits
		c.add(from, fromBigEndian)
	}
	if leaf.Calendar != meta.Gregorian {
		c.add(from, rebase(from, leaf.Calendar))
	}
	c.widen(from, target)
	if len(c.steps) == 0 {
		c.stored = column.Vector{Type: target, Narrow: c.narrow}
	}
	return c, nil
}

func mismatch(n *meta.Node, target arrow.DataType) error {
	return sdk.Permanent(fmt.Errorf("column %s is %s, which cannot be read as the table's %s", n.Path, sqltext.TypeName(n.Type), sqltext.TypeName(target)))
}

func storedType(leaf *meta.Node) arrow.DataType {
	switch leaf.Physical {
	case format.Boolean:
		return arrow.FixedWidthTypes.Boolean
	case format.ByteArray:
		return arrow.BinaryTypes.Binary
	}
	return &arrow.FixedSizeBinaryType{ByteWidth: leaf.Width}
}

func (c *conversion) add(t arrow.DataType, apply func(dst, src *column.Vector) error) {
	c.steps = append(c.steps, step{apply, &column.Vector{Type: t, Narrow: c.narrow}})
}

func (c *conversion) widen(from, to arrow.DataType) {
	switch target := to.(type) {
	case *arrow.TimestampType:
		if unit := from.(*arrow.TimestampType).Unit; unit != target.Unit {
			c.add(to, changeUnit(unit, target.Unit))
		}
	case *arrow.Decimal128Type:
		precision, scale := int32(20), int32(0)
		if d, ok := from.(*arrow.Decimal128Type); ok {
			precision, scale = d.Precision, d.Scale
		} else if from.ID() == arrow.UINT64 {
			c.add(to, func(dst, src *column.Vector) error { return each(dst, src, decimal128.FromU64) })
		} else {
			c.narrow = true
			c.add(to, caster(column.KindOf(from), column.Int64))
		}
		if more := target.Scale - scale; more > 0 {
			c.narrow = c.narrow && precision+more <= narrowDigits
			c.add(to, addDigits(more))
		}
	default:
		if from.ID() == arrow.FLOAT16 && to.ID() != arrow.FLOAT16 {
			from = arrow.PrimitiveTypes.Float32
			c.add(from, func(dst, src *column.Vector) error { return each(dst, src, fromFloat16) })
		}
		if column.KindOf(from) != column.KindOf(to) {
			c.add(to, caster(column.KindOf(from), column.KindOf(to)))
		}
	}
}

// run appends the values of src, a vector like c.stored, to dst.
func (c *conversion) run(dst, src *column.Vector) error {
	if dst.Narrow = c.narrow; len(c.steps) == 0 {
		dst.Append(src)
	}
	for i, s := range c.steps {
		out := dst
		if i < len(c.steps)-1 {
			out = s.out
			out.Len, out.Data = 0, out.Data[:0]
		}
		if err := s.apply(out, src); err != nil {
			return err
		}
		src = out
	}
	return nil
}

// newStored returns an empty vector in which to decode values.
func (c *conversion) newStored() *column.Vector {
	v := column.New(c.stored.Type)
	v.Narrow = c.stored.Narrow
	return v
}

func each[From, To any](dst, src *column.Vector, f func(From) To) error {
	out := column.Extend[To](dst, src.Len)
	for i, x := range column.Values[From](src)[:len(out)] {
		out[i] = f(x)
	}
	return nil
}

type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

func cast[From, To number](dst, src *column.Vector) error {
	out := column.Extend[To](dst, src.Len)
	for i, x := range column.Values[From](src)[:len(out)] {
		out[i] = To(x)
	}
	return nil
}

// castFrom treats signed and unsigned targets alike, as their bits are the same.
func castFrom[From number](to column.Kind) func(dst, src *column.Vector) error {
	switch to {
	case column.Int8, column.Uint8:
		return cast[From, int8]
	case column.Int16, column.Uint16:
		return cast[From, int16]
	case column.Int32, column.Uint32:
		return cast[From, int32]
	case column.Float32:
		return cast[From, float32]
	case column.Float64:
		return cast[From, float64]
	}
	return cast[From, int64]
}

func caster(from, to column.Kind) func(dst, src *column.Vector) error {
	switch from {
	case column.Int8:
		return castFrom[int8](to)
	case column.Int16:
		return castFrom[int16](to)
	case column.Int32:
		return castFrom[int32](to)
	case column.Uint8:
		return castFrom[uint8](to)
	case column.Uint16:
		return castFrom[uint16](to)
	case column.Uint32:
		return castFrom[uint32](to)
	case column.Float32:
		return castFrom[float32](to)
	}
	return castFrom[int64](to)
}

// fromFloat16 mends Arrow's conversion, which misreads subnormal numbers.
func fromFloat16(x float16.Num) float32 {
	if bits := x.Uint16(); bits&0x7c00 == 0 {
		return float32(math.Copysign(float64(bits&0x3ff)*0x1p-24, float64(int16(bits))))
	}
	return x.Float32()
}

func addDigits(n int32) func(dst, src *column.Vector) error {
	return func(dst, src *column.Vector) error {
		if dst.Narrow {
			factor := int64(math.Pow10(int(n)))
			return each(dst, src, func(x int64) int64 { return x * factor })
		}
		out := column.Extend[decimal128.Num](dst, src.Len)
		for i := range out {
			out[i] = src.Decimal(i).IncreaseScaleBy(n)
		}
		return nil
	}
}

var errDecimal = meta.Corrupt("a decimal has more digits than its type")

// fromBigEndian decodes decimals stored as two's complement bytes.
func fromBigEndian(dst, src *column.Vector) error {
	width, stride, at := dst.Width(), src.Width(), len(dst.Data)
	switch {
	case stride > 0 && stride <= 8 && width == 8 && cap(src.Data) >= len(src.Data)+8:
		out, data, shift := column.Extend[int64](dst, src.Len), src.Data[:len(src.Data)+8], uint(64-8*stride)&63
		for i := range out {
			out[i] = int64(binary.BigEndian.Uint64(data[i*stride:])) >> shift
		}
		return nil
	case stride > 8 && stride <= 16 && width == 16:
		out, shift := column.Extend[decimal128.Num](dst, src.Len), uint(128-8*stride)&63
		for i := range out {
			value := src.Data[i*stride : (i+1)*stride]
			out[i] = decimal128.New(int64(binary.BigEndian.Uint64(value))>>shift, binary.BigEndian.Uint64(value[stride-8:]))
		}
		return nil
	}
	dst.Data = column.Resize(dst.Data, at+src.Len*width)
	dst.AddRows(src.Len)
	value := src.Raw
	if stride == 0 {
		value = src.Bytes
	}
	for i := range src.Len {
		in, out := value(i), dst.Data[at+i*width:][:width]
		if len(in) == 0 {
			return errDecimal
		}
		sign := byte(int8(in[0]) >> 7)
		for ; len(in) > width; in = in[1:] {
			if in[0] != sign || (in[1]^sign)&0x80 != 0 {
				return errDecimal
			}
		}
		slices.Reverse(out[:copy(out, in)])
		for j := len(in); j < width; j++ {
			out[j] = sign
		}
	}
	return nil
}

func changeUnit(from, to arrow.TimeUnit) func(dst, src *column.Vector) error {
	up, down := max(int64(from.Multiplier()/to.Multiplier()), 1), max(int64(to.Multiplier()/from.Multiplier()), 1)
	limit := math.MaxInt64 / up
	return func(dst, src *column.Vector) error {
		out := column.Extend[int64](dst, src.Len)
		for i, x := range column.Values[int64](src) {
			if x > limit || x < -limit || down > 1 && x%down != 0 {
				return sdk.Permanent(fmt.Errorf("the time %d%s cannot be held in %s, the unit of the table's other files: read this file apart", x, from, to))
			}
			if out[i] = x * up; down > 1 {
				out[i] = x / down
			}
		}
		return nil
	}
}

const (
	julianEpoch  = 2440588 // the Julian day of 1970-01-01
	microsPerDay = 86_400_000_000
)

// fromInt96 decodes the nanoseconds of a day and its Julian number.
func fromInt96(unit arrow.TimeUnit, truncate bool) func(dst, src *column.Vector) error {
	return func(dst, src *column.Vector) error {
		out := column.Extend[int64](dst, src.Len)
		for i := range out {
			value := src.Data[12*i : 12*i+12]
			nanos, days := int64(binary.LittleEndian.Uint64(value)), int64(int32(binary.LittleEndian.Uint32(value[8:])))-julianEpoch
			micros, rest := days*microsPerDay+nanos/1000, nanos%1000 // wraps as Spark's arithmetic does
			switch {
			case unit == arrow.Microsecond && (rest == 0 || truncate):
				out[i] = micros
			case unit == arrow.Nanosecond && micros > math.MinInt64/1000 && micros < math.MaxInt64/1000:
				out[i] = micros*1000 + rest
			case unit == arrow.Microsecond:
				return sdk.Permanent(fmt.Errorf("an INT96 time has nanoseconds: set the option int96 to %s to keep them, or to %s to drop them", Int96Nanoseconds, Int96Truncate))
			default:
				return sdk.Permanent(fmt.Errorf("the INT96 time %s cannot be held in %s: read this file apart, with the option int96 set to %s",
					arrow.Timestamp(micros).ToTime(arrow.Microsecond).Format("2006-01-02 15:04:05"), unit, Int96Truncate))
			}
		}
		return nil
	}
}

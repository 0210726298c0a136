package expr

import (
	"math"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr/internal/kernel"
	"github.com/headwater/headwater/engine/internal/decimal"
	"github.com/headwater/headwater/sdk/column"
)

// sparkType returns the type of Spark's that holds every value of a number
// that Spark lacks. Arithmetic is done in that.
func sparkType(t arrow.DataType) arrow.DataType {
	switch t.ID() {
	case arrow.UINT8:
		return arrow.PrimitiveTypes.Int16
	case arrow.UINT16:
		return integer
	case arrow.UINT32:
		return bigint
	case arrow.UINT64:
		return asDecimal(t)
	case arrow.FLOAT16:
		return arrow.PrimitiveTypes.Float32
	case arrow.DECIMAL256:
		if d := asDecimal(t); d.Precision <= decimal.MaxPrecision {
			return d
		}
	}
	return t
}

func isExact(t arrow.DataType) bool { return arrow.IsInteger(t.ID()) || arrow.IsDecimal(t.ID()) }

func isBytes(t arrow.DataType) bool {
	return t.ID() == arrow.BINARY || t.ID() == arrow.FIXED_SIZE_BINARY
}

func isInterval(t arrow.DataType) bool {
	return t.ID() == arrow.DURATION || t.ID() == arrow.INTERVAL_MONTHS
}

func bitWidth(t arrow.DataType) int { return t.(arrow.FixedWidthDataType).BitWidth() }

// asDecimal returns the digits of an integer or a decimal of any width.
func asDecimal(t arrow.DataType) *decimal.Type {
	if d, ok := t.(arrow.DecimalType); ok {
		return &decimal.Type{Precision: d.GetPrecision(), Scale: d.GetScale()}
	}
	return &decimal.Type{Precision: int32(math.Log10(2)*float64(bitWidth(t))) + 1}
}

// unitOf takes a date for a timestamp in seconds.
func unitOf(t arrow.DataType) arrow.TimeUnit {
	if withUnit, ok := t.(arrow.TemporalWithUnit); ok {
		return withUnit.TimeUnit()
	}
	return arrow.Second
}

func zoneOf(t arrow.DataType) string {
	if stamp, ok := t.(*arrow.TimestampType); ok {
		return stamp.TimeZone
	}
	return ""
}

// CommonType returns the type in which values of two types are compared or
// combined, if there is one.
func CommonType(a, b arrow.DataType) (arrow.DataType, bool) {
	t := commonType(a, b)
	return t, t != nil
}

func commonType(a, b arrow.DataType) arrow.DataType {
	both := func(test func(arrow.DataType) bool) bool { return test(a) && test(b) }
	unit := max(unitOf(a), unitOf(b), arrow.Microsecond)
	switch {
	case arrow.TypeEqual(a, b), b.ID() == arrow.NULL:
		return a
	case a.ID() == arrow.NULL:
		return b
	case a.ID() == arrow.STRING:
		return besideString(b)
	case b.ID() == arrow.STRING:
		return besideString(a)
	case both(kernel.IsNumber):
		return commonNumber(sparkType(a), sparkType(b))
	case both(isBytes):
		return arrow.BinaryTypes.Binary
	case both(kernel.IsInstant) && a.ID() != arrow.TIMESTAMP && b.ID() != arrow.TIMESTAMP:
		return date
	case both(kernel.IsInstant):
		return &arrow.TimestampType{Unit: unit, TimeZone: max(zoneOf(a), zoneOf(b))}
	case both(kernel.IsClock):
		return &arrow.Time64Type{Unit: unit}
	case a.ID() != b.ID():
		return nil
	case a.ID() == arrow.DURATION:
		return &arrow.DurationType{Unit: unit}
	case arrow.IsNested(a.ID()):
		return commonNested(a.(arrow.NestedType), b.(arrow.NestedType))
	}
	return nil
}

// besideString returns what a string is read as when it meets type t.
func besideString(t arrow.DataType) arrow.DataType {
	switch {
	case arrow.IsInteger(t.ID()) && t.ID() != arrow.UINT64:
		return bigint
	case t.ID() == arrow.UINT64, t.ID() == arrow.BOOL:
		return t
	case kernel.IsNumber(t):
		return double
	case isBytes(t):
		return arrow.BinaryTypes.Binary
	case t.ID() == arrow.TIMESTAMP:
		return commonType(t, date)
	case kernel.IsInstant(t):
		return date
	case kernel.IsClock(t):
		return commonType(t, arrow.FixedWidthTypes.Time64us)
	}
	return nil
}

func commonNumber(a, b arrow.DataType) arrow.DataType {
	switch {
	case arrow.TypeEqual(a, b):
		return a
	case !isExact(a) || !isExact(b):
		return double
	case arrow.IsInteger(a.ID()) && arrow.IsInteger(b.ID()):
		if bitWidth(a) > bitWidth(b) {
			return a
		}
		return b
	}
	x, y := asDecimal(a), asDecimal(b)
	whole, scale := max(x.Precision-x.Scale, y.Precision-y.Scale), max(x.Scale, y.Scale)
	if max(x.Precision, y.Precision) > decimal.MaxPrecision {
		return &arrow.Decimal256Type{Precision: min(whole+scale, 76), Scale: min(scale, 76-whole)}
	}
	return decimal.Bounded(whole+scale, min(scale, max(decimal.MaxPrecision-whole, 0)))
}

func commonNested(a, b arrow.NestedType) arrow.DataType {
	if a.NumFields() != b.NumFields() {
		return nil
	}
	fields, others := make([]arrow.Field, a.NumFields()), b.Fields()
	for i, f := range a.Fields() {
		other := others[i]
		t := commonType(f.Type, other.Type)
		if t == nil || !strings.EqualFold(f.Name, other.Name) {
			return nil
		}
		fields[i] = column.Field(f.Name, t)
	}
	switch a.ID() {
	case arrow.LIST:
		return arrow.ListOf(fields[0].Type)
	case arrow.MAP:
		entry := fields[0].Type.(*arrow.StructType)
		return arrow.MapOf(entry.Field(0).Type, entry.Field(1).Type)
	}
	return arrow.StructOf(fields...)
}

// assignable reports whether an argument of one type is converted to that of
// its parameter without being asked.
func assignable(from, to arrow.DataType) bool {
	if from.ID() == arrow.NULL || from.ID() == arrow.STRING || to.ID() == arrow.STRING && !arrow.IsNested(from.ID()) {
		return kernel.Cast(from, to) != nil
	}
	return commonType(from, to) != nil && to.ID() != arrow.STRING
}

// lossless reports whether a cast keeps apart all the values that it can
// convert, and keeps them in order.
func lossless(from, to arrow.DataType) bool {
	switch source, target := from.ID(), to.ID(); {
	case arrow.IsInteger(source) && arrow.IsInteger(target):
		return arrow.IsSignedInteger(target) && bitWidth(to) > bitWidth(from)
	case isExact(from) && arrow.IsDecimal(target):
		x, y := asDecimal(from), asDecimal(to)
		return y.Scale >= x.Scale && y.Precision-y.Scale >= x.Precision-x.Scale
	case isExact(from):
		return target == arrow.FLOAT64 && asDecimal(from).Precision <= 15
	case kernel.IsFloat(from):
		return kernel.IsFloat(to) && bitWidth(to) > bitWidth(from)
	case kernel.IsInstant(from) && target == arrow.TIMESTAMP, kernel.IsClock(from) && kernel.IsClock(to), source == arrow.DURATION && target == arrow.DURATION:
		return unitOf(to) >= unitOf(from)
	}
	return isBytes(from) && to.ID() == arrow.BINARY
}

func castCanFail(from, to arrow.DataType) bool {
	switch source, target := from.ID(), to.ID(); {
	case source == arrow.NULL, target == arrow.STRING, target == arrow.BINARY, arrow.TypeEqual(from, to):
		return false
	case kernel.IsNumber(from):
		return !kernel.IsFloat(to) && target != arrow.BOOL && !lossless(from, to)
	case source == arrow.TIMESTAMP && target == arrow.DATE32:
		return unitOf(from) < arrow.Microsecond
	case source == arrow.TIMESTAMP && target == arrow.TIMESTAMP:
		return unitOf(to) > unitOf(from)
	}
	return true
}

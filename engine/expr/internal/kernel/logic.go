package kernel

import "github.com/headwater/headwater/sdk/column"

// Present returns, in dst's memory, which of n rows of v are not null.
func Present(dst column.Bitmap, v *column.Vector, n int) column.Bitmap {
	if v.Len == 1 || !v.HasNulls() {
		return Filled(dst, n, !v.IsNull(0))
	}
	return append(dst[:0], v.Valid[:(n+7)/8]...)
}

// Where returns, in dst's memory, which of n rows of a boolean vector equal value.
func Where(dst column.Bitmap, v *column.Vector, value bool, n int) column.Bitmap {
	if v.Len == 1 {
		return Filled(dst, n, !v.IsNull(0) && v.Bool(0) == value)
	}
	if dst = append(dst[:0], v.Data[:(n+7)/8]...); !value {
		dst.Not()
	}
	if v.HasNulls() {
		dst.And(v.Valid)
	}
	return dst
}

// Not inverts booleans.
func Not(c *Call) { c.out.Data = Where(c.out.Data, c.args[0], false, c.n) }

// IsNotNull tests any type.
func IsNotNull(c *Call) { c.out.Data = Present(c.out.Data, c.args[0], c.n) }

// IsNull tests any type.
func IsNull(c *Call) {
	IsNotNull(c)
	column.Bitmap(c.out.Data).Not()
}

// Connective returns OR if the value that decides it is true, and AND if false.
func Connective(decisive bool) Func {
	var known, scratch column.Bitmap
	return func(c *Call) {
		decided, nulls := Filled(c.out.Data, c.n, false), false
		for _, arg := range c.args {
			scratch = Where(scratch, arg, decisive, c.n)
			decided.Or(scratch)
			nulls = nulls || arg.HasNulls()
		}
		if nulls {
			known = Filled(known, c.n, true)
			for _, arg := range c.args {
				scratch = Present(scratch, arg, c.n)
				known.And(scratch)
			}
			known.Or(decided)
			c.keep(known)
		}
		if c.out.Data = decided; !decisive {
			decided.Not()
		}
	}
}

// Compare compares two values of one type.
func Compare(op column.Comparison) Func {
	return func(c *Call) {
		if a, b := c.args[0], c.args[1]; a.Len == c.n {
			c.out.Data = column.Compare(c.out.Data, a, op, b)
		} else {
			c.out.Data = column.Compare(c.out.Data, b, op.Flip(), a)
		}
	}
}

// Same is equality under which null equals null and nothing else.
func Same() Func {
	equal := Compare(column.Equal)
	var a, b column.Bitmap
	return func(c *Call) {
		equal(c)
		a, b = Present(a, c.args[0], c.n), Present(b, c.args[1], c.n)
		for i, same := range c.out.Data {
			c.out.Data[i] = same&a[i]&b[i] | ^(a[i] | b[i])
		}
	}
}

// In tests whether a value is one of list. If not, a null in the list makes the answer null.
func In(list *column.Vector) Func {
	values := list.WithoutNulls()
	test := column.In(values)
	return func(c *Call) {
		if c.out.Data = test(c.out.Data, c.args[0]); values.Len < list.Len {
			c.keep(c.out.Data)
		}
	}
}

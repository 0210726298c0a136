package column

import "slices"

// A Predicate sets a bit in out for each row of v that passes, and returns it. The
// bit of a null row is arbitrary. A Predicate keeps scratch space, so it serves one
// goroutine.
type Predicate func(out Bitmap, v *Vector) Bitmap

// Compared returns the test "row op value", for the only row of value.
func Compared(op Comparison, value *Vector) Predicate {
	return oncePerValue(func(out Bitmap, v *Vector) Bitmap { return Compare(out, v, op, value) })
}

// matching returns the test that a string or binary value satisfies match.
func matching(match func([]byte) bool) Predicate {
	return oncePerValue(func(out Bitmap, v *Vector) Bitmap {
		out = out.Resize(v.Len)
		out.build(v.Len, func(i int) byte { return bit(match(v.Bytes(i))) })
		return out
	})
}

// fewValues is the most values that In tries one by one, not by binary search.
const fewValues = 12

// In returns the test that a row equals one of values, which has no nulls.
func In(values *Vector) Predicate {
	switch k := KindOf(values.Type); {
	case values.Len <= 3:
	case k == Bytes:
		return inStrings(values)
	case k == Int32 && values.Len > fewValues:
		return inIntegers(Values[int32](values))
	case k == Int64 && values.Len > fewValues:
		return inIntegers(Values[int64](values))
	}
	sorted := make([]int32, values.Len)
	for i := range sorted {
		sorted[i] = int32(i)
	}
	order := orderOf(values.Type)
	slices.SortFunc(sorted, func(i, j int32) int { return order(values, int(i), values, int(j)) })
	var equal Bitmap
	return oncePerValue(func(out Bitmap, v *Vector) Bitmap {
		out = out.Resize(v.Len)
		if values.Len > fewValues {
			out.build(v.Len, func(i int) byte {
				_, found := slices.BinarySearchFunc(sorted, i, func(j int32, i int) int { return order(values, int(j), v, i) })
				return bit(found)
			})
			return out
		}
		clear(out)
		for j := range values.Len {
			equal = Compare(equal, v, Equal, values.Slice(j, j+1))
			out.Or(equal)
		}
		return out
	})
}

// oncePerValue returns a test that gives test only plain vectors: of a
// dictionary it tests the values, once, and looks each row up.
func oncePerValue(test Predicate) Predicate {
	var (
		dictionary *Vector
		passes     Bitmap
	)
	return func(out Bitmap, v *Vector) Bitmap {
		if v.Dict == nil {
			return test(out, v)
		}
		if v.Dict != dictionary {
			dictionary, passes = v.Dict, test(passes, v.Dict)
		}
		return out.Gather(0, passes, Values[int32](v))
	}
}

package column

import "math/bits"

// inIntegers returns the test that a row is one of some integers: a bitmap of
// their range if that is small, and otherwise a hash table.
func inIntegers[T int32 | int64](values []T) Predicate {
	low, high := values[0], values[0]
	for _, x := range values {
		low, high = min(low, x), max(high, x)
	}
	if span := uint64(high) - uint64(low); span < uint64(min(max(512*len(values), 1<<23), 1<<30)) {
		return inRange(values, low, span)
	}
	// Empty cells hold the least value, which is tested apart.
	shift := uint(bits.LeadingZeros64(uint64(4 * len(values))))
	cells := Resize([]T(nil), 1<<(64-shift))
	for i := range cells {
		cells[i] = low
	}
	hash := func(x T) uint64 { return uint64(x) * 0x9e3779b97f4a7c15 }
	find := func(x T) *T {
		at := int(hash(x) >> (shift & 63))
		for bit(cells[at] != x)&bit(cells[at] != low) != 0 {
			at = (at + 1) & (len(cells) - 1)
		}
		return &cells[at]
	}
	// Most rows are ruled out, without a branch, by a bitmap of the values' hashes.
	coarse := max(min(shift-3, 64-14), 33)
	hashes := Bitmap(Zeros[byte](1 << (64 - coarse) / 8))
	for _, x := range values {
		*find(x) = x
		hashes.Set(int(hash(x)>>coarse), true)
	}
	var places []int32
	return func(out Bitmap, v *Vector) Bitmap {
		places = Resize(places[:0], v.Len)
		rows, to := Values[T](v), places
		for i, x := range rows[:len(to)] {
			to[i] = int32(hash(x) >> (coarse & 63))
		}
		out = out.Gather(0, hashes, to)
		for _, i := range out.Rows(to, v.Len) {
			out.Set(int(i), *find(rows[i]) == rows[i] || rows[i] == low)
		}
		return out
	}
}

func inRange[T int32 | int64](values []T, low T, span uint64) Predicate {
	members := Zeros[byte](int(span/8 + 2)) // the bit after the range stands for all outside it
	for _, x := range values {
		Bitmap(members).Set(int(x-low), true)
	}
	var places []int32
	return func(out Bitmap, v *Vector) Bitmap {
		places = Resize(places[:0], v.Len)
		to := places
		for i, x := range Values[T](v)[:len(to)] {
			to[i] = int32(min(uint64(x)-uint64(low), span+1))
		}
		return out.Gather(0, members, to)
	}
}

func inStrings(values *Vector) Predicate {
	members := make(map[string]bool, values.Len)
	for i := range values.Len {
		members[string(values.Bytes(i))] = true
	}
	return matching(func(s []byte) bool { return members[string(s)] })
}

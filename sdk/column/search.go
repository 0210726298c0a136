package column

import (
	"bytes"
	"iter"
	"math/bits"
)

// Containing returns the test that a string has needle in it and, unless that is
// nil, also satisfies match.
func Containing(needle []byte, match func([]byte) bool) Predicate {
	if len(needle) <= 1 { // which would be found too often for a search of the whole column to pay
		return Matching(func(s []byte) bool { return bytes.Contains(s, needle) && (match == nil || match(s)) })
	}
	return OncePerValue(func(out Bitmap, v *Vector) Bitmap {
		out = out.Resize(v.Len)
		clear(out)
		tested := -1
		for row := range v.Occurrences(needle) {
			if row != tested {
				out.Set(row, match == nil || match(v.Bytes(row)))
			}
			tested = row
		}
		return out
	})
}

// Occurrences yields the row, and the place in Data, of each needle in a plain
// string vector, from left to right and without overlap. The needle is not empty.
func (v *Vector) Occurrences(needle []byte) iter.Seq2[int, int] {
	return func(yield func(row, at int) bool) {
		row, free := 0, int(v.Offsets[0])
		for at := range places(v.Data[:v.Offsets[v.Len]], free, needle) {
			for int(v.Offsets[row+1]) <= at {
				row++
			}
			if end := at + len(needle); at >= free && end <= int(v.Offsets[row+1]) {
				if free = end; !yield(row, at) {
					return
				}
			}
		}
	}
}

// longNeedle is the length past which checking each candidate could cost more than a search.
const longNeedle = 64

// places yields each position in s, from a given one on, at which needle starts.
// Looking for its first and last bytes together makes false starts rare.
func places(s []byte, from int, needle []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		var candidates [64]uint64
		for last := len(needle) - 1; len(needle) <= longNeedle; {
			words := candidates[:pairs(candidates[:], s[from:], last, needle[0], needle[last])]
			if len(words) == 0 {
				break
			}
			for _, word := range words {
				for ; word != 0; word &= word - 1 {
					if at := from + bits.TrailingZeros64(word); bytes.HasPrefix(s[at:], needle) && !yield(at) {
						return
					}
				}
				from += 64
			}
		}
		for {
			found := bytes.Index(s[from:], needle)
			if found < 0 || !yield(from+found) {
				return
			}
			from += found + 1
		}
	}
}

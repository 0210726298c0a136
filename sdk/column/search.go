package column

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"
)

// HasPrefix returns the test that a string starts with prefix. A stricter test,
// unless nil, takes its place, and is put to few strings but those.
func HasPrefix(prefix []byte, stricter func([]byte) bool) Predicate {
	if stricter == nil {
		stricter = func(s []byte) bool { return bytes.HasPrefix(s, prefix) }
	}
	var start [8]byte
	mask := ^uint64(0) >> (64 - 8*copy(start[:], prefix))
	want := binary.LittleEndian.Uint64(start[:])
	return oncePerValue(func(out Bitmap, v *Vector) Bitmap {
		out = out.Resize(v.Len)
		clear(out)
		data := v.Data
		for row, at := range v.Offsets[:v.Len] {
			if rest := data[at:]; len(rest) < 8 || binary.LittleEndian.Uint64(rest)&mask == want {
				out.Set(row, stricter(data[at:v.Offsets[row+1]]))
			}
		}
		return out
	})
}

// Containing is [HasPrefix] for a needle anywhere in a string.
func Containing(needle []byte, stricter func([]byte) bool) Predicate {
	if len(needle) <= 1 { // which would be found too often for a search of the whole column to pay
		if stricter == nil {
			stricter = func(s []byte) bool { return bytes.Contains(s, needle) }
		}
		return matching(stricter)
	}
	return oncePerValue(func(out Bitmap, v *Vector) Bitmap {
		out = out.Resize(v.Len)
		clear(out)
		tested := -1
		for row := range v.Occurrences(needle) {
			if row != tested {
				out.Set(row, stricter == nil || stricter(v.Bytes(row)))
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
		if len(needle) > longNeedle {
			v.searchEachRow(needle, yield)
			return
		}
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

// longNeedle is the length past which checking each place, when they overlap,
// could cost many times the length of the text.
const longNeedle = 64

func (v *Vector) searchEachRow(needle []byte, yield func(row, at int) bool) {
	for row := range v.Len {
		for at := int(v.Offsets[row]); ; at += len(needle) {
			found := bytes.Index(v.Data[at:v.Offsets[row+1]], needle)
			if at += found; found < 0 {
				break
			}
			if !yield(row, at) {
				return
			}
		}
	}
}

// places yields each position in s, from a given one on, at which needle starts.
// Looking for its first and last bytes together makes false starts rare.
func places(s []byte, from int, needle []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		var candidates [64]uint64
		for last := len(needle) - 1; ; {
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

package keys

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/headwater/headwater/sdk/column"
)

// A Sorter orders the keys that an [Encoder] made.
//
// It is a radix sort on eight bytes of each key at a time, which skips the bits
// that the keys in a range share and reads further bytes only to break ties.
type Sorter struct {
	keys           *column.Vector
	entries, spare []entry
	rows           []int32
}

type entry struct {
	word uint64
	row  int32
}

// SortOverhead is the bytes that a Sorter needs for each row.
const SortOverhead = 36

// Sort returns the rows of keys in order, and equal keys in the order that they
// came. The result is valid until the next call.
func (s *Sorter) Sort(keys *column.Vector) []int32 {
	keys.Data = slices.Grow(keys.Data, slack)
	s.keys = keys
	s.entries, s.spare = column.Resize(s.entries[:0], keys.Len), column.Resize(s.spare[:0], keys.Len)
	s.rows = column.Resize(s.rows[:0], keys.Len)
	for i := range s.entries {
		s.entries[i].row = int32(i)
	}
	s.sortFrom(s.entries, 0)
	for i, e := range s.entries {
		s.rows[i] = e.row
	}
	return s.rows
}

// wordAt returns eight bytes of a key as a number, with zeros past its end.
// The depth is at most 8 past that end, and the keys have slack.
func wordAt(keys *column.Vector, row int32, depth int) uint64 {
	from := int(keys.Offsets[row]) + depth
	left := max(int(keys.Offsets[row+1])-from, 0)
	return binary.BigEndian.Uint64(keys.Data[from:from+8]) &^ (uint64(1<<64-1) >> (8 * uint(left)))
}

// sortFrom orders entries whose keys agree in their first depth bytes.
func (s *Sorter) sortFrom(entries []entry, depth int) {
	// No key is a prefix of another, so if one has ended they are all equal.
	for len(entries) > 1 && len(s.keys.Bytes(int(entries[0].row))) > depth {
		first, differ := wordAt(s.keys, entries[0].row, depth), uint64(0)
		for i := range entries {
			entries[i].word = wordAt(s.keys, entries[i].row, depth)
			differ |= entries[i].word ^ first
		}
		if shared := bits.LeadingZeros64(differ) / 8; shared == 8 || shared > 0 && len(entries) > fewEntries && depth == 0 {
			depth += shared
			continue
		}
		sortWords(entries, s.spare[:len(entries)])
		for from := 0; from < len(entries); {
			to := from + 1
			for to < len(entries) && entries[to].word == entries[from].word {
				to++
			}
			if to-from > 1 {
				s.sortFrom(entries[from:to], depth+8)
			}
			from = to
		}
		return
	}
}

const (
	fewEntries = 24
	radixBits  = 11
)

// sortWords is a stable sort by word.
func sortWords(entries, spare []entry) {
	if len(entries) <= fewEntries {
		insertionSort(entries)
		return
	}
	least, greatest := entries[0].word, entries[0].word
	for _, e := range entries {
		least, greatest = min(least, e.word), max(greatest, e.word)
	}
	if least == greatest {
		return
	}
	digits := min(bits.Len(uint(len(entries))), radixBits)
	shift := uint(max(bits.Len64(greatest-least)-digits, 0)) & 63
	if digits <= 7 {
		var ends [1 << 7]int32
		distribute(entries, spare, ends[:1<<digits], least, shift)
	} else {
		var ends [1 << radixBits]int32
		distribute(entries, spare, ends[:1<<digits], least, shift)
	}
}

// distribute orders entries by one digit, and then each run that shares it.
func distribute(entries, spare []entry, ends []int32, least uint64, shift uint) {
	for _, e := range entries {
		ends[(e.word-least)>>shift]++
	}
	var total, largest int32
	for digit, count := range ends {
		ends[digit] = total
		total += count
		largest = max(largest, count)
	}
	for _, e := range entries {
		end := &ends[(e.word-least)>>shift]
		spare[*end] = e
		*end++
	}
	copy(entries, spare)
	switch {
	case shift == 0:
	case largest <= fewEntries:
		insertionSort(entries)
	default:
		var from int32
		for _, to := range ends {
			if to-from > 1 {
				sortWords(entries[from:to], spare[from:to])
			}
			from = to
		}
	}
}

func insertionSort(entries []entry) {
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		for ; j > 0 && entries[j-1].word > e.word; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
}

package simd

// A Slot of a hash table holds a key of 95 bits. If High has the bit [Long],
// the rest of High is no part of the key.
type Slot struct {
	Low  uint64
	High uint32
	ID   int32 // one more than the key's number; 0 if the slot is free
}

const (
	// Long marks a key that is only the hash of a longer one.
	Long = 1 << 31
	// Line is how many slots share a cache line. They are taken in order.
	Line = 4
)

// What [Probe] says in place of a key's number.
const (
	Free = -1 // the line has a free slot, so the key is missing
	Full = -2 // the line is full of other keys
)

// Probe looks for each key in the line of the table that starts at its place.
// It sets the id, and moves the place on to the slot that holds the key, or is
// free, or follows the line.
func Probe(ids, places []int32, table []Slot, lows []uint64, highs []uint32) {
	places, lows, highs = places[:len(ids)], lows[:len(ids)], highs[:len(ids)]
	if Enabled && len(ids) > 0 {
		_ = table[Line-1]
		probe(ids, places, table, lows, highs)
		return
	}
	for i := range ids {
		line, id, offset := (*[Line]Slot)(table[places[i]:]), int32(Full), int32(Line)
		for at := int32(Line - 1); at >= 0; at-- {
			s := line[at]
			if min(uint64(s.ID), (s.Low^lows[i])|uint64(min(s.High, Long)^highs[i])) == 0 {
				id, offset = s.ID-1, at
			}
		}
		ids[i], places[i] = id, places[i]+offset
	}
}

// ShiftIn moves each key up by width bits, from 1 to 63, and puts a code in
// them. A key becomes [Long] if its code does not fit. It reports whether any is.
func ShiftIn(lows []uint64, highs []uint32, codes []uint64, width uint) (long bool) {
	n := whole(len(lows))
	highs, codes, width = highs[:len(lows)], codes[:len(lows)], width&63
	long = n > 0 && shiftIn(lows[:n], highs, codes, width)
	for i := n; i < len(lows); i++ {
		high := uint32((uint64(highs[i])<<width|lows[i]>>((64-width)&63))&(Long-1)) | highs[i]&Long
		if codes[i]>>width != 0 {
			high = Long
		}
		lows[i], highs[i] = lows[i]<<width|codes[i], high
		long = long || high >= Long
	}
	return long
}

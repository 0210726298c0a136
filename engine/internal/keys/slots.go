package keys

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/headwater/headwater/sdk/column"
)

// A fingerprint is a key itself if that fits in 95 bits. Of a longer key, low
// is the hash and high is isLong.
type fingerprints struct {
	low  []uint64
	high []uint32
	// long has the bytes of the long keys, and is nil if no row is long.
	long *column.Vector
	// sifting says that most keys of the last chunk were missing from a sealed table.
	sifting bool
}

const (
	inlineBits = 95
	isLong     = 1 << 31
)

func (f *fingerprints) resize(n int) {
	f.low, f.high, f.long = column.Resize(f.low[:0], n), column.Resize(f.high[:0], n), nil
}

// A slot holds a fingerprint. For a long key, high also says where its bytes are.
type slot struct {
	low  uint64
	high uint32
	id   int32 // one more than the key's number; 0 if the slot is free
}

// slots is an open-addressed hash table that numbers fingerprints from zero.
type slots struct {
	slots []slot
	count int
	// long has each long key after its length, at a multiple of longUnit.
	long  []byte
	bloom func() bloom // nil until sealed
}

const (
	// chunk is the rows looked up between checks of the load, and prefetched together.
	chunk = 256
	// cachedSlots is about how many slots stay in a core's cache.
	cachedSlots = 1 << 15
)

func (t *slots) reset() {
	clear(t.slots)
	t.count, t.bloom, t.long = 0, nil, t.long[:0]
}

// size counts by keys, at the usual load, so that it grows evenly and falls when the table is reset.
func (t *slots) size() int { return 48*t.count + len(t.long) }

func hashOf(low uint64, high uint32) uint64 { return mix(low, uint64(high)) * 0x94d049bb133111eb }

func (t *slots) shift() uint { return uint(bits.LeadingZeros64(uint64(len(t.slots) - 1))) }

// reserve makes room for n more keys, at a load of one half at most.
func (t *slots) reserve(n int) {
	if 2*(t.count+n) <= len(t.slots) {
		return
	}
	old := t.slots
	t.slots = touched[slot](max(1<<bits.Len(uint(2*(t.count+n)-1)), 4*min(len(old), cachedSlots/2), 2))
	shift, mask := t.shift(), len(t.slots)-1
	for _, s := range old {
		if s.id == 0 {
			continue
		}
		at := int(hashOf(s.low, min(s.high, isLong)) >> (shift & 63))
		for t.slots[at].id != 0 {
			at = (at + 1) & mask
		}
		t.slots[at] = s
	}
}

// lookUp sets ids to the number of each key. With fresh, it adds the keys that
// are missing and appends their rows to it; without, their number is -1.
func (t *slots) lookUp(ids []int32, f *fingerprints, fresh *[]int32) {
	for from := 0; from < len(ids); from += chunk {
		to := min(from+chunk, len(ids))
		if fresh != nil {
			t.reserve(to - from)
		}
		t.lookUpChunk(ids[from:to], f, from, fresh)
	}
}

func (t *slots) lookUpChunk(ids []int32, f *fingerprints, first int, fresh *[]int32) {
	var (
		table, mask = t.slots, len(t.slots) - 1
		lows, highs = f.low[first:][:len(ids)], f.high[first:][:len(ids)]
		rest        [chunk]int32
		count       int
	)
	// A first pass without branches settles most keys, and lists the rest.
	if f.sifting && t.bloom != nil {
		count = t.sift(ids, lows, highs, &rest)
	} else {
		count = t.findAtHome(ids, lows, highs, &rest)
	}
	if fresh == nil && f.long == nil {
		t.findShort(ids, lows, highs, rest[:count])
		f.sifting = t.bloom != nil && mostlyMissing(ids)
		return
	}
	if f.long != nil && len(t.long) > cachedSlots*16 {
		t.prefetchLong(ids, lows, rest[:count])
	}
	for _, i := range rest[:count] {
		low, high, row := lows[i], highs[i], first+int(i)
		at := int(ids[i])
		for ; table[at].id != 0; at = (at + 1) & mask {
			if s := &table[at]; s.low == low && min(s.high, isLong) == high &&
				(high != isLong || bytes.Equal(t.kept(s.high), f.long.Bytes(row))) {
				break
			}
		}
		if table[at].id == 0 && fresh != nil {
			if high == isLong {
				high += t.keep(f.long.Bytes(row))
			}
			t.count++
			table[at] = slot{low, high, int32(t.count)}
			*fresh = append(*fresh, int32(row))
		}
		ids[i] = table[at].id - 1
	}
	f.sifting = t.bloom != nil && mostlyMissing(ids)
}

// mostlyMissing judges by a few of the rows.
func mostlyMissing(ids []int32) bool {
	sample, missing := ids[:min(len(ids), 32)], 0
	for _, id := range sample {
		missing += int(uint32(id) >> 31)
	}
	return 2*missing > len(sample)
}

// findShort settles some rows, whose ids hold where to look. In each round
// every row that is left tries one slot, so there is no branch to mispredict.
func (t *slots) findShort(ids []int32, lows []uint64, highs []uint32, rows []int32) {
	table, mask := t.slots, int32(len(t.slots)-1)
	for len(rows) > 0 {
		left := 0
		for _, i := range rows {
			at := ids[i]
			s := &table[at]
			differs := (s.low ^ lows[i]) | uint64(s.high^highs[i])
			// All ones if the slot is taken by another key.
			onward := int32(int64(differs|-differs)>>63) & (-s.id >> 31)
			ids[i], rows[left] = (at+1)&mask&onward|(s.id-1)&^onward, i
			left -= int(onward)
		}
		rows = rows[:left]
	}
}

// findAtHome sets the id of each short key that is in its home slot, and of the
// others to that slot. It returns how many others it has listed in rest.
func (t *slots) findAtHome(ids []int32, lows []uint64, highs []uint32, rest *[chunk]int32) (count int) {
	table, shift := t.slots, t.shift()&63
	lows, highs = lows[:len(ids)], highs[:len(ids)]
	for i := range ids {
		ids[i] = int32(hashOf(lows[i], highs[i]) >> shift)
	}
	column.Prefetch(column.Cast[byte](table), 16, ids)
	for i, at := range ids {
		s := &table[at]
		id, missed := s.id-1, 0
		if (s.low^lows[i])|uint64(s.high^highs[i]|highs[i]&isLong|uint32(id)&isLong) != 0 {
			id, missed = at, 1
		}
		ids[i], rest[uint(count)%chunk] = id, int32(i)
		count += missed
	}
	return count
}

// longUnit lets 31 bits tell where a key is among 8 GiB of them.
const longUnit = 4

func (t *slots) keep(key []byte) uint32 {
	at := len(t.long)
	if at/longUnit >= isLong {
		panic(column.ErrTooLarge)
	}
	t.long = column.Resize(t.long, at+(longUnit+len(key)+longUnit-1)&^(longUnit-1))
	binary.LittleEndian.PutUint32(t.long[at:], uint32(len(key)))
	copy(t.long[at+longUnit:], key)
	return uint32(at / longUnit)
}

func (t *slots) kept(high uint32) []byte {
	record := t.long[int(high-isLong)*longUnit:]
	return record[longUnit:][:binary.LittleEndian.Uint32(record)]
}

// prefetchLong moves each of some rows on to the first slot with its hash, and
// asks for the bytes of that slot's key.
func (t *slots) prefetchLong(positions []int32, lows []uint64, rows []int32) {
	var starts, ends [chunk]int32
	table, mask := t.slots, int32(len(t.slots)-1)
	for n, i := range rows {
		at := positions[i]
		for table[at].id != 0 && table[at].low != lows[i] {
			at = (at + 1) & mask
		}
		positions[i], starts[n] = at, int32(table[at].high&^isLong)
		ends[n] = starts[n] + 32/longUnit // half of all keys cross into another line
	}
	column.Prefetch(t.long, longUnit, starts[:len(rows)])
	column.Prefetch(t.long, longUnit, ends[:len(rows)])
}

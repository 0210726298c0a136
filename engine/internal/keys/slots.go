package keys

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/headwater/headwater/engine/internal/simd"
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
	// Scratch space for the rows of a chunk that one probe does not settle.
	unsettled column.Bitmap
	rows      []int32
}

const (
	inlineBits = 95
	isLong     = simd.Long
)

func (f *fingerprints) resize(n int) {
	f.low, f.high, f.long = column.Resize(f.low[:0], n), column.Resize(f.high[:0], n), nil
}

// slots is an open-addressed hash table that numbers fingerprints from zero. A
// key's home is a cache line of slots. For a long key, High also says where its bytes are.
type slots struct {
	slots []simd.Slot
	count int
	// long has each long key after its length, at a multiple of longUnit.
	long  []byte
	bloom func() *bloom // nil until sealed
}

const (
	// chunk is the rows looked up between checks of the load, and prefetched together.
	chunk = 256
	// cachedSlots is about how many slots stay in a core's cache.
	cachedSlots = 1 << 15
	slotSize    = 16
)

func (t *slots) reset() {
	clear(t.slots)
	t.count, t.bloom, t.long = 0, nil, t.long[:0]
}

// size counts by keys, at the usual load, so that it grows evenly and falls when the table is reset.
func (t *slots) size() int { return 48*t.count + len(t.long) }

func hashOf(low uint64, high uint32) uint64 { return mix(low, uint64(high)) * 0x94d049bb133111eb }

func (t *slots) shift() uint { return uint(bits.LeadingZeros64(uint64(len(t.slots) - 1))) }

func home(hash uint64, shift uint) int32 { return int32(hash>>(shift&63)) &^ (simd.Line - 1) }

// reserve makes room for n more keys, at a load of one half at most.
func (t *slots) reserve(n int) {
	if 2*(t.count+n) <= len(t.slots) {
		return
	}
	old, count := t.slots, 0
	for _, s := range old { // without a branch, which would be a toss of a coin
		old[count] = s
		count += int(uint32(-s.ID) >> 31)
	}
	t.slots = column.Zeros[simd.Slot](max(1<<bits.Len(uint(2*(t.count+n)-1)), 4*min(len(old), cachedSlots/2), simd.Line))
	table, shift, taken := t.slots, t.shift(), column.Zeros[uint8](len(t.slots)/simd.Line)
	for _, s := range old[:count] {
		line := int(home(hashOf(s.Low, min(s.High, isLong)), shift)) / simd.Line
		for taken[line] == simd.Line {
			line = (line + 1) & (len(taken) - 1)
		}
		table[line*simd.Line+int(taken[line])] = s
		taken[line]++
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

// lookUpChunk settles most keys by one probe, without a branch, and then the rest in turn.
func (t *slots) lookUpChunk(ids []int32, f *fingerprints, first int, fresh *[]int32) {
	var space [chunk]int32
	places, lows, highs := space[:len(ids)], f.low[first:][:len(ids)], f.high[first:][:len(ids)]
	if shift := t.shift(); f.sifting && t.bloom != nil {
		t.bloom().sift(places, lows, highs, shift)
	} else {
		for i := range places {
			places[i] = home(hashOf(lows[i], highs[i]), shift)
		}
	}
	table, mask := t.slots, len(t.slots)-1
	column.Prefetch(column.Cast[byte](table), slotSize, places)
	if simd.Probe(ids, places, table, lows, highs); f.long != nil {
		t.confirmLong(ids, places, f, first)
	}
	unsettled := int32(simd.Full)
	if fresh != nil {
		unsettled = simd.Free
	}
	f.unsettled = simd.Between(f.unsettled, ids, simd.Full, unsettled)
	f.rows = f.unsettled.Rows(f.rows, len(ids))
	if len(table) > cachedSlots {
		var next [chunk]int32
		for n, i := range f.rows {
			next[n] = places[i]
		}
		column.Prefetch(column.Cast[byte](table), slotSize, next[:len(f.rows)])
	}
	added, count := f.rows[:0], int32(t.count)
	for _, i := range f.rows {
		low, high, row := lows[i], highs[i], first+int(i)
		at := int(places[i]) & mask
		for ; table[at].ID != 0; at = (at + 1) & mask {
			if s := &table[at]; s.Low == low && min(s.High, isLong) == high &&
				(high != isLong || bytes.Equal(t.kept(s.High), f.long.Bytes(row))) {
				break
			}
		}
		if id := table[at].ID; id != 0 || fresh == nil {
			ids[i] = id - 1
			continue
		}
		if high == isLong {
			high += t.keep(f.long.Bytes(row))
		}
		ids[i], table[at] = count, simd.Slot{Low: low, High: high, ID: count + 1}
		added = added[:len(added)+1]
		added[len(added)-1] = int32(row)
		count++
	}
	if fresh != nil {
		t.count, *fresh = int(count), append(*fresh, added...)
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

// confirmLong compares the bytes of each long key whose hash a probe has found,
// and unsettles the row if they differ.
func (t *slots) confirmLong(ids, places []int32, f *fingerprints, first int) {
	var (
		rows  [chunk]int32
		lines [2 * chunk]int32 // where each kept key starts and ends
		count uint
	)
	table, highs := t.slots, f.high[first:][:len(ids)]
	for i, id := range ids {
		rows[count%chunk] = int32(i)
		count += uint((highs[i] &^ uint32(id)) >> 31)
	}
	if count == 0 {
		return
	}
	units := int32(len(f.long.Bytes(first+int(rows[0])))/longUnit + 1) // a guess at them all
	for n, i := range rows[:count] {
		start := int32(table[places[i]].High &^ isLong)
		lines[2*n], lines[2*n+1] = start, start+min(units, 64/longUnit)
	}
	column.Prefetch(t.long, longUnit, lines[:2*count])
	for n, i := range rows[:count] {
		if !bytes.Equal(t.kept(uint32(lines[2*n])|isLong), f.long.Bytes(first+int(i))) {
			ids[i] = simd.Full
		}
	}
}

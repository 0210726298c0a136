package keys

import (
	"math/bits"
	"sync"
)

// A bloom rules out most of the keys that a table lacks with one read of a
// small array, where the table would take a cache miss and a branch or two.
type bloom []uint64

// bloomBits are spent on each key, which sets three of one word.
const bloomBits = 16

func (b bloom) place(hash uint64) (word *uint64, mask uint64) {
	return &b[int(hash>>18)&(len(b)-1)], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63)
}

// Seal says that keys will now only be found, so that a Bloom filter can be made
// if most are missing. Reset undoes it.
func (t *Table) Seal() {
	s := &t.slots
	s.bloom = sync.OnceValue(func() bloom {
		filter := bloom(touched[uint64](1 << bits.Len(uint(s.count*bloomBits/64))))
		for _, key := range s.slots {
			if key.id != 0 {
				word, mask := filter.place(hashOf(key.low, min(key.high, isLong)))
				*word |= mask
			}
		}
		return filter
	})
}

// sift sets the id of each key that is surely missing to -1, and of the others
// to their home slot. It returns how many others it has listed in rest.
func (t *slots) sift(ids []int32, lows []uint64, highs []uint32, rest *[chunk]int32) (count int) {
	filter, shift := t.bloom(), t.shift()&63
	for i := range ids {
		hash := hashOf(lows[i], highs[i])
		word, mask := filter.place(hash)
		id, passed := int32(-1), 0
		if *word&mask == mask {
			id, passed = int32(hash>>shift), 1
		}
		ids[i], rest[uint(count)%chunk] = id, int32(i)
		count += passed
	}
	return count
}

package keys

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/headwater/headwater/engine/internal/simd"
	"github.com/headwater/headwater/sdk/column"
)

// A bloom rules out most of the keys that a table lacks with one read of a
// small array, where the table would take a cache miss.
type bloom struct {
	words []uint64
	// vacant is a line of the table with a free slot, where any key is found missing.
	vacant int32
}

// bloomBits are spent on each key, which sets three of one word.
const bloomBits = 16

func place(words []uint64, hash uint64) (word *uint64, mask uint64) {
	return &words[int(hash>>18)&(len(words)-1)], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63)
}

// Seal says that keys will now only be found, so that a Bloom filter can be made
// if most are missing. Reset undoes it.
func (t *Table) Seal() {
	s := &t.slots
	s.bloom = sync.OnceValue(func() *bloom {
		words := column.Zeros[uint64](1 << bits.Len(uint(s.count*bloomBits/64)))
		for _, key := range s.slots { // a free slot only adds one more key
			word, mask := place(words, hashOf(key.Low, min(key.High, isLong)))
			*word |= mask
		}
		free := slices.IndexFunc(s.slots, func(s simd.Slot) bool { return s.ID == 0 })
		return &bloom{words, int32(free) &^ (simd.Line - 1)}
	})
}

// sift sets each key's place to its home, or to the vacant line if it is surely missing.
func (b *bloom) sift(places []int32, lows []uint64, highs []uint32, shift uint) {
	words, vacant := b.words, b.vacant
	for i := range places {
		hash := hashOf(lows[i], highs[i])
		word, mask := place(words, hash)
		at := home(hash, shift)
		if *word&mask != mask {
			at = vacant
		}
		places[i] = at
	}
}

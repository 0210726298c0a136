package keys

import (
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/headwater/headwater/sdk/column"
)

// A Hasher gives equal keys equal hashes, in every process.
type Hasher struct {
	// Seed picks one of many independent hash functions.
	Seed uint64

	hashes  []uint64
	words   Words
	strings []int64
	encoder Encoder
	// Dictionaries are hashed once, by position among the key's columns.
	dictionaries []hashedDictionary
}

type hashedDictionary struct {
	values *column.Vector
	hashes []int64
}

const nullWord = 0x5bd1e9955bd1e995

// mix folds a 128-bit product, which spreads every bit of a and b.
func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0x9e3779b97f4a7c15, b^0xd6e8feb86659fd93)
	return high ^ low
}

// Buckets sets out[i] to the bucket of row i, one of n. The buckets of n*k
// nest in those of n: bucket b of n*k lies in bucket b/k of n.
func (h *Hasher) Buckets(out []int32, columns []*column.Vector, n int) {
	h.hashes = column.Resize(h.hashes[:0], len(out))
	h.dictionaries = column.Resize(h.dictionaries, len(columns))
	hashes, seed := h.hashes, h.Seed
	if v := columns[0]; len(columns) == 1 && !v.HasNulls() {
		for i, word := range h.wordsOf(v, &h.dictionaries[0])[:len(out)] {
			out[i] = bucketOf(mix(seed^uint64(word), 0), n)
		}
		return
	}
	for i := range hashes {
		hashes[i] = seed
	}
	for at, v := range columns {
		words := h.wordsOf(v, &h.dictionaries[at])[:len(hashes)]
		if !v.HasNulls() {
			for i, word := range words {
				hashes[i] = mix(hashes[i]^uint64(word), 0)
			}
			continue
		}
		for i, word := range words {
			valid := -uint64(v.Valid.Bit(i))
			hashes[i] = mix(hashes[i]^(uint64(word)&valid|nullWord&^valid), 0)
		}
	}
	for i, hash := range hashes {
		out[i] = bucketOf(hash, n)
	}
}

func bucketOf(hash uint64, n int) int32 {
	return int32(hash * 0xbf58476d1ce4e5b9 >> 32 * uint64(n) >> 32)
}

func (h *Hasher) wordsOf(v *column.Vector, dictionary *hashedDictionary) []int64 {
	switch {
	case WordWidth(v.Type) > 0:
		return h.words.Of(v)
	case column.KindOf(v.Type) != column.Bytes:
		v = h.encoder.Encode([]*column.Vector{v}, nil)
	case v.Dict != nil && v.Dict.Len <= 8*v.Len:
		if dictionary.values != v.Dict {
			*dictionary = hashedDictionary{v.Dict, hashStrings(dictionary.hashes, v.Dict)}
		}
		h.strings = column.Resize(h.strings[:0], v.Len)
		column.Gather(column.Cast[byte](h.strings), column.Cast[byte](dictionary.hashes), 8, column.Values[int32](v))
		return h.strings
	}
	h.strings = hashStrings(h.strings, v)
	return h.strings
}

func hashStrings(out []int64, v *column.Vector) []int64 {
	out = column.Resize(out[:0], v.Len)
	for i := range out {
		out[i] = int64(xxh3.Hash(v.Bytes(i)))
	}
	return out
}

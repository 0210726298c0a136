package reader

import "github.com/headwater/headwater/sdk/column"

func spreadFixed(data []byte, width, values int, valid column.Bitmap, n int) {
	spreadFixedPortably(data, width, values, valid, n)
}

func copyPrefixed(dst []byte, at int, src []byte, ends []int32) (done, read int) {
	return copyPrefixedPortably(dst, at, src, ends)
}

func levelBits(out []uint64, definitions, repetitions []uint8, present, repetition, defined uint8) int {
	return levelBitsPortably(out, definitions, repetitions, present, repetition, defined)
}

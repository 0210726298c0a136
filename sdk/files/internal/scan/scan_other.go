//go:build !amd64

package scan

func maskWords(mask []uint64, text []byte, a, b byte) { maskWordsGo(mask, text, a, b) }

func positions(dst []int32, mask []uint64, base int32) int { return positionsGo(dst, mask, base) }

package scan

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestEveryPathFindsTheSameBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := rapid.SampledFrom([]byte{0, ',', '-', 0x80, 0xac, 0xff})
		text, a, b := rapid.SliceOfN(draw, 0, 400).Draw(t, "text"), draw.Draw(t, "a"), draw.Draw(t, "b")
		text = slices.Repeat(text, rapid.SampledFrom([]int{1, 70}).Draw(t, "repeats"))
		want := []int32{-1}
		for i, c := range text {
			if c == a || c == b {
				want = append(want, int32(i))
			}
		}
		mask := Mask(nil, text, a, b)
		if got := Positions([]int32{-1}, mask); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		words, found := make([]uint64, len(text)/64), make([]int32, len(text)+64)
		maskWordsGo(words, text, a, b)
		if !slices.Equal(words, mask[:len(words)]) || !slices.Equal(found[:positionsGo(found, mask, 0)], want[1:]) {
			t.Fatal("the Go twins differ")
		}
	})
}

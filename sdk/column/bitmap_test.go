package column_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/headwater/headwater/sdk/column"
)

func TestCopyWritesItsBitsAndNoOthers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	noise := func(bits int) column.Bitmap {
		b := make(column.Bitmap, (bits+7)/8+random.IntN(2)*9)
		for i := range b {
			b[i] = byte(random.Uint32())
		}
		return b
	}
	for range 5000 {
		at, from, n := random.IntN(20), random.IntN(20), random.IntN(300)
		got, src := noise(at+n), noise(from+n)
		want := column.Bitmap(bytes.Clone(got))
		for i := range n {
			want.Set(at+i, src.Get(from+i))
		}
		if got.Copy(at, src, from, n); !bytes.Equal(got, want) {
			t.Fatalf("%d bits from %d to %d: got %x, want %x", n, from, at, got, want)
		}
	}
}

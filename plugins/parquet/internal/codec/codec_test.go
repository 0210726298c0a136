package codec

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy"
	"github.com/parquet-go/parquet-go/format"
	"pgregory.net/rapid"
)

// drawSnappy builds a block element by element, so that every kind, length and overlap occurs.
func drawSnappy(t *rapid.T) []byte {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	longest, farthest := rapid.SampledFrom([]int{4, 16, 64}).Draw(t, "longest"), rapid.SampledFrom([]int{3, 70, 2000}).Draw(t, "farthest")
	var block []byte
	size := 0
	for range rapid.IntRange(1, 600).Draw(t, "elements") {
		length, offset := 1+random.IntN(longest), 1+random.IntN(max(min(size, farthest), 1))
		switch kind := random.IntN(4); {
		case kind == 0 || size == 0:
			if length > 60 {
				length += random.IntN(100)
				block = append(block, 60<<2, byte(length-1))
			} else {
				block = append(block, byte(length-1)<<2)
			}
			for range length {
				block = append(block, byte(random.Uint32()))
			}
		case kind == 1:
			length = 4 + length%8
			block = append(block, byte(offset>>8<<5|(length-4)<<2|1), byte(offset))
		case kind == 2:
			block = binary.LittleEndian.AppendUint16(append(block, byte(length-1)<<2|2), uint16(offset))
		default:
			block = binary.LittleEndian.AppendUint32(append(block, byte(length-1)<<2|3), uint32(offset))
		}
		size += length
	}
	return append(binary.AppendUvarint(nil, uint64(size)), block...)
}

func TestSnappyAgreesWithTheLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		block := drawSnappy(t)
		size, _ := s2.DecodedLen(block)
		for range 20 {
			want, wantErr := snappy.DecodeStrict(nil, block)
			got, err := Decompress(format.Snappy, nil, block, size)
			if wantErr == nil && (err != nil || !bytes.Equal(got, want)) {
				t.Fatalf("a valid block decodes wrongly (error %v)", err)
			}
			if _, lenient := s2.Decode(nil, block); lenient != nil && err == nil {
				t.Fatal("an invalid block is accepted")
			}
			if len(block) > 3 {
				block[rapid.IntRange(3, len(block)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
			}
		}
	})
}

func TestDeclaredSizeIsChecked(t *testing.T) {
	page := bytes.Repeat([]byte("a page of text, "), 100)
	for _, c := range []format.CompressionCodec{format.Snappy, format.Zstd, format.Gzip, format.Lz4Raw} {
		compressed, err := Compress(c, nil, page)
		if err != nil {
			t.Fatal(err)
		}
		for _, size := range []int{len(page) - 1, len(page), len(page) + 1, 1 << 30} {
			got, err := Decompress(c, nil, compressed, size)
			if right := size == len(page); right != (err == nil) || right && !bytes.Equal(got, page) || cap(got) > 1<<20 {
				t.Errorf("%s, declared as %d: error %v, a buffer of %d", c, size, err, cap(got))
			}
		}
	}
}

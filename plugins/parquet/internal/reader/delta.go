package reader

import (
	"encoding/binary"
	"unsafe"

	"github.com/parquet-go/bitpack"

	"github.com/headwater/headwater/plugins/parquet/internal/meta"
	"github.com/headwater/headwater/sdk/column"
)

// maxDeltaBlock is far above the 128 to 2,048 values that writers put in a block.
const maxDeltaBlock = 1 << 20

// decodeDeltas decodes n DELTA_BINARY_PACKED integers into buffer, and returns
// the data after them. parquet-go's decoder allocates whatever count the data
// declares, and does not tell where the integers end.
func decodeDeltas[T int32 | int64](buffer *[]byte, data []byte, n int) (rest []byte, err error) {
	uvarint := func() uint64 {
		x, size := binary.Uvarint(data)
		if size <= 0 {
			err = errValues
			return 0
		}
		data = data[size:]
		return x
	}
	varint := func() T {
		x := uvarint()
		return T(x>>1) ^ -T(x&1)
	}
	block, miniblocks, count, last := uvarint(), uvarint(), uvarint(), varint()
	if err != nil || count != uint64(n) || block == 0 || block > maxDeltaBlock || miniblocks == 0 || miniblocks > block ||
		block%(8*miniblocks) != 0 || (count-1)/block > uint64(len(data)) {
		return nil, errValues
	}
	size, each := int(unsafe.Sizeof(last)), int(block/miniblocks)
	*buffer = column.Resize((*buffer)[:0], n*size)
	out := column.Cast[T](*buffer)
	out[0], out = last, out[1:]
	for len(out) > 0 {
		least := varint()
		if err != nil || int(miniblocks) > len(data) {
			return nil, errValues
		}
		widths := data[:miniblocks]
		data = data[miniblocks:]
		for ; len(widths) > 0 && len(out) > 0; widths = widths[1:] {
			width, deltas := int(widths[0]), out[:min(each, len(out))]
			switch {
			case width > 64 || (len(deltas)*width+7)/8 > len(data):
				return nil, errValues
			case width == 0:
				clear(deltas)
			case width > 8*size: // DuckDB lets the deltas of 32-bit integers take 33 bits
				wide := make([]int64, len(deltas))
				bitpack.Unpack(wide, data, uint(width))
				for i, delta := range wide {
					deltas[i] = T(delta)
				}
			default:
				bitpack.Unpack(deltas, data, uint(width))
			}
			for i, delta := range deltas {
				last += least + delta
				deltas[i] = last
			}
			out, data = out[len(deltas):], data[min(each*width/8, len(data)):]
		}
	}
	return data, nil
}

// decodeDeltaStrings fills v with n byte arrays stored as their lengths and
// then their bytes. If shared, each starts with a prefix of the one before.
func (l *leaf) decodeDeltaStrings(v *column.Vector, data []byte, n int, shared bool) (err error) {
	var prefixes []int32
	if shared {
		if data, err = decodeDeltas[int32](&l.scratch.prefixes, data, n); err != nil {
			return err
		}
		prefixes = column.Cast[int32](l.scratch.prefixes)
	}
	if data, err = decodeDeltas[int32](&l.scratch.lengths, data, n); err != nil {
		return err
	}
	lengths := column.Cast[int32](l.scratch.lengths)
	v.Offsets = column.Resize(v.Offsets[:0], n+1)
	v.Offsets[0] = 0
	end, stored, previous := 0, 0, 0
	for i, length := range lengths {
		prefix := 0
		if shared {
			prefix = int(prefixes[i])
		}
		if length < 0 || prefix < 0 || prefix > previous {
			return errValues
		}
		previous, stored = prefix+int(length), stored+int(length)
		if end += previous; end > meta.MaxPageSize || stored > len(data) {
			return errValues
		}
		v.Offsets[i+1] = int32(end)
	}
	if v.Data = column.Resize(v.Data[:0], end); !shared {
		copy(v.Data, data)
		return nil
	}
	for i, prefix := range prefixes {
		value := v.Data[v.Offsets[i]:v.Offsets[i+1]]
		copy(value[:prefix], v.Data[v.Offsets[max(i-1, 0)]:])
		data = data[copy(value[prefix:], data):]
	}
	return nil
}

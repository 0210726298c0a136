package block

import (
	"math/bits"
	"slices"

	"github.com/headwater/headwater/engine/internal/simd"
	"github.com/headwater/headwater/sdk/column"
)

// A segment is a batch ordered by bucket: bucket first+i is rows
// [bounds[i], bounds[i+1]).
type segment struct {
	batch *column.Batch
	// packed has the values of each column whose vector has no Data, and nil for the others.
	packed []*packedValues
	size   int // of the rows, unpacked
	first  int
	bounds []int32
}

// Fresh memory costs far more than packing does, and most numbers use few of their bytes.
type packedValues struct {
	simd.Packing
	data []byte
}

const fewestPacked = 1024

// packingOf returns nil unless packing would save a quarter of v.
func packingOf(v *column.Vector) *packedValues {
	width := v.Width()
	if !simd.Enabled || v.Len < fewestPacked || v.Layout() != column.Fixed || bits.OnesCount(uint(width)) != 1 || width > 32 {
		return nil
	}
	if p := simd.PackingOf(v.Data, width); 4*p.Width() <= 3*width {
		return &packedValues{Packing: p}
	}
	return nil
}

// newSegment copies the rows of b in the given order, or as they are if that is nil.
func newSegment(b *column.Batch, order []int32, scratch *column.Vector) *segment {
	s := &segment{batch: &column.Batch{Schema: b.Schema, Len: b.Len}, size: b.Size()}
	for _, v := range b.Columns {
		packed := packingOf(v)
		switch {
		case packed != nil:
			if order != nil {
				scratch.Type = v.Type
				v = scratch.Take(v, order)
			}
			packed.data = packed.Pack(v.Data)
			v = &column.Vector{Type: v.Type, Len: v.Len, Valid: slices.Clone(v.Valid), Dict: v.Dict, Narrow: v.Narrow}
		case order != nil:
			v = column.New(v.Type).Take(v, order)
		default:
			v = v.Clone()
		}
		s.batch.Columns, s.packed = append(s.batch.Columns, v), append(s.packed, packed)
	}
	return s
}

// held returns the bytes that the values take.
func (s *segment) held() int {
	size := s.batch.Size()
	for _, p := range s.packed {
		if p != nil {
			size += len(p.data)
		}
	}
	return size
}

// rows returns where buckets [from, to) start and end.
func (s *segment) rows(from, to int) (int, int) {
	last := len(s.bounds) - 1
	return int(s.bounds[min(max(from-s.first, 0), last)]), int(s.bounds[min(max(to-s.first, 0), last)])
}

// column returns a vector that has rows [from, to) of a column, and where they
// start in it. It unpacks them into scratch if it must.
func (s *segment) column(i, from, to int, scratch *column.Vector) (v *column.Vector, start int) {
	if v = s.batch.Columns[i]; s.packed == nil || s.packed[i] == nil {
		return v, from
	}
	start, from = from&7, from&^7 // so that the nulls need no shifting
	p := s.packed[i]
	*scratch = column.Vector{Type: v.Type, Len: to - from, Data: p.Unpack(scratch.Data, p.data, from, to), Dict: v.Dict, Narrow: v.Narrow}
	if v.HasNulls() {
		scratch.Valid = v.Valid[from/8 : (to+7)/8]
	}
	return scratch, start
}

// prefetch starts to load the first rows of a bucket.
func (s *segment) prefetch(bucket int) {
	from, to := s.rows(bucket, bucket+1)
	for i, v := range s.batch.Columns {
		if p := s.packed[i]; p != nil {
			column.PrefetchRange(p.data[from*p.Width() : to*p.Width()])
		} else if layout := v.Layout(); layout == column.Fixed {
			column.PrefetchRange(v.Data[from*v.Width() : to*v.Width()])
		} else if layout == column.Variable {
			column.PrefetchRange(v.Data[v.Offsets[from]:v.Offsets[to]])
		}
	}
}

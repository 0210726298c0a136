package reader

import (
	"slices"

	"github.com/headwater/headwater/plugins/parquet/internal/simd"
	"github.com/headwater/headwater/sdk/column"
)

// rebase returns those of the rising rows that lie in [from, from+n), counted from there.
func (s *scratch) rebase(rows []int32, from, n int) []int32 {
	count, _ := slices.BinarySearch(rows, int32(from+n))
	s.picks = column.Resize(s.picks[:0], count)
	simd.Subtract(s.picks, rows, int32(from))
	return s.picks
}

// spread turns the values of dst from row start on into n rows, which are null
// where valid has a clear bit.
func (l *leaf) spread(dst *column.Vector, start int, valid column.Bitmap, n int) {
	values := dst.Len - start
	if dst.Dict == nil {
		dst.Narrow = l.conversion.narrow
	}
	switch dst.Layout() {
	case column.Fixed:
		width := dst.Width()
		dst.Data = column.Resize(dst.Data, (start+n)*width)
		simd.Spread(dst.Data[start*width:], width, values, valid, n)
	case column.Bits:
		data := column.Bitmap(dst.Data).Resize(start + n)
		for i := n - 1; i >= 0; i-- {
			values -= int(valid.Bit(i))
			data.Set(start+i, data.Get(start+values))
		}
		dst.Data = data
	default:
		dst.Offsets = column.Resize(dst.Offsets, start+n+1)
		simd.SpreadOffsets(dst.Offsets[start:], values, valid, n)
	}
	setValidity(dst, start, valid, n)
}

// setValidity gives dst start+n rows, the last n of them null where valid says.
func setValidity(dst *column.Vector, start int, valid column.Bitmap, n int) {
	tracked := dst.HasNulls()
	if dst.Valid, dst.Len = dst.Valid.Resize(start+n), start+n; !tracked {
		dst.Valid.Fill(0, start, true)
	}
	dst.Valid.Copy(start, valid, 0, n)
}

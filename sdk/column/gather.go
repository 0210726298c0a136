package column

// Take replaces the contents of v with the given rows of src, and returns v.
func (v *Vector) Take(src *Vector, rows []int32) *Vector {
	v.Reset()
	v.AppendRows(src, rows)
	return v
}

// WithoutNulls returns the rows that are not null: v itself, or else a copy.
func (v *Vector) WithoutNulls() *Vector {
	if !v.HasNulls() {
		return v
	}
	present := New(v.Type).Take(v, v.Valid.Rows(nil, v.Len))
	present.Valid = nil
	return present
}

// AppendRows adds the given rows of src, which may repeat and come in any
// order. Encodings are treated as by [Vector.Append].
func (v *Vector) AppendRows(src *Vector, rows []int32) {
	if len(rows) == 0 {
		return
	}
	if !v.meet(src) {
		v.Append(New(v.Type).Take(src, rows))
		return
	}
	switch v.Layout() {
	case Fixed:
		at, width := len(v.Data), v.Width()
		v.Data = Resize(v.Data, at+len(rows)*width)
		Gather(v.Data[at:], src.Data, width, rows)
	case Bits:
		v.Data = Bitmap(v.Data).Gather(v.Len, src.Data, rows)
	case Variable:
		v.gatherVariable(src, rows)
	case List:
		v.gatherLists(src, rows)
	case Struct:
		for i, c := range v.Children {
			c.AppendRows(src.Children[i], rows)
		}
	}
	if !src.HasNulls() {
		v.AddRows(len(rows))
		return
	}
	v.trackNulls()
	v.Valid = v.Valid.Gather(v.Len, src.Valid, rows)
	v.Len += len(rows)
}

// Gather copies the values at rows, of width bytes each, from src to dst. It
// panics if a row is out of range.
func Gather(dst, src []byte, width int, rows []int32) {
	for from, run := range ahead(src, width, rows) {
		gatherRun(dst[from*width:], src, width, run)
	}
}

func gatherRun(dst, src []byte, width int, rows []int32) {
	switch width {
	case 1:
		gather(dst, src, rows)
	case 2:
		gather(Cast[uint16](dst), Cast[uint16](src), rows)
	case 4:
		done := gatherBlocks(dst, src, 32, rows)
		gather(Cast[uint32](dst)[done:], Cast[uint32](src), rows[done:])
	case 8:
		done := gatherBlocks(dst, src, 64, rows)
		gather(Cast[uint64](dst)[done:], Cast[uint64](src), rows[done:])
	case 16:
		gather(Cast[[2]uint64](dst), Cast[[2]uint64](src), rows)
	default:
		for i, r := range rows {
			copy(dst[i*width:(i+1)*width], src[int(r)*width:])
		}
	}
}

func gather[T any](dst, src []T, rows []int32) {
	dst = dst[:len(rows)]
	for ; len(rows) >= 4 && len(dst) >= 4; dst, rows = dst[4:], rows[4:] {
		dst[0], dst[1], dst[2], dst[3] = src[rows[0]], src[rows[1]], src[rows[2]], src[rows[3]]
	}
	for i, r := range rows {
		dst[i] = src[r]
	}
}

// gatherOffsets appends the offsets of the given rows and returns the last.
func (v *Vector) gatherOffsets(src *Vector, rows []int32) int {
	v.Offsets = Resize(v.Offsets, v.Len+len(rows)+1)
	in, out := src.Offsets, v.Offsets[v.Len+1:]
	end := int(v.Offsets[v.Len])
	for from, run := range ahead(Cast[byte](in), 4, rows) {
		end = sumLengths(out[from:], in, run, end)
	}
	return int(offset(end))
}

func sumLengths(out, offsets, rows []int32, end int) int {
	out = out[:len(rows)]
	for i, r := range rows {
		end += int(offsets[r+1] - offsets[r])
		out[i] = int32(end)
	}
	return end
}

// shortCopy is the length up to which one fixed-size move beats a call to copy.
const shortCopy = 32

func (v *Vector) gatherVariable(src *Vector, rows []int32) {
	end := v.gatherOffsets(src, rows)
	dst, out := Resize(v.Data, end+shortCopy), v.Offsets[v.Len:]
	var starts [4 * stride]int32
	for len(rows) > 0 {
		run := starts[:min(len(starts), len(rows))]
		gather(run, src.Offsets, rows[:len(run)])
		Prefetch(src.Data, 1, run)
		copyStrings(dst, out[:len(run)+1], src.Data, run)
		rows, out = rows[len(run):], out[len(run):]
	}
	v.Data = dst[:end]
}

// copyStrings fills dst between each two offsets from the next start in src. Dst has shortCopy bytes to spare.
func copyStrings(dst []byte, offsets []int32, src []byte, starts []int32) {
	at := int(offsets[0])
	for i, end := range offsets[1 : len(starts)+1] {
		from, n := int(starts[i]), int(end)-at
		if n <= shortCopy && from+shortCopy <= len(src) {
			low, high := [16]byte(src[from:]), [16]byte(src[from+16:])
			*(*[16]byte)(dst[at:]), *(*[16]byte)(dst[at+16:]) = low, high
		} else {
			copy(dst[at:], src[from:from+n])
		}
		at = int(end)
	}
}

func (v *Vector) gatherLists(src *Vector, rows []int32) {
	elements := make([]int32, 0, v.gatherOffsets(src, rows)-v.Children[0].Len)
	for _, r := range rows {
		for e := src.Offsets[r]; e < src.Offsets[r+1]; e++ {
			elements = append(elements, e)
		}
	}
	v.Children[0].AppendRows(src.Children[0], elements)
}

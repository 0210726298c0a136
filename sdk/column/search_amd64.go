package column

//go:noescape
func pairsAVX2(out []uint64, s *byte, distance int, first, last byte)

// pairs sets bit i of out if s[i] is first and s[i+distance] is last, for as many
// whole words as it can, and returns their number.
func pairs(out []uint64, s []byte, distance int, first, last byte) int {
	n := min(len(out), vectorised(max(len(s)-distance, 0))/64)
	if n > 0 {
		pairsAVX2(out[:n], &s[0], distance, first, last)
	}
	return n
}

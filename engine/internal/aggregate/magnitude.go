package aggregate

// magnitude returns a bound on the absolute values, within twice the greatest.
func magnitude(values []int64) uint64 {
	bits, done := magnitudeBitsFast(values)
	return (bits | magnitudeBits(values[done:])) + 1
}

func magnitudeBits(values []int64) (bits uint64) {
	for _, x := range values {
		bits |= uint64(x ^ x>>63)
	}
	return bits
}

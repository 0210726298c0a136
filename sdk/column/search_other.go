//go:build !amd64

package column

// pairs leaves all of the search to package bytes.
func pairs([]uint64, []byte, int, byte, byte) int { return 0 }

//go:build !amd64

package aggregate

func magnitudeBitsFast([]int64) (bits uint64, done int) { return 0, 0 }

//go:build !amd64 && !arm64

package column

func prefetch([]byte, int, []int32) {}

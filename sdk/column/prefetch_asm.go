//go:build amd64 || arm64

package column

//go:noescape
func prefetch(values []byte, width int, rows []int32)

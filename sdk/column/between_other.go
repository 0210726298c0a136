//go:build !amd64

package column

var (
	between32 = between[int32]
	between64 = between[int64]
)

//go:build !amd64

package column

var (
	between32 = between[int32]
	between64 = between[int64]

	betweenFloat64 = betweenFloats

	compare32 = compareNumbers[int32]
	compare64 = compareNumbers[int64]
)

//go:build !amd64

package frame

func ascendingBlocks([]int32) (signs int32, done int) { return 0, 0 }

func belowBlocks([]int32, int32) (signs int32, done int) { return 0, 0 }

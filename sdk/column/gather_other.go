//go:build !amd64

package column

func gatherBlocks([]byte, []byte, int, []int32) int { return 0 }

func rowBlocks([]int32, Bitmap, int) (done, found int) { return 0, 0 }

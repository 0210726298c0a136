package keys

import "github.com/headwater/headwater/sdk/column"

// Arrange is a stable counting sort of rows by bucket, one of n. The rows of
// bucket b are order[starts[b]:starts[b+1]]. Both reuse the memory given.
func Arrange(starts, order, buckets []int32, n int) (_, _ []int32) {
	starts, order = column.Resize(starts[:0], n+2), column.Resize(order[:0], len(buckets))
	clear(starts)
	counts, next := starts[2:], starts[1:]
	for _, bucket := range buckets {
		counts[bucket]++
	}
	for i := 1; i < len(counts); i++ {
		counts[i] += counts[i-1]
	}
	for row, bucket := range buckets {
		order[next[bucket]] = int32(row)
		next[bucket]++
	}
	return starts[:n+1], order
}

package column

import "iter"

// cacheSize is about how much stays in a core's own cache.
const cacheSize = 512 << 10

// stride is how many rows are asked of memory ahead of their use.
const stride = 64

// Prefetch starts loading, from values of width bytes each, those at rows, so
// that the waits for memory overlap. Rows out of range do no harm.
func Prefetch(values []byte, width int, rows []int32) {
	if len(values) > cacheSize && len(rows) > 0 {
		prefetch(values, width, rows)
	}
}

// PrefetchRange starts loading the first two kilobytes of data. The processor keeps ahead of the rest.
func PrefetchRange(data []byte) {
	if lines := min((len(data)+63)/64, len(counting)); lines > 0 {
		prefetch(data, 64, counting[:lines])
	}
}

var counting = func() (numbers [32]int32) {
	for i := range numbers {
		numbers[i] = int32(i)
	}
	return numbers
}()

// ahead yields rows in runs, with where each starts, having prefetched the next.
func ahead(values []byte, width int, rows []int32) iter.Seq2[int, []int32] {
	return func(yield func(int, []int32) bool) {
		step := stride
		if len(values) <= cacheSize {
			step = len(rows)
		}
		for from := 0; from < len(rows); from += step {
			to := min(from+step, len(rows))
			if Prefetch(values, width, rows[to:min(to+step, len(rows))]); !yield(from, rows[from:to]) {
				return
			}
		}
	}
}

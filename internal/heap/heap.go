// Package heap tunes the garbage collector of Headwater's own processes.
//
// Their heaps are mostly buffers without pointers, so a collection costs a
// millisecond or two whatever the size, while fresh memory costs about that for
// every two megabytes. The usual rule, to collect when the heap has doubled, is
// therefore too often for a small heap and too seldom for a large one.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	headroom = 32 << 20
	// firstHeap is the size that the percentage applies to before any collection.
	firstHeap = 4 << 20
)

// Pace has the collector wait for 32 MiB of garbage, or for an eighth of the
// heap plus all that it must scan if that is more. It does nothing if GOGC is set.
func Pace() {
	if os.Getenv("GOGC") == "" {
		pace(100 * headroom / firstHeap)
	}
}

func pace(percent int) {
	debug.SetGCPercent(percent)
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}}
		metrics.Read(samples)
		live, scanned := max(samples[0].Value.Uint64(), firstHeap), samples[1].Value.Uint64()
		pace(int(100 * max(headroom, live/8+scanned) / live))
	}, struct{}{})
}

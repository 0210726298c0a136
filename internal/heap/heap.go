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
	"sync/atomic"
)

// The bounds on the garbage that the collector waits for.
const (
	leastHeadroom = 12 << 20
	mostHeadroom  = 48 << 20
	// firstHeap is the size that the percentage applies to before any collection.
	firstHeap = 4 << 20
)

var headroom atomic.Uint64 // 0 unless Pace has taken over

// Pace has the collector wait for some megabytes of garbage, or for an eighth of
// the heap plus all that it must scan if that is more. It does nothing if GOGC is set.
func Pace() {
	if os.Getenv("GOGC") == "" && headroom.CompareAndSwap(0, leastHeadroom) {
		afterEachCollection()
	}
}

// Afford fits the garbage to the memory that the process has been given.
func Afford(memory int64) {
	wanted := uint64(min(max(memory/4, leastHeadroom), mostHeadroom))
	if had := headroom.Load(); had != 0 && had != wanted && headroom.CompareAndSwap(had, wanted) {
		adjust()
	}
}

func afterEachCollection() {
	adjust()
	runtime.AddCleanup(new([64]byte), func(struct{}) { afterEachCollection() }, struct{}{})
}

func adjust() {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}}
	metrics.Read(samples)
	live, scanned := max(samples[0].Value.Uint64(), firstHeap), samples[1].Value.Uint64()
	debug.SetGCPercent(int(100 * max(headroom.Load(), live/8+scanned) / live))
}

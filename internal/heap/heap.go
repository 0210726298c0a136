// Package heap tunes the garbage collector of Headwater's own processes.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
)

// floor is never touched, so it takes no memory. Counting as live, it keeps
// the collector from running at every few batches while the heap is small.
var floor []byte //nolint:unused // it only has to be live

// CollectLess has the collector wait for about 32 MiB more than it would, unless GOGC is set.
func CollectLess() {
	if os.Getenv("GOGC") != "" {
		return
	}
	// Making the floor starts a collection, which a short job can do without.
	// So the first comes at 8 times the usual 4 MiB, and the floor after it.
	usual := debug.SetGCPercent(800)
	runtime.AddCleanup(new([64]byte), func(percent int) {
		floor = make([]byte, 16<<20)
		debug.SetGCPercent(percent)
	}, usual)
}

// Package block stores the partitions that outlive a task: shuffle output,
// cached partitions, results and spills. A block stays in memory until the
// budget says otherwise.
package block

import (
	"os"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
)

// BatchRows is the size of batch that operators aim for: large enough to make
// a call's cost vanish, small enough to stay in a core's cache.
const BatchRows = 8192

// batchBytes cuts a batch of wide rows short.
const batchBytes = 1 << 20

// Full reports whether b is large enough to pass on.
func Full(b *column.Batch) bool { return b.Len >= BatchRows || b.Size() >= batchBytes }

// Step returns how many of b's rows make a batch.
func Step(b *column.Batch) int {
	return max(min(BatchRows, b.Len*batchBytes/max(b.Size(), 1)), 1)
}

// An Emit takes a batch, which is borrowed for the call.
type Emit = func(*column.Batch) error

// A Block is some rows, each in one of a fixed number of buckets. It never
// changes, and may be read concurrently.
type Block struct {
	Schema  *arrow.Schema
	Buckets int
	Rows    int64

	runs     []*run     // the older rows, encoded
	segments []*segment // the newer rows
	held     int64      // bytes in memory
}

// Held returns the bytes of memory that the block takes.
func (b *Block) Held() int64 { return b.held }

// OnDisk returns the bytes of disk that the block takes.
func (b *Block) OnDisk() (size int64) {
	for _, r := range b.runs {
		if r.path != "" {
			size += r.offsets[len(r.offsets)-1]
		}
	}
	return size
}

func (b *Block) removeFiles() {
	for _, r := range b.runs {
		if r.path != "" {
			_ = os.Remove(r.path) // the store's folder goes in the end anyway
		}
	}
}

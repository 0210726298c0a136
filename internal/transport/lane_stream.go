package transport

import (
	"errors"
	"maps"
	"sync/atomic"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"google.golang.org/protobuf/proto"

	"github.com/headwater/headwater/internal/frame"
	"github.com/headwater/headwater/sdk/column"
	pb "github.com/headwater/headwater/sdk/proto/headwater/plugin/v1"
)

// Waking a process costs as much as copying 100 KiB or more, so a receiver is
// left asleep until wakeBytes are ready for it, or for wakeDelay at most.
const (
	wakeBytes = 384 << 10
	wakeDelay = 4 * time.Millisecond
)

// window is how much of a lane small batches use: more would only leave the
// cache, and cost each side its page faults.
const window = 1280 << 10

type laneWriter struct {
	lane     *Lane
	encoder  frame.Encoder
	counters map[string]int64

	first  uint64      // the number of this stream's first record
	sent   [slots]slot // the ring's slots, where the other side cannot change them
	limit  int         // how much of the lane may be used
	unseen int         // bytes sent since the receiver was last known to be awake
	timing atomic.Bool // whether a timer will wake it
}

func (w *laneWriter) write(b *column.Batch, counters map[string]int64) error {
	if !maps.Equal(counters, w.counters) {
		w.counters = counters
		encoded, err := proto.Marshal(&pb.ComputeResponse{Counters: counters})
		if err == nil {
			err = w.writeParts(kindCounters, encoded)
		}
		if err != nil {
			return err
		}
	}
	return split(b, maxBatch, w.writeFrame)
}

func (w *laneWriter) close() error { return nil }

func (w *laneWriter) writeFrame(b *column.Batch) error {
	size := w.encoder.Size(b)
	if size > maxRecord {
		return damaged(errRecordTooLarge)
	}
	if size <= laneSize/2 {
		at, err := w.place(size)
		if err != nil {
			return err
		}
		if at > 0 {
			w.encoder.Put(w.lane.memory[at:at+size], b)
			w.publish(kindFrame, at, size)
			return nil
		}
	}
	return w.writeParts(kindFrame, w.encoder.Append(nil, b))
}

// writeParts sends a record of any size.
func (w *laneWriter) writeParts(kind uint32, record []byte) error {
	for len(record) > 0 {
		size := min(len(record), maxBatch, w.limit-ringSize)
		at, err := w.place(size)
		if err != nil {
			return err
		}
		if at == 0 {
			continue // the limit has just come down
		}
		copy(w.lane.memory[at:], record[:size])
		if record = record[size:]; len(record) > 0 {
			w.publish(kindPart, at, size)
		} else {
			w.publish(kind, at, size)
		}
	}
	return nil
}

// place waits for room for a record and returns its offset, or 0 if the machine
// has too little shared memory for it.
func (w *laneWriter) place(size int) (int, error) {
	l := w.lane
	for size <= w.limit-ringSize {
		next := l.ring.published.Load()
		oldest := l.ring.released.Load()
		if l.interrupted.Load() || oldest > next || oldest < w.first {
			return 0, ErrStopped
		}
		at := w.room(oldest, next, size)
		switch {
		case at == 0:
			// Sleeping until half is free saves a wake-up for each batch.
			l.wake(&l.ring.published)
			if !l.await(&l.ring.released, oldest+(next-oldest+1)/2) {
				return 0, ErrStopped
			}
		case at+size <= l.reserved:
			return at, nil
		default:
			// Touching memory that cannot be had would raise SIGBUS.
			more := min(max(at+size, 2*l.reserved), laneSize)
			if Reserve(l.file, l.reserved, more) == nil {
				l.reserved = more
			} else {
				w.limit = l.reserved
			}
		}
	}
	return 0, nil
}

// room returns where size bytes fit beside the records in flight, or 0. The
// start of the lane is preferred, since it is the likeliest to be in a cache.
func (w *laneWriter) room(oldest, next uint64, size int) int {
	if next == oldest {
		return ringSize
	}
	newest := w.sent[(next-1)%slots]
	from, to := int(w.sent[oldest%slots].offset), int(newest.offset+newest.size+63)&^63
	switch wrapped := to <= from; {
	case next-oldest >= slots:
	case wrapped && to+size <= from, !wrapped && to+size <= min(w.limit, max(window, ringSize+4*size)):
		return to
	case !wrapped && ringSize+size <= from:
		return ringSize
	}
	return 0
}

func (w *laneWriter) publish(kind uint32, at, size int) {
	l, published := w.lane, &w.lane.ring.published
	n := published.Load()
	w.sent[n%slots] = slot{kind, uint32(at), uint32(size)}
	l.ring.slots[n%slots] = w.sent[n%slots]
	published.Store(n + 1)

	w.unseen += size
	switch {
	case !published.due():
		w.unseen = 0
	case w.unseen >= wakeBytes:
		w.unseen = 0
		l.wake(published)
	case !w.timing.Swap(true):
		time.AfterFunc(wakeDelay, func() {
			w.timing.Store(false)
			l.ringBell()
		})
	}
}

// readLane reads until the lane is interrupted or its other end closes. Only
// the call that the stream belongs to can say whether that was the end.
func readLane(l *Lane, schema *arrow.Schema, counters *map[string]int64, emit func(*column.Batch) error) error {
	decoder := frame.NewDecoder(schema)
	var parts []byte
	for n := l.ring.released.Load(); l.await(&l.ring.published, n+1); n++ {
		s := l.ring.slots[n%slots]
		from, to := int(s.offset), int(s.offset)+int(s.size)
		if from < ringSize || from >= to || to > laneSize || s.kind > kindCounters || len(parts) > maxRecord {
			return damaged(errors.New("shared memory is damaged: a record is out of bounds"))
		}
		record := l.memory[from:to]
		if s.kind == kindPart || parts != nil {
			parts = column.Resize(parts, len(parts)+len(record))
			copy(parts[len(parts)-len(record):], record)
			record = parts
		}
		switch s.kind {
		case kindFrame:
			b, err := decoder.Decode(record)
			if err != nil {
				return damaged(err)
			}
			if err := emit(b); err != nil {
				return err
			}
		case kindCounters:
			var response pb.ComputeResponse
			if err := proto.Unmarshal(record, &response); err != nil {
				return damaged(err)
			}
			*counters = response.Counters
		}
		if s.kind != kindPart {
			parts = nil
		}
		l.ring.released.Store(n + 1)
		l.wake(&l.ring.released)
	}
	return nil
}

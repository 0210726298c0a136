// Package transport moves batches between a plugin and its host, either way.
//
// A stream of batches belongs to one gRPC call. Its rows go through a [Lane] of
// shared memory or, without one, as Arrow IPC in the call's own messages. The
// call's last message gives the row count, so a stream that was cut short is
// never taken for a whole one.
package transport

import (
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/internal/fault"
	"github.com/headwater/headwater/sdk/column"
	pb "github.com/headwater/headwater/sdk/proto/headwater/plugin/v1"
)

// ErrStopped is what a [Sender] returns once the other side takes no more.
var ErrStopped = errors.New("the other process stopped taking rows")

// A Message is one message of a call that streams bytes.
type Message struct {
	Data     []byte
	Counters map[string]int64
	End      *pb.End
}

// A Sender sends one stream of batches.
type Sender struct {
	send   func(Message) error
	writer batchWriter
	rows   int64
}

type batchWriter interface {
	write(b *column.Batch, counters map[string]int64) error
	close() error
}

// NewSender returns a Sender that writes to lane or, if that is nil, through
// send. Send is done with a message when it returns.
func NewSender(schema *arrow.Schema, lane *Lane, send func(Message) error) *Sender {
	if lane != nil {
		return &Sender{send: send, writer: &laneWriter{lane: lane, first: lane.ring.published.Load(), limit: laneSize}}
	}
	return &Sender{send: send, writer: newIPCWriter(schema, send)}
}

// Send copies out a batch of the Sender's schema, of any size, with the counters
// so far. It waits while the receiver is behind.
func (s *Sender) Send(b *column.Batch, counters map[string]int64) error {
	if b.Len == 0 {
		return nil
	}
	s.rows += int64(b.Len)
	return s.writer.write(b, counters)
}

// End says that the stream is whole. A stream that fails needs no call.
func (s *Sender) End(counters map[string]int64) error {
	if err := s.writer.close(); err != nil {
		return err
	}
	return s.send(Message{Counters: counters, End: &pb.End{Count: s.rows}})
}

// split hands write pieces of b that take at most limit bytes, or have one row.
func split(b *column.Batch, limit int, write func(*column.Batch) error) error {
	size := b.Size()
	if size <= limit || b.Len == 1 {
		return write(b)
	}
	pieces := (size + limit - 1) / limit
	step := (b.Len + pieces - 1) / pieces
	if step > 64 {
		step = (step + 7) &^ 7 // bitmaps are then cut without a copy
	}
	for from := 0; from < b.Len; from += step {
		if err := split(b.Slice(from, min(from+step, b.Len)), limit, write); err != nil {
			return err
		}
	}
	return nil
}

// Receive hands emit each batch of a stream, borrowed for the call, and returns
// the last counters that it saw. Its error is nil only if the stream was whole.
// Errors from emit and recv come back as they are.
//
// Batches in a lane have the given schema; those in IPC have the sender's. After
// an error recv may still be running, so the caller ends the gRPC call.
func Receive(schema *arrow.Schema, lane *Lane, recv func() (Message, error), emit func(*column.Batch) error) (map[string]int64, error) {
	var rows int64
	count := func(b *column.Batch) error {
		if rows += int64(b.Len); b.Len == 0 {
			return nil
		}
		return emit(b)
	}
	in := &Reader{Recv: recv}
	if lane != nil {
		// The call stays silent until the last batch is in the lane.
		var (
			first    Message
			firstErr error
			arrived  = make(chan struct{})
		)
		go func() {
			first, firstErr = recv()
			lane.Interrupt()
			close(arrived)
		}()
		if err := readLane(lane, schema, &in.counters, count); err != nil {
			return in.counters, err
		}
		<-arrived
		in.take(first, firstErr)
	}
	if err := readIPC(in, count); err != nil {
		return in.counters, err
	}
	if _, err := io.Copy(io.Discard, in); err != nil {
		return in.counters, err
	}
	if in.end.Count != rows {
		return in.counters, damaged(fmt.Errorf("a stream had %d rows where its sender counted %d", rows, in.end.Count))
	}
	return in.counters, nil
}

// damaged marks what a sender got wrong, and would get wrong again.
func damaged(err error) error { return fault.Reword(fault.ErrPermanent, err.Error()) }

package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/flight"

	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/internal/frame"
	"github.com/headwater/headwater/sdk/column"
)

// Rows cross as frames, not as Arrow IPC, so that dictionaries and narrow
// decimals stay as they are. The body of a message is some frames, and its
// metadata a piece for each.
type piece struct {
	Block, Bucket, Size uint32
}

// messageBytes is the size at which a message is sent.
const messageBytes = 512 << 10

// A ticket asks for buckets [From, To) of some blocks. If any is gone, the last
// message has a descriptor whose command is a [task.LostError].
type ticket struct {
	Blocks   []block.ID
	From, To int
}

// A replica is the command that starts a DoPut.
type replica struct {
	ID     block.ID
	Level  block.Level
	Schema task.Schema
}

// A packer fills and sends messages.
type packer struct {
	send    func(*flight.FlightData) error
	encoder frame.Encoder
	reader  block.Reader
	pieces  []piece
	body    []byte
}

// emit returns the function that adds rows to one bucket of one block.
func (p *packer) emit(at, bucket int) task.Emit {
	return func(b *column.Batch) error {
		before := len(p.body)
		p.body = p.encoder.Append(p.body, b)
		if p.pieces = append(p.pieces, piece{uint32(at), uint32(bucket), uint32(len(p.body) - before)}); len(p.body) < messageBytes {
			return nil
		}
		return p.flush()
	}
}

func (p *packer) add(b *block.Block, at, from, to int) error {
	for bucket := from; bucket < to; bucket++ {
		emit := p.emit(at, bucket)
		if err := p.reader.Read(b, bucket, bucket+1, emit); err != nil {
			return err
		}
		if err := p.reader.Flush(emit); err != nil {
			return err
		}
	}
	return nil
}

func (p *packer) flush() error {
	if len(p.pieces) == 0 {
		return nil
	}
	metadata, err := binary.Append(nil, binary.LittleEndian, p.pieces)
	if err == nil {
		err = p.send(&flight.FlightData{AppMetadata: metadata, DataBody: p.body}) // which copies
	}
	p.pieces, p.body = p.pieces[:0], p.body[:0]
	return err
}

// unpack emits the rows of every message to come.
func unpack(receive func() (*flight.FlightData, error), schema *arrow.Schema, emit func(at, bucket int, b *column.Batch) error) error {
	decoder := frame.NewDecoder(schema)
	for {
		message, err := receive()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if message.FlightDescriptor != nil {
			lost, err := decode[task.LostError](message.FlightDescriptor.Cmd)
			return errors.Join(&lost, err)
		}
		pieces, body := make([]piece, len(message.AppMetadata)/binary.Size(piece{})), message.DataBody
		if _, err := binary.Decode(message.AppMetadata, binary.LittleEndian, pieces); err != nil {
			return err
		}
		for _, p := range pieces {
			b, err := decoder.Decode(body[:p.Size])
			if err != nil {
				return err
			}
			if err := emit(int(p.Block), int(p.Bucket), b); err != nil {
				return err
			}
			body = body[p.Size:]
		}
	}
}

// DoGet serves a ticket.
func (w *worker) DoGet(request *flight.Ticket, out flight.FlightService_DoGetServer) error {
	t, err := decode[ticket](request.Ticket)
	if err != nil {
		return err
	}
	p := packer{send: out.Send}
	for at, id := range t.Blocks {
		err := w.ReadBlock(out.Context(), id, nil, func(b *block.Block, _ task.Emit) error { return p.add(b, at, t.From, t.To) })
		if errors.As(err, new(*task.LostError)) {
			lost, err := encode(task.LostError{Blocks: slices.DeleteFunc(t.Blocks, func(other block.ID) bool { return other != id && w.Blocks.Has(other) })})
			if err != nil {
				return err
			}
			return out.Send(&flight.FlightData{FlightDescriptor: &flight.FlightDescriptor{Type: flight.DescriptorCMD, Cmd: lost}})
		} else if err != nil {
			return err
		}
	}
	return p.flush()
}

// DoPut stores a replica.
func (w *worker) DoPut(in flight.FlightService_DoPutServer) error {
	first, err := in.Recv()
	if err != nil {
		return err
	}
	r, err := decode[replica](first.GetFlightDescriptor().GetCmd())
	if err != nil {
		return err
	}
	writer := w.Blocks.NewWriter(r.ID.Owner, r.Schema.Schema, 1, r.Level)
	defer writer.Discard()
	if err := unpack(in.Recv, r.Schema.Schema, func(_, _ int, b *column.Batch) error { return writer.Append(b) }); err != nil {
		return err
	}
	b, err := writer.Finish()
	if err != nil {
		if b != nil {
			w.Blocks.Free(b)
		}
		return err
	}
	w.Blocks.Put(r.ID, b, r.Level)
	return in.Send(new(flight.PutResult))
}

// fetch is [task.Peers.Fetch] for one worker.
func (p *peer) fetch(ctx context.Context, schema *arrow.Schema, t ticket, emit func(at, bucket int, b *column.Batch) error) error {
	request, err := encode(t)
	if err != nil {
		return err
	}
	streaming, cancel := context.WithCancel(ctx)
	defer cancel()
	var downstream error
	stream, err := p.DoGet(streaming, &flight.Ticket{Ticket: request})
	if err == nil {
		err = unpack(stream.Recv, schema, func(at, bucket int, b *column.Batch) error {
			downstream = emit(at, bucket, b)
			return downstream
		})
	}
	switch {
	case err == nil, downstream != nil:
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case unreachable(err):
		return fmt.Errorf("%w: %w", &task.LostError{Worker: p.Name}, err)
	}
	return fmt.Errorf("fetching from the worker %s: %w", p.Name, err)
}

// put stores a copy of a block of one bucket on a worker.
func (p *peer) put(ctx context.Context, id block.ID, b *block.Block, level block.Level) error {
	command, err := encode(replica{id, level, task.Schema{Schema: b.Schema}})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := p.DoPut(ctx)
	if err != nil {
		return err
	}
	if err := stream.Send(&flight.FlightData{FlightDescriptor: &flight.FlightDescriptor{Type: flight.DescriptorCMD, Cmd: command}}); err != nil {
		return err
	}
	rows := packer{send: stream.Send}
	if err := errors.Join(rows.add(b, 0, 0, 1), rows.flush()); err != nil {
		return err
	}
	if err = stream.CloseSend(); err == nil {
		_, err = stream.Recv()
	}
	return err
}

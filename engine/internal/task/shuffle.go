package task

import (
	"context"
	"errors"

	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/sdk/column"
)

func (s *Shuffle) block(m int) block.ID {
	return block.ID{Owner: s.Owner, Partition: m, Version: s.Maps[m].Version}
}

// Pieces returns a partition of n in pieces, which are best read in order. If n
// reads a shuffle, they are small enough to work on in a core's cache, and in
// the order of their buckets; a key is in one piece only.
func (c *Context) Pieces(n *Node, partition int) []Input {
	if n.Shuffle == nil || !c.Bypass(n) {
		return []Input{func(emit Emit) error { return c.Read(n, partition, emit) }}
	}
	return c.slices(n, partition)
}

func (c *Context) readShuffle(n *Node, partition int, emit Emit) error {
	for _, piece := range c.slices(n, partition) {
		if err := piece(emit); err != nil {
			return err
		}
	}
	return nil
}

func (c *Context) slices(n *Node, partition int) []Input {
	if n.Shuffle.Pending {
		return []Input{func(Emit) error { return new(LostError) }}
	}
	r := &shuffleReader{c: c, node: n, slices: []Slice{{0, n.Shuffle.Buckets, partition, partition + 1}}}
	if n.Shuffle.Slices != nil {
		r.slices = n.Shuffle.Slices[partition]
	}
	if n.Shuffle.Once {
		c.OnComplete(func(err error) error {
			if err == nil {
				c.Worker.Blocks.Drop(n.Shuffle.block(partition))
			}
			return nil
		})
	}
	pieces := make([]Input, len(r.slices))
	for i := range pieces {
		pieces[i] = func(emit Emit) error { return r.read(i, c.Receiving(emit)) }
	}
	return pieces
}

// A shuffleReader reads the slices of one partition.
type shuffleReader struct {
	c      *Context
	node   *Node
	slices []Slice
	reader block.Reader

	fetched Slice          // what has been copied from other workers
	copies  map[int]*Spool // by map
}

func (r *shuffleReader) read(i int, emit Emit) error {
	shuffle, slice := r.node.Shuffle, r.slices[i]
	if err := r.fetch(r.slices[i:]); err != nil {
		return err
	}
	for m := slice.FirstMap; m < slice.EndMap; m++ {
		id := shuffle.block(m)
		if spool := r.copies[m]; spool != nil {
			id = spool.id
		} else if shuffle.Maps[m].Worker != r.c.Worker.Name {
			continue // it has no rows here
		}
		err := r.c.Worker.ReadBlock(r.c, id, emit, func(b *block.Block, emit Emit) error { return r.reader.Read(b, slice.From, slice.To, emit) })
		if err != nil {
			return err
		}
	}
	return r.reader.Flush(emit)
}

// ReadBlock has read emit some of a stored block. If that is gone, or proves
// damaged, the error is a *[LostError].
func (w *Worker) ReadBlock(ctx context.Context, id block.ID, emit Emit, read func(*block.Block, Emit) error) error {
	b, done := w.Blocks.Get(id)
	defer done()
	if b == nil {
		return &LostError{Blocks: []block.ID{id}}
	}
	damaged, err := w.readOrDrop(ctx, id, emit, func(emit Emit) error { return read(b, emit) })
	if damaged {
		return errors.Join(err, &LostError{Blocks: []block.ID{id}})
	}
	return err
}

// readOrDrop drops a block that input finds damaged, so that it is computed again.
func (w *Worker) readOrDrop(ctx context.Context, id block.ID, emit Emit, input Input) (damaged bool, err error) {
	var downstream error
	err = input(func(b *column.Batch) error {
		downstream = emit(b)
		return downstream
	})
	if damaged = downstream == nil && errors.Is(err, block.ErrDamaged); damaged {
		w.Blocks.DropDamaged(ctx, id)
	}
	return damaged, err
}

// fetch copies what other workers hold of the first slice, and of those that
// continue it, in one request to each.
func (r *shuffleReader) fetch(slices []Slice) error {
	span, had := slices[0], r.fetched
	if span.FirstMap == had.FirstMap && span.EndMap == had.EndMap && had.From <= span.From && span.To <= had.To {
		return nil
	}
	for _, next := range slices[1:] {
		if next != (Slice{span.To, next.To, span.FirstMap, span.EndMap}) {
			break
		}
		span.To = next.To
	}
	for _, spool := range r.copies {
		spool.Drop()
	}
	r.fetched, r.copies = span, map[int]*Spool{}
	remote := map[string][]block.ID{}
	for m := span.FirstMap; m < span.EndMap; m++ {
		switch worker := r.node.Shuffle.Maps[m].Worker; worker {
		case r.c.Worker.Name:
		case "":
			return &LostError{Blocks: []block.ID{r.node.Shuffle.block(m)}}
		default:
			remote[worker] = append(remote[worker], r.node.Shuffle.block(m))
		}
	}
	for worker, ids := range remote {
		if err := r.copyFrom(worker, ids); err != nil {
			return err
		}
	}
	return nil
}

func (r *shuffleReader) copyFrom(worker string, ids []block.ID) error {
	var open *Spool
	finish := func() error {
		if open == nil {
			return nil
		}
		return open.Close()
	}
	err := r.c.Worker.Peers.Fetch(r.c, worker, r.node.Schema, ids, r.fetched.From, r.fetched.To, func(at, bucket int, b *column.Batch) error {
		if m := ids[at].Partition; r.copies[m] == nil {
			if err := finish(); err != nil {
				return err
			}
			open = r.c.NewSpool(r.node.Schema, r.node.Shuffle.Buckets)
			r.copies[m] = open
		}
		return open.AppendTo(bucket, b)
	})
	if err != nil {
		return err
	}
	return finish()
}

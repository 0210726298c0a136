package cluster

import (
	"context"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/sdk/column"
)

// A peer is a worker, as another process reaches it.
type peer struct {
	Member
	link
}

// peers is one worker's view of the others. It implements [task.Peers].
type peers struct {
	network network
	self    Member

	mu      sync.Mutex
	known   map[string]*peer // nil for one that has left
	living  []*peer
	changed chan struct{} // closed and replaced when the above change
}

func (p *peers) update(n notice) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range n.Joined {
		l, err := p.network.dial(m.Address)
		if err != nil {
			return err
		}
		p.known[m.Name] = &peer{m, l}
		p.living = append(p.living, p.known[m.Name])
	}
	if gone := p.known[n.Left]; gone != nil {
		p.living = slices.DeleteFunc(p.living, func(other *peer) bool { return other == gone })
		_ = gone.Close() // so that no fetch waits for a timeout
	}
	p.known[n.Left] = nil
	close(p.changed)
	p.changed = make(chan struct{})
	return nil
}

// find returns a worker, or nil if it has left. A stage can name one before the
// notice of it arrives.
func (p *peers) find(ctx context.Context, name string) (*peer, error) {
	for {
		p.mu.Lock()
		found, known := p.known[name]
		changed := p.changed
		p.mu.Unlock()
		if known {
			return found, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (p *peers) Fetch(ctx context.Context, worker string, schema *arrow.Schema, ids []block.ID, from, to int, emit func(at, bucket int, b *column.Batch) error) error {
	holder, err := p.find(ctx, worker)
	if err != nil {
		return err
	} else if holder == nil {
		return &task.LostError{Worker: worker}
	}
	return holder.fetch(ctx, schema, ticket{ids, from, to}, emit)
}

// replicaTries is how many workers are asked to take a replica.
const replicaTries = 2

// Replicate spreads a dataset's replicas over the workers on other hosts, if there are any.
func (p *peers) Replicate(ctx context.Context, id block.ID, b *block.Block, level block.Level) (string, error) {
	p.mu.Lock()
	candidates := slices.DeleteFunc(slices.Clone(p.living), func(other *peer) bool { return other.Host == p.self.Host })
	if len(candidates) == 0 {
		candidates = slices.Clone(p.living)
	}
	p.mu.Unlock()
	for try := range min(len(candidates), replicaTries) {
		if target := candidates[(id.Partition+try)%len(candidates)]; target.put(ctx, id, b, level) == nil {
			return target.Name, nil
		}
	}
	return "", ctx.Err()
}

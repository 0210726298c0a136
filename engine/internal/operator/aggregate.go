package operator

import (
	"cmp"

	"github.com/headwater/headwater/engine/internal/aggregate"
	"github.com/headwater/headwater/engine/internal/keys"
	"github.com/headwater/headwater/engine/internal/memory"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/sdk/column"
)

// Aggregate groups rows. The node's columns are the keys, then one for each function.
type Aggregate struct {
	Functions []aggregate.Function
	// Columns names the input's keys, then each function's argument, or "" for none.
	Columns []string
	Phase   Phase
	// Rows is about how many each partition of a Partial aggregate reads.
	Rows float64
}

// A Phase is an aggregate's place around a shuffle.
type Phase byte

// The phases.
const (
	Complete Phase = iota // from rows to results
	Partial               // from rows to states; a key may come out many times
	Final                 // from states to results
)

const (
	// cachedGroups is about how many groups stay in a core's cache.
	cachedGroups = 1 << 15
	// A partial aggregate may outgrow the cache up to this size, if that will shrink its rows.
	maxPartialBytes = 64 << 20
	// Combining pays only while fewer than this share of the rows start a group.
	worthwhileShare = 2.0 / 3
	// A grouping too large for memory is cut into this many.
	spillBuckets = 32
	// Past this depth, it is a few huge groups that do not fit, and no cut can help.
	maxSpillDepth = 5
)

// Compute implements [task.Operator].
func (a *Aggregate) Compute(c *task.Context, n *task.Node, partition int, emit task.Emit) error {
	grouping, err := aggregate.NewGrouping(c.Context, n.Schema, a.Functions)
	if err != nil {
		return err
	}
	g := &aggregating{Grouping: grouping, c: c, node: n, keys: len(a.Columns) - len(a.Functions), held: c.Memory.Reserve()}
	defer g.held.Release()
	input := n.Inputs[0]
	for _, name := range a.Columns {
		g.positions = append(g.positions, append(input.Schema.FieldIndices(name), -1)[0])
	}
	fold := func(b *column.Batch) error { return g.Add(b.Len, g.arguments(b)) }
	switch a.Phase {
	case Partial:
		return g.combine(func(emit task.Emit) error { return c.Read(input, partition, emit) }, a.Rows, emit)
	case Final:
		fold = g.merge
	}
	for _, piece := range c.Pieces(input, partition) {
		if err := g.finish(piece, fold, 0, emit); err != nil {
			return err
		}
	}
	return nil
}

type aggregating struct {
	*aggregate.Grouping
	c         *task.Context
	node      *task.Node
	keys      int
	held      *memory.Reservation
	positions []int
	columns   []*column.Vector
}

func (g *aggregating) arguments(b *column.Batch) []*column.Vector {
	g.columns = column.Resize(g.columns, len(g.positions))
	for i, at := range g.positions {
		if at >= 0 {
			g.columns[i] = b.Columns[at]
		}
	}
	return g.columns
}

func (g *aggregating) merge(states *column.Batch) error { return g.Merge(states.Len, states.Columns) }

// combine reduces rows before a shuffle. Once its groups outgrow the cache, the
// share of rows that start one tells whether to go on, start afresh or give up.
func (g *aggregating) combine(input task.Input, expected float64, emit task.Emit) error {
	rows, worthwhile, firstGuess := 0, true, 0.0
	err := input(func(b *column.Batch) error {
		if !worthwhile {
			return g.Pass(b.Len, g.arguments(b), emit)
		}
		before, sizeBefore := g.Len(), g.Size()
		if err := g.Add(b.Len, g.arguments(b)); err != nil {
			return err
		}
		rows += b.Len
		fits := g.held.Resize(g.Size())
		if fits && g.Len() < cachedGroups {
			return nil
		}
		groups := float64(g.Len())
		lately, overall := (groups-float64(before))/float64(b.Len), groups/float64(rows)
		// If keys come in runs the share never falls, and old groups are of no use.
		// If they come at random, it is the share of all keys that are yet to be seen.
		inRuns, keys := overall <= worthwhileShare && lately > 0.9*overall, groups/(1-lately)
		each := float64(g.Size()-sizeBefore) / max(groups-float64(before), 1)
		// A guess that keeps rising means a long tail of rare keys, and the common ones fit a small table.
		firstGuess = cmp.Or(firstGuess, keys)
		if keys > 2*firstGuess && lately < 0.75 {
			expected = 0
		}
		if size := float64(g.Size()) + (keys-groups)*each; fits && !inRuns && keys <= expected/2 && size <= maxPartialBytes {
			if keys == firstGuess && size < float64(g.c.Memory.Limit()/2) {
				g.Reserve(int(keys * 1.1))
			}
			return nil
		}
		// A table that halves the rows has common keys, which stay in the cache though it does not.
		if fits && !inRuns && overall <= 0.5 && g.Size() < maxPartialBytes/4 {
			return nil
		}
		worthwhile, rows = g.keys == 0 || overall <= worthwhileShare, 0
		return g.Drain(emit)
	})
	if err != nil {
		return err
	}
	return g.Drain(emit)
}

// finish emits each group of input once. Whenever the groups outgrow memory,
// their states are scattered by key, and each bucket is then finished alone.
func (g *aggregating) finish(input task.Input, fold task.Emit, depth int, emit task.Emit) error {
	var (
		spool   *task.Spool
		hasher  = keys.Hasher{Seed: uint64(depth + 1)}
		buckets []int32
	)
	scatter := func(states *column.Batch) error {
		buckets = column.Resize(buckets, states.Len)
		hasher.Buckets(buckets, states.Columns[:g.keys], spillBuckets)
		return spool.Scatter(states, buckets)
	}
	err := input(func(b *column.Batch) error {
		if err := fold(b); err != nil || g.held.Resize(g.Size()) || g.Len() == 1 || depth == maxSpillDepth {
			return err
		}
		if spool == nil {
			spool = g.c.NewSpool(g.node.Schema, spillBuckets)
		}
		return g.Drain(scatter)
	})
	if err != nil {
		return err
	}
	if spool == nil {
		return g.Drain(emit)
	}
	defer spool.Drop()
	if err := g.Drain(scatter); err != nil {
		return err
	}
	err = spool.Close()
	for i := 0; err == nil && i < spillBuckets; i++ {
		err = g.finish(spool.Bucket(i), g.merge, depth+1, emit)
	}
	return err
}

package plan

import (
	"cmp"
	"slices"

	"github.com/headwater/headwater/engine/internal/join"
	"github.com/headwater/headwater/engine/internal/operator"
	"github.com/headwater/headwater/sdk"
)

// reader returns the node that reads one side of an exchange.
func (g *Graph) reader(label string, e *Exchange, side int) *Node {
	s := e.shuffles[side]
	n := g.Source(label, nil, s.Input.Schema, e.partitions, 0)
	n.exchange, n.side, n.Estimate, n.volatile = e, side, s.Input.Estimate, s.unrepeatable || s.Input.volatile
	if s.Input.Repeats == sdk.AnyOrder && !s.unrepeatable {
		n.Repeats = sdk.AnyOrder
	}
	return n
}

// Hold keeps each partition of input whole before any of its rows is used.
func (g *Graph) Hold(input *Node) *Node {
	n := g.reader("Hold", byMaps(g.newShuffle(input, 1, nil)), 0)
	n.Partitioner = input.Partitioner
	return n
}

// Gather brings the partitions of input together, in order, as one.
func (g *Graph) Gather(input *Node) *Node {
	return g.reader("Gather", exchangeOf(1, pinned, g.newShuffle(input, 1, nil)), 0)
}

// GatherFirst is Gather for a reader that needs only the first rows.
func (g *Graph) GatherFirst(input *Node, rows int64) *Node {
	n := g.Gather(input)
	n.shuffle().enough = rows
	return n
}

// GatherStates is Gather as the shuffle of an aggregate without keys.
func (g *Graph) GatherStates(input *Node) *Node {
	n := g.Gather(input)
	n.Label, n.shuffle().Moves = "Shuffle to one partition", true
	return n
}

// Deal spreads the rows of input evenly over some partitions.
func (g *Graph) Deal(input *Node, partitions int) *Node {
	s := g.newShuffle(input, partitions, operator.RoundRobin(0))
	s.unrepeatable = input.Repeats != sdk.SameOrder
	return g.reader("Shuffle round-robin", exchangeOf(partitions, pinned, s), 0)
}

// A Move is a shuffle by key, of one input or of the two sides of a join.
type Move struct {
	Inputs []*Node
	// Columns has each input's key.
	Columns [][]string
	// Rule places the rows. If it has no count of partitions, the graph picks
	// one, and may adapt which rows each holds to their actual sizes.
	Rule *Partitioner
	// Partitions is a count to use if Rule has none, which still leaves room to adapt.
	Partitions int
	// InPieces says that the reader works piece by piece. See task.Context.Pieces.
	InPieces bool
	// Splittable says of each input whether a key's rows may be split among
	// partitions, each of which gets all of that key's rows of the other.
	Splittable []bool
}

// keySample is the rows that each map of a shuffle by key draws, to explain skew.
const keySample = 64

// Move returns the node that reads each input after the shuffle.
func (g *Graph) Move(m Move) []*Node {
	var bytes float64
	for _, input := range m.Inputs {
		bytes += input.Bytes()
	}
	e, buckets := g.newExchange(cmp.Or(m.Rule.Partitions, m.Partitions), bytes, m.InPieces && m.Rule.Kind == "hash")
	if e.splittable = m.Splittable; m.Rule.Partitions == 0 {
		*e.layout = open
	}
	for i, input := range m.Inputs {
		s := g.newShuffle(input, buckets, m.Rule.Route(m.Columns[i]))
		s.sampled, s.sampleRows = m.Columns[i], keySample
		e.shuffles = append(e.shuffles, s)
	}
	readers := make([]*Node, len(m.Inputs))
	for i := range readers {
		rule := *m.Rule
		rule.Columns, rule.Partitions, rule.layout = m.Columns[i], e.partitions, e.layout
		readers[i] = g.reader("Shuffle by "+rule.String(), e, i)
		readers[i].Partitioner = &rule
	}
	return readers
}

// samplesABucket is how many sampled rows a bound is chosen from.
const samplesABucket = 48

// MoveInOrder shuffles input into ranges. It holds the rows first, to sample
// them without computing them twice. With no count of partitions, the graph picks one.
func (g *Graph) MoveInOrder(input *Node, by operator.Ordering, partitions int, inPieces bool) *Node {
	e, buckets := g.newExchange(partitions, input.Bytes(), inPieces)
	var s *Shuffle
	if buckets == 1 {
		s = g.newShuffle(input, 1, nil)
	} else {
		held := g.Hold(input)
		s = g.newShuffle(held, buckets, &operator.Range{Ordering: by})
		s.boundsFrom = held.shuffle()
		// Where a task has no rival attempt, and its input repeats, the rows need not be kept twice.
		s.boundsFrom.once = g.OneProcess && !held.volatile
		s.boundsFrom.sampled, s.boundsFrom.sampleRows = by.Columns, max(samplesABucket*buckets/max(input.Partitions, 1), 32)
	}
	s.Moves, e.shuffles = true, []*Shuffle{s}
	rule := &Partitioner{Kind: "range", Columns: by.Columns, Partitions: e.partitions, Value: s.ID, layout: e.layout}
	n := g.reader("Shuffle by "+rule.String(), e, 0)
	n.Partitioner = rule
	return n
}

const (
	// Input under this size is not worth a second task.
	tinyBytes = 1 << 20
	// partitionBytes keeps tasks, and the files that they write, to a handy size.
	partitionBytes = 128 << 20
	// pieceBytes is what fits in a core's cache with its hash table.
	pieceBytes = 512 << 10
	// Past manyBuckets, scattering rows costs more than small pieces save.
	manyBuckets = 256
	maxBuckets  = 8192
)

func (g *Graph) newExchange(partitions int, bytes float64, inPieces bool) (e *Exchange, buckets int) {
	e = exchangeOf(partitions, pinned)
	if bytes = min(bytes, maxBuckets*partitionBytes); partitions == 0 {
		e = exchangeOf(max(int(bytes/partitionBytes), min(1+int(bytes/tinyBytes), 4*g.Parallelism)), open)
	}
	if !inPieces {
		return e, e.partitions
	}
	// Estimates are rough, so a piece should fit in memory several times over.
	wanted := min(max(min(4*bytes/pieceBytes, manyBuckets), 16*bytes/float64(g.TaskMemory)), maxBuckets)
	return e, e.partitions * max(int(wanted)/e.partitions, 1)
}

// A choice is between two ways to join, made once the build side has been gathered.
type choice struct {
	build        *Shuffle
	small, large *Node
}

// Choose returns a node that becomes small, which broadcasts the gathered node
// build, if that turns out to be small enough. Otherwise it becomes what large
// makes of the same rows, which has as many partitions as small.
func (g *Graph) Choose(build, small *Node, large func(build *Node) *Node) *Node {
	s := build.shuffle()
	c := &choice{s, small, large(g.reader("Hold", byMaps(s), 0))}
	n := g.Narrow("", operator.Identity(0), small.Schema, c.small, c.large)
	n.Inputs, n.choice = nil, c
	return n
}

func (g *Graph) decide(n *Node) {
	c := n.choice
	size := c.build.sizes[0]
	for _, output := range c.build.maps {
		size += output.rows * join.RowOverhead
	}
	if n.Inputs, n.choice = []*Node{c.small}, nil; size > g.Broadcast {
		n.Inputs[0] = c.large
	}
}

// Started reports whether any shuffle that n's stage reads has run.
func (g *Graph) Started(n *Node) (started bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	walk(n, inStage, func(n *Node) {
		started = started || n.exchange != nil && slices.ContainsFunc(n.shuffle().maps, func(m mapOutput) bool { return m.ran })
	})
	return started
}

// Package plan is the driver's picture of the work: physical nodes with a
// dataset's five properties, the shuffles between them, and which of their
// blocks exist. It turns that into stages for the scheduler.
package plan

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/internal/operator"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// A Graph makes nodes, and guards all about them that changes. Its methods may
// be called concurrently. It holds no node, so one that no dataset uses is
// collected, and its blocks dropped.
type Graph struct {
	Capacity
	// Drop frees the blocks of an owner on every worker.
	Drop func(owner int64)

	ids atomic.Int64

	mu sync.Mutex
	// clock ticks whenever rows that do not repeat are computed again.
	clock int64
	dead  map[string]bool // workers
}

// Capacity is what the backend has to work with.
type Capacity struct {
	// Parallelism is how many tasks run at once.
	Parallelism int
	// TaskMemory is what the operators of one task may hold.
	TaskMemory int64
	// Broadcast is the most memory that a side of a join may take on every worker.
	Broadcast int64
	// OneProcess says that no task gains from being near its data.
	OneProcess bool
}

// NewID returns a number that nothing else of this engine has.
func (g *Graph) NewID() int64 { return g.ids.Add(1) }

// A Node is one operator of a physical plan. Its exported fields are set while
// it is built; after that, only its [Graph] touches them.
type Node struct {
	ID     int64
	Label  string
	Op     task.Operator
	Inputs []*Node
	Schema *arrow.Schema

	Partitions  int
	Partitioner *Partitioner
	// Dependency is how the node reads its Inputs.
	Dependency Dependency
	// Hosts has a source's preferred locations, by partition, or is nil.
	Hosts [][]sdk.Location
	// Repeats says what computing a partition again gives, while the blocks it reads stay.
	Repeats  sdk.Repeatability
	Estimate Estimate
	// Marks are those of the dataset that the node was planned for.
	Marks *Marks

	exchange *Exchange // if the node reads a shuffle
	side     int       // which of the exchange's
	choice   *choice
	pinned   bool

	volatile  bool // some node upstream does not repeat
	version   int64
	versionAt int64 // the clock when version was worked out
}

// An Estimate is a guess at a node's size, made before it runs.
type Estimate struct {
	Rows float64
	// Kept is the share of the source's rows that filters are thought to leave.
	Kept float64
	// Stretch is how much wider than usual the source's rows are.
	Stretch float64
	// Grown is by how much flat maps are thought to have multiplied the rows since the last grouping, or 0.
	Grown float64
}

// Grow multiplies the rows by a factor that is no more than a guess.
func (e *Estimate) Grow(factor float64) { e.Rows, e.Grown = e.Rows*factor, max(e.Grown, 1)*factor }

// Bytes returns the estimated size of the node's rows.
func (n *Node) Bytes() float64 { return n.Estimate.Rows * n.Estimate.Stretch * UsualWidth(n.Schema) }

// UsualWidth guesses the bytes in a row.
func UsualWidth(schema *arrow.Schema) float64 {
	width := 1
	for _, f := range schema.Fields() {
		switch column.LayoutOf(f.Type) {
		case column.Fixed, column.Bits:
			width += min(column.New(f.Type).Width(), 8)
		case column.Variable:
			width += 20
		default:
			width += 48
		}
	}
	return float64(width)
}

// HiddenMark ends the names of the columns that planning adds. Labels leave it out.
const HiddenMark = "\x00"

func shown(text string) string { return strings.ReplaceAll(text, HiddenMark, "") }

// Source returns a node without inputs.
func (g *Graph) Source(label string, op task.Operator, schema *arrow.Schema, partitions int, rows float64) *Node {
	return &Node{
		ID: g.NewID(), Label: shown(label), Op: op, Schema: schema, Partitions: partitions,
		Repeats: sdk.SameOrder, Estimate: Estimate{Rows: rows, Kept: 1, Stretch: 1},
	}
}

// Narrow returns a node that reads its inputs without a shuffle. It starts with
// the partitions and the estimate of the first, and no partitioner.
func (g *Graph) Narrow(label string, op task.Operator, schema *arrow.Schema, inputs ...*Node) *Node {
	n := g.Source(label, op, schema, inputs[0].Partitions, 0)
	n.Inputs, n.Estimate = inputs, inputs[0].Estimate
	for _, input := range inputs {
		if input.Repeats != sdk.SameOrder && n.Repeats != sdk.Unrepeatable {
			n.Repeats = input.Repeats
		}
		n.volatile = n.volatile || input.volatile
	}
	return n
}

// Keeping is [Graph.Narrow] for an operator that changes no value of a column
// that it passes on, and so keeps the partitioner if it keeps the keys.
func (g *Graph) Keeping(label string, op task.Operator, schema *arrow.Schema, inputs ...*Node) *Node {
	n := g.Narrow(label, op, schema, inputs...)
	n.Partitioner = inputs[0].Partitioner.Renamed(func(name string) (string, bool) { return name, schema.HasField(name) })
	return n
}

// Volatile reports whether losing a block upstream can change the node's rows.
func (n *Node) Volatile() bool { return n.volatile }

// parents returns what a partition of n reads.
func (n *Node) parents(partition int) []task.Parent {
	if mapper, ok := n.Op.(task.Mapper); ok {
		return mapper.Parents(partition)
	}
	parents := make([]task.Parent, len(n.Inputs))
	for i := range parents {
		parents[i] = task.Parent{Input: i, Partition: partition}
	}
	return parents
}

// walk calls visit on root and all that next leads to, once each, every node after those it leads to.
func walk(root *Node, next func(*Node) []*Node, visit func(*Node)) {
	seen := map[*Node]bool{}
	var from func(*Node)
	from = func(n *Node) {
		if seen[n] {
			return
		}
		seen[n] = true
		for _, input := range next(n) {
			from(input)
		}
		visit(n)
	}
	from(root)
}

func inStage(n *Node) []*Node { return n.Inputs }

// upstream leads to all that a node may come to read, across shuffles too.
func upstream(n *Node) []*Node {
	switch {
	case n.exchange != nil:
		return []*Node{n.shuffle().Input}
	case n.choice != nil:
		return []*Node{n.choice.small, n.choice.large}
	}
	return n.Inputs
}

// Parts calls visit with every operator, router and so on that computing root may run.
func (g *Graph) Parts(root *Node, visit func(part any)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	walk(root, upstream, func(n *Node) {
		if visit(n.Op); n.exchange != nil {
			visit(n.shuffle().Router)
		}
		if grouping, ok := n.Op.(*operator.Aggregate); ok {
			for _, f := range grouping.Functions {
				visit(f)
			}
		}
	})
}

// currentVersion changes when rows upstream are replaced by others, which makes
// stale all that was computed from them.
func (g *Graph) currentVersion(n *Node) int64 {
	if !n.volatile || n.versionAt == g.clock {
		return n.version
	}
	for _, input := range upstream(n) {
		n.version = max(n.version, g.currentVersion(input))
	}
	if n.exchange != nil {
		n.version = max(n.version, n.shuffle().generation)
	}
	n.versionAt = g.clock
	return n.version
}

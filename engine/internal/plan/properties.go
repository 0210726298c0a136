package plan

import (
	"cmp"

	"github.com/headwater/headwater/engine/internal/operator"
	"github.com/headwater/headwater/sdk"
)

// A Dependency is how a dataset's partitions come from a parent's. Of several
// on the way from one to the other, the greatest counts.
type Dependency byte

// The dependencies.
const (
	OneToOne Dependency = iota
	Range
	Prune
	ManyToOne
	Gathered
	Shuffled
)

func (d Dependency) String() string {
	return [...]string{"one-to-one", "range", "prune", "many-to-one", "gather", "shuffle"}[d]
}

// dependency returns how n reads its inputs, or its exchange.
func (n *Node) dependency() Dependency {
	switch {
	case n.exchange != nil && n.shuffle().Moves:
		return Shuffled
	case n.exchange != nil && !n.exchange.byMap:
		return Gathered
	}
	return n.Dependency
}

// Properties are a dataset as Spark describes one, but for preferred locations.
type Properties struct {
	// Compute is the label of its operator.
	Compute      string
	Dependencies []Dependency
	// Sources has the source's description of each partition, if they are a scan's.
	Sources []sdk.Partition
}

// Properties describes the dataset that root was planned for.
func (g *Graph) Properties(root *Node) (p Properties) {
	g.mu.Lock()
	defer g.mu.Unlock()
	var follow func(n *Node, kind Dependency)
	follow = func(n *Node, kind Dependency) {
		if n != root && n.Marks != nil && n.Marks.Visible {
			p.Dependencies = append(p.Dependencies, kind)
			return
		}
		p.Compute = cmp.Or(p.Compute, n.Label)
		for _, input := range drawn(n) {
			follow(input, max(kind, n.dependency()))
		}
	}
	follow(root, OneToOne)
	for n := root; n.Dependency == OneToOne && (n.exchange == nil || n.exchange.byMap); n = drawn(n)[0] {
		if scan, ok := n.Op.(*operator.Scan); ok {
			p.Sources = scan.Partitions
		}
		if len(drawn(n)) != 1 {
			break
		}
	}
	return p
}

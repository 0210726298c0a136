package plan

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/headwater/headwater/engine/internal/operator"
)

// A Partitioner is the rule by which a node's rows are in their partitions.
// A nil one is no rule.
type Partitioner struct {
	// Kind is "hash", "range" or "custom".
	Kind       string
	Columns    []string
	Partitions int
	// Value is what else two partitioners must share to be equal.
	Value any
	// Route returns the router that places rows by the given columns under this
	// rule. It is nil for ranges, whose bounds suit one dataset.
	Route func(columns []string) operator.Router

	layout *layout // of the exchange that places the rows
}

// HashPartitioner returns the usual rule. With no count of partitions, the graph picks one.
func HashPartitioner(columns []string, partitions int) *Partitioner {
	return &Partitioner{Kind: "hash", Columns: columns, Partitions: partitions, Route: func(columns []string) operator.Router {
		return &operator.Hash{Columns: columns}
	}}
}

// Equal reports whether the rules put equal keys, of the same types, in the same partition.
func (p *Partitioner) Equal(q *Partitioner) bool {
	return p != nil && q != nil && p.Kind == q.Kind && p.Partitions == q.Partitions &&
		len(p.Columns) == len(q.Columns) && reflect.DeepEqual(p.Value, q.Value)
}

// Renamed returns the rule with its columns under new names, or nil if one is gone.
func (p *Partitioner) Renamed(rename func(string) (string, bool)) *Partitioner {
	if p == nil {
		return nil
	}
	renamed := *p
	renamed.Columns = slices.Clone(p.Columns)
	for i, name := range p.Columns {
		var kept bool
		if renamed.Columns[i], kept = rename(name); !kept {
			return nil
		}
	}
	return &renamed
}

// Within returns the rule if it depends on no columns but keys, and otherwise nil.
func (p *Partitioner) Within(keys []string) *Partitioner {
	return p.Renamed(func(name string) (string, bool) { return name, slices.Contains(keys, name) })
}

func (p *Partitioner) String() string {
	return fmt.Sprintf("%s(%s)", p.Kind, shown(strings.Join(p.Columns, ", ")))
}

// Declared reports whether the rule is sure to hold: the user asked for it, or something relies on it.
func (g *Graph) Declared(p *Partitioner) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return p != nil && *p.layout == pinned
}

// RelyOn keeps the rule from being adapted, and reports false if it is too late.
func (g *Graph) RelyOn(p *Partitioner) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return p != nil && p.layout.pin()
}

// Observe says that someone can see which rows are in which partition of n, so
// that is not to be adapted.
func (g *Graph) Observe(n *Node) {
	g.mu.Lock()
	defer g.mu.Unlock()
	walk(n, func(n *Node) []*Node {
		if n.pinned {
			return nil
		}
		if n.choice != nil {
			return upstream(n)
		}
		return n.Inputs
	}, func(n *Node) {
		if n.pinned = true; n.exchange != nil {
			n.exchange.layout.pin()
		}
	})
}

package lineage

import (
	"context"
	"slices"

	"github.com/headwater/headwater/engine/internal/plan"
)

// Mark has mark change the marks of n, so that it comes to be stored, and makes
// sure that later jobs go through it.
func (p *Planner) Mark(n *Node, mark func(*plan.Marks) error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.Graph.State(n.Marks)
	if err := mark(n.Marks); err != nil {
		return err
	}
	if n.bypassed {
		p.epoch++
		n.bypassed = false
	}
	if before.Checkpoint == "" && p.Graph.State(n.Marks).Checkpoint != "" {
		p.checkpoints++
	}
	return nil
}

// Name returns n as the last step of a dataset, whose other steps are those of
// its ancestors that have no name yet.
func (p *Planner) Name(n *Node, name string) *Node {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.Graph.Name(n.Marks, name, true) {
		n = Alias(n)
		p.Graph.Name(n.Marks, name, true)
	}
	for steps := slices.Clone(n.parents); len(steps) > 0; steps = steps[1:] {
		if p.Graph.Name(steps[0].Marks, name, false) {
			steps = append(steps, steps[0].parents...)
		}
	}
	return n
}

// HasFileName reports whether the rows of n know the file that they came from.
func (p *Planner) HasFileName(n *Node) bool {
	return n.fileName && !slices.ContainsFunc(p.Ancestors(n, 0), func(n *Node) bool { return p.Graph.State(n.Marks).Stored() })
}

// Ancestors returns n and the nodes that it comes from, oldest first. It leaves
// out those with a Serial up to since, and all behind them.
func (p *Planner) Ancestors(n *Node, since int64) []*Node {
	if p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
	}
	found, seen := []*Node{n}, map[*Node]bool{n: true}
	for i := 0; i < len(found); i++ {
		for _, parent := range found[i].parents {
			if !seen[parent] && parent.Serial > since {
				seen[parent], found = true, append(found, parent)
			}
		}
	}
	slices.SortFunc(found, func(a, b *Node) int { return int(a.Serial - b.Serial) })
	return slices.DeleteFunc(found, func(n *Node) bool { return n.Serial <= since })
}

// Checkpoint has complete finish the checkpoint of each ancestor of n that is
// marked for one, and then forgets what came before it.
func (p *Planner) Checkpoint(ctx context.Context, n *Node, complete func(*plan.Node) error) error {
	p.mu.Lock()
	pending := p.checkpoints
	p.mu.Unlock()
	if pending == 0 {
		return nil
	}
	for _, ancestor := range p.Ancestors(n, 0) {
		if state := p.Graph.State(ancestor.Marks); state.Checkpoint == "" || state.Cut {
			continue
		}
		planned, err := p.Plan(ctx, Root{ancestor, Whole(ancestor)})
		if err != nil {
			return err
		}
		if err := complete(planned[0]); err != nil {
			return err
		}
		p.cut(ancestor)
	}
	return nil
}

func (p *Planner) cut(n *Node) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n.step != nil {
		p.checkpoints--
	}
	n.step, n.parents = nil, nil
	n.memo = slices.DeleteFunc(n.memo, func(e *entry) bool { return !e.whole })
}

package lineage

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/engine/internal/plan"
)

// readership is what all the readers of a node want of it.
type readership struct {
	readers int
	// demand has the columns that any needs, and the filters that all apply.
	demand Demand
}

// Advise plans one job on each of some nodes, and returns what will slow them.
func (p *Planner) Advise(ctx context.Context, outputs []*Node) ([]event.Advice, error) {
	roots := make([]Root, len(outputs))
	for i, n := range outputs {
		roots[i] = Root{n, Whole(n)}
	}
	planned, err := p.Plan(ctx, roots...)
	if err != nil {
		return nil, err
	}
	forecast := p.Graph.Forecast(planned)
	// Most plans store nothing and repeat nothing, and are spared a second walk.
	suspect := false
	for marks, use := range forecast.Uses {
		suspect = suspect || use.Passes > 1 || p.Graph.State(marks).Level != ""
	}
	if !suspect {
		return forecast.Advice, nil
	}
	nodes := p.Ancestors(&Node{Serial: Now(), parents: outputs}, 0)
	nodes = nodes[:len(nodes)-1]

	p.mu.Lock()
	defer p.mu.Unlock()
	var advice []event.Advice
	wanted, worked := p.readerships(nodes, roots), map[*Node]bool{}
	for _, n := range nodes {
		worked[n] = n.works() || slices.ContainsFunc(n.parents, func(parent *Node) bool { return worked[parent] })
		if a := judge(n, p.Graph.State(n.Marks), forecast.Uses[n.Marks], wanted[n], worked[n]); a.Trouble != "" {
			a.Dataset, a.Finding = p.Graph.Dataset(n.Marks), strings.ReplaceAll(a.Finding, plan.HiddenMark, "")
			advice = append(advice, a)
		}
	}
	return append(advice, forecast.Advice...), nil
}

// readerships pushes the demands of the roots through nodes, which are oldest first.
func (p *Planner) readerships(nodes []*Node, roots []Root) map[*Node]readership {
	wanted := map[*Node]readership{}
	add := func(n *Node, d Demand) {
		if wanted[n].readers > 0 {
			d = wanted[n].demand.merge(d)
		}
		wanted[n] = readership{wanted[n].readers + 1, d}
	}
	for _, root := range roots {
		add(root.Node, root.Demand)
	}
	for _, n := range slices.Backward(nodes) {
		if len(n.parents) == 0 {
			continue
		}
		demand := wanted[n].demand
		if p.Graph.State(n.Marks).Stored() {
			demand = Whole(n)
		}
		for i, d := range n.step.plan(n, demand).parents {
			add(n.parents[i], d)
		}
	}
	return wanted
}

// works reports whether n's step does more than read, pick or rename columns.
func (n *Node) works() bool {
	switch s := n.step.(type) {
	case nil, read, fixed, union:
		return false
	case filter:
		return len(s.conjuncts) > 0
	case project:
		return slices.ContainsFunc(n.Columns(), func(c expr.Named) bool { return !s.copies(c.Name) })
	}
	return true
}

// judge returns the advice on storing n, or the zero value.
func judge(n *Node, state plan.State, use plan.Use, wanted readership, worked bool) event.Advice {
	persisted := state.Level != "" && state.Checkpoint == ""
	switch {
	case persisted && use.Passes == 1 && !state.Filled:
		return event.Advice{
			Trouble: event.PersistUsedOnce,
			Finding: "It is persisted, but read only once. Storing it takes time and memory, and keeps filters and column choices from its source.",
			Remedy:  "Remove its `persist` step.",
		}
	case persisted && len(wanted.demand.filters) > 0:
		return event.Advice{
			Trouble: event.PersistBeforeFilter,
			Finding: fmt.Sprintf("It is persisted whole, but every reader then keeps only the rows where %s.", expr.And(wanted.demand.filters...)),
			Remedy:  "Move that `filter` step before its `persist`.",
		}
	// A plain read is better repeated than stored, if pushdown has each reader take only its part.
	case !state.Stored() && wanted.readers > 1 && use.Passes > 1 && use.Costly && (worked || use.Plans == 1 && wanted.demand.equal(Whole(n))):
		remedy := "Add `persist: memory_and_disk` as its last step."
		if names := wanted.demand.reading(wanted.demand.filters...).names(n.Schema); len(names) > 0 && len(names) < n.Schema.NumFields() {
			remedy = fmt.Sprintf("End it with `select: [%s]`, which is all that its readers need, and `persist: memory_and_disk`.", strings.Join(names, ", "))
		}
		return event.Advice{Trouble: event.Recomputed, Finding: fmt.Sprintf("It is computed %d times, since nothing keeps its rows from one reader to the next.", use.Passes), Remedy: remedy}
	}
	return event.Advice{}
}

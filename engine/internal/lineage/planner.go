package lineage

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/engine/internal/host"
	"github.com/headwater/headwater/engine/internal/operator"
	"github.com/headwater/headwater/engine/internal/plan"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// A Planner compiles the datasets of one engine. It may be used concurrently.
type Planner struct {
	Graph   *plan.Graph
	Plugins *host.Host

	mu sync.Mutex
	// epoch changes when a dataset that plans have bypassed comes to be stored.
	epoch       int
	checkpoints int // those marked and not yet cut

	scans sync.Map // ID -> func(), which releases the scan
}

// An entry is a demand on a node, and what meets it.
type entry struct {
	demand Demand
	whole  bool
	epoch  int

	turn   chan struct{} // held while the entry is built
	node   *Node
	recipe recipe
	edges  []*edge

	result *plan.Node // guarded by the planner's lock
}

// An edge is a demand on a node, and the entry that covers it.
type edge struct {
	node   *Node
	demand Demand
	entry  *entry
}

// A Root is a node that a job reads, and what it needs of it.
type Root struct {
	Node   *Node
	Demand Demand
}

// Plan returns the physical node for each root. Roots that are planned together
// share their shuffles. No lock is held while a source plans its partitions.
func (p *Planner) Plan(ctx context.Context, roots ...Root) ([]*plan.Node, error) {
	edges := make([]*edge, len(roots))
	for i, root := range roots {
		edges[i] = &edge{node: root.Node, demand: root.Demand}
	}
	sources, err := p.push(edges)
	if err != nil {
		return nil, err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for _, source := range sources {
		group.Go(func() error {
			_, err := p.build(&builder{p.Graph, groupCtx, p}, source)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return p.follow(&builder{p.Graph, ctx, p}, edges)
}

// push takes demands from the roots to the sources, each node after all of its
// readers, and returns the new entries of sources.
func (p *Planner) push(roots []*edge) (sources []*entry, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var (
		waiting = map[*Node][]*edge{}
		queue   []*Node // by Serial; parents mostly go at the end
		created = map[*Node][]*entry{}
	)
	add := func(e *edge) {
		if waiting[e.node] == nil {
			at, _ := slices.BinarySearchFunc(queue, e.node, func(a, b *Node) int { return int(a.Serial - b.Serial) })
			queue = slices.Insert(queue, at, e.node)
		}
		waiting[e.node] = append(waiting[e.node], e)
	}
	for _, e := range roots {
		add(e)
	}
	for len(queue) > 0 {
		n := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		if created[n], err = p.assign(n, waiting[n]); err != nil {
			return nil, err
		}
		for _, e := range created[n] {
			e.recipe = n.step.plan(n, e.demand)
			parents := n.parents
			if _, ok := n.step.(union); ok {
				parents = p.flatten(nil, n)
				e.recipe.parents = slices.Repeat(e.recipe.parents[:1], len(parents))
			}
			for i, parent := range parents {
				e.edges = append(e.edges, &edge{node: parent, demand: e.recipe.parents[i]})
				add(e.edges[i])
			}
			if len(parents) == 0 {
				sources = append(sources, e)
			}
		}
	}
	for n, entries := range created {
		n.remember(entries)
	}
	return sources, nil
}

// flatten appends the parents of a union, and in place of one that is a plain
// union its own, so that a long chain of unions plans as one.
func (p *Planner) flatten(into []*Node, n *Node) []*Node {
	for _, parent := range n.parents {
		if _, ok := parent.step.(union); ok && p.Graph.State(parent.Marks) == (plan.State{}) {
			parent.bypassed, into = true, p.flatten(into, parent)
		} else {
			into = append(into, parent)
		}
	}
	return into
}

// ErrNoFileName is the error for input_file_name() where rows no longer have one.
var ErrNoFileName = errors.New("input_file_name() is known only from a read up to the first step that combines, moves or stores rows; derive a column from it before that")

const (
	// maxEntries is how many ways one job computes a node that needs no shuffle.
	// Each gets its own pushdown, and costs no more than one shared plan read twice.
	maxEntries = 4
	maxMemo    = 8
)

// assign gives each edge an entry of n, and returns those that are new.
func (p *Planner) assign(n *Node, edges []*edge) (created []*entry, err error) {
	state, whole := p.Graph.State(n.Marks), Whole(n)
	n.memo = slices.DeleteFunc(n.memo, func(e *entry) bool {
		return e.epoch != p.epoch && (!e.whole || !state.Filled) && (!n.wide || e.result == nil || !p.Graph.Started(e.result))
	})
	var unmet []*edge
	for _, e := range edges {
		if (state.Stored() || !n.fileName) && !n.Schema.HasField(sdk.FileNameColumn) && e.demand.reading(e.demand.filters...).columns[sdk.FileNameColumn] {
			return nil, ErrNoFileName
		}
		wanted := e.demand
		if state.Stored() {
			wanted = whole
		}
		meets := func(other *entry) bool {
			return other.demand.equal(wanted) || n.shuffles && other.demand.covers(wanted)
		}
		if at := slices.IndexFunc(n.memo, meets); at >= 0 {
			e.entry = n.memo[at]
			continue
		}
		at := slices.IndexFunc(created, meets)
		switch {
		case at >= 0:
		case n.shuffles && len(created) > 0, len(created) == maxEntries:
			at = len(created) - 1
			created[at].demand = created[at].demand.merge(wanted)
		default:
			at, created = len(created), append(created, &entry{demand: wanted, epoch: p.epoch, node: n, turn: make(chan struct{}, 1)})
		}
		e.entry, unmet = created[at], append(unmet, e)
	}
	if len(unmet) > 0 && n.step == nil {
		return nil, errors.New("a registered function may transform its datasets, but not run actions on them")
	}
	hasWhole := slices.ContainsFunc(n.memo, func(e *entry) bool { return e.whole })
	for _, e := range created {
		e.whole = !hasWhole && e.demand.equal(whole)
		hasWhole, n.bypassed = hasWhole || e.whole, n.bypassed || !e.whole
	}
	return created, nil
}

func (n *Node) remember(entries []*entry) {
	for n.memo = append(n.memo, entries...); len(n.memo) > maxMemo; {
		oldest := slices.IndexFunc(n.memo, func(e *entry) bool { return !e.whole })
		n.memo = slices.Delete(n.memo, oldest, oldest+1)
	}
}

// follow builds the entry of each edge, and makes it meet the edge's demand exactly.
func (p *Planner) follow(b *builder, edges []*edge) ([]*plan.Node, error) {
	nodes := make([]*plan.Node, len(edges))
	for i, e := range edges {
		built, err := p.build(b, e.entry)
		if err != nil {
			return nil, err
		}
		if p.Graph.State(e.node.Marks).Stored() {
			p.Graph.Observe(built)
		}
		nodes[i] = b.refine(built, e.demand.beyond(e.entry.demand), e.demand.names(e.node.Schema))
	}
	return nodes, nil
}

func (p *Planner) build(b *builder, e *entry) (*plan.Node, error) {
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	case <-b.ctx.Done():
		return nil, context.Cause(b.ctx)
	}
	if e.result != nil {
		return e.result, nil
	}
	inputs, err := p.follow(b, e.edges)
	if err != nil {
		return nil, err
	}
	built, err := e.recipe.build(b, inputs)
	if err != nil {
		return nil, err
	}
	built = b.refine(built, e.recipe.rest, e.demand.names(e.node.Schema))
	// The dataset's marks need a node of their own.
	if built.Marks != nil || slices.Contains(inputs, built) {
		built = b.Keeping("", operator.Identity(0), built.Schema, built)
	}
	if built.Marks = e.node.Marks; e.whole {
		b.SetWhole(e.node.Marks, built)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	e.result, e.recipe, e.edges = built, recipe{}, nil
	return built, nil
}

// refine returns the rows of n that meet some filters, with the named columns.
func (b *builder) refine(n *plan.Node, filters []*expr.Expr, names []string) *plan.Node {
	if len(filters) == 0 && slices.Equal(names, column.Names(n.Schema)) {
		return n
	}
	schema := schemaOf(n.Schema, names)
	if len(filters) == 0 {
		return b.Keeping("", &operator.Project{Rows: [][]*expr.Expr{references(schema)}}, schema, n)
	}
	condition := expr.And(filters...)
	filtered := b.Keeping("Filter "+condition.String(), &operator.Filter{Condition: condition}, schema, n)
	guessFiltered(filtered, len(filters))
	return filtered
}

func references(schema *arrow.Schema) []*expr.Expr {
	columns := make([]*expr.Expr, schema.NumFields())
	for i, f := range schema.Fields() {
		columns[i] = expr.Column(f.Name, f.Type)
	}
	return columns
}

// guessFiltered supposes that each condition halves the rows, down to a tenth.
func guessFiltered(n *plan.Node, conditions int) {
	for e := &n.Estimate; conditions > 0 && e.Kept > 0.1; conditions-- {
		e.Rows, e.Kept = e.Rows/2, e.Kept/2
	}
}

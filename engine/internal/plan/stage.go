package plan

import (
	"slices"

	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/sdk"
)

// A Need is a shuffle that must run before a stage can.
type Need struct {
	Shuffle *Shuffle
	// Maps are those that are needed, or nil for all.
	Maps []int
}

// A Stage is the nodes up to the nearest shuffles, as they were at one moment.
type Stage struct {
	// Nodes is for tasks, and Described for events.
	Nodes     []*task.Node
	Described []event.Node
	// Version differs between two stages of one root if their rows may differ.
	Version int64

	sources []*Node // row for row with Nodes
}

// Prepare returns the stage that computes some partitions of root, or else the
// shuffles that must run first. It looks past no partition that is stored.
func (g *Graph) Prepare(root *Node, partitions []int) (*Stage, []Need) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for {
		var nodes []*Node
		walk(root, inStage, func(n *Node) { nodes = append(nodes, n) })
		needs, decided := g.needs(nodes, partitions)
		switch {
		case decided: // so the stage has other nodes now
		case len(needs) > 0:
			return nil, needs
		default:
			return g.freeze(nodes), nil
		}
	}
}

func (g *Graph) needs(nodes []*Node, partitions []int) (needs []Need, decided bool) {
	wanted := map[*Node][]int{nodes[len(nodes)-1]: slices.Clone(partitions)}
	need := func(s *Shuffle, maps []int) bool {
		lacking := len(g.missing(s, maps)) > 0
		if lacking {
			needs = append(needs, Need{s, maps})
		}
		return lacking
	}
	for _, n := range slices.Backward(nodes) {
		m := g.storage(n)
		partitions := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(wanted[n]))), func(p int) bool {
			return m.written(p) || len(g.cachedOn(m, p)) > 0
		})
		delete(wanted, n)
		switch {
		case len(partitions) == 0:
		case n.choice != nil:
			if !need(n.choice.build, nil) {
				g.decide(n)
				decided = true
			}
		case n.exchange != nil && n.exchange.byMap && n.shuffle().sampleRows == 0:
			need(n.shuffle(), partitions)
		case n.exchange != nil:
			need(n.shuffle(), nil)
		default:
			for _, partition := range partitions {
				for _, parent := range n.parents(partition) {
					input := n.Inputs[parent.Input]
					wanted[input] = append(wanted[input], parent.Partition)
				}
			}
		}
	}
	return needs, decided
}

func (g *Graph) freeze(nodes []*Node) *Stage {
	stage := &Stage{sources: nodes, Version: g.currentVersion(nodes[len(nodes)-1])}
	frozen := make(map[*Node]*task.Node, len(nodes))
	for _, n := range nodes {
		t := &task.Node{Spec: task.Spec{ID: n.ID, Partitions: n.Partitions, Op: n.Op}, Schema: n.Schema}
		described := event.Node{ID: n.ID, Label: n.Label, Partitions: n.Partitions, Dependency: n.dependency().String()}
		for _, input := range n.Inputs {
			t.Inputs, described.Inputs = append(t.Inputs, frozen[input]), append(described.Inputs, input.ID)
		}
		if n.exchange != nil {
			t.Shuffle, described.Stage = g.describeShuffle(n), n.shuffle().ID
			if described.HeavyKeys = n.shuffle().heavyKeys(); n.exchange.byMap {
				described.Dataset = n.dataset()
			}
		}
		if n.Marks != nil {
			t.Dataset, described.Dataset, described.Final = n.Marks.Name, n.Marks.Name, n.Marks.Final
		}
		if m := g.storage(n); m != nil {
			g.describe(m, &t.Spec)
			described.Level, described.Checkpoint = m.state().Level, m.state().Checkpoint
		}
		frozen[n] = t
		stage.Nodes, stage.Described = append(stage.Nodes, t), append(stage.Described, described)
	}
	return stage
}

func (g *Graph) describeShuffle(n *Node) *task.Shuffle {
	s, e := n.shuffle(), n.exchange
	described := &task.Shuffle{Owner: s.ID, Buckets: s.buckets, Once: s.once, Maps: make([]task.Holder, len(s.maps))}
	g.missing(s, []int{}) // forgets maps that are stale
	for m, output := range s.maps {
		if g.holds(output.Worker) {
			described.Maps[m] = output.Holder
			described.Rows += output.rows
		}
	}
	// A shuffle that has not run is behind a cache, and only its loss leads here.
	if e.slices != nil || !slices.ContainsFunc(e.shuffles, func(s *Shuffle) bool { return len(g.missing(s, nil)) > 0 }) {
		described.Slices = g.slicesOf(e, n.side)
	} else if !e.byMap {
		described.Pending = true
	}
	return described
}

// Record notes what an attempt at a stage stored, and found to be lost.
func (g *Graph) Record(stage *Stage, r *task.Result) {
	if len(r.Stored)+len(r.Evicted)+len(r.Checkpointed) == 0 && r.Lost == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if r.Lost != nil && r.Lost.Worker != "" {
		g.loseWorker(r.Lost.Worker)
	}
	for i, n := range stage.sources {
		if r.Lost != nil && n.exchange != nil {
			n.shuffle().lose(r.Lost)
		}
		m := g.storage(n)
		if m == nil {
			continue
		}
		if m.cache != nil {
			m.cache.record(r)
		}
		for _, written := range r.Checkpointed {
			if written.Node == stage.Nodes[i].ID && !m.written(written.Partition) && stage.Version >= m.version {
				m.reliable.Files[written.Partition] = written.File
			}
		}
	}
}

func (s *Shuffle) lose(lost *task.LostError) {
	for _, id := range lost.Blocks {
		if id.Owner == s.ID && s.maps[id.Partition].Version == id.Version {
			s.maps[id.Partition].Holder = task.Holder{}
		}
	}
}

func (c *cacheState) record(r *task.Result) {
	for _, id := range r.Evicted {
		if id.Owner == c.owner {
			delete(c.holders, id.Partition)
		}
	}
	for _, stored := range r.Stored {
		if p := stored.Block.Partition; stored.Block.Owner == c.owner && !slices.Contains(c.holders[p], stored.Worker) {
			c.holders[p] = append(c.holders[p], stored.Worker)
		}
	}
}

// LoseWorker forgets every block of a worker. Its name is not used again.
func (g *Graph) LoseWorker(worker string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.loseWorker(worker)
}

func (g *Graph) loseWorker(worker string) {
	if g.dead == nil {
		g.dead = map[string]bool{}
	}
	g.dead[worker] = true
}

// Preference is where a partition is cheap to compute.
type Preference struct {
	// Workers cache it, or what it is computed from.
	Workers []string
	// Near hold a good part of its shuffled input.
	Near []string
	// Hosts hold its source's data.
	Hosts []sdk.Location
}

// Preference returns the first hints found on the way from a partition to its sources.
func (g *Graph) Preference(n *Node, partition int) Preference {
	g.mu.Lock()
	defer g.mu.Unlock()
	type place struct {
		node      *Node
		partition int
	}
	seen := map[place]bool{}
	for stack := []place{{n, partition}}; len(stack) > 0; {
		at := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if p := g.ownPreference(at.node, at.partition); len(p.Workers)+len(p.Near)+len(p.Hosts) > 0 {
			return p
		}
		if at.node.choice != nil {
			stack = append(stack, place{at.node.choice.small, at.partition})
		}
		for _, parent := range slices.Backward(at.node.parents(at.partition)) {
			if next := (place{at.node.Inputs[parent.Input], parent.Partition}); !seen[next] {
				seen[next], stack = true, append(stack, next)
			}
		}
	}
	return Preference{}
}

func (g *Graph) ownPreference(n *Node, partition int) (p Preference) {
	if p.Workers = g.cachedOn(g.storage(n), partition); n.Hosts != nil {
		p.Hosts = n.Hosts[partition]
	}
	switch e := n.exchange; {
	case e == nil:
	case e.byMap && g.holds(n.shuffle().maps[partition].Worker):
		p.Workers = append(p.Workers, n.shuffle().maps[partition].Worker)
	case e.slices != nil && n.shuffle().Moves:
		p.Near = g.holdersOf(n.shuffle(), e.slices[n.side][partition])
	}
	return p
}

// holdersOf returns the workers that hold a fifth of some slices.
func (g *Graph) holdersOf(s *Shuffle, pieces []task.Slice) (workers []string) {
	sum := func(sizes []int64) (total int64) {
		for _, piece := range pieces {
			for _, size := range sizes[piece.From:piece.To] {
				total += size
			}
		}
		return total
	}
	total := sum(s.sizes)
	for worker, sizes := range s.byWorker {
		if total > 0 && g.holds(worker) && 5*sum(sizes) >= total {
			workers = append(workers, worker)
		}
	}
	slices.Sort(workers)
	return workers
}

package plan

import (
	"fmt"
	"slices"

	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/internal/operator"
	"github.com/headwater/headwater/engine/internal/units"
)

// A Forecast is the work that some jobs will do, if every cache has room.
type Forecast struct {
	// Uses has an entry for the marks of each dataset that they need.
	Uses map[*Marks]Use
	// Advice is about counts of partitions.
	Advice []event.Advice
}

// A Use is how the jobs use one dataset.
type Use struct {
	// Passes is how often its rows are asked for, and Plans in how many different ways.
	Passes, Plans int
	// Costly says that a pass does more than read and sift what a shuffle or a cache holds.
	Costly bool
}

// maxPasses keeps a chain of diamonds from overflowing the count.
const maxPasses = 1 << 20

// An outlook is what lies upstream of a node.
type outlook struct {
	// costly is as in a Use, and divisible says that its stage has work that is worth many tasks.
	costly, divisible bool
	// grows says that an operator multiplies rows, so that the estimate is no bound.
	grows bool
}

// Forecast looks ahead to one job on each root.
func (g *Graph) Forecast(roots []*Node) Forecast {
	g.mu.Lock()
	defer g.mu.Unlock()
	var nodes []*Node
	walk(&Node{Inputs: roots}, drawn, func(n *Node) { nodes = append(nodes, n) })
	passes := map[*Node]int{nodes[len(nodes)-1]: 1}
	for _, n := range slices.Backward(nodes) {
		for _, input := range drawn(n) {
			if n.exchange != nil || n.stored() {
				passes[input]++
			} else {
				passes[input] = min(passes[input]+passes[n], maxPasses)
			}
		}
	}
	f, outlooks := Forecast{Uses: map[*Marks]Use{}}, map[*Node]outlook{}
	for _, n := range nodes {
		o := n.outlook(outlooks)
		if outlooks[n] = o; n.Marks != nil {
			use := f.Uses[n.Marks]
			f.Uses[n.Marks] = Use{min(use.Passes+passes[n], maxPasses), use.Plans + 1, use.Costly || o.costly}
		}
	}
	// A node without marks is part of the step that reads it.
	datasets := map[*Node]string{}
	for _, n := range slices.Backward(nodes) {
		if n.Marks != nil {
			datasets[n] = n.Marks.Name
		}
		for _, input := range drawn(n) {
			datasets[input] = datasets[n]
		}
		if advice, ok := g.judgePartitions(n, outlooks); ok {
			if advice.Dataset = datasets[n]; !slices.Contains(f.Advice, advice) {
				f.Advice = append(f.Advice, advice)
			}
		}
	}
	return f
}

func (n *Node) stored() bool { return n.Marks != nil && n.Marks.whole == n && n.Marks.state().Stored() }

func (n *Node) outlook(known map[*Node]outlook) (o outlook) {
	for _, input := range drawn(n) {
		o.grows = o.grows || known[input].grows
		if n.exchange == nil {
			o.costly = o.costly || known[input].costly && !input.stored()
			o.divisible = o.divisible || known[input].divisible
		}
	}
	switch n.Op.(type) {
	case nil:
		o.divisible = n.exchange != nil && n.Partitions > 1 && (n.shuffle().Router == operator.RoundRobin(0) || n.Bytes() >= partitionBytes/2)
	case operator.Identity, *operator.Project, *operator.Filter, *operator.Regroup, *operator.Limit, *operator.Aggregate, *operator.TopK, *operator.Pack:
	case *operator.Scan, *operator.Values, *operator.ReadCheckpoint:
		o.costly, o.divisible = true, n.Partitions > 1
	case *operator.Sort, *operator.Sample:
		o.costly = true
	default:
		o.costly, o.grows = true, true
	}
	return o
}

// A stage is cut far too fine if it has manyPartitions, and more than eight a
// core, which hold less than smallPartition bytes each.
const (
	manyPartitions = 200
	smallPartition = 16 << 10
)

// TooFine returns advice if a stage's bytes are cut into far too many partitions.
func TooFine(partitions, parallelism int, bytes float64, shuffled bool) (event.Advice, bool) {
	if partitions < max(manyPartitions, 8*parallelism) || bytes >= smallPartition*float64(partitions) {
		return event.Advice{}, false
	}
	enough := max(parallelism, int(bytes/partitionBytes))
	remedy := fmt.Sprintf("Leave min_partitions out of its read, or add `coalesce: %d` after it.", enough)
	if shuffled {
		remedy = fmt.Sprintf("Lower the count of partitions in its repartition or aggregate to %d.", enough)
	}
	return event.Advice{
		Trouble: event.SmallPartitions, Remedy: remedy,
		Finding: fmt.Sprintf("Its %s partitions hold about %s each, so starting a task costs more than its work.", units.Count(int64(partitions)), units.Bytes(int64(bytes)/int64(partitions))),
	}, true
}

func (g *Graph) judgePartitions(n *Node, outlooks map[*Node]outlook) (event.Advice, bool) {
	if n.exchange != nil && n.shuffle().Moves && !outlooks[n].grows {
		return TooFine(n.Partitions, g.Parallelism, n.Bytes()/n.Estimate.Kept, true)
	}
	if n.Dependency != ManyToOne || !outlooks[n].divisible {
		return event.Advice{}, false
	}
	possible := min(n.Inputs[0].Partitions, g.Parallelism)
	return event.Advice{
		Trouble: event.StarvingCoalesce,
		Finding: fmt.Sprintf("`coalesce: %d` also narrows the steps before it: their %d partitions use %d of %d cores.", n.Partitions, n.Inputs[0].Partitions, n.Partitions, g.Parallelism),
		Remedy:  fmt.Sprintf("Replace it with `repartition: %d`, which lets them run side by side.", n.Partitions),
	}, 2*n.Partitions <= possible
}

// dataset returns the name of the nearest dataset that n's rows come from.
func (n *Node) dataset() string {
	for n.Marks == nil {
		inputs := drawn(n)
		if len(inputs) == 0 {
			return ""
		}
		n = inputs[0]
	}
	return n.Marks.Name
}

// Dataset returns the name of the dataset that m is a step of, if any.
func (g *Graph) Dataset(m *Marks) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return m.Name
}

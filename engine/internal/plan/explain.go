package plan

import (
	"fmt"
	"strings"

	"github.com/headwater/headwater/engine/internal/host"
)

// Explain draws the plan of root as a tree, each node above its inputs. A node
// that several read is drawn once.
func (g *Graph) Explain(root *Node) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	e := &explainer{graph: g, readers: map[*Node]int{}, numbers: map[*Node]int{}}
	walk(root, drawn, func(n *Node) {
		for _, input := range drawn(n) {
			e.readers[input]++
		}
	})
	e.stage(root, "", "")
	return e.text.String()
}

// drawn leads to the inputs of a node, taking a choice yet to be made as a broadcast.
func drawn(n *Node) []*Node {
	if n.choice != nil {
		return []*Node{n.choice.small}
	}
	return upstream(n)
}

type explainer struct {
	graph   *Graph
	text    strings.Builder
	readers map[*Node]int
	numbers map[*Node]int // of the shared nodes drawn so far
	stages  int
}

// maxIndent keeps the drawing of a very long lineage linear in size.
const maxIndent = 400

// stage draws a stage. Its first line starts with first, and the others with rest.
func (e *explainer) stage(n *Node, first, rest string) {
	e.stages++
	fmt.Fprintf(&e.text, "%sStage %d\n", first, e.stages)
	e.chain(n, rest+"  ", rest+"  ")
}

func (e *explainer) chain(n *Node, first, rest string) {
	if len(rest) > maxIndent {
		first, rest = "... ", "... "
	}
	var notes []string
	for {
		if number, done := e.numbers[n]; done {
			fmt.Fprintf(&e.text, "%s(same as #%d)\n", first, number)
			return
		}
		notes = append(notes, e.notes(n)...)
		inputs := drawn(n)
		if n.Label == "" { // it only names or narrows its input
			n = inputs[0]
			continue
		}
		facts := fmt.Sprintf("%d partitions", n.Partitions)
		if n.Partitions == 1 {
			facts = "1 partition"
		}
		if n.Partitioner != nil {
			facts += " by " + n.Partitioner.String()
		}
		fmt.Fprintf(&e.text, "%s%s  [%s]\n", first, n.Label, strings.Join(append([]string{facts}, notes...), "; "))
		switch {
		case n.exchange != nil:
			e.stage(inputs[0], rest+"└─ ", rest+"   ")
			return
		case len(inputs) != 1:
			e.branches(inputs, rest)
			return
		}
		n, first, notes = inputs[0], rest, nil
	}
}

func (e *explainer) branches(inputs []*Node, indent string) {
	for i, input := range inputs {
		if i < len(inputs)-1 {
			e.chain(input, indent+"├─ ", indent+"│  ")
		} else {
			e.chain(input, indent+"└─ ", indent+"   ")
		}
	}
}

func (e *explainer) notes(n *Node) (notes []string) {
	if e.readers[n] > 1 {
		e.numbers[n] = len(e.numbers) + 1
		notes = append(notes, fmt.Sprintf("#%d", e.numbers[n]))
	}
	if n.Marks != nil && n.Marks.Final {
		notes = append(notes, "dataset "+n.Marks.Name)
	}
	if n.choice != nil {
		notes = append(notes, "shuffled instead if the gathered side is large")
	}
	m := e.graph.storage(n)
	if m == nil {
		return notes
	}
	state := m.state()
	if state.Level != "" {
		notes = append(notes, fmt.Sprintf("persist %s, %d cached", state.Level, len(m.cache.holders)))
	}
	switch {
	case state.Cut && state.URL != "":
		notes = append(notes, "checkpoint at "+host.Redact(state.URL))
	case state.Cut:
		notes = append(notes, "local checkpoint complete")
	case state.Checkpoint != "":
		notes = append(notes, state.Checkpoint+" checkpoint pending")
	}
	return notes
}

package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/headwater/headwater/engine/event"
)

// A lineage is drawn as a commit graph is: a line of text for each operator,
// under its stage's heading, and beside them tracks along which the rows flow down.
type lineage struct {
	Lines         []*line
	Edges         []edge
	Width, Height int
}

// A line is a stage's heading, or one of its operators.
type line struct {
	Stage   *Stage
	Heading bool
	// Verb and Rest are the operator's label.
	Verb, Rest        string
	Dataset           string
	Level, Checkpoint string
	Hits              int
	// Skipped says that a cache or a checkpoint further on spared it.
	Skipped bool
	X, Y    int

	inputs     []*line
	lastReader *line
	track      int
}

type edge struct {
	Path  string
	Stage int
	// Crosses says that the rows go to another stage.
	Crosses bool
}

// In pixels. The height is that of .lineage li in page.css.
const (
	lineHeight = 26
	trackWidth = 16
)

func (r *Report) lineage() (g lineage) {
	outputs := map[int64]*line{} // by stage
	for _, s := range r.Stages {
		g.Lines = append(g.Lines, &line{Stage: s, Heading: true})
		lines := map[int64]*line{} // by node
		for _, n := range s.started.Nodes {
			l := s.line(n)
			for _, input := range n.Inputs {
				l.inputs = append(l.inputs, lines[input])
			}
			if from := outputs[n.Stage]; from != nil {
				l.inputs = append(l.inputs, from)
			}
			if l.Verb == "" && len(l.inputs) == 1 { // it only names or narrows its input
				if l = l.inputs[0]; n.Final && l.Dataset == "" {
					l.Dataset = n.Dataset
				}
			} else {
				for _, input := range l.inputs {
					input.lastReader = l
				}
				g.Lines = append(g.Lines, l)
			}
			lines[n.ID], outputs[s.started.Stage] = l, l
		}
	}
	g.layOut()
	return g
}

func (s *Stage) line(n event.Node) *line {
	l := &line{Stage: s, Level: n.Level, Checkpoint: n.Checkpoint, Hits: s.hits[n.ID]}
	if l.Verb, l.Rest, _ = strings.Cut(n.Label, " "); l.Verb == "" && n.Level+n.Checkpoint != "" {
		l.Verb = "Keep"
	}
	if n.Final || n.Level+n.Checkpoint != "" {
		l.Dataset = n.Dataset
	}
	l.Skipped = s.Tasks > 0 && s.computed[n.ID]+l.Hits == 0 && n.Checkpoint == ""
	return l
}

// layOut gives each operator a track, which it holds down to its last reader.
func (g *lineage) layOut() {
	var tracks []*line
	for i, l := range g.Lines {
		if l.Heading {
			continue
		}
		for track, holder := range tracks {
			if holder != nil && (holder.lastReader == nil || holder.lastReader == l) {
				tracks[track] = nil
			}
		}
		if len(l.inputs) > 0 && tracks[l.inputs[0].track] == nil {
			l.track = l.inputs[0].track
		} else if l.track = slices.Index(tracks, nil); l.track < 0 {
			l.track, tracks = len(tracks), append(tracks, nil)
		}
		tracks[l.track], l.X, l.Y = l, (l.track+1)*trackWidth, i*lineHeight+lineHeight/2
		for _, from := range l.inputs {
			const bend = lineHeight * 3 / 4
			path := fmt.Sprintf("M%d %dV%dC%[1]d %[4]d %[5]d %[3]d %[5]d %[4]d", from.X, from.Y, l.Y-bend, l.Y, l.X)
			g.Edges = append(g.Edges, edge{path, from.Stage.Number, from.Stage != l.Stage})
		}
	}
	g.Width, g.Height = (len(tracks)+1)*trackWidth, len(g.Lines)*lineHeight
}

package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/headwater/headwater/engine/internal/units"
)

// A timeline has a lane for each task that a worker ran at once.
type timeline struct {
	Seconds float64
	Ticks   []float64
	Lanes   []*lane
}

type lane struct {
	// Worker is empty but for a worker's first lane.
	Worker string
	Spans  []span
}

// A span is an attempt, or several in a row that are too short to draw apart.
type span struct {
	Stage      int
	Start, End float64
	Failed     bool

	first    attempt
	attempts int
	rows     int64
}

// resolution is how many spans a lane can show, which bounds the page's size.
const resolution = 400

// Text describes the span.
func (s span) Text() string {
	what := fmt.Sprint("partition ", s.first.partition)
	if s.attempts > 1 {
		what = units.Of(s.attempts, "task")
	}
	if s.Failed {
		what += " (failed)"
	}
	return fmt.Sprintf("stage %d, %s: %s, %s", s.Stage, what, units.Seconds(s.End-s.Start), units.Of(s.rows, "row"))
}

func (r *Report) timeline() timeline {
	t := timeline{Seconds: max(r.WallSeconds, 1e-6)}
	var spans []span
	for _, s := range r.Stages {
		for _, a := range s.attempts {
			// A worker's clock may differ from the driver's.
			start, end := max(a.start.Sub(r.start).Seconds(), 0), max(a.end.Sub(r.start).Seconds(), 0)
			spans, t.Seconds = append(spans, span{s.Number, start, end, a.err != nil, a, 1, a.rows}), max(t.Seconds, end)
		}
	}
	slices.SortFunc(spans, func(a, b span) int {
		return cmp.Or(cmp.Compare(a.first.worker, b.first.worker), cmp.Compare(a.Start, b.Start))
	})
	var first int // of the current worker's lanes
	for i, s := range spans {
		if i == 0 || s.first.worker != spans[i-1].first.worker {
			first, t.Lanes = len(t.Lanes), append(t.Lanes, &lane{s.first.worker, []span{s}})
		} else if at := slices.IndexFunc(t.Lanes[first:], func(l *lane) bool { return l.Spans[len(l.Spans)-1].End <= s.Start }); at >= 0 {
			t.Lanes[first+at].add(s, t.Seconds/resolution)
		} else {
			t.Lanes = append(t.Lanes, &lane{Spans: []span{s}})
		}
	}
	step := math.Pow(10, math.Floor(math.Log10(t.Seconds/2)))
	if steps := t.Seconds / step; steps > 10 {
		step *= 2
	} else if steps < 4 {
		step /= 2
	}
	for i := 0.0; i*step < t.Seconds*0.96; i++ {
		t.Ticks = append(t.Ticks, i*step)
	}
	return t
}

func (l *lane) add(s span, least float64) {
	last := &l.Spans[len(l.Spans)-1]
	if last.Stage == s.Stage && last.Failed == s.Failed && s.End-last.Start < least {
		last.End, last.attempts, last.rows = s.End, last.attempts+1, last.rows+s.rows
	} else {
		l.Spans = append(l.Spans, s)
	}
}

package report

import (
	"cmp"
	_ "embed" // the page's template
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/headwater/headwater/engine/internal/units"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle string
)

// A page is a report, laid out.
type page struct {
	*Report
	Style    template.CSS
	Lineage  lineage
	Timeline timeline
	Plugins  []pluginTime
	Failures []failure
}

type pluginTime struct {
	Name    string
	Seconds float64
}

type failure struct {
	Stage, Partition int
	Worker, Message  string
}

const (
	maxFailures = 20
	// colours is how many page.css has for stages.
	colours = 8
)

// WriteHTML writes the report as one page, which has no script and loads nothing else.
func (r *Report) WriteHTML(w io.Writer) error {
	t, err := template.New("page").Funcs(template.FuncMap{
		"bytes": units.Bytes, "seconds": units.Seconds, "count": units.Count, "of": units.Of[int],
		"tally":  func(n int) string { return units.Count(int64(n)) },
		"colour": func(stage int) string { return fmt.Sprint("c", (stage-1)%colours) },
		"percent": func(part, whole float64) string {
			return fmt.Sprintf("%.3f%%", 100*part/cmp.Or(whole, 1))
		},
		"minus":   func(a, b float64) float64 { return a - b },
		"spaced":  func(name any) string { return strings.ToLower(strings.ReplaceAll(fmt.Sprint(name), "_", " ")) },
		"byQuote": func(text string) []string { return strings.Split(text, "`") },
		"odd":     func(i int) bool { return i%2 == 1 },
	}).Parse(pageSource)
	if err != nil {
		return err
	}
	p := page{Report: r, Style: template.CSS(pageStyle), Lineage: r.lineage(), Timeline: r.timeline()}
	for _, name := range slices.Sorted(maps.Keys(r.PluginSeconds)) {
		p.Plugins = append(p.Plugins, pluginTime{name, r.PluginSeconds[name]})
	}
	slices.SortStableFunc(p.Plugins, func(a, b pluginTime) int { return cmp.Compare(b.Seconds, a.Seconds) })
	for _, s := range r.Stages {
		for _, a := range s.attempts {
			if a.err != nil && len(p.Failures) < maxFailures {
				p.Failures = append(p.Failures, failure{s.Number, a.partition, a.worker, a.err.Error()})
			}
		}
	}
	return t.Execute(w, p)
}

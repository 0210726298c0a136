package pipeline

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/headwater/headwater/sdk"
)

// outputs returns the datasets that run, in order.
func (p *Pipeline) outputs() (outputs []*dataset) {
	for _, d := range p.datasets {
		if _, ok := d.output(); ok {
			outputs = append(outputs, d)
		}
	}
	return outputs
}

// upstream returns d and all the datasets that it is made from.
func (d *dataset) upstream() []*dataset {
	found, seen := []*dataset{d}, map[*dataset]bool{d: true}
	for i := 0; i < len(found); i++ {
		for _, s := range found[i].steps {
			for _, other := range s.used {
				if !seen[other] {
					seen[other], found = true, append(found, other)
				}
			}
		}
	}
	return found
}

// read returns the step with which d starts from a source, if it has one that is right.
func (d *dataset) read() (step, bool) {
	if len(d.steps) == 0 {
		return step{}, false
	}
	return d.steps[0], d.steps[0].is("read") && !d.steps[0].wrong
}

// followers returns, for each dataset that is first read after the run has
// written to its source, the last dataset to do so. Reading after an overwrite
// is a mistake: the file cannot say whether it wants the old rows or the new.
func (p *Pipeline) followers(n *notebook) map[*dataset]*dataset {
	followers, used := map[*dataset]*dataset{}, map[*dataset]bool{}
	written := new(folder)
	for place, output := range p.outputs() {
		for _, d := range output.upstream() {
			if read, ok := d.read(); ok {
				for _, w := range written.writersOf(segments(sourceOf(read.value).URL)) {
					if w.overwrites {
						n.note(read.value, "%s would read this after %s has overwritten it; for the old rows, move %s first, and for the new, use from: %s",
							output.name, w.name, output.name, w.name)
					} else if !used[d] {
						followers[d] = w.dataset
					}
				}
			}
			used[d] = true
		}
		if s, _ := output.output(); s.is("write") {
			sink := sinkOf(s.value)
			written.add(segments(sink.URL), writer{output, place, strings.HasPrefix(string(sink.Mode), string(sdk.ModeOverwrite))})
		}
	}
	return followers
}

type writer struct {
	*dataset
	place      int // among the outputs
	overwrites bool
}

// A folder is a tree of the places that a run writes.
type folder struct {
	writers []writer
	below   map[string]*folder
}

func (f *folder) add(names []string, w writer) {
	for _, name := range names {
		if f.below == nil {
			f.below = map[string]*folder{}
		}
		f.below[name] = cmp.Or(f.below[name], new(folder))
		f = f.below[name]
	}
	f.writers = append(f.writers, w)
}

// writersOf returns, in order, those whose folder may hold what a URL or glob reads, or lie in it.
func (f *folder) writersOf(patterns []string) []writer {
	found := slices.Clone(f.writers)
	switch {
	case len(patterns) == 0 || patterns[0] == "**":
		for _, inner := range f.below {
			found = append(found, inner.writersOf(nil)...)
		}
	case strings.ContainsAny(patterns[0], `*?[{\`):
		for name, inner := range f.below {
			if matched, _ := doublestar.Match(patterns[0], name); matched || name == patterns[0] {
				found = append(found, inner.writersOf(patterns[1:])...)
			}
		}
	case f.below[patterns[0]] != nil:
		found = append(found, f.below[patterns[0]].writersOf(patterns[1:])...)
	}
	slices.SortFunc(found, func(a, b writer) int { return a.place - b.place })
	return found
}

func segments(url string) []string {
	scheme, authority, rest := sdk.SplitURL(url)
	if scheme == "" || scheme == "file" {
		scheme, authority = "", ""
		rest, _ = filepath.Abs(rest)
	}
	return append([]string{scheme, authority}, strings.FieldsFunc(path.Clean(rest), func(r rune) bool { return r == '/' })...)
}

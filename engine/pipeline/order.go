package pipeline

import (
	"path"
	"path/filepath"
	"strings"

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
	var writers []*dataset
	for _, output := range p.outputs() {
		for _, d := range output.upstream() {
			read, ok := d.read()
			for i := 0; ok && i < len(writers); i++ {
				write, _ := writers[i].output()
				switch sink := sinkOf(write.value); {
				case !overlap(sourceOf(read.value).URL, sink.URL):
				case strings.HasPrefix(string(sink.Mode), string(sdk.ModeOverwrite)):
					n.note(read.value, "%s would read this after %s has overwritten it; for the old rows, move %s first, and for the new, use from: %s",
						output.name, writers[i].name, output.name, writers[i].name)
				case !used[d]:
					followers[d] = writers[i]
				}
			}
			used[d] = true
		}
		if s, _ := output.output(); s.is("write") {
			writers = append(writers, output)
		}
	}
	return followers
}

// overlap reports whether what a URL or glob reads may lie in a folder, or the folder in it.
func overlap(read, folder string) bool {
	patterns, names := segments(read), segments(folder)
	for i := range min(len(patterns), len(names)) {
		if patterns[i] == "**" {
			return true
		}
		if matched, _ := path.Match(patterns[i], names[i]); !matched && patterns[i] != names[i] {
			return false
		}
	}
	return true
}

func segments(url string) []string {
	scheme, authority, rest := sdk.SplitURL(url)
	if scheme == "" || scheme == "file" {
		scheme, authority = "", ""
		rest, _ = filepath.Abs(rest)
	}
	return append([]string{scheme, authority}, strings.FieldsFunc(path.Clean(rest), func(r rune) bool { return r == '/' })...)
}

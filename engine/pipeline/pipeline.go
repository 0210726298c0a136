// Package pipeline turns a pipeline file into the engine's datasets, and runs them.
package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/headwater/headwater/internal/suggest"
	"github.com/headwater/headwater/sdk"
)

// A Pipeline is a parsed file. It may have mistakes, which its methods report
// together with those that only an engine can find.
type Pipeline struct {
	// Settings are the file's options by plugin name, for engine.Options.
	Settings map[string]sdk.Options

	notebook
	datasets []*dataset
	byName   map[string]*dataset
}

type dataset struct {
	name  *value
	steps []step
}

type step struct {
	*stepKind  // nil if the step is not known
	key, value *value
	// wrong says that a mistake in it has been noted.
	wrong bool
	used  []*dataset
}

func (s step) is(name string) bool { return s.stepKind != nil && s.name == name }

// output returns the step that writes or prints d, if it has one that is right.
func (d *dataset) output() (step, bool) {
	if len(d.steps) == 0 {
		return step{}, false
	}
	last := d.steps[len(d.steps)-1]
	return last, (last.is("write") || last.is("print")) && !last.wrong
}

var settingsShape = &shape{want: "a mapping of plugins to their options", entry: optionsShape}

// Load reads a pipeline file, with values for some of its variables. It fails,
// with [Mistakes], only if the file cannot be read as YAML.
func Load(path string, vars map[string]string) (*Pipeline, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, Mistakes{{File: path, Err: errors.Unwrap(err)}}
	}
	defer f.Close()
	return Parse(path, f, vars)
}

// Parse is [Load] for a file's content, and the name that mistakes give it.
func Parse(name string, content io.Reader, vars map[string]string) (*Pipeline, error) {
	source, err := io.ReadAll(io.LimitReader(asUTF8(content), maxFileSize+1))
	if err == nil && len(source) > maxFileSize {
		err = fmt.Errorf("a pipeline file has %d bytes at most", maxFileSize)
	}
	if err != nil {
		return nil, Mistakes{{File: name, Err: err}}
	}
	root, mistake := parseYAML(string(source))
	if mistake != nil {
		mistake.File = name
		return nil, Mistakes{mistake}
	}
	p := &Pipeline{notebook: notebook{file: name}, Settings: map[string]sdk.Options{}, byName: map[string]*dataset{}}
	p.parse(root, vars)
	return p, nil
}

func asUTF8(text io.Reader) io.Reader {
	return transform.NewReader(text, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

func (p *Pipeline) parse(root *value, vars map[string]string) {
	c, sections := &conformer{notebook: &p.notebook}, []string{"vars", "plugins", "datasets"}
	for _, key := range root.keys {
		if !slices.Contains(sections, key.text) {
			p.note(key, "unknown key %s; %s", key.text, suggest.Hint(key.text, sections))
		}
	}
	c.declare(root.get("vars"), vars)
	if settings := root.get("plugins"); settings != nil && c.conform(settings, settingsShape) {
		for i, name := range settings.keys {
			p.Settings[name.text] = settings.items[i].options()
		}
	}
	datasets := root.get("datasets")
	if datasets == nil || len(datasets.keys) == 0 {
		p.note(cmp.Or(datasets, root), "a pipeline needs datasets: a mapping of names to lists of steps")
		return
	}
	for _, name := range datasets.keys {
		p.byName[name.text] = &dataset{name: name}
		p.datasets = append(p.datasets, p.byName[name.text])
	}
	for i, d := range p.datasets {
		steps := datasets.items[i]
		if steps.kind != sequence || len(steps.items) == 0 {
			p.note(d.name, "the dataset %s should be a list of steps, each starting with a dash", d.name)
			continue
		}
		for at, v := range steps.items {
			d.steps = append(d.steps, p.parseStep(c, v, at == 0, at == len(steps.items)-1))
		}
	}
	p.breakCycles()
}

func (p *Pipeline) parseStep(c *conformer, v *value, first, last bool) step {
	if len(v.keys) == 0 {
		p.note(v, "a step is a name and a value, such as filter: price > 10")
		return step{wrong: true}
	} else if len(v.keys) > 1 {
		p.note(v.keys[1], "a step has one key: start %s with a dash if it is the next step, or indent it further if it is part of %s", v.keys[1], v.keys[0])
		return step{wrong: true}
	}
	s, names := step{key: v.keys[0], value: v.items[0], wrong: true}, make([]string, len(stepKinds))
	for i, kind := range stepKinds {
		if names[i] = kind.name; kind.name == s.key.text {
			s.stepKind = kind
		}
	}
	switch starts := s.is("read") || s.is("from"); {
	case s.stepKind == nil:
		p.note(s.key, "unknown step %s; %s", s.key, suggest.Hint(s.key.text, names))
	case first && !starts:
		p.note(s.key, "a dataset starts with read or from")
	case starts && !first:
		p.note(s.key, "%s only starts a dataset; to add rows to this one, use union", s.name)
	case s.apply == nil && !starts && !last:
		p.note(s.key, "%s ends a dataset; to go on, start another with from", s.name)
	case s.value.kind == null:
		p.note(s.key, "%s needs %s", s.name, s.want)
	default:
		s.wrong = !c.conform(s.value, s.shape) || !p.link(&s)
	}
	return s
}

// link finds the datasets that a step names, and reports whether there are such.
func (p *Pipeline) link(s *step) bool {
	if s.uses == nil {
		return true
	}
	for _, name := range s.uses(s.value) {
		if s.used = append(s.used, p.byName[name.text]); p.byName[name.text] == nil && !p.full() {
			p.note(name, "unknown dataset %s; %s", name, suggest.Hint(name.text, slices.Sorted(maps.Keys(p.byName))))
		}
	}
	if slices.Contains(s.used, nil) {
		s.used = nil
		return false
	}
	return true
}

func (p *Pipeline) breakCycles() {
	const entered, left = 1, 2
	state := map[*dataset]int{}
	var visit func(*dataset)
	visit = func(d *dataset) {
		state[d] = entered
		for i := range d.steps {
			for _, other := range d.steps[i].used {
				switch state[other] {
				case 0:
					visit(other)
				case entered:
					p.note(d.steps[i].value, "the dataset %s is made from itself, by way of %s", other.name, d.name)
					d.steps[i].wrong, d.steps[i].used = true, nil
				}
			}
		}
		state[d] = left
	}
	for _, d := range p.datasets {
		if state[d] == 0 {
			visit(d)
		}
	}
}

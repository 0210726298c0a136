package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/sqltext"
)

// A build is a pipeline's datasets in one engine.
type build struct {
	notebook
	ctx    context.Context
	engine *engine.Engine
	// followers has the datasets that cannot be read until an earlier one is written.
	followers map[*dataset]*dataset
	sources   map[*dataset]func() table
	// tables has the zero value for a dataset whose columns are unknown.
	tables map[*dataset]table
	// patched says that some column stands in for a wrong expression.
	patched bool
}

func (p *Pipeline) newBuild(ctx context.Context, e *engine.Engine) *build {
	b := &build{notebook: notebook{p.file, slices.Clone(p.mistakes)}, ctx: ctx, engine: e, sources: map[*dataset]func() table{}, tables: map[*dataset]table{}}
	b.followers = p.followers(&b.notebook)
	return b
}

// build makes every dataset, and returns every mistake.
func (p *Pipeline) build(ctx context.Context, e *engine.Engine) (*build, error) {
	b := p.newBuild(ctx, e)
	var opening sync.WaitGroup
	defer opening.Wait()
	for _, d := range p.datasets {
		if b.open(d) {
			source := b.sources[d]
			opening.Go(func() { source() }) // so that plugins start side by side
		}
	}
	for _, d := range p.datasets {
		t := b.table(d)
		if s, ok := d.output(); ok && s.is("write") && t.Err() == nil {
			if err := t.CheckWrite(ctx, sinkOf(s.value)); err != nil {
				b.noteEngine(s.value, err, !sdk.IsPermanent(err))
			}
		}
	}
	return b, cmp.Or(ctx.Err(), b.err())
}

// open reports whether d starts from a source, which is read once it is asked for.
func (b *build) open(d *dataset) bool {
	s, ok := d.read()
	if ok {
		b.sources[d] = sync.OnceValue(func() table { return engine.Read[engine.Row](b.ctx, b.engine, sourceOf(s.value)) })
	}
	return ok
}

func (b *build) table(d *dataset) table {
	t, done := b.tables[d]
	if done {
		return t
	}
	for _, s := range d.steps {
		if next, ok := b.step(d, t, s); ok {
			t = next
		} else if s.stepKind == nil || !s.keepsColumns && (s.apply != nil || s.is("read") || s.is("from")) {
			t = table{}
		}
	}
	if t.Err() == nil {
		t = t.Named(d.name.text)
	}
	b.tables[d] = t
	return t
}

// step returns what s makes of t, if it can.
func (b *build) step(d *dataset, t table, s step) (table, bool) {
	others := make([]table, len(s.used))
	for i, other := range s.used {
		others[i] = b.table(other)
	}
	switch {
	case s.wrong || b.full() || slices.ContainsFunc(others, func(other table) bool { return other.Err() != nil }):
		return t, false
	case s.is("read"):
		if t = b.sources[d](); t.Err() != nil && b.followers[d] != nil {
			return b.table(b.followers[d]).Limit(0), true // it has the columns that will be there
		}
	case s.is("from"):
		t = others[0].Select("*") // a dataset of its own, which this one's persist can mark
	case t.Err() != nil:
		return t, false
	case s.apply != nil:
		return b.apply(t, s, others)
	}
	if err := t.Err(); err != nil {
		b.noteEngine(s.value, err, true)
	}
	return t, t.Err() == nil
}

// apply goes on past wrong expressions, with null columns in their place, so
// that the steps after them are checked too.
func (b *build) apply(t table, s step, others []table) (table, bool) {
	next := s.apply(t, s.value, others)
	if next.Err() == nil {
		return next, true
	}
	known := len(b.mistakes)
	b.noteEngine(s.value, next.Err(), false)
	found := slices.Clone(b.mistakes[known:])
	if b.patched { // a complaint about such a column's type is no mistake of the user's
		b.mistakes = append(b.mistakes[:known], slices.DeleteFunc(slices.Clone(found), func(m *Mistake) bool { return strings.Contains(m.Error(), "void") })...)
	}
	if s.keepsColumns || s.is("join") {
		return t, false
	}
	next, b.patched = s.apply(t, s.value.patched(found), others), true
	return next, next.Err() == nil
}

// patched returns v with a null in place of each named expression that has a mistake.
func (v *value) patched(mistakes Mistakes) *value {
	copied := *v
	if slices.ContainsFunc(mistakes, func(m *Mistake) bool { return m.at == v }) {
		if named, err := expr.ParseNamed(v.text); err == nil && named.Expr != nil {
			copied.text = "NULL AS " + sqltext.QuoteName(cmp.Or(named.Name, named.Expr.String()))
		}
	}
	copied.items = make([]*value, len(v.items))
	for i, item := range v.items {
		copied.items[i] = item.patched(mistakes)
	}
	return &copied
}

// Check returns every mistake, as [Mistakes]. It reads schemas, and no rows.
func (p *Pipeline) Check(ctx context.Context, e *engine.Engine) error {
	_, err := p.build(ctx, e)
	return err
}

// plan plans together the datasets that do not wait for a write. If that shows
// all the uses of each, the engine's subscribers get advice.
func (b *build) plan(datasets []*dataset) error {
	var tables []engine.Any
	complete := true
	for _, d := range datasets {
		if _, runs := d.output(); !runs {
			complete = false
		}
		if !b.waits(d) {
			tables = append(tables, b.table(d))
		} else if slices.ContainsFunc(d.upstream(), func(d *dataset) bool { return !b.waits(d) }) {
			complete = false
		}
	}
	if !complete {
		return b.engine.Plan(b.ctx, tables...)
	}
	_, err := b.engine.Advise(b.ctx, tables...)
	return err
}

func (b *build) waits(d *dataset) bool {
	return len(b.followers) > 0 && slices.ContainsFunc(d.upstream(), func(d *dataset) bool { return b.followers[d] != nil })
}

// Explain writes the plan of each dataset that would run. It reads no rows.
func (p *Pipeline) Explain(ctx context.Context, e *engine.Engine, w io.Writer) error {
	b, err := p.build(ctx, e)
	if err != nil {
		return err
	}
	outputs := p.outputs()
	if len(outputs) == 0 {
		outputs = p.datasets
	}
	if err := b.plan(outputs); err != nil {
		return err
	}
	for i, d := range outputs {
		text, err := b.tables[d].Explain(ctx)
		if err != nil {
			return err
		}
		title := d.name.text
		if s, ok := d.output(); ok && s.is("write") {
			title += ": write " + engine.Redact(sinkOf(s.value).URL)
		} else if ok {
			title += ": print " + s.value.text
		}
		if _, err := fmt.Fprintf(w, "%s%s\n%s", strings.Repeat("\n", min(i, 1)), title, text); err != nil {
			return err
		}
	}
	return nil
}

// Run checks the pipeline and then, in order, writes or prints each dataset that ends so.
func (p *Pipeline) Run(ctx context.Context, e *engine.Engine, stdout io.Writer) error {
	b, err := p.build(ctx, e)
	if err != nil {
		return err
	}
	outputs := p.outputs()
	if len(outputs) == 0 {
		return Mistakes{{File: p.file, Err: errors.New("no dataset ends in write or print, so there is nothing to run")}}
	}
	if err := b.plan(outputs); err != nil {
		return err
	}
	printed := false
	for _, d := range outputs {
		if err := b.catchUp(d); err != nil {
			return err
		}
		s, _ := d.output()
		if s.is("write") {
			err = b.tables[d].Write(ctx, sinkOf(s.value))
		} else {
			if printed && s.value.text == "table" {
				fmt.Fprintln(stdout)
			}
			err, printed = b.tables[d].Print(ctx, stdout, s.value.text), true
		}
		if err != nil {
			return &Mistake{File: p.file, Line: s.key.line, Column: s.key.column, Err: fmt.Errorf("%s: %w", d.name, err), Outside: true}
		}
	}
	return nil
}

// catchUp builds anew what an output reads from folders that this run has written.
func (b *build) catchUp(output *dataset) error {
	if !b.waits(output) {
		b.table(output)
		return b.err()
	}
	maps.DeleteFunc(b.tables, func(d *dataset, _ table) bool { return b.waits(d) })
	for _, d := range output.upstream() {
		if b.followers[d] != nil {
			b.open(d)
			delete(b.followers, d)
		}
	}
	b.table(output)
	return b.err()
}

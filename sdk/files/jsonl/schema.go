package jsonl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/files"
	"github.com/headwater/headwater/sdk/files/internal/cells"
	"github.com/headwater/headwater/sdk/files/internal/lines"
	"github.com/headwater/headwater/sdk/sqltext"
)

const (
	// maxFields is the most keys of a nested object that is a struct, not a map.
	maxFields = 500
	// maxColumns is the most keys at the top.
	maxColumns = 10_000
)

// A kind is a set of the sorts of JSON value.
type kind uint8

const (
	words kind = 1 << iota // numbers and booleans
	texts
	nonFinite // "NaN" and its kin, in quotes
	objects
	arrays
)

// A shape is what has been seen at one place in the objects.
type shape struct {
	name    string
	kinds   kind
	guess   cells.Guess
	notTime bool
	element *shape // of arrays, and of objects that are maps
	isMap   bool

	fields   []*shape
	byName   map[string]*shape
	byFolded map[string]*shape
	// exact says that two keys of one object differ only in letter case.
	exact   bool
	objects int
	seenIn  int // the last of its parent's objects that had it, and under which key
	seenAs  string
}

// A sampler adds lines to a shape.
type sampler struct {
	lexer
	// again says that a shape has started anew, and must see the sample again.
	again bool
}

// Schema implements [files.Decoder].
func (Decoder) Schema(ctx context.Context, all []*files.File, given sdk.Options) (*arrow.Schema, error) {
	var o options
	if err := given.Decode(&o); err != nil {
		return nil, err
	}
	for _, f := range slices.Concat(o.Schema.Fields, o.Types.Fields) {
		if !canRead(f.Type) {
			return nil, sdk.Permanent(fmt.Errorf("column %s: JSON cannot be read as %s: read it as a string", f.Name, sqltext.TypeName(f.Type)))
		}
	}
	if !o.Inferring() {
		return arrow.NewSchema(o.Schema.Fields, nil), nil
	}
	root, s := &shape{}, sampler{again: true}
	for s.replace = o.InvalidBytes == "replace"; s.again; {
		s.again = false
		for _, w := range o.Sample(all, &o.Options) {
			if err := s.observe(ctx, root, w, &o); err != nil {
				return nil, fmt.Errorf("%s: %w", w.File.URL, err)
			}
		}
	}
	fields := root.columns()
	for i, f := range fields {
		if t := o.Given(f.Name); t != nil {
			fields[i].Type = t
		}
	}
	return arrow.NewSchema(o.AddTypes(fields), nil), nil
}

func canRead(t arrow.DataType) bool {
	if m, ok := t.(*arrow.MapType); ok && !cells.CanParse(m.KeyType()) {
		return false
	}
	if nested, ok := t.(arrow.NestedType); ok {
		return !slices.ContainsFunc(nested.Fields(), func(f arrow.Field) bool { return !canRead(f.Type) })
	}
	return cells.CanParse(t)
}

func (s *sampler) observe(ctx context.Context, root *shape, w lines.Window, o *options) error {
	defer w.File.Close()
	in := lines.Open(ctx, w.File, w.Range, &o.Options)
	defer in.Close()
	for in.Offset() <= max(w.Enough, w.Start) {
		block, err := in.Next()
		if block == nil {
			return err
		}
		if err := s.eachObject(in, block, func(at int) int { return s.value(root, at, 0) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *sampler) value(sh *shape, at, depth int) int {
	switch c := s.Data[at]; {
	case depth > maxDepth:
		return s.fail(fmt.Errorf("values nest more than %d deep: list the columns in the option schema, this one as a STRING", maxDepth))
	case s.isNull(at):
		return at + len("null")
	case c == '{':
		sh.kinds |= objects
		return s.object(sh, at, depth)
	case c == '[':
		if sh.kinds |= arrays; sh.element == nil {
			sh.element = &shape{}
		}
		at, more := s.enter(at, ']')
		for more {
			at, more = s.next(s.value(sh.element, at, depth+1), ']')
		}
		return at
	case c == '"':
		span, end := s.text(at)
		if text := s.Cell(span); isNonFinite(text) {
			sh.kinds |= nonFinite
			sh.guess.Observe(text, true)
		} else if sh.kinds |= texts; !sh.notTime {
			if sh.notTime = len(text) < len("2024-02-29") || len(cells.Trim(text)) < len(text) || text[4] != '-' && text[0] != '+' && text[0] != '-'; !sh.notTime {
				sh.guess.Observe(text, true)
			}
		}
		return end
	}
	end := s.skip(at)
	sh.kinds |= words
	sh.guess.Observe(s.Data[at:end], true)
	return end
}

func (s *sampler) object(sh *shape, at, depth int) int {
	sh.objects++
	at, more := s.enter(at, '}')
	for ; more; at, more = s.next(at, '}') {
		var key cells.Span
		if key, at = s.key(at); s.err != nil {
			return at
		}
		at = s.value(s.member(sh, s.Cell(key), depth), at, depth+1)
		if len(sh.fields) > maxColumns {
			return s.fail(errors.New("the lines have more than 10,000 different keys: list those to read in the option schema"))
		}
	}
	return at
}

// member returns the shape of the value of a key. Keys that differ in letter
// case are one field, unless an object has both.
func (s *sampler) member(sh *shape, key []byte, depth int) *shape {
	if sh.isMap {
		return sh.element
	}
	field := sh.byName[string(key)]
	if field == nil {
		if depth > 0 && len(sh.fields) == maxFields {
			*sh, s.again = shape{name: sh.name, kinds: sh.kinds, isMap: true, element: &shape{}}, true
			return sh.element
		}
		if sh.byName == nil {
			sh.byName, sh.byFolded = map[string]*shape{}, map[string]*shape{}
		}
		folded := strings.ToLower(string(key))
		if field = sh.byFolded[folded]; field == nil || sh.exact {
			field = &shape{name: string(key)}
			sh.fields, sh.byFolded[folded] = append(sh.fields, field), field
		}
		sh.byName[string(key)] = field
	}
	if field.seenAs != string(key) {
		if field.seenIn == sh.objects {
			*sh, s.again = shape{name: sh.name, kinds: sh.kinds, element: sh.element, exact: true, objects: 1}, true
		}
		field.seenAs = string(key)
	}
	field.seenIn = sh.objects
	return field
}

func (sh *shape) columns() []arrow.Field {
	fields := make([]arrow.Field, len(sh.fields))
	for i, f := range sh.fields {
		fields[i] = column.Field(f.name, f.typeOf())
	}
	return fields
}

// typeOf returns a string where values are of several kinds, or were all null.
func (sh *shape) typeOf() arrow.DataType {
	t, _, _ := sh.guess.Resolve(cells.Hints{}) // plain spellings leave no doubt
	isTime := t.ID() == arrow.DATE32 || t.ID() == arrow.TIMESTAMP
	switch {
	case sh.kinds == objects && sh.isMap:
		return arrow.MapOf(arrow.BinaryTypes.String, sh.element.typeOf())
	case sh.kinds == objects && len(sh.fields) > 0:
		return arrow.StructOf(sh.columns()...)
	case sh.kinds == arrays:
		return arrow.ListOf(sh.element.typeOf())
	case sh.kinds&^nonFinite == words && !isTime, sh.kinds == texts && isTime && !sh.notTime:
		return t
	}
	return arrow.BinaryTypes.String
}

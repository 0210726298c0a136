package pipeline

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/internal/suggest"
	"github.com/headwater/headwater/sdk"
)

// A shape is what a value may be. It checks files, and describes them to editors.
// Each part that is set allows one kind of value.
type shape struct {
	// want completes "this should be ...".
	want string

	// A scalar must pass check, which may respell it, or be one of choices.
	check      func(*value) error
	choices    []string
	expression bool
	jsonType   string

	// A list holds items. One item alone stands for a list of it.
	item *shape

	// A mapping has fields, or else any keys, each with an entry.
	fields []field
	entry  *shape
}

type field struct {
	name, help string
	*shape
	required bool
}

var (
	textShape    = &shape{want: "text", check: func(*value) error { return nil }}
	nameShape    = &shape{want: "a name", check: notBlank}
	optionsShape = &shape{want: "a mapping of options to values", entry: textShape}

	countShape = parsed("a whole number", "integer", func(text string) error {
		_, err := strconv.ParseInt(text, 10, 64)
		return err
	})
	numberShape = parsed("a number", "number", func(text string) error {
		_, err := strconv.ParseFloat(text, 64)
		return err
	})
	flagShape = &shape{want: "true or false", choices: []string{"true", "false"}, jsonType: "boolean"}

	expressionShape = expression("an expression", expr.Parse)
	namedShape      = expression("an expression, perhaps with AS and a name", expr.ParseNamed)
	sortKeyShape    = expression("an expression, perhaps with DESC or NULLS LAST", expr.ParseSortKey)
)

func notBlank(v *value) error {
	if strings.TrimSpace(v.text) == "" {
		return errors.New("this is empty")
	}
	return nil
}

func parsed(want, jsonType string, parse func(string) error) *shape {
	return &shape{want: want, jsonType: jsonType, check: func(v *value) error {
		if v.text = strings.ReplaceAll(strings.TrimSpace(v.text), "_", ""); parse(v.text) != nil {
			return fmt.Errorf("%s is not %s", quoted(v.text), want)
		}
		return nil
	}}
}

func expression[T any](want string, parse func(string) (T, error)) *shape {
	return &shape{want: want, expression: true, check: func(v *value) error {
		_, err := parse(v.text)
		return err
	}}
}

func oneOf[S ~string](choices ...S) *shape {
	s := new(shape)
	for _, choice := range choices {
		s.choices = append(s.choices, string(choice))
	}
	s.want = "one of " + strings.Join(s.choices, ", ")
	return s
}

func (s shape) as(jsonType string) *shape {
	s.jsonType = jsonType
	return &s
}

func listOf(want string, item *shape) *shape { return &shape{want: "a list of " + want, item: item} }

func record(fields ...field) *shape {
	return &shape{want: "a mapping with " + strings.Join(fieldNames(fields), ", "), fields: fields}
}

// or returns the shape that is s, or a record.
func (s shape) or(fields ...field) *shape {
	s.want, s.fields = s.want+", or "+record(fields...).want, fields
	return &s
}

func fieldNames(fields []field) (names []string) {
	for _, f := range fields {
		names = append(names, f.name)
	}
	return names
}

// A conformer puts variables into values and checks their shapes.
type conformer struct {
	*notebook
	vars variables
	size int // of all the text so far, with its variables put in
}

// conform reports whether v has the shape, and notes every way in which it does not.
func (c *conformer) conform(v *value, s *shape) bool {
	switch {
	case v.kind == scalar && s.item != nil:
		single := *v
		v.kind, v.items = sequence, []*value{&single}
		return c.conform(v, s)
	case v.kind == scalar && (s.check != nil || s.choices != nil):
		return c.conformScalar(v, s)
	case v.kind == sequence && s.item != nil:
		if at := slices.IndexFunc(v.items, isCutShort); at >= 0 && s.item.expression {
			c.note(v.items[at], `YAML cuts a list in [ ] at every comma, which leaves %s; quote the expression with " "`, quoted(v.items[at].text))
			return false
		}
		return c.conformAll(v.items, s.item)
	case v.kind == mapping && s.fields != nil:
		return c.conformFields(v, s.fields)
	case v.kind == mapping && s.entry != nil:
		return c.conformAll(v.items, s.entry)
	case v.kind == mapping && s.expression:
		c.note(v, `YAML takes ": " for a mapping; quote the expression with " "`)
	default:
		c.note(v, "this should be %s", s.want)
	}
	return false
}

func (c *conformer) conformAll(values []*value, s *shape) bool {
	ok := true
	for _, v := range values {
		ok = c.conform(v, s) && ok
	}
	return ok
}

func isCutShort(v *value) bool {
	if !v.loose {
		return false
	}
	_, err := expr.ParseNamed(v.text)
	return err != nil && (strings.Count(v.text, "(") > strings.Count(v.text, ")") || strings.Count(v.text, "'")%2 == 1)
}

func (c *conformer) conformScalar(v *value, s *shape) bool {
	if c.size > maxText || c.full() {
		return false
	}
	text, offset, err := c.vars.expand(v.text, s.expression)
	if c.size += len(text); c.size > maxText {
		err = fmt.Errorf("with its variables put in, the file has more than %d bytes of text", maxText)
	}
	if err == nil {
		v.text, v.exact = text, v.exact && text == v.text
		if at := slices.IndexFunc(s.choices, func(choice string) bool { return strings.EqualFold(choice, text) }); at >= 0 {
			v.text = s.choices[at]
		} else if s.choices != nil {
			err = fmt.Errorf("%s is not allowed here; %s", quoted(text), suggest.Hint(text, s.choices))
		} else {
			err = s.check(v)
		}
	}
	if syntax, ok := errors.AsType[*expr.Error](err); ok {
		if offset, err = syntax.Offset, errors.New(syntax.Message); v.commented {
			err = fmt.Errorf(`%w; YAML takes " #" for a comment, unless the whole expression is quoted`, err)
		}
	}
	if err != nil && !errors.Is(err, errReported) {
		c.noteAt(v, offset, err)
	}
	return err == nil
}

func (c *conformer) conformFields(v *value, fields []field) bool {
	ok, misspelt := true, false
	for i, key := range v.keys {
		if at := slices.IndexFunc(fields, func(f field) bool { return f.name == key.text }); at < 0 {
			c.note(key, "unknown key %s; %s", key.text, suggest.Hint(key.text, fieldNames(fields)))
			ok, misspelt = false, true
		} else if v.items[i].kind != null {
			ok = c.conform(v.items[i], fields[at].shape) && ok
		}
	}
	for _, f := range fields {
		if f.required && v.get(f.name) == nil && !misspelt {
			c.note(v, "this lacks %s: %s", f.name, f.help)
			ok = false
		}
	}
	return ok
}

// What follows reads values that have conformed. A nil value gives a zero.

// main returns v if it is the short form of a step, and otherwise its field of that meaning.
func (v *value) main(name string) *value {
	if v.kind == mapping {
		return v.get(name)
	}
	return v
}

func (v *value) String() string {
	if v == nil {
		return ""
	}
	return v.text
}

func (v *value) count() int64 {
	n, _ := strconv.ParseInt(v.String(), 10, 64)
	return n
}

func (v *value) strings() (texts []string) {
	if v != nil {
		for _, item := range v.items {
			texts = append(texts, item.text)
		}
	}
	return texts
}

func (v *value) options() sdk.Options {
	options := sdk.Options{}
	for i, text := range v.strings() {
		options[v.keys[i].text] = text
	}
	return options
}

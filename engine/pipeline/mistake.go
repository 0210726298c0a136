package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/headwater/headwater/engine"
)

// A Mistake is something wrong at one place in a pipeline file.
type Mistake struct {
	File         string
	Line, Column int
	Err          error
	// Outside says that the file may be right, and what it names is at fault,
	// as when an input is missing.
	Outside bool

	at *value
}

func (m *Mistake) Error() string {
	if m.Line == 0 {
		return fmt.Sprintf("%s: %v", m.File, m.Err)
	}
	return fmt.Sprintf("%s:%d:%d: %v", m.File, m.Line, m.Column, m.Err)
}

func (m *Mistake) Unwrap() error { return m.Err }

// Mistakes are all that was found wrong with a file, in its order.
type Mistakes []*Mistake

func (ms Mistakes) Error() string { return errors.Join(ms.Unwrap()...).Error() }

func (ms Mistakes) Unwrap() []error {
	errs := make([]error, len(ms))
	for i, m := range ms {
		errs[i] = m
	}
	return errs
}

// A notebook collects mistakes.
type notebook struct {
	file     string
	mistakes Mistakes
}

// maxMistakes is how many are worth the search for a hint, which reads every known name.
const maxMistakes = 100

func (n *notebook) full() bool { return len(n.mistakes) >= maxMistakes }

func (n *notebook) note(at *value, format string, args ...any) {
	n.noteAt(at, 0, fmt.Errorf(format, args...))
}

// noteAt takes an offset in the value's text.
func (n *notebook) noteAt(at *value, offset int, err error) {
	m := &Mistake{File: n.file, Line: at.line, Column: at.column, Err: err, at: at}
	if at.exact {
		m.Column += utf8.RuneCountInString(at.text[:min(offset, len(at.text))])
	}
	n.mistakes = append(n.mistakes, m)
}

// noteEngine places each of the engine's complaints about a step at the argument that it names.
func (n *notebook) noteEngine(step *value, err error, outside bool) {
	if built, ok := err.(*engine.Error); ok { //nolint:errorlint // only the outermost names a place in this package
		err = built.Err
	}
	if several, ok := err.(interface{ Unwrap() []error }); ok && isOurs(err) {
		for _, one := range several.Unwrap() {
			if !n.full() {
				n.noteEngine(step, one, outside)
			}
		}
		return
	}
	if wrong, ok := errors.AsType[*engine.ExprError](err); ok {
		if at := step.find(wrong.Text); at != nil {
			n.noteAt(at, wrong.Offset, errors.New(wrong.Message))
			return
		}
	}
	n.noteAt(step, 0, err)
	n.mistakes[len(n.mistakes)-1].Outside = outside && !isOurs(err)
}

// isOurs reports whether err blames what the file says.
func isOurs(err error) bool {
	return errors.As(err, new(*engine.ExprError)) || errors.As(err, new(*engine.RequestError))
}

// find returns the first scalar within v that is text.
func (v *value) find(text string) *value {
	if v.kind == scalar && v.text == text {
		return v
	}
	for _, inner := range slices.Concat(v.items, v.keys) {
		if found := inner.find(text); found != nil {
			return found
		}
	}
	return nil
}

func (n *notebook) err() error {
	if len(n.mistakes) == 0 {
		return nil
	}
	mistakes := slices.Clone(n.mistakes)
	slices.SortStableFunc(mistakes, func(a, b *Mistake) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	mistakes = slices.CompactFunc(mistakes, func(a, b *Mistake) bool { return a.Error() == b.Error() })
	if n.full() {
		mistakes = append(mistakes[:min(len(mistakes), maxMistakes)], &Mistake{File: n.file, Err: fmt.Errorf("the check stops at %d mistakes", maxMistakes)})
	}
	return mistakes
}

func quoted(text string) string {
	const shown = 40
	if utf8.RuneCountInString(text) > shown {
		text = string([]rune(text)[:shown]) + "..."
	}
	return fmt.Sprintf("%q", strings.TrimSpace(text))
}

package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/engine/internal/lineage"
	"github.com/headwater/headwater/sdk"
)

// An ExprError is a mistake in one expression or name given to a transformation.
// One that has several mistakes joins them, as [errors.Join] does.
type ExprError struct {
	// Text is the argument, and Offset where in it the mistake is, in bytes.
	Text    string
	Offset  int
	Message string
}

func (e *ExprError) Error() string { return fmt.Sprintf("%q: %s", e.Text, e.Message) }

// A checker parses and checks the arguments of one transformation, and keeps every mistake.
type checker struct {
	schema    *arrow.Schema
	fileNames func() bool
	mistakes  []error
	changed   map[int]string // the name by which each column was replaced or renamed
}

func (d dataset) checker() *checker {
	return &checker{schema: d.node.Schema, fileNames: func() bool { return d.engine == nil || d.engine.planner.HasFileName(d.node) }}
}

func (c *checker) err() error { return errors.Join(c.mistakes...) }

// failed notes err, if there is one, as a mistake in text.
func (c *checker) failed(text string, err error) bool {
	if err == nil {
		return false
	}
	mistake := &ExprError{Text: text, Message: err.Error()}
	if inner, ok := errors.AsType[*expr.Error](err); ok {
		mistake.Offset, mistake.Message = inner.Offset, inner.Message
	}
	c.mistakes = append(c.mistakes, mistake)
	return true
}

// check returns nil after a mistake.
func (c *checker) check(text string, e *expr.Expr, err error, with func(*expr.Expr, *arrow.Schema) (*expr.Expr, error)) *expr.Expr {
	if err == nil {
		e, err = with(e, c.schema)
	}
	if err == nil {
		err = c.fileNameIn(e)
	}
	if c.failed(text, err) {
		return nil
	}
	return e
}

func (c *checker) fileNameIn(e *expr.Expr) error {
	if slices.Contains(e.Columns(), sdk.FileNameColumn) && !c.schema.HasField(sdk.FileNameColumn) && !c.fileNames() {
		return lineage.ErrNoFileName
	}
	return nil
}

func (c *checker) values(texts []string) []*expr.Expr {
	values := make([]*expr.Expr, len(texts))
	for i, text := range texts {
		e, err := expr.Parse(text)
		values[i] = c.check(text, e, err, expr.Check)
	}
	return values
}

func (c *checker) condition(text string) *expr.Expr {
	e, err := expr.Parse(text)
	return c.check(text, e, err, expr.CheckCondition)
}

// named takes "expression AS name", and * for the columns of star, if it has any.
func (c *checker) named(texts []string, star []expr.Named) (columns []expr.Named) {
	for _, text := range texts {
		n, err := expr.ParseNamed(text)
		more := []expr.Named{n}
		if err == nil && n.Expr == nil {
			if more = star; star == nil {
				c.failed(text, errors.New("* stands for all columns only in a select"))
			}
		} else if more[0].Expr = c.check(text, n.Expr, err, expr.Check); more[0].Expr == nil {
			continue
		} else if n.Name == "" {
			more[0].Name = more[0].Expr.DefaultName()
		}
		for _, next := range more {
			columns = c.add(text, columns, next)
		}
	}
	return columns
}

func (c *checker) add(text string, columns []expr.Named, next expr.Named) []expr.Named {
	if slices.ContainsFunc(columns, func(other expr.Named) bool { return other.Name == next.Name }) {
		c.failed(text, fmt.Errorf("two columns are named %s; give one another name with AS", next.Name))
	}
	return append(columns, next)
}

func (c *checker) sortKeys(texts []string) []expr.SortKey {
	keys := make([]expr.SortKey, len(texts))
	for i, text := range texts {
		var err error
		keys[i], err = expr.ParseSortKey(text)
		keys[i].Expr = c.check(text, keys[i].Expr, err, expr.Check)
	}
	return keys
}

// column returns the position of a named column, or -1 after a mistake.
func (c *checker) column(name string) int {
	at, err := expr.Resolve(name, c.schema)
	if err != nil {
		if e, _ := expr.Parse(name); e != nil { // it may be in backquotes
			if unquoted, ok := e.AsColumn(); ok {
				at, err = expr.Resolve(unquoted, c.schema)
			}
		}
	}
	if c.failed(name, err) {
		return -1
	}
	return at
}

// change notes a mistake if another spelling of a name has already changed its column.
func (c *checker) change(name string, at int) {
	if c.changed == nil {
		c.changed = map[int]string{}
	}
	if other, ok := c.changed[at]; ok && other != name {
		c.failed(name, fmt.Errorf("%s and %s are the same column; keep one of them", other, name))
	}
	c.changed[at] = name
}

// checked is derive for a transformation of one dataset: check takes its
// arguments, and returns what builds it if they have no mistake.
func checked[T any](d dataset, check func(*checker) func() (*lineage.Node, error)) Dataset[T] {
	return derive[T](func() (*lineage.Node, error) {
		c := d.checker()
		build := check(c)
		if err := c.err(); err != nil {
			return nil, err
		}
		return build()
	}, d)
}

// aggregated checks one output alone, so that its mistake is its own, and names it.
func (c *checker) aggregated(output *expr.Named, keys []expr.Named) error {
	output.Name = cmp.Or(output.Name, output.Expr.String())
	_, aggregates, err := expr.CheckAggregates([]*expr.Expr{output.Expr}, keys, c.schema)
	for _, a := range aggregates {
		if a.Arg != nil && err == nil {
			err = c.fileNameIn(a.Arg)
		}
	}
	return err
}

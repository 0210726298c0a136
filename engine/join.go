package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/engine/internal/lineage"
	"github.com/headwater/headwater/internal/suggest"
	"github.com/headwater/headwater/sdk/sqltext"
)

// A JoinOn says which rows of two datasets match, and which come out.
type JoinOn struct {
	// By has the keys: each "left = right", with an expression over either side,
	// or the name of a column of both, which then comes out once.
	By []string
	// Type is one of [JoinTypes]. The default is "inner".
	Type string
	// Where is a further condition of the match, over the columns of both sides
	// as they would come out of an inner join.
	Where string
	// Suffix is added to the names of right-hand columns that the left has too.
	// Without it, such a name is a mistake.
	Suffix string
}

// JoinTypes lists the values of [JoinOn.Type]. A semi join keeps the rows of
// the left that have a match, and an anti join those that have none.
var JoinTypes = []string{"inner", "left", "right", "full", "semi", "anti"}

// Join matches the rows of d with those of right. A null key matches nothing.
//
// Sides that are partitioned alike do not move, and a small side is broadcast.
// Joins run in the order written, so put first those that drop the most rows.
func (d dataset) Join(right Any, on JoinOn) Dataset[Row] {
	other := right.untyped()
	return derive[Row](func() (*lineage.Node, error) { return joinNodes(d, other, on) }, d, other)
}

func joinNodes(left, right dataset, on JoinOn) (*lineage.Node, error) {
	j := &joiner{
		kind: lineage.JoinType(strings.ToLower(cmp.Or(on.Type, "inner"))), nodes: [2]*lineage.Node{left.node, right.node},
		sides: [2]*checker{left.checker(), right.checker()}, shared: map[int]int{},
	}
	return j.join(on)
}

type joiner struct {
	kind  lineage.JoinType
	nodes [2]*lineage.Node
	sides [2]*checker
	keys  [2][]*expr.Expr
	// shared maps the left's key columns that were named alone to the right's.
	shared map[int]int
}

func (j *joiner) join(on JoinOn) (*lineage.Node, error) {
	c := j.sides[0]
	if !slices.Contains(JoinTypes, string(j.kind)) {
		c.failed(on.Type, fmt.Errorf("unknown join type; %s", suggest.Hint(on.Type, JoinTypes)))
	}
	if len(on.By) == 0 {
		return nil, errors.New("a join needs a key: left = right, or a name that both sides have")
	}
	for _, text := range on.By {
		c.failed(text, j.addKey(text))
	}
	if err := c.err(); err != nil {
		return nil, err
	}
	filtering := j.kind == lineage.Semi || j.kind == lineage.Anti
	left := j.nodes[0]
	right, visible, err := j.renameRight(on.Suffix, filtering && on.Where == "")
	if err != nil {
		return nil, err
	}
	var condition *expr.Expr
	if on.Where != "" {
		fields := left.Schema.Fields()
		for _, at := range visible {
			fields = append(fields, right.Schema.Field(at))
		}
		both := &checker{schema: arrow.NewSchema(fields, nil), fileNames: func() bool { return false }}
		if condition = both.condition(on.Where); condition == nil {
			return nil, both.err()
		}
	}
	joined := lineage.Join(left, right, j.keys, condition, j.kind)
	if filtering || len(j.shared) == 0 {
		return joined, nil
	}
	all := joined.Columns()
	columns, rights := slices.Clone(all[:left.Schema.NumFields()]), all[left.Schema.NumFields():]
	for l, r := range j.shared {
		switch j.kind {
		case lineage.Right:
			columns[l].Expr = rights[r].Expr
		case lineage.Full:
			if columns[l].Expr, err = lineage.Call("coalesce(a, b)", columns[l].Expr, rights[r].Expr); err != nil {
				return nil, err
			}
		}
	}
	for _, at := range visible {
		columns = append(columns, rights[at])
	}
	return lineage.Project(joined, columns)
}

func (j *joiner) addKey(text string) error {
	e, err := expr.Parse(text)
	if err != nil {
		return err
	}
	var sides [2]*expr.Expr
	if name, alone := e.AsColumn(); alone {
		var at [2]int
		for side, c := range j.sides {
			if at[side], err = expr.Resolve(name, c.schema); err != nil {
				return fmt.Errorf("on the %s side: %w", [...]string{"left", "right"}[side], err)
			}
			sides[side] = j.nodes[side].Columns()[at[side]].Expr
		}
		j.shared[at[0]] = at[1]
	} else if sides, err = j.checkSides(e); err != nil {
		return err
	}
	common, ok := expr.CommonType(sides[0].Type(), sides[1].Type())
	if !ok {
		return fmt.Errorf("%s cannot be joined with %s; CAST one", sqltext.TypeName(sides[0].Type()), sqltext.TypeName(sides[1].Type()))
	}
	for side, key := range sides {
		if key, err = expr.Cast(key, common); err != nil {
			return err
		}
		j.keys[side] = append(j.keys[side], key)
	}
	return nil
}

// checkSides takes "left = right", and failing that "right = left".
func (j *joiner) checkSides(e *expr.Expr) (sides [2]*expr.Expr, err error) {
	a, b, ok := e.AsEquality()
	if !ok {
		return sides, errors.New("a key is left = right, or a name that both sides have; other conditions go in where")
	}
	check := func(left, right *expr.Expr) (sides [2]*expr.Expr, err error) {
		for side, key := range [...]*expr.Expr{left, right} {
			if sides[side], err = expr.Check(key, j.sides[side].schema); err == nil {
				err = j.sides[side].fileNameIn(sides[side])
			}
			if err != nil {
				break
			}
		}
		return sides, err
	}
	if sides, err = check(a, b); err != nil {
		if swapped, swappedErr := check(b, a); swappedErr == nil {
			return swapped, nil
		}
	}
	return sides, err
}

// renameRight returns the right side with no name of the left's, and which of its columns users see.
func (j *joiner) renameRight(suffix string, unseen bool) (right *lineage.Node, visible []int, err error) {
	columns, renamed := j.nodes[1].Columns(), map[string]*expr.Expr{}
	var collisions []string
	onLeft := expr.Finder(j.nodes[0].Schema)
	collides := func(name string) bool { return len(onLeft(name)) > 0 }
	for at, c := range columns {
		isShared := false
		for _, r := range j.shared {
			isShared = isShared || r == at
		}
		switch {
		case isShared, unseen && collides(c.Name):
			columns[at].Name = lineage.Hidden(c.Name)
		case collides(c.Name) && (suffix == "" || collides(c.Name+suffix)):
			collisions = append(collisions, c.Name+suffix)
		case collides(c.Name):
			columns[at].Name += suffix
			fallthrough
		default:
			visible = append(visible, at)
		}
		if columns[at].Name != c.Name {
			renamed[c.Name] = expr.Column(columns[at].Name, c.Expr.Type())
		}
	}
	if len(collisions) > 0 {
		return nil, nil, fmt.Errorf("both sides have %s; give the join a suffix for the right side's, or rename or drop them", strings.Join(collisions, ", "))
	}
	if len(renamed) == 0 {
		return j.nodes[1], visible, nil
	}
	for i, key := range j.keys[1] {
		j.keys[1][i] = key.Substitute(func(name string) *expr.Expr { return renamed[name] })
	}
	right, err = lineage.Project(j.nodes[1], columns)
	return right, visible, err
}

package engine

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/engine/internal/lineage"
	"github.com/headwater/headwater/engine/internal/plan"
)

func (d dataset) project(columns func(*checker) []expr.Named) Dataset[Row] {
	return checked[Row](d, func(c *checker) func() (*lineage.Node, error) {
		chosen := columns(c)
		return func() (*lineage.Node, error) {
			if len(chosen) == 0 && d.node.Schema.NumFields() > 0 {
				return nil, errors.New("no column would be left")
			}
			return lineage.Project(d.node, chosen)
		}
	})
}

// Select returns only the given columns: expressions, each perhaps with "AS name", or * for all.
func (d dataset) Select(columns ...string) Dataset[Row] {
	return d.project(func(c *checker) []expr.Named { return c.named(columns, d.node.Columns()) })
}

// Derive adds columns, as Select takes them, or replaces those of the same
// name. Each is computed from the columns as they were.
func (d dataset) Derive(columns ...string) Dataset[Row] {
	return d.project(func(c *checker) []expr.Named {
		all, find := d.node.Columns(), expr.Finder(c.schema)
		for _, derived := range c.named(columns, nil) {
			if at := find(derived.Name); len(at) == 1 {
				c.change(derived.Name, at[0])
				all[at[0]] = derived
			} else {
				all = append(all, derived)
			}
		}
		return all
	})
}

// Rename gives columns new names, all at once.
func (d dataset) Rename(names map[string]string) Dataset[Row] {
	return d.project(func(c *checker) []expr.Named {
		all := d.node.Columns()
		for _, old := range slices.Sorted(maps.Keys(names)) {
			if at := c.column(old); at >= 0 {
				c.change(old, at)
				all[at].Name = names[old]
			}
			if names[old] == "" {
				c.failed(old, errors.New("the new name is empty"))
			}
		}
		return all
	})
}

// Drop removes columns.
func (d dataset) Drop(columns ...string) Dataset[Row] {
	return d.project(func(c *checker) []expr.Named {
		all := d.node.Columns()
		for _, name := range columns {
			if at := c.column(name); at >= 0 {
				all[at].Expr = nil
			}
		}
		return slices.DeleteFunc(all, func(n expr.Named) bool { return n.Expr == nil })
	})
}

// Where keeps the rows for which an expression is true.
func (d Dataset[T]) Where(condition string) Dataset[T] {
	return checked[T](d.dataset, func(c *checker) func() (*lineage.Node, error) {
		e := c.condition(condition)
		return func() (*lineage.Node, error) { return lineage.Filter(d.node, e), nil }
	})
}

// Explode takes "array AS name", and returns a row for each element, with the
// other columns kept. A null or empty array gives no row.
func (d dataset) Explode(array string) Dataset[Row] {
	return checked[Row](d, func(c *checker) func() (*lineage.Node, error) {
		list := c.named([]string{array}, nil)
		return func() (*lineage.Node, error) {
			node, err := lineage.Explode(d.node, list[0].Expr, list[0].Name)
			c.failed(array, err)
			return node, c.err()
		}
	})
}

// Aggregate returns a row for each value of the expressions in by, or one row
// if there are none. It has those keys, and then what is computed, such as
// "100 * sum(a) / sum(b) AS share".
func (d dataset) Aggregate(by, compute []string, options ...ShuffleOption) Dataset[Row] {
	return checked[Row](d, func(c *checker) func() (*lineage.Node, error) {
		keys := c.named(by, nil)
		var outputs []expr.Named
		for _, text := range compute {
			output, err := expr.ParseNamed(text)
			if err == nil && output.Expr == nil {
				err = errors.New("* is not an aggregate; to count rows, write count(*)")
			}
			if err == nil && len(keys) == len(by) {
				err = c.aggregated(&output, keys)
			}
			if !c.failed(text, err) {
				outputs = c.add(text, slices.Concat(keys, outputs), output)[len(keys):]
			}
		}
		return func() (*lineage.Node, error) {
			partitions, err := partitionsOf(options)
			if err != nil || len(keys)+len(outputs) == 0 {
				return nil, cmp.Or(err, errors.New("there is nothing to group by or to compute"))
			}
			unchecked := make([]*expr.Expr, len(outputs))
			for i, output := range outputs {
				unchecked[i] = output.Expr
			}
			results, aggregates, err := expr.CheckAggregates(unchecked, keys, c.schema)
			if err != nil {
				return nil, err
			}
			for i := range outputs {
				outputs[i].Expr = results[i]
			}
			return lineage.Aggregate(d.node, keys, outputs, aggregates, partitions)
		}
	})
}

// Sort orders the rows by expressions, each perhaps with DESC and NULLS FIRST
// or NULLS LAST. Followed by a Limit, it keeps only the first rows as it goes.
func (d Dataset[T]) Sort(keys ...string) Dataset[T] { return d.sort(keys, nil) }

func (d Dataset[T]) sort(keys []string, options []ShuffleOption) Dataset[T] {
	return checked[T](d.dataset, func(c *checker) func() (*lineage.Node, error) {
		by := c.sortKeys(keys)
		return func() (*lineage.Node, error) {
			partitions, err := partitionsOf(options)
			if err != nil || len(by) == 0 {
				return nil, cmp.Or(err, errors.New("there is nothing to sort by"))
			}
			return lineage.Sort(d.node, by, partitions), nil
		}
	})
}

// DistinctBy returns one whole row for each value of the expressions in by: the
// first in the order of keepFirst, which are keys as Sort takes them.
func (d Dataset[T]) DistinctBy(by []string, keepFirst ...string) Dataset[T] {
	return checked[T](d.dataset, func(c *checker) func() (*lineage.Node, error) {
		keys, order := c.values(by), c.sortKeys(keepFirst)
		return func() (*lineage.Node, error) {
			if len(keys) == 0 {
				return nil, errors.New("there is no key to keep one row for")
			}
			return lineage.FirstOfEach(d.node, keys, order), nil
		}
	})
}

// RepartitionBy shuffles the rows by the hash of some expressions. A later
// grouping or join by the same columns needs no shuffle.
func (d Dataset[T]) RepartitionBy(by []string, options ...ShuffleOption) Dataset[T] {
	return checked[T](d.dataset, func(c *checker) func() (*lineage.Node, error) {
		keys := c.values(by)
		return func() (*lineage.Node, error) {
			partitions, err := partitionsOf(options)
			if err != nil || len(keys) == 0 {
				return nil, cmp.Or(err, errors.New("there is nothing to partition by"))
			}
			return lineage.PartitionBy(d.node, keys, func(columns []string) *plan.Partitioner { return plan.HashPartitioner(columns, partitions) }), nil
		}
	})
}

package engine

import (
	"errors"
	"fmt"

	"github.com/headwater/headwater/engine/internal/lineage"
	"github.com/headwater/headwater/sdk/column"
)

// Union returns the rows of d and then those of the others. Columns are matched
// by name, and widened to a common type.
func (d Dataset[T]) Union(others ...Dataset[T]) Dataset[T] {
	parents, nodes := []dataset{d.dataset}, []*lineage.Node{d.node}
	for _, other := range others {
		parents, nodes = append(parents, other.dataset), append(nodes, other.node)
	}
	return derive[T](func() (*lineage.Node, error) { return lineage.Union(nodes) }, parents...)
}

// Distinct returns each row once.
func (d Dataset[T]) Distinct(options ...ShuffleOption) Dataset[T] {
	return derive[T](func() (*lineage.Node, error) {
		partitions, err := partitionsOf(options)
		if d.node.Schema.NumFields() == 0 {
			return lineage.Limit(d.node, 1), err
		}
		return lineage.Group(d.node, column.Names(d.node.Schema), nil, partitions), err
	}, d.dataset)
}

// Limit returns the first n rows, in partition order. It computes few partitions beyond those.
func (d Dataset[T]) Limit(n int64) Dataset[T] {
	return derive[T](func() (*lineage.Node, error) {
		if n < 0 {
			return nil, fmt.Errorf("the limit is %d; it must be 0 or more", n)
		}
		return lineage.Limit(d.node, n), nil
	}, d.dataset)
}

// Sample keeps each row with the given probability. The same seed, on the same
// partitions in the same order, keeps the same rows.
func (d Dataset[T]) Sample(fraction float64, seed uint64) Dataset[T] {
	return derive[T](func() (*lineage.Node, error) {
		if !(fraction >= 0 && fraction <= 1) {
			return nil, errors.New("the fraction must be from 0 to 1")
		}
		return lineage.Sample(d.node, fraction, seed), nil
	}, d.dataset)
}

// Repartition shuffles the rows evenly into n partitions.
func (d Dataset[T]) Repartition(n int) Dataset[T] {
	return derive[T](func() (*lineage.Node, error) { return lineage.Repartition(d.node, n), checkPartitions(n) }, d.dataset)
}

// Coalesce merges partitions, those on one host together, until there are at
// most n. It does not shuffle, so all of its stage runs as n tasks.
func (d Dataset[T]) Coalesce(n int) Dataset[T] {
	return derive[T](func() (*lineage.Node, error) { return lineage.Coalesce(d.node, n), checkPartitions(n) }, d.dataset)
}

// OnlyPartitions returns the given partitions of d, in that order. No other is computed.
func (d Dataset[T]) OnlyPartitions(indexes ...int) Dataset[T] {
	return derive[T](func() (*lineage.Node, error) { return lineage.Prune(d.node, indexes), nil }, d.dataset)
}

package engine

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/engine/internal/lineage"
	"github.com/headwater/headwater/engine/internal/operator"
	"github.com/headwater/headwater/engine/internal/pace"
	"github.com/headwater/headwater/engine/internal/plan"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/rows"
)

// A Partitioner says which partition each key goes to. Datasets with equal
// partitioners are joined, and grouped by key, without a shuffle.
type Partitioner struct {
	partitions int
	place      func(parent *lineage.Node, key *expr.Expr) (*lineage.Node, error)
}

// PartitionBy shuffles pairs by key, unless they are already placed so.
func PartitionBy[K, V any](d Dataset[Pair[K, V]], p Partitioner) Dataset[Pair[K, V]] {
	return derive[Pair[K, V]](func() (*lineage.Node, error) {
		if err := checkPartitions(p.partitions); err != nil {
			return nil, err
		}
		return p.place(d.node, d.node.Reference(keyColumn))
	}, d.dataset)
}

// Hash places keys by their hash. It equals any other Hash of as many
// partitions, and a shuffle with that many [Partitions].
func Hash(partitions int) Partitioner {
	return Partitioner{partitions, func(parent *lineage.Node, key *expr.Expr) (*lineage.Node, error) {
		return lineage.PartitionBy(parent, []*expr.Expr{key}, func(columns []string) *plan.Partitioner { return plan.HashPartitioner(columns, partitions) }), nil
	}}
}

// Range places keys in ascending ranges of about equal size, which it finds from a sample of each dataset.
func Range(partitions int) Partitioner {
	return Partitioner{partitions, func(parent *lineage.Node, key *expr.Expr) (*lineage.Node, error) {
		return lineage.Ranges(parent, []expr.SortKey{{Expr: key, NullsFirst: true}}, partitions), nil
	}}
}

// A KeyPlacer is a rule of the user's own.
type KeyPlacer[K any] interface {
	// Partition returns a number from 0 to partitions-1, the same for equal keys.
	Partition(key K, partitions int) int
}

// Custom places keys by a rule. It equals another Custom of as many partitions
// whose rule is [reflect.DeepEqual].
func Custom[K any](partitions int, rule KeyPlacer[K]) Partitioner {
	return Partitioner{partitions, func(parent *lineage.Node, key *expr.Expr) (*lineage.Node, error) {
		if codec, err := rows.For[K](); err != nil || !arrow.TypeEqual(codec.Type, key.Type()) {
			return nil, fmt.Errorf("the partitioner takes keys of type %T, which the dataset's are not", *new(K))
		}
		f := newFunction(keyRouter[K]{rule})
		node := lineage.PartitionBy(parent, []*expr.Expr{key}, func(columns []string) *plan.Partitioner {
			return &plan.Partitioner{Kind: "custom", Columns: columns, Partitions: partitions, Value: rule, Route: func(columns []string) operator.Router {
				return &customRouter{f, columns[0]}
			}}
		})
		node.Function = f
		return node, nil
	}}
}

// A customRouter applies a keyRouter to a column.
type customRouter struct {
	Function *function
	Column   string
}

type router interface {
	start(c *task.Context, position, buckets int) func(*column.Batch, []int32) error
}

func (r *customRouter) Travels() error { return r.Function.Travels() }

func (r *customRouter) Start(c *task.Context, n *task.Node, _, buckets int) (func(*column.Batch, []int32) error, error) {
	code, err := r.Function.code()
	if err != nil {
		return nil, err
	}
	return code.(router).start(c, n.Schema.FieldIndices(r.Column)[0], buckets), nil
}

type keyRouter[K any] struct{ rule KeyPlacer[K] }

func (r keyRouter[K]) start(c *task.Context, position, buckets int) func(*column.Batch, []int32) error {
	keys := newValues[K]()
	return func(b *column.Batch, out []int32) error {
		if err := keys.decode(b.Columns[position]); err != nil {
			return err
		}
		return pace.Runs(c.Context, b.Len, func(from, to int) error {
			for i, key := range keys.slice[from:to] {
				partition := r.rule.Partition(key, buckets)
				if partition < 0 || partition >= buckets {
					return sdk.Permanent(fmt.Errorf("the partitioner %T put the key %v in partition %d of %d", r.rule, key, partition, buckets))
				}
				out[from+i] = int32(partition)
			}
			return nil
		})
	}
}

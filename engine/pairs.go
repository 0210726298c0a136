package engine

import (
	"errors"
	"unsafe"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/engine/internal/aggregate"
	"github.com/headwater/headwater/engine/internal/lineage"
	"github.com/headwater/headwater/engine/internal/pace"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/rows"
)

// A Pair is a row with the columns key and value. Keys are equal if their
// contents are, so a slice or a pointer can be one; NaN equals NaN.
type Pair[K, V any] struct {
	Key   K
	Value V
}

// KV returns a pair.
func KV[K, V any](key K, value V) Pair[K, V] { return Pair[K, V]{key, value} }

// Both holds the two sides of a [Join] or a [CoGroup].
type Both[L, R any] struct {
	Left  L
	Right R
}

const keyColumn, valueColumn = "key", "value"

// pairs is derive for a dataset of pairs; build is given the column of their values.
func pairs[K, V any](build func(value arrow.Field) (*lineage.Node, error), parents ...dataset) Dataset[Pair[K, V]] {
	return derive[Pair[K, V]](func() (*lineage.Node, error) {
		codec, err := rows.For[Pair[K, V]]()
		if err != nil {
			return nil, err
		}
		return build(codec.Schema.Field(1))
	}, parents...)
}

// MapValues returns each pair with f of its value. The keys, and so the partitioner, stay.
func MapValues[K, V, W any](d Dataset[Pair[K, V]], f func(V) W) Dataset[Pair[K, W]] {
	return pairs[K, W](func(value arrow.Field) (*lineage.Node, error) {
		schema := arrow.NewSchema([]arrow.Field{d.node.Schema.Field(0), value}, nil)
		return apply(d.node, schema, lineage.Application{Label: "MapValues", Op: valueMapper[V, W](f), Keeps: true, Growth: 1}), nil
	}, d.dataset)
}

type valueMapper[V, W any] func(V) W

func (f valueMapper[V, W]) Compute(c *task.Context, n *task.Node, partition int, emit task.Emit) error {
	var (
		in  = newValues[V]()
		out = newValues[W]()
	)
	return c.Read(n.Inputs[0], partition, func(b *column.Batch) (err error) {
		if err := in.decode(b.Columns[1]); err != nil {
			return err
		}
		if out.slice, err = mapRows(c.Context, out.slice, in.slice, f); err != nil {
			return err
		}
		return emit(&column.Batch{Schema: n.Schema, Len: b.Len, Columns: []*column.Vector{b.Columns[0], out.encode(out.slice)}})
	})
}

// values converts one column, and keeps the memory of both forms.
type values[V any] struct {
	codec  *rows.Codec[V]
	slice  []V
	vector *column.Vector
}

func newValues[V any]() *values[V] {
	codec, _ := rows.For[V]() // checked as part of its pair
	return &values[V]{codec: codec, vector: column.New(codec.Type)}
}

func (v *values[V]) decode(from *column.Vector) (err error) {
	v.slice, err = v.codec.Values(v.slice, from)
	return sdk.Permanent(err)
}

func (v *values[V]) encode(slice []V) *column.Vector {
	v.vector.Reset()
	v.codec.AppendValues(v.vector, slice)
	return v.vector
}

// ReduceByKey combines the values of each key with f, which must be associative
// and commutative. It combines within each partition before it shuffles.
func ReduceByKey[K, V any](d Dataset[Pair[K, V]], f func(a, b V) V, options ...ShuffleOption) Dataset[Pair[K, V]] {
	return CombineByKey(d, func(v V) V { return v }, f, f, options...)
}

// CombineByKey folds the values of each key into a C: create starts one from a
// value, add folds in another value, and merge joins two. Each may change and
// return its first argument.
func CombineByKey[K, V, C any](d Dataset[Pair[K, V]], create func(V) C, add func(C, V) C, merge func(a, b C) C, options ...ShuffleOption) Dataset[Pair[K, C]] {
	return pairs[K, C](func(value arrow.Field) (*lineage.Node, error) {
		partitions, err := partitionsOf(options)
		f := newFunction(combiner[V, C]{create, add, merge})
		node := lineage.Group(d.node, []string{keyColumn}, []lineage.Fold{{Result: value, Function: f, Column: valueColumn}}, partitions)
		node.Function = f
		return node, err
	}, d.dataset)
}

type combiner[V, C any] struct {
	create func(V) C
	add    func(C, V) C
	merge  func(C, C) C
}

func (c combiner[V, C]) New(arrow.DataType) (aggregate.Accumulator, error) {
	return &combining[V, C]{combiner: c, values: newValues[V](), others: newValues[C]()}, nil
}

type combining[V, C any] struct {
	combiner[V, C]
	states []C
	values *values[V]
	others *values[C]
	// absorbed is the bytes folded in, all of which states that hold memory may have kept.
	absorbed int
}

func (c *combining[V, C]) Add(groups *aggregate.Groups, v *column.Vector) error {
	err := c.values.decode(v)
	if err == nil {
		c.absorbed += v.Size()
		c.states, err = fold(c.states, groups, c.values.slice, c.create, c.add)
	}
	return err
}

func (c *combining[V, C]) Merge(groups *aggregate.Groups, v *column.Vector) error {
	err := c.others.decode(v)
	if err == nil {
		c.absorbed += v.Size()
		c.states, err = fold(c.states, groups, c.others.slice, func(state C) C { return state }, c.merge)
	}
	return err
}

func fold[V, C any](states []C, groups *aggregate.Groups, values []V, create func(V) C, add func(C, V) C) ([]C, error) {
	const ahead = 64 // a call for each row keeps cache misses from overlapping on their own
	ids := groups.IDs
	err := pace.Runs(groups.Task, len(ids), func(from, to int) error {
		column.Prefetch(column.Cast[byte](states), int(unsafe.Sizeof(*new(C))), ids[to:min(to+ahead, len(ids))])
		for i := from; i < to; i++ {
			if i = addKnown(states, ids[:to], values, i, add); i < to {
				states = append(states, create(values[i]))
			}
		}
		return nil
	})
	return states, err
}

// addKnown folds values from row i on, and returns the first whose group is new.
func addKnown[V, C any](states []C, groups []int32, values []V, i int, add func(C, V) C) int {
	for ; i < len(groups) && int(groups[i]) < len(states); i++ {
		state := &states[groups[i]]
		*state = add(*state, values[i])
	}
	return i
}

func (c *combining[V, C]) States(from, to int) (*column.Vector, error) {
	return c.others.encode(c.states[from:to]), nil
}

func (c *combining[V, C]) Size() int {
	size := len(c.states) * int(unsafe.Sizeof(*new(C)))
	if c.others.codec.Holds() {
		size += c.absorbed
	}
	return size
}

func (c *combining[V, C]) Reset() {
	clear(c.states)
	c.states, c.absorbed = c.states[:0], 0
}

var errBytes = errors.New("a group of byte values would be binary; use a wider integer")

// GroupByKey gathers the values of each key, which must fit in memory together.
// To sum or count them, [ReduceByKey] moves far less.
func GroupByKey[K, V any](d Dataset[Pair[K, V]], options ...ShuffleOption) Dataset[Pair[K, []V]] {
	return pairs[K, []V](func(value arrow.Field) (*lineage.Node, error) {
		partitions, err := partitionsOf(options)
		if value.Type.ID() != arrow.LIST {
			return nil, errBytes
		}
		return lineage.Group(d.node, []string{keyColumn}, []lineage.Fold{{Result: value, Function: aggregate.CollectAll, Column: valueColumn}}, partitions), err
	}, d.dataset)
}

// CoGroup gathers, for each key of either dataset, its values in each.
func CoGroup[K, L, R any](left Dataset[Pair[K, L]], right Dataset[Pair[K, R]], options ...ShuffleOption) Dataset[Pair[K, Both[[]L, []R]]] {
	return pairs[K, Both[[]L, []R]](func(value arrow.Field) (*lineage.Node, error) {
		var (
			groups = value.Type.(*arrow.StructType).Fields()
			sides  = []*lineage.Node{left.node, right.node}
			folds  []lineage.Fold
		)
		// Each side has its values in boxes, and a null box for the other's.
		box := func(side int) arrow.Field {
			return column.Field(groups[side].Name, arrow.StructOf([]*lineage.Node{left.node, right.node}[side].Schema.Field(1)))
		}
		for side, group := range groups {
			if group.Type.ID() != arrow.LIST {
				return nil, errBytes
			}
			boxed, other := lineage.Pack(sides[side], []string{keyColumn}, box(side), []string{valueColumn}), box(1-side)
			sides[side], _ = lineage.Project(boxed, append(boxed.Columns(), expr.Named{Name: other.Name, Expr: lineage.Null(other.Type)}))
			folds = append(folds, lineage.Fold{Result: group, Function: aggregate.CollectBoxed, Column: group.Name})
		}
		partitions, optionErr := partitionsOf(options)
		both, err := lineage.Union(sides)
		if err = errors.Join(optionErr, err); err != nil {
			return nil, err
		}
		return lineage.Pack(lineage.Group(both, []string{keyColumn}, folds, partitions), []string{keyColumn}, value, []string{groups[0].Name, groups[1].Name}), nil
	}, left.dataset, right.dataset)
}

// Join returns a pair for every two pairs with equal keys. A nil key matches nothing.
func Join[K, L, R any](left Dataset[Pair[K, L]], right Dataset[Pair[K, R]]) Dataset[Pair[K, Both[L, R]]] {
	return joinPairs[K, Both[L, R]](left.dataset, right.dataset, "inner")
}

// LeftJoin is [Join] that also keeps the pairs of left that match none, with a nil Right.
func LeftJoin[K, L, R any](left Dataset[Pair[K, L]], right Dataset[Pair[K, R]]) Dataset[Pair[K, Both[L, *R]]] {
	return joinPairs[K, Both[L, *R]](left.dataset, right.dataset, "left")
}

func joinPairs[K, V any](left, right dataset, kind string) Dataset[Pair[K, V]] {
	return pairs[K, V](func(value arrow.Field) (*lineage.Node, error) {
		joined, err := joinNodes(left, right, JoinOn{By: []string{keyColumn}, Type: kind, Suffix: "2"})
		if err != nil {
			return nil, err
		}
		return lineage.Pack(joined, []string{keyColumn}, value, []string{valueColumn, valueColumn + "2"}), nil
	}, left, right)
}

// SortByKey orders pairs by ascending key. For any other order, see [Dataset.Sort].
func SortByKey[K, V any](d Dataset[Pair[K, V]], options ...ShuffleOption) Dataset[Pair[K, V]] {
	return d.sort([]string{keyColumn}, options)
}

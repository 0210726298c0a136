// Package task is the worker's side of the engine. A [Stage] is a serialisable
// chain of operators, and a [Worker] runs one partition of it at a time.
package task

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/engine/internal/checkpoint"
	"github.com/headwater/headwater/internal/frame"
	"github.com/headwater/headwater/sdk"
)

// An Emit takes a batch of one or more rows, which is borrowed for the call.
type Emit = block.Emit

// An Operator computes the partitions of a node. It is plain data, registered
// with encoding/gob, and shared by tasks that run at once.
type Operator interface {
	// Compute emits the rows of a partition, reading its inputs through c. It
	// returns any error of emit as it is.
	Compute(c *Context, n *Node, partition int, emit Emit) error
}

// A Mapper is an [Operator] that does not read its inputs partition for partition.
type Mapper interface {
	// Parents returns what a partition reads.
	Parents(partition int) []Parent
}

// A Parent is one partition of one input.
type Parent struct {
	Input, Partition int
}

// An Output is where the rows of a stage go. It travels as an [Operator] does.
type Output interface {
	// Consume reads a partition of root, and fills in c.Result.
	Consume(c *Context, root *Node, partition int) error
}

// A Stage is the operators between shuffles, with all that their tasks need to know.
type Stage struct {
	ID int64
	// Nodes has each node after its inputs. The last feeds Output.
	Nodes  []*Node
	Output Output
	// RowsIn and BytesIn count what this process's attempts have taken in so far.
	RowsIn, BytesIn atomic.Int64

	mu      sync.Mutex
	shared  map[int64]*shared
	release []func()
}

// A Node is one operator in a stage.
type Node struct {
	Spec
	Schema *arrow.Schema
	Inputs []*Node
}

// A Spec is the part of a [Node] that is plain data.
type Spec struct {
	ID         int64
	Partitions int
	// Op is nil if the rows come from Shuffle, or if the lineage was cut here.
	Op         Operator
	Shuffle    *Shuffle
	Cache      *Cache
	Checkpoint *Checkpoint
	// Dataset is the user's name for the node, if any.
	Dataset string
}

// A Shuffle says which blocks of an earlier stage each partition reads.
type Shuffle struct {
	Owner   int64
	Buckets int
	Maps    []Holder
	// Slices has the pieces of each partition. If nil, partition i is map i.
	Slices [][]Slice
	// Rows is how many the maps hold in all.
	Rows int64
	// Once says that each block has one reader, which drops it on success.
	Once bool
	// Pending says that the maps are yet to run.
	Pending bool
}

// A Holder says where a map task's block is. Its Worker is empty if there is no block.
type Holder struct {
	Worker  string
	Version int64
}

// A Slice is buckets [From, To) of maps [FirstMap, EndMap).
type Slice struct {
	From, To         int
	FirstMap, EndMap int
}

// A Cache says how a node's partitions are kept.
type Cache struct {
	Owner    int64
	Level    block.Level
	Replicas int
	// Holders has the workers that were last known to hold each partition.
	Holders map[int][]string
}

// A Checkpoint says where a node's partitions are written.
type Checkpoint struct {
	URL      string
	Settings map[string]sdk.Options
	// Files has the partitions written so far.
	Files map[int]checkpoint.File
}

// A Schema is an Arrow schema that can be part of an [Operator].
type Schema struct{ *arrow.Schema }

// GobEncode implements [gob.GobEncoder].
func (s Schema) GobEncode() ([]byte, error) { return frame.MarshalSchema(s.Schema), nil }

// GobDecode implements [gob.GobDecoder].
func (s *Schema) GobDecode(data []byte) (err error) {
	s.Schema, err = frame.UnmarshalSchema(data)
	return err
}

// A flatStage names inputs by position, since gob would copy a shared one.
type flatStage struct {
	ID     int64
	Nodes  []flatNode
	Output Output
}

type flatNode struct {
	Spec   Spec
	Schema Schema
	Inputs []int
}

// Marshal encodes the stage for a worker that runs the same program.
func (s *Stage) Marshal() ([]byte, error) {
	flat, positions := flatStage{ID: s.ID, Output: s.Output}, map[*Node]int{}
	for i, n := range s.Nodes {
		positions[n] = i
		node := flatNode{Spec: n.Spec, Schema: Schema{n.Schema}}
		for _, input := range n.Inputs {
			node.Inputs = append(node.Inputs, positions[input])
		}
		flat.Nodes = append(flat.Nodes, node)
	}
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(flat)
	return data.Bytes(), err
}

// UnmarshalStage is the inverse of [Stage.Marshal].
func UnmarshalStage(data []byte) (*Stage, error) {
	var flat flatStage
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&flat); err != nil {
		return nil, fmt.Errorf("decoding a stage: %w", err)
	}
	s := &Stage{ID: flat.ID, Output: flat.Output}
	for _, node := range flat.Nodes {
		n := &Node{Spec: node.Spec, Schema: node.Schema.Schema}
		for _, at := range node.Inputs {
			n.Inputs = append(n.Inputs, s.Nodes[at])
		}
		s.Nodes = append(s.Nodes, n)
	}
	return s, nil
}

// Positions returns where the named columns are in the node's batches.
func (n *Node) Positions(names []string) []int {
	positions := make([]int, len(names))
	for i, name := range names {
		positions[i] = n.Schema.FieldIndices(name)[0]
	}
	return positions
}

type shared struct {
	mu    sync.Mutex
	value any
}

// Shared returns a value that all of this worker's tasks of the stage use for a
// node. The first to ask makes it, and its size counts until the stage is closed.
func Shared[T any](c *Context, n *Node, build func() (value T, size int, err error)) (T, error) {
	s := c.stage
	s.mu.Lock()
	if s.shared == nil {
		s.shared = map[int64]*shared{}
	}
	if s.shared[n.ID] == nil {
		s.shared[n.ID] = new(shared)
	}
	cell := s.shared[n.ID]
	s.mu.Unlock()

	cell.mu.Lock()
	defer cell.mu.Unlock()
	if cell.value != nil {
		return cell.value.(T), nil
	}
	value, size, err := build()
	if err == nil {
		budget := c.Worker.Budget
		cell.value = value
		budget.Take(int64(size), 0)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.release = append(s.release, func() { budget.Return(int64(size)) })
	}
	return value, err
}

// Close frees what the stage's tasks shared. None may be running.
func (s *Stage) Close() {
	for _, release := range s.release {
		release()
	}
	s.shared, s.release = nil, nil
}

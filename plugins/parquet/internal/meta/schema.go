package meta

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// A Schema is the tree of a file's columns. It is immutable, and files that
// are alike often share one.
type Schema struct {
	Root   *Node
	Leaves []*Node

	encoded []byte
	writer  provenance
}

// A Node is a leaf, a struct, a list or a map, with Parquet's many spellings
// of the last two resolved. A list or a map has one child: its element or entry.
type Node struct {
	Name string
	// Path is the dotted name, for messages.
	Path     string
	Type     arrow.DataType
	Children []*Node

	// A pair of levels starts a row of this node if its definition level is at
	// least Present and its repetition level at most Repetition. The row is not
	// null if its definition level is at least Defined.
	Present, Defined, Repetition uint8

	// Leaf is the node's place among the leaves, or -1.
	Leaf     int
	Physical format.Type
	// Width is the size of a plain value, or 0 for booleans and byte arrays.
	Width    int
	Calendar Calendar
	order    order
}

// Fields returns the fields of a struct.
func (n *Node) Fields() []arrow.Field {
	return n.Type.(*arrow.StructType).Fields()
}

// TypeWith returns the node's type with another for its INT96 leaves.
func (n *Node) TypeWith(int96 arrow.DataType) arrow.DataType {
	if n.Leaf < 0 {
		return compose(n.Type.ID(), n.Children, func(c *Node) arrow.DataType { return c.TypeWith(int96) })
	}
	if n.Physical == format.Int96 {
		return int96
	}
	return n.Type
}

func compose(id arrow.Type, children []*Node, typeOf func(*Node) arrow.DataType) arrow.DataType {
	switch id {
	case arrow.LIST:
		return arrow.ListOf(typeOf(children[0]))
	case arrow.MAP:
		return arrow.MapOf(typeOf(children[0].Children[0]), typeOf(children[0].Children[1]))
	}
	fields := make([]arrow.Field, len(children))
	for i, c := range children {
		fields[i] = column.Field(c.Name, typeOf(c))
	}
	return arrow.StructOf(fields...)
}

// lastSchema spares the files of a folder from each building the same tree.
var lastSchema atomic.Pointer[Schema]

func schemaOf(encoded []byte, writer provenance) (*Schema, error) {
	if s := lastSchema.Load(); s != nil && s.writer == writer && bytes.Equal(s.encoded, encoded) {
		return s, nil
	}
	d := decoder{data: encoded, kind: typeList}
	var elements []*element
	for range d.elements {
		elements = append(elements, parseElement(&d))
	}
	if d.err != nil || len(elements) == 0 {
		return nil, Corrupt("its footer has no schema")
	}
	rest, err := elements[0].adopt(elements[1:], 0)
	if err != nil {
		return nil, err
	} else if len(rest) > 0 {
		return nil, Corrupt("its schema has more columns than it declares")
	}
	b := builder{schema: &Schema{encoded: bytes.Clone(encoded), writer: writer}}
	b.schema.Root = b.structOf(elements[0], Node{Leaf: -1})
	if b.err != nil {
		return nil, b.err
	}
	writer.hive = elements[0].name == "hive_schema"
	for _, leaf := range b.schema.Leaves {
		leaf.Calendar = writer.calendarOf(leaf)
	}
	lastSchema.Store(b.schema)
	return b.schema, nil
}

// adopt takes e's descendants from a depth-first list, and returns the rest.
// Groups without leaves hold nothing, and are dropped.
func (e *element) adopt(rest []*element, depth int) ([]*element, error) {
	if depth > MaxNesting {
		return nil, sdk.Permanent(fmt.Errorf("its columns are nested deeper than the limit of %d levels", MaxNesting))
	}
	for range e.childCount {
		if len(rest) == 0 {
			return nil, Corrupt("its schema has fewer columns than it declares")
		}
		child := rest[0]
		var err error
		if rest, err = child.adopt(rest[1:], depth+1); err != nil {
			return nil, err
		}
		if child.isLeaf() || len(child.children) > 0 {
			e.children = append(e.children, child)
		}
	}
	return rest, nil
}

type builder struct {
	schema *Schema
	err    error
}

// field returns the node of an element, repetition included.
func (b *builder) field(e *element, parent Node) *Node {
	n := parent.child(e.name)
	switch e.repetition {
	case format.Optional:
		n.Defined++
	case format.Repeated:
		return n.with(arrow.LIST, b.value(e, n.repeated()))
	}
	return b.value(e, n)
}

// value completes n as one value of an element, whatever its repetition.
func (b *builder) value(e *element, n Node) *Node {
	if e.isLeaf() {
		return b.leaf(e, n)
	}
	inner := e.children[0]
	if len(e.children) > 1 || inner.repetition != format.Repeated || e.annotation != listGroup && e.annotation != mapGroup {
		return b.structOf(e, n)
	}
	switch entry := n.repeated(); {
	case e.annotation == mapGroup && len(inner.children) == 2:
		return n.with(arrow.MAP, b.structOf(inner, entry))
	case len(inner.children) != 1, inner.children[0].repetition == format.Repeated, inner.name == "array", inner.name == e.name+"_tuple":
		// The legacy shapes, in which the repeated field is itself the element.
		return n.with(arrow.LIST, b.value(inner, entry))
	default:
		return n.with(arrow.LIST, b.field(inner.children[0], entry))
	}
}

func (b *builder) structOf(e *element, n Node) *Node {
	children, names := make([]*Node, len(e.children)), make([]string, len(e.children))
	for i, c := range e.children {
		children[i] = b.field(c, n)
		names[i] = children[i].Path
	}
	slices.Sort(names)
	for i := 1; i < len(names); i++ {
		if names[i] == names[i-1] {
			b.err = sdk.Permanent(fmt.Errorf("it has two columns named %s", names[i]))
		}
	}
	return n.with(arrow.STRUCT, children...)
}

func (b *builder) leaf(e *element, n Node) *Node {
	n.Leaf, n.Physical = len(b.schema.Leaves), e.physical
	if n.Type, n.Width, n.order = e.leafType(); n.Type == nil {
		n.Type, b.err = arrow.Null, Corrupt("column %s has no valid type", n.Path)
	}
	b.schema.Leaves = append(b.schema.Leaves, &n)
	return &n
}

func (n Node) child(name string) Node {
	n.Name, n.Path = name, strings.TrimPrefix(n.Path+"."+name, ".")
	return n
}

func (n Node) repeated() Node {
	n.Defined++
	n.Repetition++
	n.Present = n.Defined
	return n
}

func (n Node) with(id arrow.Type, children ...*Node) *Node {
	n.Children = children
	n.Type = compose(id, children, func(c *Node) arrow.DataType { return c.Type })
	return &n
}

package frame

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
)

var (
	errShort   = errors.New("it is cut short")
	errRows    = errors.New("its row count is out of range")
	errFlags   = errors.New("its encoding does not suit its type")
	errOffsets = errors.New("its offsets are out of order")
	errIndices = errors.New("an index is outside its dictionary")
)

// A Decoder reads the frames of one [Encoder] in order. It may also be given
// the first frame of any other.
type Decoder struct {
	schema  *arrow.Schema
	columns []*node
	batch   column.Batch
	vectors []*column.Vector
	aligned []byte

	frame []byte
	end   int
}

// A node holds what one column, or part of one, keeps from frame to frame.
type node struct {
	of         arrow.DataType
	vector     column.Vector
	dictionary *column.Vector
	children   []*node
	vectors    []*column.Vector
}

func newNodes(fields []arrow.Field) ([]*node, []*column.Vector) {
	nodes := make([]*node, len(fields))
	for i, f := range fields {
		nodes[i] = &node{of: f.Type}
		if nested, ok := f.Type.(arrow.NestedType); ok {
			nodes[i].children, nodes[i].vectors = newNodes(nested.Fields())
		}
	}
	return nodes, make([]*column.Vector, len(fields))
}

// NewDecoder returns a Decoder for batches of a schema of logical types.
func NewDecoder(schema *arrow.Schema) *Decoder {
	d := &Decoder{schema: schema}
	d.columns, d.vectors = newNodes(schema.Fields())
	return d
}

// Decode returns a view of a frame, valid until the next call. Every length,
// offset and index is checked. Dictionaries are copied, so they may be kept,
// and so is a frame that does not start at a multiple of 8 bytes.
func (d *Decoder) Decode(frame []byte) (*column.Batch, error) {
	if uintptr(unsafe.Pointer(unsafe.SliceData(frame)))%8 != 0 {
		d.aligned = column.Resize(d.aligned[:0], len(frame))
		copy(d.aligned, frame)
		frame = d.aligned
	}
	d.frame, d.end = frame, 0
	rows, err := d.rows()
	if err != nil {
		return nil, fmt.Errorf("a batch is damaged: %w", err)
	}
	for i, n := range d.columns {
		if d.vectors[i], err = d.vector(n, rows); err != nil {
			return nil, fmt.Errorf("column %s of a batch is damaged: %w", d.schema.Field(i).Name, err)
		}
	}
	if want := start(d.end, 0); want != len(frame) {
		return nil, fmt.Errorf("a batch is damaged: it has %d bytes where its rows take %d", len(frame), want)
	}
	d.batch = column.Batch{Schema: d.schema, Len: rows, Columns: d.vectors}
	return &d.batch, nil
}

func (d *Decoder) vector(n *node, rows int) (*column.Vector, error) {
	flags, err := d.number()
	if err != nil {
		return nil, err
	}
	v := &n.vector
	*v = column.Vector{Type: n.of, Len: rows, Narrow: flags&narrow != 0}
	switch encoding := flags &^ hasNulls; {
	case encoding == 0:
	case encoding == narrow && n.of.ID() == arrow.DECIMAL128:
	case encoding&^newDictionary == indexed && v.Layout() == column.Variable:
	default:
		return nil, errFlags
	}
	if flags&hasNulls != 0 {
		if v.Valid, err = d.next(bitmapSize(rows)); err != nil {
			return nil, err
		}
	}
	if n.of.ID() == arrow.NULL && rows > 0 && (!v.HasNulls() || v.Valid.Count(rows) > 0) {
		return nil, errFlags
	}
	if flags&newDictionary != 0 {
		if n.dictionary, err = d.dictionary(n.of); err != nil {
			return nil, err
		}
	}
	if flags&indexed != 0 {
		if v.Dict = n.dictionary; v.Dict == nil {
			return nil, errIndices
		}
	}
	return v, d.values(n, v)
}

func (d *Decoder) dictionary(of arrow.DataType) (*column.Vector, error) {
	rows, err := d.rows()
	if err != nil || rows == 0 {
		return nil, errRows
	}
	view := column.Vector{Type: of, Len: rows}
	if err := d.values(nil, &view); err != nil {
		return nil, err
	}
	return view.Clone(), nil
}

func (d *Decoder) values(n *node, v *column.Vector) (err error) {
	rows := v.Len
	switch v.Layout() {
	case column.Fixed:
		v.Data, err = d.next(rows * v.Width())
		if err == nil && v.Dict != nil && !below(column.Values[int32](v), int32(v.Dict.Len)) {
			return errIndices
		}
		return err
	case column.Bits:
		v.Data, err = d.next(bitmapSize(rows))
		return err
	case column.Variable:
		if v.Offsets, err = d.offsets(rows); err == nil {
			v.Data, err = d.next(int(v.Offsets[rows]))
		}
		return err
	case column.List:
		if v.Offsets, err = d.offsets(rows); err != nil {
			return err
		}
		rows = int(v.Offsets[rows])
	}
	v.Children = n.vectors
	for i, c := range n.children {
		if v.Children[i], err = d.vector(c, rows); err != nil {
			return err
		}
	}
	return nil
}

func (d *Decoder) next(n int) ([]byte, error) {
	at := start(d.end, n)
	if n < 0 || n > len(d.frame)-at {
		return nil, errShort
	}
	d.end = at + n
	return d.frame[at:d.end:d.end], nil
}

func (d *Decoder) number() (uint64, error) {
	b, err := d.next(8)
	if err != nil {
		return 0, err
	}
	return binary.LittleEndian.Uint64(b), nil
}

func (d *Decoder) rows() (int, error) {
	n, err := d.number()
	if n > math.MaxInt32 {
		return 0, errRows
	}
	return int(n), err
}

func (d *Decoder) offsets(rows int) ([]int32, error) {
	b, err := d.next(4 * (rows + 1))
	if err != nil {
		return nil, err
	}
	offsets := column.Cast[int32](b)
	if offsets[0] != 0 || !Ascending(offsets) {
		return nil, errOffsets
	}
	return offsets, nil
}

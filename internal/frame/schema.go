package frame

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"
)

// MarshalSchema returns a schema as an Arrow IPC stream without batches.
func MarshalSchema(schema *arrow.Schema) []byte {
	var stream bytes.Buffer
	if err := ipc.NewWriter(&stream, ipc.WithSchema(schema)).Close(); err != nil {
		panic(err) // a Buffer takes every write
	}
	return stream.Bytes()
}

// UnmarshalSchema reads the schema message that starts an Arrow IPC stream.
func UnmarshalSchema(stream []byte) (*arrow.Schema, error) {
	reader, err := NewIPCReader(bytes.NewReader(stream))
	if err != nil {
		return nil, fmt.Errorf("a schema is damaged: %w", err)
	}
	defer reader.Release()
	return reader.Schema(), nil
}

var errSchema = errors.New("it does not start with a whole Arrow IPC schema")

// NewIPCReader is [ipc.NewReader] for a stream that may be damaged. That one
// allocates whatever lengths and counts a schema declares, which ends the
// process if they are large.
func NewIPCReader(stream io.Reader, options ...ipc.Option) (*ipc.Reader, error) {
	const prefix, continuation = 8, 0xFFFFFFFF
	var start bytes.Buffer
	if _, err := io.CopyN(&start, stream, prefix); err != nil || binary.LittleEndian.Uint32(start.Bytes()) != continuation {
		return nil, errSchema
	}
	size := binary.LittleEndian.Uint32(start.Bytes()[4:])
	if _, err := io.CopyN(&start, stream, int64(size)); err != nil || !isSoundSchema(start.Bytes()[prefix:start.Len():start.Len()]) {
		return nil, errSchema
	}
	return ipc.NewReader(io.MultiReader(&start, stream), options...)
}

// The slots of the tables in Arrow's Message.fbs and Schema.fbs.
const (
	messageHeader, messageBodyLength        = 8, 10
	schemaFields, schemaMetadata            = 6, 8
	fieldName, fieldChildren, fieldMetadata = 4, 14, 16
	pairKey, pairValue                      = 4, 6
)

// maxSchemaDepth ends a cycle of fields.
const maxSchemaDepth = 1000

// isSoundSchema reports whether a message has no body, and declares no more
// fields, pairs and text than its bytes can hold.
func isSoundSchema(message []byte) (sound bool) {
	defer func() { sound = recover() == nil && sound }() // FlatBuffers leaves bounds to the runtime
	root := flatbuffers.Table{Bytes: message, Pos: flatbuffers.GetUOffsetT(message)}
	var schema flatbuffers.Table
	root.Union(&schema, flatbuffers.UOffsetT(root.Offset(messageHeader)))
	left := allowance(16 * len(message)) // a writer may store equal strings once
	return root.GetInt64Slot(messageBodyLength, 0) == 0 && left.pairs(schema, schemaMetadata) && left.fields(schema, schemaFields, 0)
}

// An allowance is the bytes that a message may still declare.
type allowance int

// take returns the length of a string or vector, and whether it is allowed.
func (a *allowance) take(t flatbuffers.Table, slot flatbuffers.VOffsetT, width int) (n int, ok bool) {
	if at := t.Offset(slot); at != 0 {
		n = t.VectorLen(flatbuffers.UOffsetT(at))
	}
	*a -= allowance(n * width)
	return n, *a >= 0
}

func (a *allowance) text(t flatbuffers.Table, slot flatbuffers.VOffsetT) bool {
	_, ok := a.take(t, slot, 1)
	return ok
}

// tables reports whether all those of a vector are sound.
func (a *allowance) tables(t flatbuffers.Table, slot flatbuffers.VOffsetT, sound func(flatbuffers.Table) bool) bool {
	const smallestTable = 8 // with its offset
	n, ok := a.take(t, slot, smallestTable)
	for i := 0; ok && i < n; i++ {
		at := t.Vector(flatbuffers.UOffsetT(t.Offset(slot))) + flatbuffers.UOffsetT(i*flatbuffers.SizeUOffsetT)
		ok = sound(flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(at)})
	}
	return ok
}

func (a *allowance) pairs(t flatbuffers.Table, slot flatbuffers.VOffsetT) bool {
	return a.tables(t, slot, func(pair flatbuffers.Table) bool { return a.text(pair, pairKey) && a.text(pair, pairValue) })
}

func (a *allowance) fields(t flatbuffers.Table, slot flatbuffers.VOffsetT, depth int) bool {
	return depth <= maxSchemaDepth && a.tables(t, slot, func(field flatbuffers.Table) bool {
		return a.text(field, fieldName) && a.pairs(field, fieldMetadata) && a.fields(field, fieldChildren, depth+1)
	})
}

package frame

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/ipc"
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
	// The reader would allocate whatever length the message declares.
	const prefix = 8
	if len(stream) < prefix || binary.LittleEndian.Uint32(stream) != 0xFFFFFFFF ||
		int(binary.LittleEndian.Uint32(stream[4:])) > len(stream)-prefix {
		return nil, errors.New("a schema is not a whole Arrow IPC message")
	}
	reader, err := ipc.NewReader(bytes.NewReader(stream))
	if err != nil {
		return nil, fmt.Errorf("a schema is damaged: %w", err)
	}
	defer reader.Release()
	return reader.Schema(), nil
}

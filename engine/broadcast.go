package engine

import (
	"bytes"
	"crypto/rand"
	"encoding/gob"
	"runtime"
	"sync"
	"weak"
)

// A Broadcast is a large value, such as a lookup table, for the arguments of a
// registered function. It is encoded once, and the tasks of a worker share one
// copy. No one may change it.
type Broadcast[T any] struct{ shared *broadcast[T] }

type broadcast[T any] struct {
	value   T
	encoded func() ([]byte, error) // an ID, and then the value
}

const broadcastIDSize = 16

// NewBroadcast returns a Broadcast of a value that encoding/gob can encode.
func NewBroadcast[T any](value T) Broadcast[T] {
	return Broadcast[T]{&broadcast[T]{value, sync.OnceValues(func() ([]byte, error) {
		data, err := encodeGob(&value)
		return append([]byte(rand.Text()[:broadcastIDSize]), data...), err
	})}}
}

// Value returns the value.
func (b Broadcast[T]) Value() T { return b.shared.value }

// GobEncode implements [gob.GobEncoder].
func (b Broadcast[T]) GobEncode() ([]byte, error) { return b.shared.encoded() }

var received sync.Map // ID -> weak.Pointer[broadcast[T]]

// GobDecode implements [gob.GobDecoder].
func (b *Broadcast[T]) GobDecode(data []byte) error {
	id := string(data[:broadcastIDSize])
	if known, ok := received.Load(id); ok {
		if b.shared = known.(weak.Pointer[broadcast[T]]).Value(); b.shared != nil {
			return nil
		}
	}
	var value T
	if err := gob.NewDecoder(bytes.NewReader(data[broadcastIDSize:])).Decode(&value); err != nil {
		return err
	}
	*b = NewBroadcast(value)
	known := weak.Make(b.shared)
	received.Store(id, known)
	runtime.AddCleanup(b.shared, func(id string) { received.CompareAndDelete(id, known) }, id)
	return nil
}

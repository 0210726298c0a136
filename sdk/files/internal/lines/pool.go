package lines

import (
	"sync"

	"github.com/headwater/headwater/sdk"
)

// A Pool lends a decoder its buffers and, from one file of a task to the next,
// what it worked out for that task. The zero value is ready.
type Pool[T any] struct{ pool sync.Pool }

type pooled[T any] struct {
	state T
	task  *sdk.Emitter
}

// With calls use on a state that prepare has fitted to the task which emits to out.
func (p *Pool[T]) With(out *sdk.Emitter, prepare, use func(*T) error) error {
	item, ok := p.pool.Get().(*pooled[T])
	if !ok {
		item = new(pooled[T])
	}
	if item.task != out {
		if err := prepare(&item.state); err != nil {
			return err
		}
		item.task = out
	}
	defer p.pool.Put(item)
	return use(&item.state)
}

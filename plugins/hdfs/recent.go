package hdfs

import (
	"sync"
	"time"
)

// A recent remembers the namenode's answers for a while, and lets concurrent
// callers share one request. Its zero value is empty.
type recent[K comparable, V any] struct {
	answers sync.Map // of *answer[V], by K
}

type answer[V any] struct{ get func() (V, error) }

func (r *recent[K, V]) get(key K, lifetime time.Duration, ask func() (V, error)) (V, error) {
	entry, known := r.answers.LoadOrStore(key, &answer[V]{sync.OnceValues(ask)})
	value, err := entry.(*answer[V]).get()
	if err != nil {
		r.answers.CompareAndDelete(key, entry)
	} else if !known {
		time.AfterFunc(lifetime, func() { r.answers.CompareAndDelete(key, entry) })
	}
	return value, err
}

func (r *recent[K, V]) forget() { r.answers.Clear() }

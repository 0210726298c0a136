package scheduler

import (
	"sync"
	"sync/atomic"
)

// A roster knows which jobs are running.
type roster struct {
	mu      sync.Mutex
	running map[*Job][]func() // what each is to call when it ends
}

func (r *roster) enter(j *Job) (leave func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running == nil {
		r.running = map[*Job][]func(){}
	}
	r.running[j] = nil
	return func() {
		r.mu.Lock()
		due := r.running[j]
		delete(r.running, j)
		r.mu.Unlock()
		for _, f := range due {
			f()
		}
	}
}

// afterRunning has f called by the last to end of the jobs that are running, of which the caller is one.
func (r *roster) afterRunning(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var left atomic.Int64
	left.Store(int64(len(r.running)))
	for j, due := range r.running {
		r.running[j] = append(due, func() {
			if left.Add(-1) == 0 {
				f()
			}
		})
	}
}

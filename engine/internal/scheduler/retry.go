package scheduler

import (
	"time"

	"github.com/headwater/headwater/engine/internal/task"
)

const (
	firstBackoff = 50 * time.Millisecond
	maxDoublings = 6
)

// Retries is what a backend remembers of one task's failures.
type Retries struct {
	// Charged is how many of them count against the task.
	Charged int
	// Alone says that its attempts must now have their worker to themselves.
	Alone bool
}

// After takes a failure that is not permanent, and returns how long to wait before
// the next attempt. Shared says that other tasks may have run beside this one.
func (r *Retries) After(f *task.Failure, shared bool) (wait time.Duration, charged bool) {
	switch {
	case f.Polite:
		return f.Delay, false
	case f.SharedCrash && shared:
		// Any task in the plugin may have been the cause. Each runs alone to find out.
		r.Alone = true
		return 0, false
	}
	r.Charged++
	return firstBackoff << min(r.Charged-1, maxDoublings), true
}

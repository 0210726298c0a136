package scheduler

import (
	"sync"
	"time"

	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/internal/task"
)

const progressEvery = 100 * time.Millisecond

// watch publishes what a stage's tasks take in, until stop is called.
func (j *Job) watch(id int64, stage *task.Stage) (stop func()) {
	var (
		mu      sync.Mutex
		timer   *time.Timer
		stopped bool
	)
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(progressEvery, func() {
		mu.Lock()
		defer mu.Unlock()
		if !stopped {
			j.Publish(event.StageProgressed{Job: j.id, Stage: id, RowsIn: stage.RowsIn.Load(), BytesIn: stage.BytesIn.Load()})
			timer.Reset(progressEvery)
		}
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		stopped = true
		timer.Stop()
	}
}

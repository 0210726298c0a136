package engine

import (
	"time"

	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/engine/internal/host"
)

// DropBlocks deletes the blocks of this process that match, behind the scheduler's back.
func (e *Engine) DropBlocks(match func(owner int64, partition int) bool) {
	e.worker.Blocks.DropIf(func(id block.ID) bool { return match(id.Owner, id.Partition) })
}

// MemoryUsed returns the bytes that count against the budget.
func (e *Engine) MemoryUsed() int64 { return e.worker.Budget.Used() }

// LimitBroadcasts sets the size of the largest side that a join broadcasts.
func (e *Engine) LimitBroadcasts(size int64) { e.planner.Graph.Broadcast = size }

// SetPatience sets how long a plugin may leave its heartbeat unanswered. None may have started.
func (e *Engine) SetPatience(patience time.Duration) {
	e.worker.Plugins = host.New(host.Config{Bundled: bundled, Path: e.options.PluginPath, Patience: patience})
	e.use(e.scheduler.Backend, e.scheduler.Driver)
}

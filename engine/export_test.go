package engine

import "github.com/headwater/headwater/engine/internal/block"

// DropBlocks deletes the blocks of this process that match, behind the scheduler's back.
func (e *Engine) DropBlocks(match func(owner int64, partition int) bool) {
	e.worker.Blocks.DropIf(func(id block.ID) bool { return match(id.Owner, id.Partition) })
}

// MemoryUsed returns the bytes that count against the budget.
func (e *Engine) MemoryUsed() int64 { return e.worker.Budget.Used() }

// LimitBroadcasts sets the size of the largest side that a join broadcasts.
func (e *Engine) LimitBroadcasts(size int64) { e.planner.Graph.Broadcast = size }

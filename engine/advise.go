package engine

import (
	"context"

	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/internal/lineage"
)

// Advise is [Engine.Plan] for a program that runs one action on each of the
// datasets, and no other. It returns what their plans show will be slow, and
// tells subscribers the same. It reads no rows.
func (e *Engine) Advise(ctx context.Context, datasets ...Any) ([]event.Advice, error) {
	nodes := make([]*lineage.Node, len(datasets))
	for i, d := range datasets {
		if err := d.untyped().Err(); err != nil {
			return nil, err
		}
		nodes[i] = d.untyped().node
	}
	advice, err := e.planner.Advise(ctx, nodes)
	for _, a := range advice {
		e.publish(a)
	}
	return advice, err
}

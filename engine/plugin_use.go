package engine

import (
	"context"
	"slices"
)

// UsedPlugins describes the plugins behind the sources and sinks that the engine
// has been given so far, and behind its CheckpointDir.
func (e *Engine) UsedPlugins(ctx context.Context) ([]PluginInfo, error) {
	if e.options.CheckpointDir != "" {
		if _, _, err := e.worker.Plugins.Storage(ctx, e.options.CheckpointDir, e.options.Settings); err != nil {
			return nil, err
		}
	}
	plugins, err := e.Plugins(ctx)
	return slices.DeleteFunc(plugins, func(p PluginInfo) bool { return !e.worker.Plugins.Used(p.Name) }), err
}

package engine

import (
	"context"
	"slices"

	"github.com/headwater/headwater/engine/internal/host"
)

// PluginInfo describes a plugin: its name, version, schemes, formats and options.
type PluginInfo = host.Info

// A PluginPart is one source, sink or storage of a plugin, with its options.
type PluginPart = host.Part

// A RequestError is a mistake in a [Source] or a [Sink], such as an unknown
// scheme, format or option.
type RequestError = host.RequestError

// Redact returns a URL with its password masked.
func Redact(url string) string { return host.Redact(url) }

// Plugins describes the bundled plugins and those on the path, in name order.
func (e *Engine) Plugins(ctx context.Context) ([]PluginInfo, error) {
	return e.worker.Plugins.Plugins(ctx)
}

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

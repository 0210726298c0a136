package engine

import (
	"context"
	"iter"

	"github.com/headwater/headwater/engine/internal/host"
	"github.com/headwater/headwater/sdk/sdktest"
)

// CheckPlugin holds the named plugin, in whatever language, to the SDK's promises,
// and yields the result of each check as it is made. The checks of
// [sdktest.TestSource] only read the source. Those of [sdktest.TestStorage] write,
// so they need the URL of a scratch folder, or a source that is an empty one.
func (e *Engine) CheckPlugin(ctx context.Context, name string, s Source, scratch string) (iter.Seq[sdktest.Result], error) {
	return e.worker.Plugins.CheckPlugin(ctx, name, host.Request{URL: s.URL, Format: s.Format, Options: s.Options, Settings: e.options.Settings}, scratch)
}

// TestPlugin is [Engine.CheckPlugin] as one call for a test. It returns every violation.
func TestPlugin(ctx context.Context, options Options, name string, s Source) error {
	e, err := New(options)
	if err != nil {
		return err
	}
	defer e.Close()
	results, err := e.CheckPlugin(ctx, name, s, "")
	if err != nil {
		return err
	}
	if err := sdktest.Violations(results); err != nil {
		return err
	}
	return ctx.Err()
}

package host

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/headwater/headwater/sdk"
)

// A plugin is one name, and the process that serves it at the moment.
type plugin struct {
	host *Host
	name string
	// An outside plugin has a path and that file's version, an attached one a
	// socket, and a bundled one neither.
	path, version, socket string

	known atomic.Pointer[knowledge]
	used  atomic.Bool // by a request

	mu      sync.Mutex
	current *process
}

func (p *plugin) isBundled() bool { return p.path == "" && p.socket == "" }
func (p *plugin) place() string   { return cmp.Or(p.path, p.socket, "bundled") }
func (p *plugin) origin() string  { return fmt.Sprintf("%s (%s)", p.name, p.place()) }

// launch returns the plugin's process, which may still be starting.
func (p *plugin) launch() (*process, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == nil || isClosed(p.current.gone) {
		started := &process{plugin: p, ready: make(chan struct{}), gone: make(chan struct{})}
		if err := p.host.spawn(started.run); err != nil {
			return nil, err
		}
		p.current = started
	}
	return p.current, nil
}

// running returns the plugin's process once it takes calls.
func (p *plugin) running(ctx context.Context) (*process, error) {
	started, err := p.launch()
	if err != nil {
		return nil, err
	}
	select {
	case <-started.ready:
		return started, nil
	case <-started.gone:
		return nil, started.failure()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (h *Host) named(name string) (*plugin, error) {
	for _, p := range h.plugins() {
		if p.name == name {
			return p, nil
		}
	}
	return nil, sdk.Permanent(fmt.Errorf("plugin %s is not installed here; put %s%[1]s in a folder of HEADWATER_PLUGIN_PATH", name, executablePrefix))
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Package host finds plugins, runs each in a process of its own, and makes their
// sources, sinks and storage callable from the engine.
//
// A [Request] is resolved once to an [Endpoint], which any Host with the same
// plugins can serve. A plugin starts when it is first needed, and again
// after it dies. The Host repeats the calls that are safe to repeat; Compute and
// Write are the scheduler's to retry.
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headwater/headwater/sdk"
)

// Config sets up a [Host].
type Config struct {
	// Bundled are the plugins in this executable, whose main calls [ServeIfPlugin].
	Bundled []sdk.Plugin
	// Path lists the folders that hold other plugins. If nil, they are those of
	// HEADWATER_PLUGIN_PATH, or else the user's plugin folder.
	Path []string
	// Lock, unless nil, holds the SHA-256 in hex of each outside plugin that may
	// run, by name.
	Lock map[string]string
	// Attach holds the sockets of plugins that were started by hand, by name. If
	// nil, they are those of HEADWATER_ATTACH.
	Attach map[string]string
	// CacheDir is where descriptions of outside plugins are kept between runs.
	// If empty, it is in the user's cache folder.
	CacheDir string
	// Portable moves batches as Arrow IPC over gRPC, never through shared
	// memory. So does HEADWATER_TRANSPORT=ipc.
	Portable bool
	// Log gets each line that a plugin prints, after its name. It may be nil.
	Log io.Writer
	// Patience is how long a plugin may leave its heartbeat unanswered, 10 s by
	// default. It has three times as long to start.
	Patience time.Duration
}

// A Host runs plugins. Its methods may be called concurrently.
type Host struct {
	config  Config
	plugins func() []*plugin // in name order
	secrets secrets
	logMu   sync.Mutex
	litter  sync.Map // its keys are folders for Close to remove

	mu       sync.Mutex
	lifetime context.Context
	end      context.CancelFunc
	running  sync.WaitGroup // a count for each process, until nothing is left of it
}

var errClosed = sdk.Permanent(errors.New("the plugins have been shut down"))

// New returns a Host. It starts nothing.
func New(config Config) *Host {
	config.Portable = config.Portable || os.Getenv("HEADWATER_TRANSPORT") == "ipc"
	config.Patience = cmp.Or(config.Patience, 10*time.Second)
	h := &Host{config: config}
	h.plugins = sync.OnceValue(h.discover)
	h.lifetime, h.end = context.WithCancel(context.Background())
	return h
}

// Close stops every plugin, and returns when none is left. Calls in flight fail.
func (h *Host) Close() (err error) {
	h.mu.Lock()
	h.end()
	h.mu.Unlock()
	h.running.Wait()
	for dir := range h.litter.Range {
		err = errors.Join(err, os.RemoveAll(dir.(string)))
	}
	return err
}

// spawn runs f in the background, for Close to wait for.
func (h *Host) spawn(f func()) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lifetime.Err() != nil {
		return errClosed
	}
	h.running.Go(f)
	return nil
}

func (h *Host) log(name, line string) {
	if h.config.Log != nil {
		h.logMu.Lock()
		defer h.logMu.Unlock()
		fmt.Fprintf(h.config.Log, "%s: %s\n", name, line)
	}
}

// bundledVariable names the bundled plugin that a process is to serve.
const bundledVariable = "HEADWATER_BUNDLED_PLUGIN"

// servesPlugins says that running this executable again is safe. Otherwise the
// copy would do the program's work over, and start a copy of its own.
var servesPlugins atomic.Bool

// ServeIfPlugin serves one of the bundled plugins and exits, if a Host started
// this process for that. Otherwise it returns.
func ServeIfPlugin(bundled []sdk.Plugin) {
	name := os.Getenv(bundledVariable)
	if name == "" {
		servesPlugins.Store(true)
		return
	}
	_ = os.Unsetenv(bundledVariable)
	at := slices.IndexFunc(bundled, func(p sdk.Plugin) bool { return p.Name == name })
	if at < 0 {
		fmt.Fprintf(os.Stderr, "this program does not serve the plugin %s, although it gave it to the engine\n", name)
		os.Exit(1)
	}
	sdk.Serve(bundled[at])
}

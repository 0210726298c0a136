// Package engine runs lazy, partitioned datasets over plugins' sources.
//
// A [Dataset] is an immutable recipe. Transformations make new datasets and run
// nothing; a mistake in one is carried along, with the caller's file and line,
// to the action that would run it. Actions take a context and return an error.
//
//	func main() {
//		engine.Init(plugins.Bundled()...)
//		e, err := engine.New(engine.Options{})
//		...
//		defer e.Close()
//		lines := engine.Read[string](ctx, e, engine.Source{URL: "books/*.txt"})
//		n, err := engine.FlatMap(lines, strings.FieldsSeq).Distinct().Count(ctx)
//	}
//
// Rows are Go values, laid out in Arrow batches as package sdk/rows describes,
// or a [Row] of any columns. Transformations take Go functions or expressions,
// and both run on the same shuffles and hash tables. Only expressions can be
// pushed down to a source. To run Go functions on a cluster, see [Register].
package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/internal/cluster"
	"github.com/headwater/headwater/engine/internal/host"
	"github.com/headwater/headwater/engine/internal/lineage"
	"github.com/headwater/headwater/engine/internal/plan"
	"github.com/headwater/headwater/engine/internal/scheduler"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/internal/heap"
	"github.com/headwater/headwater/sdk"
)

var bundled []sdk.Plugin

// Init must be the first call in main, or in TestMain. It bundles plugins into
// the program, which the engine starts by running the program again: in such a
// process, and in a cluster's worker, Init does not return.
//
// Unless GOGC is set, it also paces the garbage collector for a heap of large buffers.
func Init(plugins ...sdk.Plugin) {
	bundled = plugins
	host.ServeIfPlugin(plugins)
	heap.Pace()
	cluster.ServeIfWorker(plugins)
}

// Options set up an [Engine]. The zero value suits most machines.
type Options struct {
	// Parallelism is how many tasks run at once. The default is one a core.
	Parallelism int
	// Memory is the budget, in bytes, for all the rows that the engine and its
	// plugins hold; beyond it they spill. The default is [DefaultMemory].
	Memory int64
	// TempDir is where rows spill. The default is [os.TempDir].
	TempDir string
	// CheckpointDir is the URL of a folder for reliable checkpoints.
	CheckpointDir string

	// Master, if set, is the Spark cluster to run jobs on, such as "spark://host:7077"
	// or "yarn". Parallelism is then the cores to ask for in all, and Memory is each
	// worker's, by default [DefaultWorkerMemory]. The first action starts the application.
	Master string
	// SparkConf is that application's Spark settings.
	SparkConf map[string]string

	// Settings are options by plugin name, for every read and write.
	Settings map[string]sdk.Options
	// PluginPath lists the folders of plugins that are not bundled. The default
	// is $HEADWATER_PLUGIN_PATH, or else the user's plugin folder.
	PluginPath []string
	// PluginLock, unless nil, holds the SHA-256 in hex of each outside plugin, by
	// name. No other may run, and New fails if one is missing or differs.
	PluginLock map[string]string
	// Log gets each line that a plugin prints. By default they are dropped.
	Log io.Writer
}

// MinMemory is the smallest budget.
const MinMemory = 1 << 20

// DefaultMemory returns half of the memory of this machine, or of its cgroup.
func DefaultMemory() int64 {
	const unknown = 4 << 30
	system, _ := memlimit.FromSystem()
	limit, _ := memlimit.FromCgroup()
	return int64(min(cmp.Or(system, unknown), cmp.Or(limit, system, unknown)) / 2)
}

// An Engine owns datasets, and the plugins and blocks that serve them. Its
// methods, and those of its datasets, may be called concurrently.
type Engine struct {
	options   Options
	worker    *task.Worker
	planner   *lineage.Planner
	scheduler *scheduler.Scheduler
	cluster   *remote  // or nil
	counters  sync.Map // ID -> weak.Pointer[Counter]

	mu          sync.Mutex
	subscribers []*func(event.Event)
}

// New returns an engine. It starts no process until one is needed.
func New(options Options) (*Engine, error) {
	if options.Parallelism < 0 {
		return nil, fmt.Errorf("the parallelism is %d; it must be 1 or more", options.Parallelism)
	}
	memory := options.Memory
	if memory == 0 {
		memory = DefaultMemory()
	} else if memory < MinMemory {
		return nil, fmt.Errorf("the memory budget is %d bytes; it must be 1MiB or more", options.Memory)
	}
	heap.Afford(memory)
	options.TempDir = cmp.Or(options.TempDir, os.TempDir())
	e := &Engine{options: options}
	plugins := host.New(host.Config{Bundled: bundled, Path: options.PluginPath, Lock: options.PluginLock, Log: options.Log})
	if err := plugins.CheckLock(); err != nil {
		return nil, err
	}
	e.worker = task.NewWorker("driver", cmp.Or(options.Parallelism, runtime.GOMAXPROCS(0)), memory, options.TempDir, plugins)
	local := scheduler.NewLocal(e.worker)
	if options.Master == "" {
		e.use(local, local)
	} else if err := e.useCluster(local); err != nil {
		return nil, errors.Join(err, e.worker.Close())
	}
	return e, nil
}

func (e *Engine) use(backend, driver scheduler.Backend) {
	graph := &plan.Graph{Capacity: backend.Capacity(), Drop: backend.Drop}
	e.planner = &lineage.Planner{Graph: graph, Plugins: e.worker.Plugins}
	e.scheduler = &scheduler.Scheduler{Graph: graph, Backend: backend, Driver: driver, Plugins: e.worker.Plugins, Publish: e.publish, Count: e.count}
}

// Close stops the engine's plugins and frees its blocks. No job may be running.
// Reliable checkpoints stay, if they are complete.
func (e *Engine) Close() error {
	e.planner.ReleaseScans()
	e.scheduler.AbandonCheckpoints()
	return errors.Join(e.scheduler.Backend.Close(), e.worker.Close())
}

// Subscribe has f called with every later event, until cancel is. The job waits
// for f, which must not call the engine.
func (e *Engine) Subscribe(f func(event.Event)) (cancel func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.subscribers = append(e.subscribers, &f)
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.subscribers = slices.DeleteFunc(e.subscribers, func(other *func(event.Event)) bool { return other == &f })
	}
}

func (e *Engine) publish(happened event.Event) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, f := range e.subscribers {
		(*f)(happened)
	}
}

package engine

import (
	"cmp"
	"context"
	"os"

	"github.com/headwater/headwater/engine/internal/cluster"
	"github.com/headwater/headwater/engine/internal/host"
	"github.com/headwater/headwater/engine/internal/operator"
	"github.com/headwater/headwater/engine/internal/plan"
	"github.com/headwater/headwater/engine/internal/scheduler"
	"github.com/headwater/headwater/engine/internal/spark"
	"github.com/headwater/headwater/sdk"
)

// DefaultWorkerMemory is the budget of each worker on a cluster, unless [Options.Memory] is set.
const DefaultWorkerMemory = 1 << 30

// A remote is an engine's cluster.
type remote struct {
	*cluster.Driver
	// starting is held while the cluster starts, and guards started.
	starting chan struct{}
	started  bool
}

// useCluster has jobs run on the cluster that the options name. It starts nothing.
func (e *Engine) useCluster(driver scheduler.Backend) error {
	o, memory := e.options, cmp.Or(e.options.Memory, DefaultWorkerMemory)
	application, err := spark.New(spark.Config{
		Master: o.Master, Conf: o.SparkConf, Memory: memory, Cores: o.Parallelism, Plugins: e.worker.Plugins.Executables, TempDir: o.TempDir, Log: o.Log,
	})
	if err != nil {
		return err
	}
	setup := cluster.Setup{Memory: memory, Variables: spark.HadoopIdentity()}
	setup.WorkDir, _ = os.Getwd() // only relative paths need it, and they fail on their own
	e.cluster = &remote{starting: make(chan struct{}, 1)}
	e.cluster.Driver = cluster.NewDriver(application, setup, func(worker string) { e.planner.Graph.LoseWorker(worker) })
	e.use(e.cluster.Driver, driver)
	return nil
}

// connect starts the cluster, if there is one, since plans are made for its size.
func (e *Engine) connect(ctx context.Context) error {
	c := e.cluster
	if c == nil {
		return nil
	}
	select {
	case c.starting <- struct{}{}:
		defer func() { <-c.starting }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if c.started {
		return nil
	}
	if err := c.Start(ctx); err != nil {
		return err
	}
	c.started, e.planner.Graph.Capacity = true, c.Capacity()
	return nil
}

// checkPaths refuses, before any row moves, a plan whose files the workers cannot see.
func (e *Engine) checkPaths(ctx context.Context, root *plan.Node) error {
	if e.cluster == nil {
		return nil
	}
	var parts []any
	e.planner.Graph.Parts(root, func(part any) { parts = append(parts, part) })
	for _, part := range parts {
		var err error
		switch op := part.(type) {
		case *operator.Scan:
			err = e.checkEndpoint(ctx, op.Endpoint, false)
		case *operator.ReadCheckpoint:
			err = e.cluster.CheckShared(ctx, e.worker.Plugins, op.Checkpoint.URL, op.Checkpoint.Settings, false)
		}
		if err != nil {
			return err
		}
	}
	if dir := e.options.CheckpointDir; dir != "" {
		return e.cluster.CheckShared(ctx, e.worker.Plugins, dir, e.options.Settings, true)
	}
	return nil
}

func (e *Engine) checkEndpoint(ctx context.Context, files host.Endpoint, writing bool) error {
	if e.cluster == nil || files.Storage == "" {
		return nil
	}
	return e.cluster.CheckShared(ctx, e.worker.Plugins, files.URL, map[string]sdk.Options{files.Storage: files.Root.Options}, writing)
}

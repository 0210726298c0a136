package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"

	"github.com/headwater/headwater/engine/internal/host"
	"github.com/headwater/headwater/engine/internal/scratch"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/sdk"
)

// A worker serves the driver and its peers.
type worker struct {
	actions
	*task.Worker
	driver link
	peers  *peers
	server *grpc.Server
	// private holds the files of [Variable]s.
	private scratch.Folder
	// company has a unit taken by each attempt, and all by one that runs alone.
	company *semaphore.Weighted

	mu     sync.Mutex
	stages map[int64]*loadedStage
}

type loadedStage struct {
	*task.Stage
	running sync.WaitGroup
}

// RuntimeMemory is what a worker and its plugins need beyond their budget.
const RuntimeMemory = 256 << 20

// start joins a driver. The worker serves until the function returned does,
// which is when ctx ends or the driver has no more use for it.
func (w *worker) start(ctx context.Context, p posting, bundled []sdk.Plugin) (serve func() error, err error) {
	shipped, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	address, secret, _ := strings.Cut(p.invitation, "/")
	network, err := newNetwork(secret)
	if err != nil {
		return nil, err
	}
	if w.driver, err = network.dial(address); err != nil {
		return nil, err
	}
	w.stages, w.company = map[int64]*loadedStage{}, semaphore.NewWeighted(math.MaxInt32)
	load.answer(&w.actions, w.load)
	run.answer(&w.actions, w.run)
	unload.answer(&w.actions, w.unload)
	inspect.answer(&w.actions, w.inspect)
	// The port is needed to join, and calls wait in its queue until the worker is set up.
	listener, err := net.Listen("tcp", net.JoinHostPort(p.Host, "0"))
	if err != nil {
		return nil, err
	}
	p.Address = listener.Addr().String()
	p.Hostname, _ = os.Hostname() // it only helps to match hints
	next := join.open(ctx, w.driver, p.Member)
	first, err := next()
	if err != nil {
		return nil, fmt.Errorf("it cannot reach the driver at %s: %w", address, err)
	}
	// Garbage counts too, so the collector works harder as the budget fills.
	debug.SetMemoryLimit(first.Welcome.Memory + RuntimeMemory/4)
	_ = os.Chdir(first.Welcome.WorkDir) // a job that needs it is refused by Driver.CheckShared
	if err := w.export(p.scratch, first.Welcome.Variables); err != nil {
		return nil, err
	}
	plugins := host.New(host.Config{Bundled: bundled, Path: []string{shipped}, Attach: map[string]string{}, Log: os.Stderr})
	w.Worker = task.NewWorker(first.Welcome.Name, p.Cores, first.Welcome.Memory, p.scratch, plugins)
	w.peers = &peers{network: network, self: p.Member, known: map[string]*peer{}, changed: make(chan struct{})}
	w.Peers, w.Turn = w.peers, w.turn
	if err := w.heed(first); err != nil {
		return nil, err
	}
	w.server = network.serve(listener, w)
	return func() error {
		for {
			n, err := next()
			if err != nil {
				return nil // however the driver went, this is the end
			}
			if err := w.heed(n); err != nil {
				return err
			}
		}
	}, nil
}

// export sets variables, and writes their files under dir.
func (w *worker) export(dir string, variables []Variable) error {
	w.private = scratch.Folder{Parent: dir, Kind: scratch.Worker}
	private, err := w.private.Path()
	if err != nil {
		return err
	}
	for _, v := range variables {
		folder, paths := filepath.Join(private, v.Name), []string(nil)
		for _, name := range slices.Sorted(maps.Keys(v.Files)) {
			paths = append(paths, filepath.Join(folder, name))
			if err := errors.Join(os.MkdirAll(folder, 0o700), os.WriteFile(filepath.Join(folder, name), v.Files[name], 0o600)); err != nil {
				return err
			}
			if v.Value = strings.Join(paths, ","); v.Folder {
				v.Value = folder
			}
		}
		if err := os.Setenv(v.Name, v.Value); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) heed(n notice) error {
	for _, owner := range n.Drop {
		w.Blocks.DropOwner(owner)
	}
	for _, id := range n.Free {
		w.Blocks.Drop(id)
	}
	return w.peers.update(n)
}

// stop frees whatever start got as far as making.
func (w *worker) stop() (err error) {
	if w.server != nil {
		w.server.Stop() // first, so that no one hears of the failures that the rest causes
	}
	if w.Worker != nil {
		err = w.Close()
	}
	return errors.Join(err, w.private.Remove())
}

func (w *worker) load(_ context.Context, data []byte) (bool, error) {
	stage, err := task.UnmarshalStage(data)
	if err != nil {
		return false, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stages[stage.ID] = &loadedStage{Stage: stage}
	return true, nil
}

func (w *worker) run(ctx context.Context, a attempt) (*task.Result, error) {
	w.mu.Lock()
	stage := w.stages[a.Stage]
	if stage != nil {
		stage.running.Add(1)
	}
	w.mu.Unlock()
	if stage == nil {
		return nil, errors.New("the stage has ended")
	}
	defer stage.running.Done()
	weight := int64(1)
	if a.Alone {
		weight = math.MaxInt32
	}
	if err := w.company.Acquire(ctx, weight); err != nil {
		return nil, err
	}
	defer w.company.Release(weight)
	return w.Run(ctx, stage.Stage, task.Attempt{Partition: a.Partition, Number: a.Number}), nil
}

func (w *worker) unload(_ context.Context, id int64) (bool, error) {
	w.mu.Lock()
	stage := w.stages[id]
	delete(w.stages, id)
	w.mu.Unlock()
	if stage != nil {
		stage.running.Wait()
		stage.Close()
	}
	return true, nil
}

// turn implements [task.Worker.Turn].
func (w *worker) turn(ctx context.Context, scan int64, turns int) (release func(), err error) {
	ctx, release = context.WithCancel(ctx)
	if _, err = turn.open(ctx, w.driver, limit{scan, turns})(); err != nil {
		release()
	}
	return release, err
}

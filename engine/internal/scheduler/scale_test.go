package scheduler_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/internal/operator"
	"github.com/headwater/headwater/engine/internal/plan"
	"github.com/headwater/headwater/engine/internal/scheduler"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/engine/report"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// A simulation is a backend that encodes each stage, and makes up the results of its tasks.
type simulation struct {
	scheduler.Backend
	workers []string
	tasks   int
}

func (s *simulation) Run(_ context.Context, set scheduler.TaskSet) error {
	for _, t := range set.Tasks {
		r := &task.Result{Partition: t.Partition, Worker: s.workers[t.Partition%len(s.workers)], Version: 1, Metrics: event.Metrics{RowsOut: 1}}
		if blocks, ok := set.Stage.Output.(*operator.Blocks); ok {
			r.Sizes = make([]int64, blocks.Buckets)
			for bucket := range r.Sizes {
				r.Sizes[bucket] = 64 << 10
			}
		}
		s.tasks++
		set.Report(r, event.NodeLocal)
	}
	_, err := set.Stage.Marshal()
	return err
}

func TestDriverAtScale(t *testing.T) {
	backend := new(simulation)
	for i := range 1000 {
		backend.workers = append(backend.workers, fmt.Sprint("host", i))
	}
	graph := &plan.Graph{Capacity: plan.Capacity{Parallelism: 4000, TaskMemory: 1 << 30}, Drop: func(int64) {}}
	s := &scheduler.Scheduler{Graph: graph, Backend: backend, Publish: report.New().Observe, Count: func(map[int64]int64) {}}
	scan := func(partitions int) *plan.Node {
		schema := arrow.NewSchema([]arrow.Field{column.Field("n", arrow.PrimitiveTypes.Int64)}, nil)
		op := &operator.Scan{Source: task.Schema{Schema: schema}}
		n := graph.Source("Scan", op, schema, partitions, 1e12)
		for p := range partitions {
			op.Partitions = append(op.Partitions, sdk.Partition{Spec: make([]byte, 100), Path: fmt.Sprintf("/warehouse/events/part-%d", p)})
			n.Hosts = append(n.Hosts, []sdk.Location{{Host: backend.workers[p%1000]}, {Host: backend.workers[(p+1)%1000]}, {Host: backend.workers[(p+2)%1000]}})
		}
		return n
	}
	for _, c := range []struct {
		name  string
		root  *plan.Node
		tasks int
	}{{"scan", scan(100_000), 100_000}, {"shuffle", graph.Deal(scan(10_000), 2_000), 12_000}} {
		start := time.Now()
		backend.tasks = 0
		err := s.Run("count", "", func(j *scheduler.Job) error {
			_, err := j.CountRows(t.Context(), c.root)
			return err
		})
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		t.Logf("%s: %v, %d MB taken from the system so far", c.name, time.Since(start), memory.Sys/1e6)
		if err != nil || backend.tasks != c.tasks || memory.Sys > 1e9 {
			t.Errorf("%s: ran %d tasks of %d in %d bytes: %v", c.name, backend.tasks, c.tasks, memory.Sys, err)
		}
	}
}

package engine_test

import (
	"flag"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/sdk"
)

var leakJobs = flag.Int("jobs", 200, "how many jobs TestManyJobsLeaveNothing runs; try 10000")

// A footprint is what a process holds.
type footprint struct{ Goroutines, Descriptors, Heap, Budget, Files int }

func (r rig) footprint(folders ...string) footprint {
	runtime.GC()
	runtime.GC() // pools keep their buffers through one
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	f := footprint{Goroutines: runtime.NumGoroutine(), Heap: int(stats.HeapAlloc), Budget: int(r.MemoryUsed())}
	descriptors := must(os.Open("/dev/fd"))(r.t)
	defer descriptors.Close()
	f.Descriptors = len(must(descriptors.Readdirnames(0))(r.t))
	for _, folder := range folders {
		_ = filepath.WalkDir(folder, func(string, fs.DirEntry, error) error { // files may vanish meanwhile
			f.Files++
			return nil
		})
	}
	return f
}

// within leaves room for what pools and connections keep, and for the runtime's own tables,
// which stop growing. It is less than one goroutine or descriptor a job, and over 10,000 jobs about 50 bytes each.
func (f footprint) within(base footprint) bool {
	return f.Goroutines <= base.Goroutines+8 && f.Descriptors <= base.Descriptors+8 && f.Heap <= base.Heap+1<<19 && f.Budget == 0 && f.Files <= base.Files
}

// settled waits until the datasets that are garbage have freed their blocks, and done agrees.
func (r rig) settled(done func(footprint) bool, folders ...string) footprint {
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if f := r.footprint(folders...); done(f) || time.Now().After(deadline) {
			return f
		}
	}
}

func TestManyJobsLeaveNothing(t *testing.T) {
	spill, out, ctx := t.TempDir(), filepath.Join(t.TempDir(), "out"), t.Context()
	// It has no report, which would rightly grow with every job.
	r := rig{Engine: must(engine.New(engine.Options{Parallelism: 2, TempDir: spill, PluginPath: []string{}}))(t), t: t}
	defer r.Close()
	const jobsARound = 10
	round := func() {
		pairs := r.pairs("", 100, 10, 3)
		sums := engine.ReduceByKey(pairs, add).Persist(engine.Disk)
		same(t, "sums", r.count(sums), 10)
		same(t, "joined", r.count(engine.Join(pairs, sums)), 100)
		same(t, "sorted", r.count(engine.SortByKey(pairs, engine.Partitions(2)).Persist(engine.Memory)), 100)
		same(t, "kept", r.count(pairs.Repartition(2).LocalCheckpoint()), 100)
		same(t, "written", sums.Write(ctx, engine.Sink{URL: out, Mode: sdk.ModeOverwrite}), nil)
		read := engine.Read[engine.Pair[int, int]](ctx, r.Engine, engine.Source{URL: out})
		same(t, "read", r.count(read.Distinct()), 10)
		same(t, "taken", len(must(read.Take(ctx, 1))(t)), 1)
		for _, err := range read.All(ctx) {
			same(t, "iterated", err, nil)
			break
		}
		fails(t, read.Select("1 / (key - key)").Print(ctx, io.Discard, "csv"), "zero")
		_, err := engine.Map(read, func(engine.Pair[int, int]) int { panic("oh no") }).Count(ctx)
		fails(t, err, "oh no")
	}
	for range 5 {
		round()
	}
	var last footprint
	base := r.settled(func(f footprint) bool {
		steady := f.Budget == 0 && f.Files == last.Files
		last = f
		return steady
	}, spill, out)
	for range *leakJobs / jobsARound {
		round()
	}
	end := r.settled(func(f footprint) bool { return f.within(base) }, spill, out)
	if t.Logf("before %d jobs: %+v; after: %+v", *leakJobs, base, end); !end.within(base) {
		t.Error("the process has grown")
	}
}

package engine_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/headwater/headwater/engine"
)

func TestPersistAtEveryLevel(t *testing.T) {
	for _, level := range []engine.Level{engine.Memory, engine.MemoryAndDisk, engine.Disk, {Memory: true, Compressed: true, Replicas: 2}, {Disk: true, Compressed: true}} {
		r := newRig(t, engine.Options{})
		d := r.ints("d", 30_000, 3)
		later := d.Where("value < 10")
		r.count(later)
		d.Persist(level) // after a plan has gone around it
		r.worked("d", 3, 0)
		r.count(later)
		same(t, "rows", must(d.Collect(t.Context()))(t), upTo(30_000))
		r.worked("d", 6, 3)
		same(t, "memory in use", r.MemoryUsed() > 0, level.Memory)
		fails(t, d.Persist(engine.Level{Memory: true, Disk: true, Compressed: true}).Err(), "persist_test.go:", "without being unpersisted")
		r.count(d.Unpersist())
		r.worked("d", 9, 3)
		same(t, "memory in use", r.MemoryUsed(), 0)
	}
}

// noise is like ints, but its values take all of their eight bytes in a block.
func (r *rig) noise(name string, n, partitions int) engine.Dataset[int] {
	return engine.Map(r.ints("", n, partitions), func(i int) int { return i * 0x1e3779b97f4a7c15 }).Named(name)
}

func TestLeastRecentlyUsedGoesFirst(t *testing.T) {
	r := newRig(t, engine.Options{Memory: engine.MinMemory})
	cache := func(name string) engine.Dataset[int] { return r.noise(name, 50_000, 1).Persist(engine.Memory) }
	a, b, c := cache("a"), cache("b"), cache("c")
	for _, d := range []engine.Dataset[int]{a, b, a, c, a, b} {
		r.count(d)
	}
	r.worked("a", 1, 2)
	r.worked("b", 2, 0)
}

func TestWhatDoesNotFitIsReportedOrSpilled(t *testing.T) {
	r := newRig(t, engine.Options{Memory: engine.MinMemory, Parallelism: 1})
	dropped, spilled := r.noise("dropped", 300_000, 3).Persist(engine.Memory), r.noise("spilled", 300_000, 3).Persist(engine.MemoryAndDisk)
	r.count(dropped)
	same(t, "rows", r.count(dropped), 300_000)
	r.worked("dropped", 5, 1)
	same(t, "not cached", r.Datasets["dropped"].NotCached, 4)
	r.count(spilled)
	same(t, "rows", must(spilled.Collect(t.Context()))(t), must(dropped.Collect(t.Context()))(t))
	r.worked("spilled", 3, 3)
	same(t, "spilled", r.SpilledBytes > 0, true)
}

func TestExecutionTakesFromTheCacheAndThenSpills(t *testing.T) {
	r := newRig(t, engine.Options{Memory: engine.MinMemory})
	cached := r.noise("cached", 100_000, 1).Persist(engine.Memory)
	r.count(cached)
	// One key holds half of the rows.
	skewed := engine.Map(r.ints("", 400_000, 4), func(i int) engine.Pair[int, int] { return engine.KV(i*(i%2), i) })
	sorted := must(engine.SortByKey(skewed).Collect(t.Context()))(t)
	same(t, "sorted, and stable", len(sorted) == 400_000 && slices.IsSortedFunc(sorted, func(a, b engine.Pair[int, int]) int {
		return (a.Key-b.Key)*1_000_000 + a.Value - b.Value
	}), true)
	same(t, "groups", r.count(engine.ReduceByKey(engine.PartitionBy(skewed, engine.Hash(1)), add)), 200_001)
	same(t, "joined", r.count(skewed.Join(r.pairs("", 500_000, 500_000, 4), engine.JoinOn{By: []string{"key"}, Type: "full", Suffix: "2"})), 400_000+299_999)
	same(t, "matched", r.count(r.pairs("", 1000, 1000, 1).Join(skewed, engine.JoinOn{By: []string{"key"}, Type: "semi"})), 501)
	same(t, "spilled", r.SpilledBytes > 5<<20, true)
	r.count(cached)
	r.worked("cached", 2, 0)
}

// More files are damaged than a task or a stage has attempts.
func TestDamagedSpillFilesAreRecomputed(t *testing.T) {
	for name, damage := range map[string]func(path string){
		"flipped":        func(path string) { flipByte(t, path) },
		"zeroed":         func(path string) { must(0, os.WriteFile(path, make([]byte, must(os.Stat(path))(t).Size()), 0o600))(t) },
		"deleted":        func(path string) { must(0, os.Remove(path))(t) },
		"folder deleted": func(path string) { must(0, os.RemoveAll(filepath.Dir(path)))(t) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			e := must(engine.New(engine.Options{Memory: engine.MinMemory, TempDir: dir}))(t)
			defer e.Close()
			cached := engine.Parallelize(e, upTo(1_000_000), 12).Persist(engine.Disk)
			for _, d := range []engine.Dataset[int]{cached.Coalesce(1), cached.Repartition(1)} {
				must(d.Count(t.Context()))(t)
				files := must(filepath.Glob(filepath.Join(dir, "headwater-spill-*", "*")))(t)
				same(t, "private", len(files) >= 12 && must(os.Stat(filepath.Dir(files[0])))(t).Mode().Perm() == 0o700, true)
				for _, file := range files {
					damage(file)
				}
				same(t, "sum", must(d.Reduce(t.Context(), add))(t), 999_999*500_000)
			}
		})
	}
}

func TestTheNextEngineSweepsAfterACrash(t *testing.T) {
	dir := t.TempDir()
	living := must(engine.New(engine.Options{TempDir: dir}))(t)
	defer living.Close()
	must(engine.Parallelize(living, upTo(10), 1).Persist(engine.Disk).Count(t.Context()))(t)
	own := must(filepath.Glob(filepath.Join(dir, "*")))(t)
	must(0, os.CopyFS(own[0]+"0", os.DirFS(own[0])))(t) // a folder that no process has locked
	must(0, must(engine.New(engine.Options{TempDir: dir}))(t).Close())(t)
	same(t, "folders", must(filepath.Glob(filepath.Join(dir, "*")))(t), own)
}

func flipByte(t *testing.T, path string) {
	data := must(os.ReadFile(path))(t)
	data[len(data)/2] ^= 1
	must(0, os.WriteFile(path, data, 0o600))(t)
}

func TestCheckpointIsWrittenInThePassThatComputesIt(t *testing.T) {
	r := newRig(t, engine.Options{CheckpointDir: t.TempDir()})
	d := engine.PartitionBy(r.pairs("input", 1000, 10, 4), engine.Hash(3)).Named("saved")
	later := d.Where("key = 1")
	same(t, "rows", r.count(later), 100)
	d.Checkpoint()
	same(t, "first row", len(must(later.OnlyPartitions(0).Limit(0).Union(d.OnlyPartitions(1)).Take(t.Context(), 1))(t)), 1)
	r.worked("saved", 6, 0)

	r.DropBlocks(func(int64, int) bool { return true })
	same(t, "rows", r.count(later), 100)
	r.worked("saved", 6, 0)
	p := r.properties(d)
	same(t, "what is left", []any{p.Compute, len(p.Dependencies), p.Partitioner}, []any{"Checkpoint", 0, "hash(key)"})
	same(t, "reported", r.Datasets["saved"].Checkpoint, d.CheckpointURL())

	other := newRig(t, engine.Options{})
	same(t, "read again", must(engine.Read[engine.Pair[int, int]](t.Context(), other.Engine, engine.Source{URL: d.CheckpointURL()}).Collect(t.Context()))(t), must(d.Collect(t.Context()))(t))
	fails(t, other.ints("", 1, 1).Checkpoint().Err(), "--checkpoint-dir")
}

func TestADamagedCheckpointIsNeverRead(t *testing.T) {
	r := newRig(t, engine.Options{CheckpointDir: t.TempDir()})
	for pattern, c := range map[string]struct {
		damage func(string)
		want   string
	}{
		"part-00001*": {func(path string) { flipByte(t, path) }, "damaged: part-00001"},
		"part-00000*": {func(path string) { must(0, os.Truncate(path, 500))(t) }, "damaged: part-00000"},
		"_manifest*":  {func(path string) { flipByte(t, path) }, "damaged: _manifest.json"},
		"_*":          {func(path string) { must(0, os.Remove(path))(t) }, "no complete checkpoint"},
	} {
		d := r.ints("", 1000, 2).Checkpoint()
		r.count(d)
		c.damage(must(filepath.Glob(filepath.Join(d.CheckpointURL(), pattern)))(t)[0])
		_, err := engine.Read[int](t.Context(), r.Engine, engine.Source{URL: d.CheckpointURL()}).Collect(t.Context())
		fails(t, err, d.CheckpointURL(), c.want)
	}
}

func TestLocalCheckpointSpillsAndIsNeverRecomputed(t *testing.T) {
	r := newRig(t, engine.Options{Memory: engine.MinMemory})
	d := r.ints("d", 300_000, 3).Persist(engine.Memory).LocalCheckpoint()
	r.count(d)
	r.count(r.ints("other", 300_000, 3).Persist(engine.Memory))
	same(t, "rows", must(d.Unpersist().Collect(t.Context()))(t), upTo(300_000))
	r.worked("d", 3, 3)
	r.DropBlocks(func(_ int64, partition int) bool { return partition == 1 })
	_, err := d.Count(t.Context())
	fails(t, err, "partition 1 of the dataset d is lost", "local checkpoint")
}

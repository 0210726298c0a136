package engine_test

import (
	"slices"
	"testing"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/engine/event"
)

// lastStage returns a function that tells the rows that each task of the latest stage read, the most first.
func (r rig) lastStage() func() []int64 {
	var rows []int64
	r.Subscribe(func(happened event.Event) {
		switch e := happened.(type) {
		case event.StageStarted:
			rows = nil
		case event.TaskEnded:
			rows = append(rows, e.RowsIn)
		}
	})
	return func() []int64 {
		slices.SortFunc(rows, func(a, b int64) int { return int(b - a) })
		return rows
	}
}

func TestAHeavyKeyOfAJoinIsSplit(t *testing.T) {
	type fact struct{ Key, Value int64 }
	type dimension struct{ ID, Label int64 }
	const rows, keys = 1 << 20, 1 << 14
	facts, dimensions := make([]fact, rows), make([]dimension, keys)
	for i := range facts {
		facts[i].Key = int64(i % 2 * (i / 2 % keys)) // half are 0
	}
	for i := range dimensions {
		dimensions[i].ID = int64(i)
	}
	for _, c := range []struct {
		name, kind     string
		persist, split bool
		rows           int
	}{
		{"inner", "inner", false, true, rows},
		{"left", "left", false, true, rows},
		{"semi", "semi", false, true, rows},
		{"anti", "anti", false, true, 0},
		// Each part would emit the right's rows that it did not match itself.
		{"full", "full", false, false, rows},
		// A cache can observe which partition a row is in.
		{"persisted", "inner", true, false, rows},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, engine.Options{})
			r.LimitBroadcasts(0)
			tasks := r.lastStage()
			joined := engine.Parallelize(r.Engine, facts, 16).Select("*").Join(engine.Parallelize(r.Engine, dimensions, 2).Select("*"), engine.JoinOn{By: []string{"key = id"}, Type: c.kind})
			if c.persist {
				joined = joined.Persist(engine.MemoryAndDisk)
			}
			same(t, "rows", r.count(joined), c.rows)
			if most := tasks()[0]; c.split && most > rows/4 || !c.split && most < rows/2 {
				t.Errorf("the tasks read %v rows", tasks())
			}
			r.End(nil)
			same(t, "advice on skew", slices.ContainsFunc(r.Advice, func(a event.Advice) bool { return a.Trouble == event.Skew }), !c.split)
		})
	}
}

func TestTinyShufflePartitionsAreMerged(t *testing.T) {
	for asked, working := range map[int]int{0: 1, 8: 8} {
		r := newRig(t, engine.Options{})
		tasks := r.lastStage()
		var options []engine.ShuffleOption
		if asked > 0 {
			options = append(options, engine.Partitions(asked))
		}
		// The plan expects megabytes, and combining leaves a thousand rows a map.
		same(t, "groups", r.count(r.pairs("", 1<<19, 1000, 4).Aggregate([]string{"key"}, []string{"count(*) AS n"}, options...)), 1000)
		planned := len(tasks())
		if got := len(slices.DeleteFunc(tasks(), func(rows int64) bool { return rows == 0 })); got != working || planned < 4 {
			t.Errorf("with %d partitions asked for, %d of %d had rows", asked, got, planned)
		}
	}
}

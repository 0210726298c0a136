package engine_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/internal/enginetest"
)

var pipelines = flag.Int("pipelines", 40, "how many random pipelines to run")

func TestOperators(t *testing.T) {
	enginetest.Operators(t, newRig(t, engine.Options{}).Engine, 24)
}

// Every seed draws a pipeline and a configuration, and loses blocks while it runs.
func TestRandomPipelines(t *testing.T) {
	for seed := range uint64(*pipelines) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, dir := rand.New(rand.NewPCG(seed, 2)), t.TempDir()
			t.Setenv("HEADWATER_TRANSPORT", []string{"", "ipc"}[random.IntN(2)])
			r := newRig(t, engine.Options{Parallelism: 1 + random.IntN(4), Memory: []int64{engine.MinMemory, 1 << 30}[random.IntN(2)], CheckpointDir: dir})
			if random.IntN(2) == 0 {
				r.LimitBroadcasts(int64(random.IntN(3)) * 20_000)
			}
			size := []int{0, 30, 500, 500, 3000, 3000, 20_000}[random.IntN(7)]
			tables := []enginetest.Table{enginetest.NewTable(r.Engine, random, "a", size), enginetest.NewTable(r.Engine, random, "b", 1+size/2)}
			if file := filepath.Join(dir, "b"); random.IntN(2) == 0 {
				if err := tables[1].Write(t.Context(), engine.Sink{URL: file}); err != nil {
					t.Fatal(err)
				}
				tables[1].Dataset = engine.Read[enginetest.Record](t.Context(), r.Engine, engine.Source{URL: file, MinPartitions: random.IntN(6)})
			}
			tables = enginetest.Grow(random, tables, 2+random.IntN(6))

			losses, chaos := 0, rand.New(rand.NewPCG(seed, 3))
			r.Subscribe(func(happened event.Event) {
				if _, ok := happened.(event.TaskEnded); ok && losses > 0 && chaos.IntN(6) == 0 {
					losses--
					r.DropBlocks(func(int64, int) bool { return chaos.IntN(3) == 0 })
				}
			})
			for _, at := range []int{len(tables) - 1, random.IntN(len(tables)), len(tables) - 1} {
				if losses = random.IntN(3); random.IntN(4) == 0 {
					tables[random.IntN(len(tables))].Checkpoint()
				}
				// The one permitted failure: rows that do not repeat, lost in mid-delivery.
				if lossy, err := losses > 0, tables[at].Verify(t.Context()); err != nil && (!lossy || !strings.Contains(err.Error(), "after some had been delivered")) {
					t.Fatal(err)
				}
			}
		})
	}
}

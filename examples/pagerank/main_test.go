package main

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/plugins"
)

func TestMain(m *testing.M) {
	engine.Init(plugins.Bundled()...)
	os.Exit(m.Run())
}

func TestRanksEqualThoseOfPlainLoops(t *testing.T) {
	t.Run("local checkpoints", func(t *testing.T) { checkRanks(t, engine.Options{}) })
	t.Run("reliable checkpoints", func(t *testing.T) { checkRanks(t, engine.Options{CheckpointDir: t.TempDir()}) })
}

func checkRanks(t *testing.T, options engine.Options) {
	const rounds = 12 // past two checkpoints
	degree, want := map[page]float64{}, map[page]float64{}
	for _, l := range smallWeb {
		degree[l.Source]++
		want[l.Source] = 1
	}
	for range rounds {
		received := map[page]float64{}
		for _, l := range smallWeb {
			received[l.Target] += want[l.Source] / degree[l.Source]
		}
		for p, sum := range received {
			want[p] = 1 - damping + damping*sum
		}
	}

	var out strings.Builder
	if err := run(t.Context(), options, "", rounds, 100, &out); err != nil {
		t.Fatal(err)
	}
	rows := strings.Fields(out.String())[1:]
	if len(rows) != len(want) || !strings.HasPrefix(rows[0], "3,") {
		t.Fatalf("got %q, want %d pages with page 3 first", rows, len(want))
	}
	for _, row := range rows {
		var got rank
		if _, err := fmt.Sscanf(row, "%d,%g", &got.Key, &got.Value); err != nil || math.Abs(got.Value-want[got.Key]) > 1e-12 {
			t.Errorf("got %q (%v), want the rank %g", row, err, want[got.Key])
		}
	}
}

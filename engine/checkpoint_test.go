package engine_test

import (
	"os"
	"testing"

	"github.com/headwater/headwater/engine"
)

func TestAnIncompleteCheckpointLastsAsLongAsItsEngine(t *testing.T) {
	dir := t.TempDir()
	failing := must(engine.New(engine.Options{CheckpointDir: dir, Parallelism: 1}))(t)
	_, err := engine.Map(engine.Parallelize(failing, upTo(2), 2), func(i int) int { return 1 / (1 - i) }).Checkpoint().Count(t.Context())
	fails(t, err, "divide by zero")

	r := newRig(t, engine.Options{CheckpointDir: dir})
	complete := r.ints("", 10, 2).Checkpoint()
	r.count(complete)
	same(t, "two checkpoints and a marker", len(must(os.ReadDir(dir))(t)), 3)
	must(0, failing.Close())(t)
	left := must(os.ReadDir(dir))(t)
	same(t, "what is left", []any{len(left), dir + "/" + left[0].Name()}, []any{1, complete.CheckpointURL()})
}

package engine_test

import (
	"os"
	"strings"
	"testing"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/internal/prereq"
)

// firstCheckpoint was written in format version 1, and has an empty partition.
// Every release must read it, so it is never written again.
const firstCheckpoint = "testdata/v1.checkpoint"

func TestFirstCheckpointStillReads(t *testing.T) {
	r := newRig(t, engine.Options{})
	d := engine.Read[engine.Row](t.Context(), r.Engine, engine.Source{URL: firstCheckpoint})
	var got strings.Builder
	if err := d.Print(t.Context(), &got, "jsonl"); err != nil {
		t.Fatal(err)
	}
	same(t, "rows", got.String(), string(must(os.ReadFile("testdata/v1.jsonl"))(t)))
	same(t, "partitions", len(r.properties(d).Partitions), 2)
}

func TestPyArrowOpensCheckpoints(t *testing.T) {
	r := newRig(t, engine.Options{CheckpointDir: t.TempDir()})
	const script = `
import glob, sys, pyarrow as pa
old, new = (pa.concat_tables(pa.ipc.open_file(part).read_all() for part in sorted(glob.glob(folder + "/part-*"))) for folder in sys.argv[1:])
new.validate(full=True)
print(old.equals(new), new.num_columns, new["price"][2], new["record"].to_pylist())`
	copied := engine.Read[engine.Row](t.Context(), r.Engine, engine.Source{URL: firstCheckpoint}).Checkpoint()
	same(t, "rows", r.count(copied), 3)
	got := prereq.Python(t, script, firstCheckpoint, copied.CheckpointURL())
	same(t, "what PyArrow sees", string(got), "True 21 -0.01 [{'a': 1, 'b': ['x']}, None, {'a': None, 'b': None}]\n")
}

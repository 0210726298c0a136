package engine_test

import (
	"testing"

	"github.com/headwater/headwater/engine"
)

func TestSpellingsOfOneColumn(t *testing.T) {
	one := newRig(t, engine.Options{}).ints("", 1, 1)
	both := one.Select("1 AS a", "2 AS A")
	fails(t, both.Union(one.Select("3 AS a", "4 AS b")).Err(), "needs the same columns")
	fails(t, one.Derive("1 AS value", "2 AS VALUE").Err(), "value and VALUE are the same column")
	fails(t, one.Rename(map[string]string{"value": "a", "VALUE": "b"}).Err(), "VALUE and value are the same column")

	rows := must(both.Union(one.Select("4 AS A", "3 AS a")).Derive("-a AS a", "A * 10 AS A").Collect(t.Context()))(t)
	same(t, "rows", rows, []engine.Row{{"a": int32(-1), "A": int32(20)}, {"a": int32(-3), "A": int32(40)}})
}

func TestFileNamesEndWhereRowsAreStored(t *testing.T) {
	r := newRig(t, engine.Options{})
	read := func() engine.Dataset[string] {
		return engine.Read[string](t.Context(), r.Engine, engine.Source{URL: "testdata/v1.jsonl", Format: "text"})
	}
	const condition, why = "input_file_name() LIKE '%v1.jsonl'", "derive a column from it before that"
	same(t, "rows", r.count(read().Union(read()).Where(condition)), 6)
	fails(t, read().Union(read().Persist(engine.Memory)).Where(condition).Err(), why)

	lines := read()
	filtered := lines.Where(condition)
	lines.Persist(engine.Memory)
	_, err := filtered.Count(t.Context())
	fails(t, err, why)
}

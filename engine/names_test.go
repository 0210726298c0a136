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

package enginetest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/headwater/headwater/engine"
)

// A Table is a dataset beside the rows that it should have.
type Table struct {
	engine.Dataset[Record]
	Want []Record
	// Ordered says that the rows must come in this order.
	Ordered bool
	// Recipe tells how it was made.
	Recipe string
}

// A Step makes a table of one or two others, with arguments drawn at random.
type Step func(random *rand.Rand, a, b Table) Table

// Steps has every operator that a backend can run, by name.
var Steps = map[string]Step{
	"filter": filter, "derive": derive, "explode": explode, "aggregate": aggregate, "join": join, "union": union,
	"distinct": distinct, "keep first": keepFirst, "sort": sort, "top": top, "place": place, "persist": persist,
	"map": mapRows, "reduce by key": reduceByKey,
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (a Table) then(d engine.Any, want []Record, format string, args ...any) Table {
	return Table{Dataset: engine.As[Record](d), Want: want, Recipe: a.Recipe + "." + fmt.Sprintf(format, args...)}
}

func keep(rows []Record, test func(Record) bool) []Record {
	return slices.DeleteFunc(slices.Clone(rows), func(r Record) bool { return !test(r) })
}

func filter(random *rand.Rand, a, _ Table) Table {
	type condition struct {
		text string
		test func(Record) bool
	}
	c := pick(random,
		condition{"v > -50", func(r Record) bool { return r.V != nil && *r.V > -50 }},
		condition{"k IS NULL OR v < 60", func(r Record) bool { return r.K == nil || r.V != nil && *r.V < 60 }},
		condition{"k <> 3 AND s IS NOT NULL", func(r Record) bool { return r.K != nil && *r.K != 3 && r.S != nil }},
		condition{"f <> 1.5", func(r Record) bool { return r.F != nil && *r.F != 1.5 }},
		condition{"j IS NULL", func(r Record) bool { return r.J == nil }},
		condition{"v <> 0 AND 100 / v < 20", func(r Record) bool { return r.V != nil && (*r.V < 0 || *r.V > 5) }},
	)
	t := a.then(a.Where(c.text), keep(a.Want, c.test), "where(%s)", c.text)
	t.Ordered = a.Ordered
	return t
}

func derive(_ *rand.Rand, a, _ Table) Table {
	want := slices.Clone(a.Want)
	for i, r := range want {
		want[i].V, want[i].J = cmp.Or(r.V, new(int64(7))), nil
		if r.K != nil {
			want[i].J = new(int64(*r.K))
		}
	}
	return a.then(a.Derive("coalesce(v, 7) AS v", "k AS j"), want, "derive")
}

func explode(_ *rand.Rand, a, _ Table) Table {
	var want []Record
	for _, r := range a.Want {
		if r.S != nil {
			for part := range strings.SplitSeq(*r.S, "1") {
				want = append(want, Record{r.K, r.J, &part, r.F, r.V})
			}
		}
	}
	return a.then(a.Explode("split(s, '1') AS s"), want, "explode")
}

func drawKeys(random *rand.Rand) []string {
	return pick(random, []string{"k"}, []string{"j"}, []string{"s"}, []string{"k", "s"}, []string{"f", "j"}, []string{"k", "j", "s", "f"})
}

func drawPartitions(random *rand.Rand) []engine.ShuffleOption {
	return pick(random, nil, nil, []engine.ShuffleOption{engine.Partitions(pick(random, 1, 3, 4))})
}

func aggregate(random *rand.Rand, a, _ Table) Table {
	by, counting := pick(random, drawKeys(random), drawKeys(random), nil), random.IntN(2) == 0
	outputs := map[string]string{"k": "max(k)", "j": "count(*)", "s": "min(s)", "f": "max(f)", "v": "sum(v)"}
	if counting {
		outputs["k"], outputs["v"] = "count(DISTINCT v) + size(collect_list(f))", "count(DISTINCT s) + count(v)"
	}
	var compute []string
	for _, column := range columns {
		if !slices.Contains(by, column) {
			compute = append(compute, outputs[column]+" AS "+column)
		}
	}
	all := groups(a.Want, by)
	if len(by) == 0 {
		all = [][]Record{a.Want}
	}
	var want []Record
	for _, group := range all {
		r := fold(group, counting)
		for _, column := range by {
			switch first := group[0]; column {
			case "k":
				r.K = first.K
			case "j":
				r.J = first.J
			case "s":
				r.S = first.S
			case "f":
				r.F = first.F
			}
		}
		want = append(want, r)
	}
	return a.then(a.Aggregate(by, compute, drawPartitions(random)...), want, "aggregate(%v, %v)", by, compute)
}

func fold(group []Record, counting bool) Record {
	present := func(column string) []Record { return keep(group, func(r Record) bool { return r.get(column) != nil }) }
	first := func(order string) Record {
		return append(slices.SortedFunc(slices.Values(present(order[:1])), compareBy([]string{order})), Record{})[0]
	}
	r := Record{K: first("k DESC").K, J: new(int64(len(group))), S: first("s").S, F: first("f DESC").F}
	for _, row := range present("v") {
		r.V = new(*cmp.Or(r.V, new(int64)) + *row.V)
	}
	if counting {
		r.K = new(int32(len(groups(present("v"), []string{"v"})) + len(present("f"))))
		r.V = new(int64(len(groups(present("s"), []string{"s"})) + len(present("v"))))
	}
	return r
}

// maxRows keeps joins and unions from multiplying without end.
const maxRows = 60_000

func join(random *rand.Rand, a, b Table) Table {
	left := drawKeys(random)
	right := slices.Clone(left)
	if left[0] == "k" && len(left) < 3 {
		right[0] = pick(random, "k", "j") // an int joins a bigint
	}
	on := engine.JoinOn{Type: pick(random, engine.JoinTypes...), Suffix: "2", Where: pick(random, "", "", "v < v2", "v2 > 0 AND v < 90")}
	for i := range left {
		on.By = append(on.By, left[i]+" = "+right[i])
	}
	want, ok := joinRows(a.Want, b.Want, left, right, on)
	if !ok {
		return a
	}
	joined := a.Join(b, on)
	if on.Type != "semi" && on.Type != "anti" {
		joined = joined.Select("k", "j2 AS j", "coalesce(s, s2) AS s", "f", "v2 AS v")
	}
	return a.then(joined, want, "join(%s, %+v)", b.Recipe, on)
}

func joinRows(a, b []Record, left, right []string, on engine.JoinOn) (rows []Record, ok bool) {
	index, matched, work := map[key][]int{}, make([]bool, len(b)), 0
	for i, r := range b {
		if k := r.key(right); !slices.Contains(k[:len(right)], nil) {
			index[k] = append(index[k], i)
		}
	}
	pair := func(l, r Record) { rows = append(rows, Record{l.K, r.J, cmp.Or(l.S, r.S), l.F, r.V}) }
	for _, l := range a {
		found := false
		for _, i := range index[l.key(left)] {
			r := b[i]
			if work++; on.Where != "" && (l.V == nil || r.V == nil || on.Where == "v < v2" && *l.V >= *r.V || on.Where != "v < v2" && (*r.V <= 0 || *l.V >= 90)) {
				continue
			}
			if found, matched[i] = true, true; on.Type != "semi" && on.Type != "anti" {
				pair(l, r)
			}
		}
		switch {
		case len(rows) > maxRows || work > 20*maxRows:
			return nil, false
		case on.Type == "semi" && found, on.Type == "anti" && !found:
			rows = append(rows, l)
		case !found && (on.Type == "left" || on.Type == "full"):
			pair(l, Record{})
		}
	}
	for i, r := range b {
		if !matched[i] && (on.Type == "right" || on.Type == "full") {
			pair(Record{}, r)
		}
	}
	return rows, true
}

func union(_ *rand.Rand, a, b Table) Table {
	if len(a.Want)+len(b.Want) > maxRows {
		return a
	}
	return a.then(a.Union(b.Dataset), slices.Concat(a.Want, b.Want), "union(%s)", b.Recipe)
}

func firsts(rows []Record, by, order []string) (want []Record) {
	for _, group := range groups(rows, by) {
		want = append(want, slices.MinFunc(group, compareBy(order)))
	}
	return want
}

func distinct(random *rand.Rand, a, _ Table) Table {
	return a.then(a.Distinct(drawPartitions(random)...), firsts(a.Want, columns, nil), "distinct")
}

// drawOrder returns keys under which only equal rows tie.
func drawOrder(random *rand.Rand) []string {
	keys := slices.Clone(columns)
	random.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	for i := range keys {
		keys[i] += pick(random, "", " DESC", " NULLS LAST")
	}
	return keys
}

func keepFirst(random *rand.Rand, a, _ Table) Table {
	by, order := drawKeys(random), drawOrder(random)
	return a.then(a.DistinctBy(by, order...), firsts(a.Want, by, order), "first(%v, %q)", by, order)
}

func sort(random *rand.Rand, a, _ Table) Table {
	order := drawOrder(random)
	t := a.then(a.Sort(order...), slices.SortedFunc(slices.Values(a.Want), compareBy(order)), "sort(%q)", order)
	t.Ordered = true
	return t
}

func top(random *rand.Rand, a, _ Table) Table {
	t, n := sort(random, a, a), pick(random, 0, 1, 50, 3000, 100_000)
	t.Dataset, t.Want, t.Recipe = t.Limit(int64(n)), t.Want[:min(n, len(t.Want))], fmt.Sprintf("%s.limit(%d)", t.Recipe, n)
	return t
}

// place changes only which partitions the rows are in.
func place(random *rand.Rand, a, _ Table) Table {
	n, by := pick(random, 1, 3, 4, 8), drawKeys(random)
	switch random.IntN(5) {
	case 0:
		return a.then(a.Repartition(n), a.Want, "repartition(%d)", n)
	case 1:
		return a.then(a.Coalesce(n), a.Want, "coalesce(%d)", n)
	case 2:
		return a.then(a.Sample(1, 1), a.Want, "sample")
	}
	return a.then(a.RepartitionBy(by, engine.Partitions(n)), a.Want, "repartition(%v, %d)", by, n)
}

func persist(random *rand.Rand, a, _ Table) Table {
	level := pick(random, engine.Memory, engine.MemoryAndDisk, engine.Disk)
	level.Compressed, level.Replicas = random.IntN(3) == 0, pick(random, 1, 2)
	return a.then(a.Unpersist().Persist(level), a.Want, "persist(%v)", level)
}

func negate(r Record) Record {
	if r.V != nil {
		r.V = new(-*r.V)
	}
	return r
}

var negateKeyed = engine.Register("enginetest.negate", func(d engine.Dataset[Record], _ bool) engine.Dataset[Record] {
	return engine.Map(d.Filter(func(r Record) bool { return r.K != nil }), negate)
})

func mapRows(_ *rand.Rand, a, _ Table) Table {
	want := keep(a.Want, func(r Record) bool { return r.K != nil })
	for i := range want {
		want[i] = negate(want[i])
	}
	return a.then(negateKeyed(a.Dataset, true), want, "map")
}

var countByS = engine.Register("enginetest.count", func(d engine.Dataset[Record], each int64) engine.Dataset[Record] {
	ones := engine.Map(d, func(r Record) engine.Pair[*string, int64] { return engine.KV(r.S, each) })
	counts := engine.ReduceByKey(ones, func(a, b int64) int64 { return a + b })
	return engine.Map(counts, func(p engine.Pair[*string, int64]) Record { return Record{S: p.Key, J: &p.Value} })
})

func reduceByKey(_ *rand.Rand, a, _ Table) Table {
	var want []Record
	for _, group := range groups(a.Want, []string{"s"}) {
		want = append(want, Record{S: group[0].S, J: new(2 * int64(len(group)))})
	}
	return a.then(countByS(a.Dataset, 2), want, "reduce")
}

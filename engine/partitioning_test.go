package engine_test

import (
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/engine/event"
)

type intPairs = engine.Dataset[engine.Pair[int, int]]

type byRemainder struct{ Offset int }

func (b byRemainder) Partition(key, partitions int) int { return (key + b.Offset) % partitions }

func TestWhatKeepsAPartitioner(t *testing.T) {
	r := newRig(t, engine.Options{})
	d := engine.PartitionBy(r.pairs("", 100, 10, 3), engine.Hash(4))
	identity := func(p engine.Pair[int, int]) engine.Pair[int, int] { return p }
	copyAll := func(_ *engine.Task, rows iter.Seq[engine.Pair[int, int]], yield func(engine.Pair[int, int]) bool) error {
		rows(yield)
		return nil
	}
	kept := map[string]intPairs{
		"filter": d.Filter(func(engine.Pair[int, int]) bool { return true }), "where": d.Where("value > 1"),
		"mapValues": engine.MapValues(d, func(v int) int { return -v }), "sample": d.Sample(0.5, 1),
		"projection":      engine.As[engine.Pair[int, int]](d.Select("key", "value + 1 AS value")),
		"union of equals": d.Union(engine.PartitionBy(r.pairs("", 5, 5, 1), engine.Hash(4))),
		"mapPartitions":   engine.MapPartitions(d, copyAll, engine.KeepsPartitioner),
	}
	dropped := map[string]intPairs{
		"map": engine.Map(d, identity), "coalesce": d.Coalesce(2), "mapPartitions": engine.MapPartitions(d, copyAll),
		"flatMap": engine.FlatMap(d, func(p engine.Pair[int, int]) iter.Seq[engine.Pair[int, int]] {
			return slices.Values([]engine.Pair[int, int]{p})
		}),
		"new keys":     engine.As[engine.Pair[int, int]](d.Select("key + 1 AS key", "value")),
		"other unions": d.Union(engine.PartitionBy(r.pairs("", 5, 5, 1), engine.Hash(5))),
	}
	for name, d := range kept {
		same(t, name, r.properties(d).Partitioner, "hash(key)")
		r.count(d)
		before := r.Shuffles
		r.count(engine.ReduceByKey(d, add))
		same(t, "shuffles to group after "+name, r.Shuffles, before)
	}
	for name, d := range dropped {
		same(t, name, r.properties(d).Partitioner, "")
	}
}

func TestWhichSideOfAJoinMoves(t *testing.T) {
	for name, c := range map[string]struct {
		left, right          engine.Partitioner
		shuffles, partitions int
		dependencies         []string
	}{
		"equal":        {engine.Hash(4), engine.Hash(4), 0, 4, []string{"one-to-one", "one-to-one"}},
		"4 against 8":  {engine.Hash(4), engine.Hash(8), 1, 8, []string{"one-to-one", "shuffle"}},
		"equal custom": {engine.Custom(3, byRemainder{1}), engine.Custom(3, byRemainder{1}), 0, 3, []string{"one-to-one", "one-to-one"}},
		"other custom": {engine.Custom(3, byRemainder{1}), engine.Custom(3, byRemainder{2}), 1, 3, []string{"one-to-one", "shuffle"}},
		"ranges":       {engine.Range(4), engine.Hash(2), 0, 4, []string{"gather", "one-to-one"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, engine.Options{})
			joined := engine.Join(engine.PartitionBy(r.pairs("", 100, 10, 2), c.left), engine.PartitionBy(r.pairs("", 50, 25, 2), c.right))
			same(t, "rows", r.count(joined), 200)
			same(t, "further shuffles", r.Shuffles-2, c.shuffles)
			p := r.properties(joined)
			same(t, "partitions", len(p.Partitions), c.partitions)
			same(t, "dependencies", slices.Sorted(slices.Values(p.Dependencies)), c.dependencies)
		})
	}
}

func TestASideIsBroadcastIfItTurnsOutSmall(t *testing.T) {
	for copies, shuffles := range map[int]int{1: 0, 5000: 2} {
		r := newRig(t, engine.Options{})
		r.LimitBroadcasts(100_000)
		guessedSmall := engine.FlatMap(r.pairs("small", 10, 10, 2), func(p engine.Pair[int, int]) iter.Seq[engine.Pair[int, int]] {
			return slices.Values(slices.Repeat([]engine.Pair[int, int]{p}, copies))
		})
		same(t, "rows", r.count(engine.Join(r.pairs("large", 1000, 1000, 4), guessedSmall)), 10*copies)
		same(t, "shuffles", r.Shuffles, shuffles)
		r.worked("small", 2, 0)
		r.worked("large", 4, 0)
	}
}

func TestEveryRoundOfAnIterativeJobIndexesTheNarrowSide(t *testing.T) {
	r := newRig(t, engine.Options{})
	links := engine.GroupByKey(r.pairs("", 1000, 100, 2), engine.Partitions(2)).Persist(engine.Memory)
	ranks := engine.MapValues(links, func([]int) int { return 1 })
	for round := range 6 {
		joined := engine.Join(links, ranks)
		_, inputs, _ := strings.Cut(must(joined.Explain(t.Context()))(t), "├─ ")
		if probed, _, _ := strings.Cut(inputs, "\n"); strings.Contains(probed, "value2") {
			t.Fatalf("round %d looks up the ranks among the lists of links", round)
		}
		shares := engine.FlatMap(joined, func(p engine.Pair[int, engine.Both[[]int, int]]) iter.Seq[engine.Pair[int, int]] {
			return slices.Values([]engine.Pair[int, int]{{Key: p.Value.Left[0], Value: p.Value.Right}})
		})
		ranks = engine.MapValues(engine.ReduceByKey(shares, func(a, b int) int { return a + b }, engine.Partitions(2)), func(sum int) int { return sum })
	}
}

func TestDependenciesAndLocations(t *testing.T) {
	r := newRig(t, engine.Options{})
	source := engine.Read[int](t.Context(), r.Engine, engine.Source{URL: "numbers://"})
	hosts := func(d engine.Dataset[int]) (all string) {
		for _, p := range r.properties(d).Partitions {
			all += "-"
			for _, l := range p.Hosts {
				all += l.Host
			}
		}
		return all
	}
	for want, d := range map[string]engine.Dataset[int]{
		"-a-b-a-b one-to-one": source.Where("value > 1"), "-a-b-a-b-a-b-a-b range": source.Union(source), "-b-a prune": source.OnlyPartitions(3, 0),
		"-a-b many-to-one": source.Coalesce(2), "-a-a-b-b many-to-one": source.Coalesce(9), "--- shuffle": source.Repartition(3),
	} {
		same(t, "hosts and dependency", hosts(d)+" "+r.properties(d).Dependencies[0], want)
	}
	same(t, "host a's rows", must(source.Coalesce(2).OnlyPartitions(0).Collect(t.Context()))(t), slices.Concat(upTo(100), upTo(300)[200:]))
	same(t, "shuffles", r.Shuffles, 0)

	cached := source.Repartition(3).Persist(engine.Memory)
	clear(r.Locality)
	r.count(cached)
	r.count(cached)
	same(t, "levels", r.Locality, map[event.Locality]int{event.Anywhere: 4, event.NodeLocal: 3, event.ProcessLocal: 3})
}

func TestPartitionersPlaceKeys(t *testing.T) {
	r := newRig(t, engine.Options{})
	keys := func(d intPairs) [][]int {
		return must(engine.RunJob(t.Context(), d, nil, func(_ *engine.Task, rows iter.Seq[engine.Pair[int, int]]) (keys []int, _ error) {
			for p := range rows {
				keys = append(keys, p.Key)
			}
			return slices.Sorted(slices.Values(keys)), nil
		}))(t)
	}
	same(t, "custom", keys(engine.PartitionBy(r.pairs("", 6, 6, 2), engine.Custom(3, byRemainder{1}))), [][]int{{2, 5}, {0, 3}, {1, 4}})
	ranges := keys(engine.PartitionBy(r.pairs("sampled", 40_000, 40_000, 3), engine.Range(4)))
	same(t, "ranges in order", slices.Concat(ranges...), upTo(40_000))
	for _, keys := range ranges {
		if len(keys) < 8000 || len(keys) > 12_000 {
			t.Errorf("a quarter of 40000 keys is %d", len(keys))
		}
	}
	r.worked("sampled", 3, 0)
	_, err := engine.PartitionBy(r.pairs("", 6, 6, 2), engine.Custom(3, byRemainder{-1})).Count(t.Context())
	fails(t, err, "put the key 0 in partition -1 of 3")
}

func TestSampleRepeats(t *testing.T) {
	r := newRig(t, engine.Options{})
	draw := func(seed uint64) []int { return must(r.ints("", 20_000, 3).Sample(0.1, seed).Collect(t.Context()))(t) }
	first := draw(1)
	same(t, "the same seed", draw(1), first)
	if len(first) < 1800 || len(first) > 2200 || slices.Equal(first, draw(2)) {
		t.Errorf("a tenth of 20000 rows is %d, or the seed makes no difference", len(first))
	}
}

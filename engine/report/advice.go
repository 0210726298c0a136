package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/internal/plan"
	"github.com/headwater/headwater/engine/internal/units"
)

// Advice rests on rows and bytes and never on times, so a busy machine does not change it.
const (
	// A task is skewed if it reads skewRatio times the mean of the others, and skewRows at least.
	skewRatio = 3
	skewRows  = 100_000
	// hugePartition is the size from which one task of a source is worth several.
	hugePartition = 256 << 20
)

// advise adds the advice that only a run can give.
func (r *Report) advise() {
	for _, c := range r.Cache {
		r.add(c.judge())
	}
	for _, s := range r.Stages {
		if !s.Failed && s.Tasks > 0 {
			r.add(s.judge())
		}
	}
}

// add keeps the first advice on each trouble of a dataset.
func (r *Report) add(a event.Advice, ok bool) {
	if ok && !slices.ContainsFunc(r.Advice, func(b event.Advice) bool {
		return a == b || a.Dataset != "" && a.Dataset == b.Dataset && a.Trouble == b.Trouble
	}) {
		r.Advice = append(r.Advice, a)
	}
}

func (c *Cache) judge() (event.Advice, bool) {
	var missed int
	for partition, block := range c.blocks {
		if block.NoRoom || c.evicted[partition] {
			missed++
		}
	}
	return event.Advice{
		Trouble: event.CacheTooSmall, Dataset: c.Dataset,
		Finding: fmt.Sprintf("Its cache needed %s, and had no room for %s of %d. What is not kept is computed again for each reader.", units.Bytes(c.NeededBytes), units.Of(missed, "partition"), c.Partitions),
		Remedy:  "Change its step to `persist: memory_and_disk`, `select` fewer columns before it, or raise --memory.",
	}, missed > 0 && strings.HasPrefix(c.Level, "memory") && !strings.Contains(c.Level, "disk")
}

// inputs says where a stage's rows come from.
type inputs struct {
	// origin is the node whose partitions the tasks follow. If it is part of
	// no dataset, as a shuffle is not, it has the name of the first that reads it.
	origin event.Node
	heavy  []event.HeavyKey
	// works says that the stage does more than pass rows on, and coalesced that the user set its width.
	works, coalesced bool
}

func (s *Stage) inputs() (in inputs) {
	var reader int64
	for _, n := range s.started.Nodes {
		if len(n.Inputs) == 0 && n.Partitions > in.origin.Partitions {
			in.origin, reader = n, n.ID
		} else if in.origin.Dataset == "" && slices.Contains(n.Inputs, reader) {
			in.origin.Dataset, reader = n.Dataset, n.ID
		}
		if len(n.HeavyKeys) > 0 && (in.heavy == nil || n.HeavyKeys[0].Share > in.heavy[0].Share) {
			in.heavy = n.HeavyKeys
		}
		in.works = in.works || n.Label != "" && n.Stage == 0
		in.coalesced = in.coalesced || n.Dependency == plan.ManyToOne.String()
	}
	return in
}

func (s *Stage) judge() (a event.Advice, ok bool) {
	var largest attempt
	for _, t := range s.attempts {
		if t.err == nil && t.rows > largest.rows {
			largest = t
		}
	}
	in := s.inputs()
	shuffled, sourced := in.origin.Dependency == plan.Shuffled.String(), in.origin.Stage == 0
	skewed := s.Tasks > 1 && largest.rows >= skewRows && largest.rows*int64(s.Tasks-1) >= skewRatio*(s.RowsIn-largest.rows)
	// One task of many is no trouble while the other cores have as much to do.
	fairShare := s.RowsIn / int64(max(s.started.Parallelism, 1))
	switch {
	case in.coalesced || !shuffled && !sourced:
	case skewed && largest.rows > fairShare*3/4 && in.heavy != nil:
		a, ok = s.skew(largest, in.heavy), true
	case sourced && s.Tasks == in.origin.Partitions && largest.rows > fairShare*5/4 && largest.bytes > hugePartition && 2*largest.rows > s.RowsIn:
		a, ok = event.Advice{
			Trouble: event.LargePartitions,
			Finding: fmt.Sprintf("One task of stage %d read %s of its %s, while other cores had nothing to do.", s.Number, units.Bytes(largest.bytes), units.Bytes(s.BytesIn)),
			Remedy:  fmt.Sprintf("Add `min_partitions: %d` to its read. If the source cannot be split, as a gzip file cannot, store it as several files.", 4*s.started.Parallelism),
		}, true
	case shuffled && in.works && s.BytesIn/int64(s.Tasks) > min(s.started.TaskMemory, hugePartition) && s.Tasks < s.started.Parallelism:
		a, ok = event.Advice{
			Trouble: event.LargePartitions,
			Finding: fmt.Sprintf("Stage %d has %s in %s, for %d cores with %s each.", s.Number, units.Bytes(s.BytesIn), units.Of(s.Tasks, "partition"), s.started.Parallelism, units.Bytes(s.started.TaskMemory)),
			Remedy:  fmt.Sprintf("Set `partitions: %d` in its aggregate or repartition.", max(4*int64(s.started.Parallelism), 2*s.BytesIn/hugePartition)),
		}, true
	case s.Tasks == in.origin.Partitions && len(s.hits) == 0:
		// A source may read much to give little, when it filters or no column is needed.
		a, ok = plan.TooFine(s.Tasks, s.started.Parallelism, float64(max(s.BytesIn, s.RowsIn, s.bytesRead)), shuffled)
	}
	a.Dataset = in.origin.Dataset
	return a, ok
}

func (s *Stage) skew(largest attempt, heavy []event.HeavyKey) event.Advice {
	keys := make([]string, len(heavy))
	for i, k := range heavy {
		keys[i] = fmt.Sprintf("%s (about %.0f%%)", k.Key, 100*k.Share)
	}
	return event.Advice{
		Trouble: event.Skew,
		Finding: fmt.Sprintf("One of the %d tasks of stage %d got %.0f%% of its rows. The heaviest keys: %s.", s.Tasks, s.Number, 100*float64(largest.rows)/float64(s.RowsIn), strings.Join(keys, ", ")),
		Remedy: "If those rows are not needed, add a `filter` before the step that shuffles them. Otherwise add a column to its `by`, " +
			"or leave out a `repartition` or `persist` that fixes a join's partitions, so that they can be split.",
	}
}

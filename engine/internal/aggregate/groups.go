package aggregate

import (
	"context"

	"github.com/headwater/headwater/engine/internal/simd"
	"github.com/headwater/headwater/sdk/column"
)

// Groups says which group each row of a batch is in.
type Groups struct {
	IDs []int32
	// Count is how many groups there are so far.
	Count int
	// Task ends with the task. An accumulator that runs a user's function then fails.
	Task context.Context

	sizes   []int64         // of each, in this batch; worked out once for all who count
	members []column.Bitmap // likewise, for all who use them
	chosen  column.Bitmap
}

func (g *Groups) set(ids []int32, count int) *Groups {
	g.IDs, g.Count, g.sizes, g.members = ids, count, g.sizes[:0], g.members[:0]
	return g
}

// With very few groups, a pass of vector instructions for each beats one pass that goes row by row.
const maskedGroups = 8

func (g *Groups) masked() bool {
	return simd.Enabled && g.Count <= maskedGroups && len(g.IDs) >= 32*g.Count
}

// rowsOf returns the rows of a group whose values, if any are given, are not null.
func (g *Groups) rowsOf(id int, values *column.Vector) column.Bitmap {
	if len(g.members) == 0 {
		g.members = column.Resize(g.members, g.Count)
		for id := range int32(g.Count) {
			g.members[id] = simd.Between(g.members[id], g.IDs, id, id)
		}
	}
	if values == nil || !values.HasNulls() {
		return g.members[id]
	}
	g.chosen = append(g.chosen[:0], g.members[id]...)
	g.chosen.And(values.Valid)
	return g.chosen
}

// With few groups, neighbouring rows are often in the same one, and each
// addition would wait for the last. So each group gets a sum for each of eight
// lanes, which rows take in turn.
const (
	fewGroups = 64
	laneCount = 8
)

type lanes[T int64 | float64] [fewGroups * laneCount]T

func (g *Groups) few() bool { return g.Count <= fewGroups && len(g.IDs) >= 8*laneCount*g.Count }

func lane(id int32, turn int) int { return int(id&(fewGroups-1))*laneCount + turn }

func (l *lanes[T]) add(ids []int32, values []T) {
	for ; len(values) >= laneCount && len(ids) >= laneCount; ids, values = ids[laneCount:], values[laneCount:] {
		l[lane(ids[0], 0)] += values[0]
		l[lane(ids[1], 1)] += values[1]
		l[lane(ids[2], 2)] += values[2]
		l[lane(ids[3], 3)] += values[3]
		l[lane(ids[4], 4)] += values[4]
		l[lane(ids[5], 5)] += values[5]
		l[lane(ids[6], 6)] += values[6]
		l[lane(ids[7], 7)] += values[7]
	}
	for i, x := range values {
		l[lane(ids[i], i)] += x
	}
}

// totals returns the sum of each of the first groups, in the memory of l.
func (l *lanes[T]) totals(count int) []T {
	for id := range count {
		var total T
		for _, x := range l[id*laneCount:][:laneCount] {
			total += x
		}
		l[id] = total
	}
	return l[:count]
}

// run is how many rows have their states fetched from memory together.
const run = 128

// run returns the groups of a run of rows, and starts to fetch the 8-byte states of the next.
func (g *Groups) run(from int, states []byte) []int32 {
	to := min(from+run, len(g.IDs))
	column.Prefetch(states, 8, g.IDs[to:min(to+run, len(g.IDs))])
	return g.IDs[from:to]
}

// addSizes adds the rows in each group to its count.
func (g *Groups) addSizes(counts []int64) {
	switch {
	case g.Count == 1:
		counts[0] += int64(len(g.IDs))
	case !g.few():
		for from := 0; from < len(g.IDs); from += run {
			for _, id := range g.run(from, column.Cast[byte](counts)) {
				counts[id]++
			}
		}
	default:
		if len(g.sizes) == 0 {
			var l lanes[int64]
			for i, id := range g.IDs {
				l[lane(id, i%laneCount)]++
			}
			g.sizes = append(g.sizes, l.totals(g.Count)...)
		}
		for id, size := range g.sizes {
			counts[id] += size
		}
	}
}

// present drops the rows whose value is null.
type present struct {
	rows   []int32
	groups Groups
	values *column.Vector
}

func (p *present) of(groups *Groups, values *column.Vector) (*Groups, *column.Vector) {
	if !values.HasNulls() {
		return groups, values
	}
	if p.values == nil || p.values.Type != values.Type {
		p.values = column.New(values.Type)
	}
	whole := *values
	whole.Valid = nil
	groups = p.groupsOf(groups, values)
	return groups, p.values.Take(&whole, p.rows)
}

func (p *present) groupsOf(groups *Groups, values *column.Vector) *Groups {
	if values == nil || !values.HasNulls() {
		return groups
	}
	p.rows = values.Valid.Rows(p.rows, values.Len)
	ids := column.Resize(p.groups.IDs[:0], len(p.rows))
	column.Gather(column.Cast[byte](ids), column.Cast[byte](groups.IDs), 4, p.rows)
	return p.groups.set(ids, groups.Count)
}

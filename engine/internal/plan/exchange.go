package plan

import (
	"slices"

	"github.com/headwater/headwater/engine/internal/task"
)

// An Exchange is how partitions read the buckets of a shuffle, or of a join's two.
//
// The count of partitions is fixed when the plan is made. Unless the exchange is
// pinned, what each reads is settled when the maps have run: small buckets go
// together, leaving some partitions empty, and a join's huge bucket is split.
type Exchange struct {
	shuffles   []*Shuffle
	partitions int
	byMap      bool
	layout     *layout
	splittable []bool

	slices [][][]task.Slice // by side and partition, once settled
}

// A layout says whether an exchange follows its partitioner. It stands apart so
// that a partitioner keeps no shuffle alive.
type layout byte

const (
	open    layout = iota
	pinned         // each partition has an equal run of buckets
	adapted        // too late to pin
)

func (l *layout) pin() bool {
	if *l == open {
		*l = pinned
	}
	return *l == pinned
}

func exchangeOf(partitions int, l layout, shuffles ...*Shuffle) *Exchange {
	return &Exchange{shuffles: shuffles, partitions: partitions, layout: &l}
}

// byMaps returns the exchange in which partition i is map i.
func byMaps(s *Shuffle) *Exchange {
	e := exchangeOf(len(s.maps), pinned, s)
	e.byMap = true
	return e
}

// A unit is some rows that go to one partition: a slice of each side.
type unit struct {
	sides []task.Slice
	size  int64
	whole bool // not one part of a split bucket
}

// slicesOf returns the pieces of each partition. The maps must have run.
func (g *Graph) slicesOf(e *Exchange, side int) [][]task.Slice {
	if s := e.shuffles[0]; s.enough > 0 {
		maps, _ := g.prefix(s)
		return [][]task.Slice{{{To: 1, EndMap: maps}}}
	}
	if e.byMap {
		return nil
	}
	if e.slices == nil {
		e.settle(min(pieceBytes, g.TaskMemory/8))
	}
	return e.slices[side]
}

func (e *Exchange) settle(pieceSize int64) {
	if *e.layout == open && e.partitions > 1 {
		*e.layout = adapted
	}
	var total, placed int64
	for _, s := range e.shuffles {
		for _, size := range s.sizes {
			total += size
		}
	}
	fair := max(total/int64(e.partitions)+1, tinyBytes)
	buckets, pieces := e.shuffles[0].buckets, make([][]unit, e.partitions)
	for bucket := range buckets {
		for _, u := range e.units(bucket, fair) {
			partition := bucket / (buckets / e.partitions)
			if *e.layout == adapted {
				partition = min(int((placed+u.size/2)/fair), e.partitions-1)
			}
			placed += u.size
			if n := len(pieces[partition]); n > 0 && pieces[partition][n-1].absorb(u, pieceSize) {
				continue
			}
			pieces[partition] = append(pieces[partition], u)
		}
	}
	e.slices = make([][][]task.Slice, len(e.shuffles))
	for side := range e.slices {
		e.slices[side] = make([][]task.Slice, e.partitions)
		for partition, units := range pieces {
			for _, u := range units {
				e.slices[side][partition] = append(e.slices[side][partition], u.sides[side])
			}
		}
	}
}

// absorb extends u by the next bucket, if they are small together.
func (u *unit) absorb(next unit, limit int64) bool {
	if !u.whole || !next.whole || u.size > 0 && next.size > 0 && u.size+next.size > limit {
		return false
	}
	for side := range u.sides {
		u.sides[side].To = next.sides[side].To
	}
	u.size += next.size
	return true
}

// units returns a bucket whole, or in parts if it is more than a fair share of the work.
func (e *Exchange) units(bucket int, fair int64) []unit {
	all, largest := unit{whole: true}, 0
	for side, s := range e.shuffles {
		all.sides = append(all.sides, task.Slice{From: bucket, To: bucket + 1, EndMap: len(s.maps)})
		if all.size += s.sizes[bucket]; s.sizes[bucket] > e.shuffles[largest].sizes[bucket] {
			largest = side
		}
	}
	maps := len(e.shuffles[largest].maps)
	parts := min(int(e.shuffles[largest].sizes[bucket]/fair)+1, maps)
	if *e.layout != adapted || parts < 2 || e.splittable == nil || !e.splittable[largest] {
		return []unit{all}
	}
	units := make([]unit, parts)
	for i := range units {
		units[i] = unit{sides: slices.Clone(all.sides), size: all.size / int64(parts)}
		units[i].sides[largest].FirstMap, units[i].sides[largest].EndMap = i*maps/parts, (i+1)*maps/parts
	}
	return units
}

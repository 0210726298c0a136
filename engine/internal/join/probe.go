package join

import (
	"math"

	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/engine/internal/keys"
	"github.com/headwater/headwater/engine/internal/simd"
	"github.com/headwater/headwater/sdk/column"
)

// A Prober looks up batches of keys in a [Table]. It serves one goroutine, and
// does not outlive the table's next Build.
type Prober struct {
	table            *Table
	cursor           *keys.Cursor
	words            keys.Words
	ids, rows, heads []int32
	hits, followed   column.Bitmap
	probe, build     []int32
}

// Prober returns a new prober.
func (t *Table) Prober() *Prober { return &Prober{table: t, cursor: t.hashed.Cursor()} }

// Hits returns which rows have a key that is in the table, valid until the next call.
func (p *Prober) Hits(columns []*column.Vector) column.Bitmap {
	if t, v := p.table, columns[0]; len(t.dense.cells) > 0 {
		p.ids = column.Resize(p.ids[:0], v.Len)
		simd.Ranks(p.ids, p.words.Of(v), t.dense.cells, t.dense.least)
	} else {
		p.ids = p.cursor.Find(columns)
	}
	p.hits = simd.Between(p.hits, p.ids, 0, math.MaxInt32)
	for _, v := range columns {
		if v.HasNulls() {
			p.hits.And(v.Valid)
		}
	}
	return p.hits
}

// matches returns the rows that hit, and the first build row that each matches.
func (p *Prober) matches(columns []*column.Vector) (rows, heads []int32) {
	p.rows = p.Hits(columns).Rows(p.rows, columns[0].Len)
	if heads = p.ids; len(p.rows) < len(heads) {
		p.heads = column.Resize(p.heads[:0], len(p.rows))
		heads = gather(p.heads, p.ids, p.rows)
	}
	if !p.table.inOrder {
		gather(heads, p.table.first, heads)
	}
	return p.rows, heads
}

func gather(out, values, rows []int32) []int32 {
	column.Gather(column.Cast[byte](out), column.Cast[byte](values), 4, rows)
	return out
}

// Pairs calls yield with every pair of a probe row and a build row whose keys
// are equal, a batch at a time, in the order of the probe rows. Yield may
// overwrite the slices.
func (p *Prober) Pairs(columns []*column.Vector, yield func(probe, build []int32) error) error {
	rows, heads := p.matches(columns)
	if len(rows) == 0 {
		return nil
	}
	if p.table.unique {
		return yield(rows, heads)
	}
	p.followed = p.followed.Gather(0, p.table.followed, heads)
	if p.followed.Count(len(heads)) == 0 {
		return yield(rows, heads)
	}
	p.probe, p.build = column.Resize(p.probe, block.BatchRows), column.Resize(p.build, block.BatchRows)
	probe, build, next, count := p.probe, p.build, p.table.next, 0
	column.Prefetch(column.Cast[byte](next), 4, heads)
	for i, match := range heads {
		for ; match >= 0; match = next[match] {
			if count == len(probe) {
				if err := yield(probe, build); err != nil {
					return err
				}
				count = 0
			}
			probe[count], build[count] = rows[i], match
			count++
		}
	}
	return yield(probe[:count], build[:count])
}

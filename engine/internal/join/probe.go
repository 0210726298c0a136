package join

import (
	"slices"

	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/engine/internal/keys"
	"github.com/headwater/headwater/sdk/column"
)

// A Prober looks up batches of keys in a [Table]. It serves one goroutine, and
// does not outlive the table's next Build.
type Prober struct {
	table        *Table
	cursor       *keys.Cursor
	words        keys.Words
	rows, heads  []int32
	probe, build []int32
}

// Prober returns a new prober.
func (t *Table) Prober() *Prober { return &Prober{table: t, cursor: t.hashed.Cursor()} }

// Matches returns the rows whose key is in the table, and the first build row
// that each matches. Both are valid until the next call.
func (p *Prober) Matches(columns []*column.Vector) (rows, heads []int32) {
	t, v := p.table, columns[0]
	p.rows, p.heads = column.Resize(p.rows[:0], v.Len), column.Resize(p.heads[:0], v.Len)
	rows, heads = p.rows, p.heads
	if len(t.dense.cells) > 0 {
		words := p.words.Of(v)
		if rows = t.dense.members(rows, words); v.HasNulls() {
			rows = slices.DeleteFunc(rows, func(row int32) bool { return v.IsNull(int(row)) })
		}
		for i, row := range rows {
			heads[i] = t.dense.rank(words[row])
		}
	} else {
		count := 0
		for row, id := range p.cursor.Find(columns) {
			rows[count], heads[count] = int32(row), id
			count += int(uint32(^id) >> 31)
		}
		rows = rows[:count]
	}
	if heads = heads[:len(rows)]; t.inOrder {
		return rows, heads
	}
	column.Gather(column.Cast[byte](heads), column.Cast[byte](t.first), 4, heads)
	found := 0
	for i, head := range heads { // which is -1 for a key with a null
		rows[found], heads[found] = rows[i], head
		found += int(uint32(^head) >> 31)
	}
	return rows[:found], heads[:found]
}

// Pairs calls yield with every pair of a probe row and a build row whose keys
// are equal, a batch at a time, in the order of the probe rows. Yield may
// overwrite the slices.
func (p *Prober) Pairs(columns []*column.Vector, yield func(probe, build []int32) error) error {
	rows, heads := p.Matches(columns)
	if len(rows) == 0 {
		return nil
	}
	if p.table.unique {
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

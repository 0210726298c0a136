// Package join finds the rows of one side of a join that match those of the other.
package join

import (
	"math"
	"slices"

	"github.com/headwater/headwater/engine/internal/keys"
	"github.com/headwater/headwater/engine/internal/simd"
	"github.com/headwater/headwater/sdk/column"
)

// A Table indexes the rows of the build side by key. A row with a null in its
// key matches nothing. Once built, it may be probed from many goroutines.
type Table struct {
	// Shared says that the table serves all of the probe side, and so is worth more work to build.
	Shared bool

	// Keys are numbered by dense, if they are integers close together, or else by hashed.
	dense  denseSet
	hashed keys.Table
	cursor *keys.Cursor

	first  []int32 // by key: its first row, or -1
	next   []int32 // by row: the next row with its key, or -1
	unique bool
	// followed has a bit for each row with a next. It is far likelier to be in a cache.
	followed column.Bitmap
	// inOrder says that row i has key i, so that first need not be read.
	inOrder bool

	ids, firsts []int32
	words       keys.Words
}

// RowOverhead is about the most bytes that a Table takes for each row.
const RowOverhead = 64

// Build replaces the table's contents, and keeps its memory.
func (t *Table) Build(columns []*column.Vector) {
	n := columns[0].Len
	count := t.number(columns)
	for _, v := range columns {
		for row := 0; v.HasNulls() && row < n; row++ {
			if v.IsNull(row) {
				t.ids[row] = -1
			}
		}
	}
	t.inOrder, t.unique, t.first = true, true, t.ids
	for row, id := range t.ids {
		t.inOrder = t.inOrder && id == int32(row)
	}
	if t.inOrder {
		return
	}
	t.firsts, t.next = column.Resize(t.firsts[:0], count), column.Resize(t.next[:0], n)
	t.first = t.firsts
	for id := range t.first {
		t.first[id] = -1
	}
	for row, id := range slices.Backward(t.ids) {
		if id >= 0 {
			t.next[row], t.first[id] = t.first[id], int32(row)
		} else {
			t.next[row] = -1
		}
	}
	t.followed = simd.Between(t.followed, t.next, 0, math.MaxInt32)
	t.unique = t.followed.Count(n) == 0
}

// number sets the id of each row's key, and returns how many keys there are.
func (t *Table) number(columns []*column.Vector) int {
	n := columns[0].Len
	t.ids, t.dense.cells = column.Resize(t.ids[:0], n), t.dense.cells[:0]
	if v := columns[0]; len(columns) == 1 && n > 0 && keys.WordWidth(v.Type) > 0 {
		if count, ok := t.dense.build(t.ids, t.words.Of(v), v, t.Shared); ok {
			return count
		}
	}
	if t.cursor == nil {
		t.cursor = t.hashed.Cursor()
	}
	t.cursor.Reset()
	const step = 8192
	for from := 0; from < n; from += step {
		ids, fresh := t.cursor.Insert((&column.Batch{Len: n, Columns: columns}).Slice(from, min(from+step, n)).Columns)
		if copy(t.ids[from:], ids); len(fresh) > step*99/100 { // so the rest are likely to differ too
			t.hashed.Reserve(t.hashed.Len() + n - from - len(ids))
		}
	}
	if t.Shared {
		t.hashed.Seal()
	}
	return t.hashed.Len()
}

// Size returns the bytes that the table holds.
func (t *Table) Size() int {
	return 8*len(t.dense.cells) + t.hashed.Size() + 4*(len(t.firsts)+len(t.next)+len(t.ids))
}

// Unique reports whether no two rows have the same key.
func (t *Table) Unique() bool { return t.unique }

// Distinct returns one row of each key that can match.
func (t *Table) Distinct() []int32 {
	return slices.DeleteFunc(slices.Clone(t.first), func(row int32) bool { return row < 0 })
}

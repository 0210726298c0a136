package keys

import (
	"slices"

	"github.com/headwater/headwater/engine/internal/simd"
	"github.com/headwater/headwater/sdk/column"
)

// combinations remembers the number of each combination of dictionary indices,
// so that keys made only of dictionary columns are rarely hashed.
type combinations struct {
	dictionaries []*column.Vector
	ids          []int32 // by combination
	codes        []int32 // by row

	unseen      column.Bitmap
	rows, found []int32 // rows whose combination is new, and their numbers
	columns     []*column.Vector
}

const (
	maxCombinations = 1 << 18
	unseen          = -2
	pending         = -3
)

// cover reports whether the columns have few enough combinations, and forgets
// those of other dictionaries.
func (k *combinations) cover(columns []*column.Vector) bool {
	count, same := 1, len(k.dictionaries) == len(columns)
	for i, v := range columns {
		if v.Dict == nil {
			return false
		}
		if count *= v.Dict.Len + 1; count > maxCombinations { // one more for null
			return false
		}
		same = same && k.dictionaries[i] == v.Dict
	}
	if same {
		return true
	}
	if count > 32*columns[0].Len {
		return false
	}
	k.dictionaries = k.dictionaries[:0]
	for _, v := range columns {
		k.dictionaries = append(k.dictionaries, v.Dict)
	}
	k.ids = column.Resize(k.ids[:0], count)
	for i := range k.ids {
		k.ids[i] = unseen
	}
	return true
}

func (k *combinations) encode(columns []*column.Vector) []int32 {
	first := column.Values[int32](columns[0])
	if len(columns) == 1 && !columns[0].HasNulls() {
		return first
	}
	k.codes = append(k.codes[:0], first...)
	codes := k.codes
	for at, v := range columns {
		indices, null := column.Values[int32](v)[:len(codes)], int32(v.Dict.Len)
		if at > 0 {
			simd.Affine(codes, codes, indices, null+1, 1, 0)
		}
		v.EachNull(func(i int) { codes[i] += null - indices[i] })
	}
	return codes
}

func (c *Cursor) lookUpCombinations(columns []*column.Vector, fresh *[]int32) {
	k := &c.known
	codes, ids, known := k.encode(columns), c.ids, k.ids
	column.Gather(column.Cast[byte](ids), column.Cast[byte](known), 4, codes)
	k.unseen = simd.Between(k.unseen, ids, unseen, unseen)
	rows := k.unseen.Rows(k.rows, len(ids))
	k.rows = rows[:0]
	for _, row := range rows {
		if code := codes[row]; known[code] == unseen {
			known[code] = pending
			k.rows = append(k.rows, row)
		}
	}
	if len(k.rows) == 0 {
		return
	}
	for i, v := range columns {
		if i == len(k.columns) {
			k.columns = append(k.columns, column.New(v.Type))
		}
		k.columns[i].Take(v, k.rows)
	}
	k.found = slices.Grow(k.found[:0], len(k.rows))[:len(k.rows)]
	c.fingerprint(k.columns, fresh != nil)
	c.table.slots.lookUp(k.found, &c.prints, fresh)
	for i, row := range k.rows {
		known[codes[row]] = k.found[i]
	}
	if fresh != nil {
		for i, at := range *fresh {
			(*fresh)[i] = k.rows[at]
		}
	}
	column.Gather(column.Cast[byte](ids), column.Cast[byte](known), 4, codes)
}

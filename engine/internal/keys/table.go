package keys

import (
	"slices"

	"github.com/headwater/headwater/engine/internal/simd"
	"github.com/headwater/headwater/sdk/column"
)

// A Table numbers distinct keys from zero, in the order that they first come.
// It is used through a [Cursor]. Once nothing more is inserted, any number of
// cursors may find keys in it at once. The zero value is empty.
type Table struct {
	// A key of one integer is in direct, until they prove too far apart. Any other is in slots.
	direct direct
	slots  slots
	fields []field // how a key of several columns is packed; chosen on the first batch
}

// Len returns the number of keys.
func (t *Table) Len() int { return len(t.direct.words) + t.slots.count }

// Size returns the bytes that the table holds.
func (t *Table) Size() int {
	size := 4*len(t.direct.index) + 8*len(t.direct.words) + t.slots.size()
	for _, f := range t.fields {
		if f.strings != nil {
			size += f.strings.Size()
		}
	}
	return size
}

// mostReserved is the most bytes set aside for a long key that has yet to come.
// The first keys may be far longer than the rest.
const mostReserved = 128

// Reserve makes room for about n keys, if they have proved to need a hash table.
func (t *Table) Reserve(n int) {
	if s := &t.slots; s.count > 0 && n > s.count {
		s.long = column.Resize(s.long, len(s.long)+min((len(s.long)+s.count-1)/s.count, mostReserved)*(n-s.count))[:len(s.long)]
		s.reserve(n - s.count)
	}
}

// A Cursor looks up batches of keys, whose types are the same every time.
type Cursor struct {
	table   *Table
	ids     []int32
	fresh   []int32
	prints  fingerprints
	words   Words
	encoder Encoder
	strings []*Cursor // for each field that has a table of its own
	codes   []uint64
	known   combinations
}

// Cursor returns a new cursor.
func (t *Table) Cursor() *Cursor { return &Cursor{table: t} }

// Reset empties the table, which has no other cursor, and keeps its memory.
func (c *Cursor) Reset() {
	c.table.direct.reset()
	c.table.slots.reset()
	c.known.dictionaries = c.known.dictionaries[:0]
	for _, inner := range c.strings {
		if inner != nil {
			inner.Reset()
		}
	}
}

// Insert returns the number of each row's key, and the rows whose keys were
// new, in the order of their numbers. Both are valid until the next call.
func (c *Cursor) Insert(columns []*column.Vector) (ids, fresh []int32) {
	c.fresh = c.fresh[:0]
	ids = c.lookUp(columns, &c.fresh)
	return ids, c.fresh
}

// Find returns the number of each row's key, or -1, valid until the next call.
// The cursor may remember that a key is missing, so it is not used after an Insert.
func (c *Cursor) Find(columns []*column.Vector) []int32 { return c.lookUp(columns, nil) }

func (c *Cursor) lookUp(columns []*column.Vector, fresh *[]int32) []int32 {
	c.ids = column.Resize(c.ids[:0], columns[0].Len)
	switch {
	case len(c.ids) == 0:
	case fresh == nil && c.table.Len() == 0:
		for i := range c.ids {
			c.ids[i] = -1
		}
	case c.table.slots.count == 0 && len(columns) == 1 && WordWidth(columns[0].Type) > 0 && c.lookUpDirect(columns[0], fresh):
	case c.known.cover(columns):
		c.lookUpCombinations(columns, fresh)
	default:
		c.fingerprint(columns, fresh != nil)
		c.table.slots.lookUp(c.ids, &c.prints, fresh)
	}
	return c.ids
}

// lookUpDirect reports false if the table has had to become a hash table.
func (c *Cursor) lookUpDirect(v *column.Vector, fresh *[]int32) bool {
	d, words := &c.table.direct, c.words.Of(v)
	if fresh == nil {
		d.find(c.ids, words, v)
		return true
	}
	if d.insert(c.ids, words, v, fresh) {
		return true
	}
	d.moveTo(&c.table.slots)
	return false
}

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

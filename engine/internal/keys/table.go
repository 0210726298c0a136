package keys

import "github.com/headwater/headwater/sdk/column"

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

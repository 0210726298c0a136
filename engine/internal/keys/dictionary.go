package keys

import (
	"sync"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
)

// A Lexicon merges the small dictionaries of one column, such as those of a
// file's row groups, into one that only grows. Rows from different batches can
// then be put together and stay indices. It may be used concurrently.
type Lexicon struct {
	mu     sync.Mutex
	table  Table
	cursor *Cursor
	values *column.Vector // in buffers that never move
	latest *column.Vector
}

const (
	lexiconValues = 1 << 14
	lexiconBytes  = 1 << 18
)

// translate returns the lexicon's dictionary and the index in it of each value
// of another, or nil if they might not fit.
func (l *Lexicon) translate(dictionary *column.Vector) (merged *column.Vector, indices []int32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if dictionary.Len > lexiconValues/2 || dictionary.Size() > lexiconBytes/2 {
		return nil, nil
	}
	if l.values == nil {
		l.cursor = l.table.Cursor()
		l.values = &column.Vector{Type: dictionary.Type, Offsets: make([]int32, 1, lexiconValues+1), Data: make([]byte, 0, lexiconBytes)}
	}
	if l.values.Len+dictionary.Len > lexiconValues || len(l.values.Data)+dictionary.Size() > lexiconBytes {
		return nil, nil
	}
	ids, fresh := l.cursor.Insert([]*column.Vector{dictionary})
	if len(fresh) > 0 {
		for _, row := range fresh {
			l.values.AppendBytes(dictionary.Bytes(int(row)))
		}
		l.latest = l.values.Slice(0, l.values.Len)
	}
	return l.latest, append([]int32(nil), ids...)
}

// A Translator moves one stream's vectors onto a [Lexicon].
type Translator struct {
	Lexicon *Lexicon

	from    *column.Vector
	indices []int32
	out     column.Vector
}

// Translate returns the values of v, valid until the next call and no longer than v.
func (t *Translator) Translate(v *column.Vector) *column.Vector {
	if v.Dict == nil {
		return v
	}
	if v.Dict != t.from {
		t.from = v.Dict
		t.out.Dict, t.indices = t.Lexicon.translate(v.Dict)
	}
	if t.out.Dict == nil {
		return v
	}
	t.out.Type, t.out.Len, t.out.Valid, t.out.Data = v.Type, v.Len, v.Valid, column.Resize(t.out.Data[:0], len(v.Data))
	column.Gather(t.out.Data, column.Cast[byte](t.indices), arrow.Int32SizeBytes, column.Values[int32](v))
	return &t.out
}

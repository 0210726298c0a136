package writer

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/headwater/headwater/sdk/column"
)

// A chunk gives up its dictionary past these sizes. Integers do so sooner, as
// the delta encoding is about as small and much faster.
const (
	maxDictionarySize = 1 << 20
	maxEntries        = 1 << 15
	maxIntegerEntries = 1 << 12
)

// A leaf encodes one primitive column.
type leaf struct {
	place
	file     *Writer
	physical format.Type
	// encoding is that of the pages that use no dictionary.
	encoding format.Encoding

	// suited says that each chunk starts with a dictionary, and indexing that
	// the open page uses it.
	suited, indexing bool
	dictionary       dictionary
	lastSeen         []int32 // the last page to use each entry, counted from 1

	// The open page.
	rows, count              int
	valid                    column.Bitmap // of a flat column
	definitions, repetitions []uint8       // of a nested one
	indices                  []int32
	values                   *column.Vector

	dense, converted *column.Vector
	chunk            chunk
}

// scratch is the space that the leaves of a file share, one call at a time.
type scratch struct {
	slots                     []slot
	rows                      []int32
	page, encoded, compressed []byte
}

func newLeaf(w *Writer, p place, physical format.Type, stored arrow.DataType) *leaf {
	l := &leaf{place: p, file: w, physical: physical, values: column.New(stored), converted: column.New(stored)}
	l.suited = physical != format.Boolean && physical != format.FixedLenByteArray
	switch {
	case w.Delta && (physical == format.Int32 || physical == format.Int64):
		l.encoding = format.DeltaBinaryPacked
	case w.Delta && physical == format.ByteArray:
		l.encoding = format.DeltaLengthByteArray
	}
	l.dictionary.entries, l.chunk.bounds = column.New(stored), column.New(stored)
	l.startChunk()
	return l
}

func (l *leaf) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("column %s: %w", l.place, err)
}

func (l *leaf) addFlat(v *column.Vector) error {
	at := l.count
	l.count += v.Len
	if l.valid = l.valid.Resize(l.count); !v.HasNulls() {
		l.valid.Fill(at, l.count, true)
		return l.addValues(v)
	}
	l.valid.Copy(at, v.Valid, 0, v.Len)
	s := &l.file.scratch
	s.rows = v.Valid.Rows(s.rows, v.Len)
	return l.addRows(v, s.rows)
}

func (l *leaf) addNested(v *column.Vector, slots []slot) error {
	at, s := l.count, &l.file.scratch
	l.count += len(slots)
	l.definitions, l.repetitions = column.Resize(l.definitions, l.count), column.Resize(l.repetitions, l.count)
	rows, definitions, repetitions, n := column.Resize(s.rows[:0], len(slots)), l.definitions[at:], l.repetitions[at:], 0
	for i, slot := range slots {
		definitions[i], repetitions[i], rows[n] = slot.definition, slot.repetition, slot.row
		n += int(^slot.row >> 31 & 1)
	}
	s.rows = rows[:n]
	return l.addRows(v, s.rows)
}

// addRows adds some rows of v that are not null.
func (l *leaf) addRows(v *column.Vector, rows []int32) error {
	if len(rows) == 0 {
		return nil
	}
	if l.dense == nil {
		l.dense = column.New(v.Type)
	}
	values := *v
	values.Valid = nil
	return l.addValues(l.dense.Take(&values, rows))
}

func (l *leaf) addValues(v *column.Vector) error {
	v, err := toStored(v, l.converted)
	switch {
	case err != nil:
		return err
	case l.indexing:
		at := len(l.indices)
		l.indices = column.Resize(l.indices, at+v.Len)
		l.dictionary.encode(l.indices[at:], v)
	case v.Dict != nil:
		l.values.AppendRows(v.Dict, column.Values[int32](v))
	default:
		l.values.Append(v)
	}
	return nil
}

func (l *leaf) pageSize() int {
	return l.values.Size() + 4*len(l.indices) + 2*len(l.definitions) + len(l.valid)
}

func (l *leaf) heldSize() int { return l.pageSize() + l.dictionary.size() + len(l.chunk.pages) }

// endRows follows the values of n whole rows, where a page may end.
func (l *leaf) endRows(n int) error {
	l.rows += n
	entries, limit := l.dictionary.entries, maxEntries
	if l.encoding == format.DeltaBinaryPacked {
		limit = maxIntegerEntries
	}
	if l.indexing && (entries.Len > limit || entries.Size() > maxDictionarySize) {
		return l.stopIndexing()
	}
	if l.rows < pageRows && l.pageSize() < l.file.pageSize {
		return nil
	}
	return l.endPage()
}

// stopIndexing gives up the dictionary for the rest of the chunk. If no page
// has used it yet, it gives it up for the whole file.
func (l *leaf) stopIndexing() error {
	if l.chunk.indexedPages > 0 {
		defer func() { l.indexing = false }()
		return l.endPage()
	}
	l.values.AppendRows(l.dictionary.entries, l.indices)
	l.indices, l.indexing, l.suited = l.indices[:0], false, false
	l.dictionary.reset()
	return l.endPage()
}

package reader

import (
	"bytes"
	"fmt"
	"math/bits"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/headwater/headwater/plugins/parquet/internal/hybrid"
	"github.com/headwater/headwater/plugins/parquet/internal/meta"
	"github.com/headwater/headwater/sdk/column"
)

// A leaf reads one primitive column of a row group, forwards only. It touches
// no page but those that hold a row asked for.
type leaf struct {
	node       *meta.Node
	target     arrow.DataType
	conversion *conversion
	nested     bool
	// filtered lets numbers keep their dictionary too, which is no valid
	// [column.Vector] outside this package.
	filtered bool
	scratch  *scratch

	// The chunk.
	window
	codec          format.CompressionCodec
	chunkValues    int64
	row            int64 // the next row
	nextPage       int64 // the offset after the current page
	unread         int64 // the levels after the current page
	dictionaryPage page
	dictionary     *column.Vector // of the target type; nil until needed
	keepDictionary bool
	entries        column.Vector // holds a dictionary that is not kept

	// The current page.
	inflated                         []byte
	count, at                        int           // its levels, and how many are read
	pageValid                        column.Bitmap // of a flat column; empty if none is null
	pageDefinitions, pageRepetitions []uint8       // of a nested column
	form                             form
	values                           column.Vector
	valueAt                          int
	rest                             []byte
	indices                          hybrid.Decoder
	unpacked, picked                 column.Vector

	// The levels of the rows last read from a nested column.
	definitions, repetitions []uint8
}

// scratch is the space that the leaves of a scan share, one call at a time.
type scratch struct {
	indices, pickedIndices, picks, before []int32
	valid, part, picked                   column.Bitmap
	prefixes, lengths                     []byte
}

func (s *scratch) pick(indices, picks []int32) []int32 {
	if picks == nil {
		return indices
	}
	s.pickedIndices = column.Resize(s.pickedIndices[:0], len(picks))
	column.Gather(column.Cast[byte](s.pickedIndices), column.Cast[byte](indices), 4, picks)
	return s.pickedIndices
}

// open starts on a chunk, of which fetched may hold a part or all.
func (l *leaf) open(in input, chunk *meta.Chunk, fetched span, readAhead int64) {
	l.window = window{input: in, span: fetched, end: chunk.End(), readAhead: readAhead, buffer: l.buffer}
	l.codec, l.chunkValues = chunk.Codec, chunk.Values
	l.row, l.nextPage, l.unread = 0, chunk.Offset, chunk.Values
	l.dictionaryPage, l.dictionary, l.count, l.at = page{}, nil, 0, 0
}

func (l *leaf) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("column %s: %w", l.node.Path, err)
}

// present returns how many of the page's levels [from, to) have a value.
func (l *leaf) present(from, to int) int {
	switch {
	case l.nested:
		return bytes.Count(l.pageDefinitions[from:to], []byte{l.node.Defined})
	case len(l.pageValid) == 0 || from == to:
		return to - from
	}
	skipped := l.pageValid[from/8] & (1<<(from%8) - 1)
	return l.pageValid[from/8:].Count(to-from&^7) - bits.OnesCount8(skipped)
}

// turn moves to the next data page, and loads it unless it has at most the
// given levels. It returns how many it passed over.
func (l *leaf) turn(pass int64) (passed int64, err error) {
	p, err := l.dataPage(l.nextPage, l.unread)
	if err != nil {
		return 0, err
	}
	l.nextPage, l.unread, l.count, l.at = p.end(), l.unread-int64(p.Values), 0, 0
	if int64(p.Values) <= pass {
		return int64(p.Values), nil
	}
	return 0, l.load(p)
}

// seek moves a column that is not repeated to a row, and loads its page.
func (l *leaf) seek(row int64) error {
	for row-l.row >= int64(l.count-l.at) {
		l.row += int64(l.count - l.at)
		passed, err := l.turn(row - l.row)
		if l.row += passed; err != nil {
			return err
		}
	}
	return l.pass(int(row-l.row), row)
}

// pass skips n levels of the page, which leads to the given row.
func (l *leaf) pass(n int, row int64) error {
	l.at, l.row = l.at+n, row
	return l.skipValues(l.present(l.at-n, l.at))
}

// indexedUntil returns the row at which the dictionary-encoded pages from the
// current one on come to an end.
func (l *leaf) indexedUntil() (int64, error) {
	if l.form != indexed {
		return l.row, nil
	}
	// The current page may lie in the window, which reading headers moves. It is given up.
	l.row, l.count, l.at = l.row+int64(l.count-l.at), 0, 0
	for l.unread > 0 {
		p, err := l.dataPage(l.nextPage, l.unread)
		if err != nil || !p.indexed() {
			return l.row, l.blame(err)
		}
		l.row, l.nextPage, l.unread = l.row+int64(p.Values), p.end(), l.unread-int64(p.Values)
	}
	return l.row, nil
}

// readFlat appends to dst some of the n rows from first on: those at the rising
// positions rows, or all if rows is nil.
func (l *leaf) readFlat(dst *column.Vector, first int64, n int, rows []int32) error {
	s, start, total := l.scratch, dst.Len, n
	if rows != nil {
		total = len(rows)
	}
	s.valid = s.valid[:0]
	for done := 0; done < total; {
		from := done
		if rows != nil {
			from = int(rows[done])
		}
		if err := l.seek(first + int64(from)); err != nil {
			return err
		}
		length := min(n-from, l.count-l.at)
		taken, picks := length, []int32(nil)
		if rows != nil {
			picks = s.rebase(rows[done:], from, length)
			taken, length = len(picks), int(picks[len(picks)-1])+1
		}
		values := l.present(l.at, l.at+length)
		if values < length {
			picks = l.noteNulls(done, total, length, picks)
		}
		if err := l.decode(dst, values, picks); err != nil {
			return err
		}
		l.at, l.row, done = l.at+length, l.row+int64(length), done+taken
	}
	if dst.Len-start < total {
		l.spread(dst, start, s.valid, total)
	}
	return nil
}

// noteNulls records in scratch.valid, from bit at, which of the page's next n
// rows are not null, or which of those picked. It turns picks from positions
// among the rows into positions among the values.
func (l *leaf) noteNulls(at, total, n int, picks []int32) []int32 {
	s := l.scratch
	if len(s.valid) == 0 {
		s.valid = s.valid.Resize(total)
		s.valid.Fill(0, total, true)
	}
	if picks == nil {
		s.valid.Copy(at, l.pageValid, l.at, n)
		return nil
	}
	s.part = s.part.Resize(n + 63)
	s.part.Copy(0, l.pageValid, l.at, n)
	s.picked = s.picked.Gather(0, s.part, picks)
	s.valid.Copy(at, s.picked, 0, len(picks))
	if s.indices = s.picked.Rows(s.indices, len(picks)); len(s.indices) == 0 {
		return picks[:0]
	}
	picks = append(picks[:0], s.pick(picks, s.indices)...)
	words, total := column.Cast[uint64](s.part), 0
	s.before = column.Resize(s.before, len(words))
	for i, word := range words {
		s.before[i], total = int32(total), total+bits.OnesCount64(word)
	}
	before := s.before
	for i, row := range picks {
		picks[i] = before[row>>6] + int32(bits.OnesCount64(words[row>>6]&(1<<(row&63)-1)))
	}
	return picks
}

// readNested appends to dst the leaf's part of n rows from first on, and keeps their levels.
func (l *leaf) readNested(dst *column.Vector, first int64, n int) error {
	var err error
	if l.node.Repetition == 0 {
		err = l.seek(first)
	} else if first > l.row {
		err = l.walk(first-l.row, func(levels int) error { return l.pass(levels, first) })
	}
	if err != nil {
		return err
	}
	start := dst.Len
	l.definitions, l.repetitions, l.row = l.definitions[:0], l.repetitions[:0], first+int64(n)
	err = l.walk(int64(n), func(levels int) error {
		from, to := l.at, l.at+levels
		l.definitions = append(l.definitions, l.pageDefinitions[from:to]...)
		l.repetitions = append(l.repetitions, l.pageRepetitions[from:to]...)
		l.at = to
		return l.decode(dst, l.present(from, to), nil)
	})
	if err != nil {
		return err
	}
	if l.repetitions[0] != 0 {
		return errLevels
	}
	if dst.Len-start < len(l.definitions) {
		valid, total := l.validity(l.node)
		if valid.Count(total) != dst.Len-start {
			return errLevels
		}
		if dst.Len-start < total {
			l.spread(dst, start, valid, total)
		}
	}
	return nil
}

// walk has take consume, page by page, the levels of the next rows.
func (l *leaf) walk(rows int64, take func(levels int) error) error {
	for {
		if l.at == l.count {
			if rows == 0 && (l.unread == 0 || l.node.Repetition == 0) {
				return nil
			}
			if _, err := l.turn(0); err != nil { // a row may go on in the next page
				return err
			}
		}
		levels, started := levelsOfRows(l.pageRepetitions[l.at:l.count], rows)
		if err := take(levels); err != nil || l.at < l.count {
			return err
		}
		rows -= started
	}
}

// levelsOfRows returns how many repetition levels come before the start of row
// number rows, and how many rows start among them.
func levelsOfRows(repetitions []uint8, rows int64) (levels int, started int64) {
	for { // no block of levels holds more rows than its length
		block := repetitions[levels:min(int64(levels)+rows-started, int64(len(repetitions)))]
		if len(block) == 0 {
			break
		}
		levels, started = levels+len(block), started+int64(bytes.Count(block, []byte{0}))
	}
	if next := bytes.IndexByte(repetitions[levels:], 0); next >= 0 {
		return levels + next, started
	}
	return len(repetitions), started
}

package writer

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/headwater/headwater/plugins/parquet/internal/codec"
	"github.com/headwater/headwater/plugins/parquet/internal/meta"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

var errHuge = sdk.Permanent(errors.New("a row holds more than a Parquet page can: 1 GiB, or 134 million values"))

// A chunk is the finished pages of a leaf in the open row group.
type chunk struct {
	pages                             []byte
	rows, values, nulls, uncompressed int64
	indexedPages                      int32
	// bounds has two rows for each page that has values.
	bounds    *column.Vector
	index     format.ColumnIndex
	unbounded bool // some page's bounds cannot be given
	locations []format.PageLocation
}

// A pageIndex is a chunk's column index, if it has one, and offset index.
type pageIndex struct{ bounds, locations []byte }

func (l *leaf) startChunk() {
	l.chunk.bounds.Reset()
	l.chunk = chunk{pages: l.chunk.pages[:0], bounds: l.chunk.bounds}
	l.dictionary.reset()
	l.indexing, l.lastSeen = l.suited, l.lastSeen[:0]
}

// endPage encodes and compresses the open page.
func (l *leaf) endPage() (err error) {
	c, s := &l.chunk, &l.file.scratch
	if l.count == 0 {
		return nil
	}
	if l.indexing && c.indexedPages == 0 && 5*l.dictionary.entries.Len > 4*len(l.indices) {
		suited := len(l.indices) < sliceRows // few values prove nothing about later chunks
		defer func() { l.suited = suited }()
		return l.stopIndexing()
	}
	present, encoding := l.values.Len+len(l.indices), l.encoding
	if s.page, err = l.appendLevels(s.page[:0], present); err != nil {
		return err
	}
	switch {
	case present == 0:
		encoding = format.Plain
	case l.indexing:
		encoding = format.RLEDictionary
		c.indexedPages++
		l.values.AppendRows(l.dictionary.entries, l.distinct())
	}
	if s.page, err = l.appendValues(s.page, encoding); err != nil {
		return err
	}
	nulls, start := int64(l.count-present), len(c.pages)
	c.pages = column.Resize(c.pages, start+len(s.page))[:start] // doubles, where append would copy every few pages
	c.pages, err = l.appendPage(c.pages, s.page, format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(format.DataPageHeader{
		NumValues: int32(l.count), Encoding: encoding, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
		Statistics: format.Statistics{NullCount: nulls},
	})})
	c.locations = append(c.locations, format.PageLocation{Offset: int64(start), CompressedPageSize: int32(len(c.pages) - start), FirstRowIndex: c.rows})
	c.rows, c.values, c.nulls = c.rows+int64(l.rows), c.values+int64(l.count), c.nulls+nulls
	c.noteBounds(l.values, nulls)

	l.values.Reset()
	l.rows, l.count = 0, 0
	l.valid, l.definitions, l.repetitions, l.indices = l.valid[:0], l.definitions[:0], l.repetitions[:0], l.indices[:0]
	return err
}

// distinct returns the entries that the open page uses.
func (l *leaf) distinct() []int32 {
	l.lastSeen = append(l.lastSeen, make([]int32, l.dictionary.entries.Len-len(l.lastSeen))...)
	lastSeen, page, used := l.lastSeen, l.chunk.indexedPages, l.file.scratch.rows[:0]
	for _, index := range l.indices {
		if lastSeen[index] != page {
			if lastSeen[index], used = page, append(used, index); len(used) == len(lastSeen) {
				break
			}
		}
	}
	l.file.scratch.rows = used
	return used
}

func (c *chunk) noteBounds(values *column.Vector, nulls int64) {
	least, greatest := []byte{}, []byte{}
	if values.Len > 0 {
		appendBounds(c.bounds, values)
		least, greatest = encodeBounds(c.bounds, c.bounds.Len-2)
	}
	c.unbounded = c.unbounded || least == nil
	c.index.NullPages, c.index.NullCounts = append(c.index.NullPages, values.Len == 0), append(c.index.NullCounts, nulls)
	c.index.MinValues, c.index.MaxValues = append(c.index.MinValues, least), append(c.index.MaxValues, greatest)
}

func (l *leaf) appendLevels(page []byte, present int) (_ []byte, err error) {
	s := &l.file.scratch
	sized := func(page, runs []byte) []byte {
		return append(binary.LittleEndian.AppendUint32(page, uint32(len(runs))), runs...)
	}
	switch {
	case len(l.path) == 1 && present == l.count:
		s.encoded = append(binary.AppendUvarint(s.encoded[:0], uint64(l.count)<<1), 1)
	case len(l.path) == 1:
		l.valid.Fill(l.count, 8*len(l.valid), false)
		s.encoded = append(binary.AppendUvarint(s.encoded[:0], uint64(len(l.valid))<<1|1), l.valid...)
	default:
		if l.repetition > 0 {
			if s.encoded, err = (&rle.Encoding{BitWidth: bits.Len8(l.repetition)}).EncodeLevels(s.encoded, l.repetitions); err != nil {
				return nil, err
			}
			page = sized(page, s.encoded)
		}
		s.encoded, err = (&rle.Encoding{BitWidth: bits.Len8(l.definition)}).EncodeLevels(s.encoded, l.definitions)
	}
	return sized(page, s.encoded), err
}

func (l *leaf) appendValues(page []byte, encoding format.Encoding) (_ []byte, err error) {
	s, v := &l.file.scratch, l.values
	var deltas delta.BinaryPackedEncoding
	switch {
	case encoding == format.Plain:
		return appendPlain(page, v), nil
	case encoding == format.RLEDictionary:
		width := max(bits.Len(uint(l.dictionary.entries.Len-1)), 1)
		page = append(page, byte(width))
		s.encoded, err = (&rle.Encoding{BitWidth: width}).EncodeInt32(s.encoded, l.indices)
	case l.physical == format.Int32:
		s.encoded, err = deltas.EncodeInt32(s.encoded, column.Values[int32](v))
	case l.physical == format.Int64:
		s.encoded, err = deltas.EncodeInt64(s.encoded, column.Values[int64](v))
	default:
		s.rows = column.Resize(s.rows[:0], v.Len)
		for i := range s.rows {
			s.rows[i] = v.Offsets[i+1] - v.Offsets[i]
		}
		s.encoded, err = deltas.EncodeInt32(s.encoded, s.rows)
		return append(append(page, s.encoded...), v.Data...), err
	}
	return append(page, s.encoded...), err
}

func appendPlain(page []byte, v *column.Vector) []byte {
	switch at := len(page); column.KindOf(v.Type) {
	case column.Bytes:
		page = slices.Grow(page, v.Size())
		for i := range v.Len {
			value := v.Data[v.Offsets[i]:v.Offsets[i+1]]
			page = append(binary.LittleEndian.AppendUint32(page, uint32(len(value))), value...)
		}
	case column.Decimal128, column.Decimal256:
		page = column.Resize(page, at+len(v.Data))
		flip := v.Width()/8 - 1
		for i, word := range column.Values[uint64](v) {
			binary.BigEndian.PutUint64(page[at+8*(i^flip):], word)
		}
	case column.Bool:
		page = append(page, v.Data...)
		column.Bitmap(page[at:]).Fill(v.Len, 8*len(v.Data), false)
	default:
		page = append(page, v.Data...)
	}
	return page
}

// appendPage compresses a page, and adds it to out after its header.
func (l *leaf) appendPage(out, page []byte, header format.PageHeader) (_ []byte, err error) {
	s := &l.file.scratch
	if len(page) > meta.MaxPageSize || l.count > meta.MaxPageValues {
		return out, errHuge
	}
	if s.compressed, err = codec.Compress(l.file.Codec, s.compressed, page); err != nil {
		return out, err
	}
	header.UncompressedPageSize, header.CompressedPageSize = int32(len(page)), int32(len(s.compressed))
	header.CRC = int32(crc32.ChecksumIEEE(s.compressed))
	encoded, err := marshal(&header)
	l.chunk.uncompressed += int64(len(encoded) + len(page))
	at := len(out)
	out = column.Resize(out, at+len(encoded)+len(s.compressed))
	copy(out[at+copy(out[at:], encoded):], s.compressed)
	return out, err
}

// endChunk writes the chunk to the file, and starts the next.
func (l *leaf) endChunk() (m format.ColumnMetaData, index pageIndex, err error) {
	if err := l.endPage(); err != nil {
		return m, index, err
	}
	defer l.startChunk()
	w, c := l.file, &l.chunk
	start := w.offset
	m = format.ColumnMetaData{
		Type: l.physical, PathInSchema: l.path, Codec: w.Codec, NumValues: c.values,
		Encoding: []format.Encoding{format.Plain, format.RLE}, Statistics: format.Statistics{NullCount: c.nulls},
	}
	if !l.indexing && l.encoding != format.Plain {
		m.Encoding = append(m.Encoding, l.encoding)
	}
	if entries := l.dictionary.entries; c.indexedPages > 0 {
		w.scratch.page = appendPlain(w.scratch.page[:0], entries)
		w.scratch.encoded, err = l.appendPage(w.scratch.encoded[:0], w.scratch.page, format.PageHeader{
			Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{NumValues: int32(entries.Len)}),
		})
		if err != nil {
			return m, index, err
		}
		m.DictionaryPageOffset, m.Encoding = start, append(m.Encoding, format.RLEDictionary)
		w.write(w.scratch.encoded)
	}
	m.DataPageOffset, m.EncodingStats = w.offset, l.pageCounts()
	w.write(c.pages)
	m.TotalCompressedSize, m.TotalUncompressedSize = w.offset-start, c.uncompressed
	if c.bounds.Len > 0 && !c.unbounded {
		l.converted.Reset()
		appendBounds(l.converted, c.bounds)
		m.Statistics.MinValue, m.Statistics.MaxValue = encodeBounds(l.converted, 0)
	}
	for i := range c.locations {
		c.locations[i].Offset += m.DataPageOffset
	}
	if index.locations, err = marshal(&format.OffsetIndex{PageLocations: c.locations}); err == nil && !c.unbounded {
		index.bounds, err = marshal(&c.index)
	}
	return m, index, err
}

// pageCounts lets readers see that a dictionary holds every value of the chunk.
func (l *leaf) pageCounts() []format.PageEncodingStats {
	if int(l.chunk.indexedPages) < len(l.chunk.locations) {
		return nil
	}
	return []format.PageEncodingStats{
		{PageType: format.DictionaryPage, Encoding: format.Plain, Count: 1},
		{PageType: format.DataPage, Encoding: format.RLEDictionary, Count: l.chunk.indexedPages},
	}
}

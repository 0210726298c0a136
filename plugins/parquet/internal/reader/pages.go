package reader

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"github.com/headwater/headwater/plugins/parquet/internal/codec"
	"github.com/headwater/headwater/plugins/parquet/internal/hybrid"
	"github.com/headwater/headwater/plugins/parquet/internal/meta"
	"github.com/headwater/headwater/plugins/parquet/internal/simd"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// maxHeaderSize allows for long strings in a page's statistics.
const maxHeaderSize = 64 << 20

const plainDictionary = format.PlainDictionary //nolint:staticcheck // deprecated for writers, but common in files

var errLevels = meta.Corrupt("a page's levels are malformed")

// A page is a header and its place in the file.
type page struct {
	meta.PageHeader
	offset int64 // of the bytes after the header
}

func (p page) end() int64 { return p.offset + int64(p.Compressed) }

func (p page) indexed() bool {
	return p.Encoding == format.RLEDictionary || p.Encoding == plainDictionary
}

func (l *leaf) header(offset int64) (page, error) {
	for want := 1; ; {
		data, err := l.peek(offset, want)
		if err != nil {
			return page{}, err
		}
		h, err := meta.ParsePageHeader(data)
		if !errors.Is(err, meta.ErrShort) {
			return page{h, offset + int64(h.Size)}, err
		}
		if want = int(min(int64(2*len(data)+headerRoom), l.footer.End-offset, maxHeaderSize)); want <= len(data) {
			return page{}, meta.Corrupt("%w", err)
		}
	}
}

// dataPage returns the first data page from an offset on, of which at most
// the given values are left, and notes where the dictionary is.
func (l *leaf) dataPage(offset, values int64) (page, error) {
	for {
		if values <= 0 || offset >= l.end {
			return page{}, meta.Corrupt("its pages hold fewer values than declared")
		}
		p, err := l.header(offset)
		switch {
		case err != nil:
			return p, err
		case p.Type == format.DictionaryPage && l.dictionaryPage.offset != 0 && l.dictionaryPage.offset != p.offset:
			return p, meta.Corrupt("it has two dictionaries")
		case p.Type == format.DictionaryPage:
			l.dictionaryPage = p
		case p.Type != format.DataPage && p.Type != format.DataPageV2:
		case int64(p.Values) > values:
			return p, meta.Corrupt("its pages hold more values than declared")
		case p.Values > 0:
			return p, nil
		}
		offset = p.end()
	}
}

// body returns a page's bytes as stored.
func (l *leaf) body(p page) ([]byte, error) {
	data, err := l.peek(p.offset, p.Compressed)
	if err != nil {
		return nil, err
	}
	if data = data[:p.Compressed]; p.HasCRC && crc32.ChecksumIEEE(data) != p.CRC {
		return nil, meta.Corrupt("the page at offset %d fails its checksum", p.offset)
	}
	return data, nil
}

func (l *leaf) decompress(data []byte, size int) ([]byte, error) {
	if size == 0 {
		return nil, nil
	}
	if l.codec == format.Uncompressed {
		return data, nil
	}
	var err error
	l.inflated, err = codec.Decompress(l.codec, l.inflated, data, size)
	switch {
	case errors.Is(err, codec.ErrUnsupported):
		return nil, sdk.Permanent(err)
	case err != nil:
		return nil, meta.Corrupt("a %s page cannot be decompressed: %w", l.codec, err)
	}
	return l.inflated, nil
}

// load makes p the current page.
func (l *leaf) load(p page) error {
	if p.indexed() && l.dictionary == nil {
		if err := l.loadDictionary(); err != nil {
			return err
		}
	}
	data, err := l.body(p)
	if err != nil {
		return err
	}
	var repetitions, definitions []byte
	if p.Type == format.DataPageV2 {
		levels := p.RepetitionSize + p.DefinitionSize
		repetitions, definitions, data = data[:p.RepetitionSize], data[p.RepetitionSize:levels], data[levels:]
		if !p.Raw {
			data, err = l.decompress(data, p.Uncompressed-levels)
		}
	} else if data, err = l.decompress(data, p.Uncompressed); err == nil {
		repetitions, data = cutLevels(data, p.RepetitionEncoding, l.node.Repetition, p.Values)
		definitions, data = cutLevels(data, p.DefinitionEncoding, l.node.Defined, p.Values)
	}
	if err != nil {
		return err
	}
	l.count, l.at = p.Values, 0
	present, err := l.loadLevels(repetitions, definitions)
	if err != nil {
		return errLevels
	}
	return l.startValues(p, data, present)
}

// cutLevels splits the levels of a version 1 page from the rest of it. Levels
// that are malformed come back as none, which no later step accepts.
func cutLevels(data []byte, encoding format.Encoding, greatest uint8, count int) (levels, rest []byte) {
	switch width := bits.Len8(greatest); {
	case greatest == 0:
		return nil, data
	case encoding == format.BitPacked && (count*width+7)/8 <= len(data):
		return fromBitPacked(data, count, width), data[(count*width+7)/8:]
	case encoding == format.RLE && len(data) >= 4 && int(binary.LittleEndian.Uint32(data)) <= len(data)-4:
		end := 4 + int(binary.LittleEndian.Uint32(data))
		return data[4:end], data[end:]
	}
	return nil, nil
}

// fromBitPacked rewrites the deprecated encoding, highest bit first, as one hybrid run.
func fromBitPacked(data []byte, count, width int) []byte {
	groups := (count + 7) / 8
	run := binary.AppendUvarint(make([]byte, 0, binary.MaxVarintLen64+groups*width+simd.Padding), uint64(groups)<<1|1)
	out := column.Bitmap(run[len(run) : len(run)+groups*width])
	for i := range count * width {
		out.Set(i-i%width+width-1-i%width, column.Bitmap(data).Get(i^7))
	}
	return run[:len(run)+len(out)]
}

// loadLevels decodes the page's levels, and returns how many values it holds.
func (l *leaf) loadLevels(repetitions, definitions []byte) (present int, err error) {
	var d hybrid.Decoder
	if l.nested {
		if l.pageRepetitions, err = l.levels(l.pageRepetitions, repetitions, l.node.Repetition); err != nil {
			return 0, err
		}
		l.pageDefinitions, err = l.levels(l.pageDefinitions, definitions, l.node.Defined)
		return l.present(0, l.count), err
	}
	d.Reset(definitions, 1)
	if l.pageValid = l.pageValid[:0]; l.node.Defined == 0 || d.Repeats(1, l.count) {
		return l.count, nil
	}
	l.pageValid, err = d.ReadBits(l.pageValid, l.count)
	if present = l.pageValid.Count(l.count); present == l.count {
		l.pageValid = l.pageValid[:0]
	}
	return present, err
}

func (l *leaf) levels(out, data []byte, greatest uint8) ([]byte, error) {
	if out = column.Resize(out[:0], l.count); greatest == 0 {
		clear(out)
		return out, nil
	}
	var d hybrid.Decoder
	d.Reset(data, uint(bits.Len8(greatest)))
	found, err := d.ReadLevels(out)
	if found > uint32(greatest) {
		return out, errLevels
	}
	return out, err
}

// A dictionary is worth keeping in a vector if each entry serves this many
// rows, or if an entry is so long that repeating it could exhaust memory.
const (
	rowsPerEntry = 4
	longEntry    = 1024
)

func (l *leaf) loadDictionary() error {
	p := l.dictionaryPage
	if p.offset == 0 || p.Encoding != format.Plain && p.Encoding != plainDictionary {
		return meta.Corrupt("it lacks its dictionary")
	}
	data, err := l.body(p)
	if err == nil {
		data, err = l.decompress(data, p.Uncompressed)
	}
	if err == nil {
		err = l.startPlain(data, p.Values)
	}
	if err != nil {
		return err
	}
	text := column.KindOf(l.target) == column.Bytes
	l.keepDictionary = int64(p.Values)*rowsPerEntry <= l.chunkValues && (text || l.filtered && column.LayoutOf(l.target) == column.Fixed)
	l.dictionary = &l.entries
	switch {
	case l.keepDictionary:
		l.dictionary = column.New(l.target)
	case l.form == decoded && len(l.conversion.steps) == 0 && l.codec != format.Uncompressed:
		// The decompressed page is the dictionary: trade buffers and spare a copy.
		spare := l.entries.Data
		l.entries, l.inflated = l.values, spare
		return nil
	default:
		recycle(&l.entries, l.target)
	}
	if err := l.decode(l.dictionary, p.Values, nil); err != nil {
		return err
	}
	for i := 0; text && !l.keepDictionary && i < p.Values; i++ {
		if l.entries.Offsets[i+1]-l.entries.Offsets[i] > longEntry {
			l.dictionary, l.keepDictionary = l.entries.Clone(), true
		}
	}
	return nil
}

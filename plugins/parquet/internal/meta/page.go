package meta

import (
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/format"
)

// ErrShort says that a header goes on past the bytes given.
var ErrShort = errors.New("a header is cut off")

// A PageHeader describes the page that follows it.
type PageHeader struct {
	Type format.PageType
	// Size is that of the header; the others are those of the page.
	Size, Compressed, Uncompressed int
	Values                         int
	Encoding                       format.Encoding
	CRC                            uint32
	HasCRC                         bool

	// Version 1 data pages name the encodings of their levels.
	DefinitionEncoding, RepetitionEncoding format.Encoding

	// Version 2 data pages keep their levels apart, and may store their values raw.
	Rows, DefinitionSize, RepetitionSize int
	Raw                                  bool
}

// ParsePageHeader parses the header that data starts with.
func ParsePageHeader(data []byte) (PageHeader, error) {
	h, d := PageHeader{Type: -1, Compressed: -1}, newDecoder(data)
	for id := range d.fields {
		switch id {
		case 1:
			h.Type = format.PageType(d.int())
		case 2:
			h.Uncompressed = int(d.int())
		case 3:
			h.Compressed = int(d.int())
		case 4:
			h.CRC, h.HasCRC = uint32(d.int()), true
		case 5, 7:
			h.parseVersion1(&d)
		case 8:
			h.parseVersion2(&d)
		}
	}
	h.Size = d.at
	switch size := max(h.Compressed, h.Uncompressed); {
	case errors.Is(d.err, io.ErrUnexpectedEOF):
		return h, ErrShort
	case d.err != nil, h.Type < 0, min(h.Compressed, h.Uncompressed, h.Values, h.Rows, h.DefinitionSize, h.RepetitionSize) < 0,
		h.DefinitionSize > min(h.Compressed, h.Uncompressed)-h.RepetitionSize:
		return h, Corrupt("a page header is malformed")
	case size > MaxPageSize:
		return h, PastLimit("the size of a page", int64(size), MaxPageSize)
	case h.Values > MaxPageValues:
		return h, PastLimit("the number of values in a page", int64(h.Values), MaxPageValues)
	}
	return h, nil
}

// parseVersion1 also serves dictionary pages, whose first two fields are the same.
func (h *PageHeader) parseVersion1(d *decoder) {
	for id := range d.fields {
		switch id {
		case 1:
			h.Values = int(d.int())
		case 2:
			h.Encoding = format.Encoding(d.int())
		case 3:
			h.DefinitionEncoding = format.Encoding(d.int())
		case 4:
			h.RepetitionEncoding = format.Encoding(d.int())
		}
	}
}

func (h *PageHeader) parseVersion2(d *decoder) {
	for id := range d.fields {
		switch id {
		case 1:
			h.Values = int(d.int())
		case 3:
			h.Rows = int(d.int())
		case 4:
			h.Encoding = format.Encoding(d.int())
		case 5:
			h.DefinitionSize = int(d.int())
		case 6:
			h.RepetitionSize = int(d.int())
		case 7:
			h.Raw = !d.bool()
		}
	}
}

// A Page is what the page index says of one data page.
type Page struct {
	FirstRow, Rows int64
	Statistics
}

// ParsePageIndex returns the pages of a chunk of the given rows, from its
// column index and offset index, or nil if they do not make sense.
func ParsePageIndex(columnIndex, offsetIndex []byte, rows int64) []Page {
	var pages []Page
	d := newDecoder(offsetIndex)
	for id := range d.fields {
		if id != 1 {
			continue
		}
		for range d.elements {
			page := Page{FirstRow: -1, Statistics: Statistics{Nulls: -1}}
			for id := range d.fields {
				if id == 3 {
					page.FirstRow = d.int()
				}
			}
			if page.FirstRow < 0 {
				return nil
			}
			pages = append(pages, page)
		}
	}
	for i := len(pages) - 1; i >= 0; i-- {
		pages[i].Rows, rows = rows-pages[i].FirstRow, pages[i].FirstRow
		if pages[i].Rows < 0 {
			return nil
		}
	}
	if d.err != nil || rows != 0 || !addStatistics(pages, columnIndex) {
		return nil
	}
	return pages
}

func addStatistics(pages []Page, columnIndex []byte) bool {
	d, unbounded := newDecoder(columnIndex), make([]bool, len(pages))
	for id := range d.fields {
		if id == 4 || id > 5 {
			continue
		}
		i := 0
		for range d.elements {
			switch {
			case i >= len(pages):
			case id == 1:
				unbounded[i] = d.bool()
			case id == 2 && !unbounded[i]:
				pages[i].Min = d.bytes()
			case id == 3 && !unbounded[i]:
				pages[i].Max = d.bytes()
			case id == 5:
				pages[i].Nulls = d.int()
			}
			i++
		}
		if i != len(pages) {
			return false
		}
	}
	return d.err == nil
}

// ParseBloomHeader returns where the bits of a bloom filter lie, counted from
// its header, which data starts with. It reports whether the filter is of the
// one kind that Parquet defines.
func ParseBloomHeader(data []byte) (bits Extent, ok bool) {
	d, known := newDecoder(data), 0
	for id := range d.fields {
		if id == 1 {
			bits.Length = d.int()
			continue
		}
		for choice := range d.fields {
			if choice == 1 && id <= 4 {
				known++
			}
		}
	}
	bits.Offset = int64(d.at)
	return bits, d.err == nil && known == 3 && bits.Length > 0 && bits.Length%32 == 0
}

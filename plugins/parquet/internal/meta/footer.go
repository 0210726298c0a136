package meta

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/headwater/headwater/sdk"
)

// Magic starts and ends every Parquet file.
const Magic = "PAR1"

// ErrEncrypted refuses a file that uses Parquet's modular encryption.
var ErrEncrypted = sdk.Permanent(errors.New("encrypted Parquet files are not supported"))

// A Footer describes a file. It is immutable.
type Footer struct {
	Schema *Schema
	Groups []RowGroup
	// End is the offset at which the footer starts.
	End int64

	createdBy string
	ordered   []bool // for each leaf, whether the file names an order that we know
}

// A RowGroup is some rows, stored column by column.
type RowGroup struct {
	Rows int64
	// Start and End delimit the group's share of the file. Shares are in file
	// order, never empty, and do not overlap.
	Start, End int64
	// Chunks has an element for each leaf of the schema.
	Chunks []Chunk
}

// A Chunk is the pages of one leaf in one row group.
type Chunk struct {
	Extent
	Codec                format.CompressionCodec
	Values, Uncompressed int64
	Statistics           Statistics
	// Bloom has a Length of 0 if the writer gave only its Offset.
	Bloom, ColumnIndex, OffsetIndex Extent
}

// An Extent is some bytes of a file.
type Extent struct{ Offset, Length int64 }

// End returns the offset just past the extent.
func (e Extent) End() int64 { return e.Offset + e.Length }

// Within reports whether e is not empty and lies between the file's magic
// number and end.
func (e Extent) Within(end int64) bool {
	return e.Offset >= int64(len(Magic)) && e.Length > 0 && e.Length <= end-e.Offset
}

// Statistics describe a chunk or a page.
type Statistics struct {
	// Min and Max are bounds in the plain encoding, or nil.
	Min, Max []byte
	// Nulls is -1 if unknown.
	Nulls int64
	// Legacy says that the bounds were found by signed comparison.
	Legacy bool
}

// ParseFooter parses the footer that starts at offset end of its file. The
// result refers to data.
func ParseFooter(data []byte, end int64) (*Footer, error) {
	f, d := &Footer{End: end}, newDecoder(data)
	var (
		schema []byte
		writer provenance
	)
	for id := range d.fields {
		switch id {
		case 2:
			from := d.at
			d.skip()
			schema = data[from:d.at]
		case 4:
			for range d.elements {
				f.addGroup(&d)
			}
		case 5:
			for range d.elements {
				writer.parsePair(&d)
			}
		case 6:
			f.createdBy = string(d.bytes())
		case 7:
			for range d.elements {
				known := false
				for id := range d.fields {
					known = id == 1 || id == 2 // the type's order, or IEEE 754's
				}
				f.ordered = append(f.ordered, known)
			}
		case 8:
			return nil, ErrEncrypted
		}
	}
	if d.err != nil {
		return nil, Corrupt("its footer cannot be parsed: %w", d.err)
	}
	if writer.sparkVersion == "" && !strings.HasPrefix(f.createdBy, "parquet-mr") {
		writer.spark = false // another program left a schema for Spark
	}
	var err error
	if f.Schema, err = schemaOf(schema, writer); err != nil {
		return nil, err
	}
	return f, f.check(end + int64(len(data)))
}

func (f *Footer) addGroup(d *decoder) {
	g := RowGroup{Rows: -1}
	if len(f.Groups) > 0 {
		g.Chunks = make([]Chunk, 0, len(f.Groups[len(f.Groups)-1].Chunks))
	}
	for id := range d.fields {
		switch id {
		case 1:
			for range d.elements {
				g.Chunks = append(g.Chunks, parseChunk(d))
			}
		case 3:
			g.Rows = d.int()
		}
	}
	if g.Rows < 0 {
		d.fail(errors.New("a row group has no row count"))
	} else if g.Rows > 0 {
		f.Groups = append(f.Groups, g)
	}
}

func parseChunk(d *decoder) Chunk {
	c := Chunk{Values: -1, Statistics: Statistics{Nulls: -1}}
	for id := range d.fields {
		switch id {
		case 1:
			if len(d.bytes()) > 0 {
				d.fail(errors.New("it is a summary of other files; read those"))
			}
		case 3:
			c.parseMetadata(d)
		case 4:
			c.OffsetIndex.Offset = d.int()
		case 5:
			c.OffsetIndex.Length = d.int()
		case 6:
			c.ColumnIndex.Offset = d.int()
		case 7:
			c.ColumnIndex.Length = d.int()
		}
	}
	if c.Values < 0 {
		d.fail(errors.New("a column chunk has no count of values"))
	}
	return c
}

func (c *Chunk) parseMetadata(d *decoder) {
	for id := range d.fields {
		switch id {
		case 4:
			c.Codec = format.CompressionCodec(d.int())
		case 5:
			c.Values = d.int()
		case 6:
			c.Uncompressed = min(max(d.int(), 0), 1<<40)
		case 7:
			c.Length = d.int()
		case 9, 11: // the first data page, and the dictionary, for which 0 means none
			if offset := d.int(); offset > 0 && (c.Offset == 0 || offset < c.Offset) {
				c.Offset = offset
			}
		case 12:
			c.Statistics = parseStatistics(d)
		case 14:
			c.Bloom.Offset = d.int()
		case 15:
			c.Bloom.Length = d.int()
		}
	}
}

func parseStatistics(d *decoder) Statistics {
	s := Statistics{Nulls: -1}
	var legacyMin, legacyMax []byte
	for id := range d.fields {
		switch id {
		case 1:
			legacyMax = d.bytes()
		case 2:
			legacyMin = d.bytes()
		case 3:
			s.Nulls = d.int()
		case 5:
			s.Max = d.bytes()
		case 6:
			s.Min = d.bytes()
		}
	}
	if s.Min == nil || s.Max == nil {
		s.Min, s.Max, s.Legacy = legacyMin, legacyMax, true
	}
	return s
}

// check verifies the row groups against the schema, and gives each its share
// of a file of the given size.
func (f *Footer) check(size int64) error {
	inOrder, next := true, f.End
	for i := len(f.Groups) - 1; i >= 0; i-- {
		g := &f.Groups[i]
		if len(g.Chunks) != len(f.Schema.Leaves) {
			return Corrupt("row group %d has %d columns, and the schema %d", i, len(g.Chunks), len(f.Schema.Leaves))
		}
		g.Start, g.End = math.MaxInt64, next
		for j, c := range g.Chunks {
			leaf := f.Schema.Leaves[j]
			if !c.Within(f.End) {
				return Corrupt("column %s of row group %d lies outside the file", leaf.Path, i)
			}
			if c.Values < g.Rows || leaf.Repetition == 0 && c.Values != g.Rows {
				return Corrupt("column %s has %d values for the %d rows of row group %d", leaf.Path, c.Values, g.Rows, i)
			}
			g.Start = min(g.Start, c.Offset)
		}
		inOrder, next = inOrder && g.Start < g.End, g.Start
	}
	if !inOrder {
		share := size / int64(len(f.Groups))
		for i := range f.Groups {
			f.Groups[i].Start, f.Groups[i].End = int64(i)*share, int64(i+1)*share
		}
	}
	return nil
}

// misorderedDecimals are the writers that compared the bytes of decimals wrongly.
var misorderedDecimals = []string{"parquet-cpp version", "parquet-cpp-arrow version 2.", "parquet-cpp-arrow version 3."}

// Bounded reports whether statistics of a leaf have bounds that follow the
// order of its type.
func (f *Footer) Bounded(leaf *Node, s Statistics) bool {
	named := leaf.Leaf < len(f.ordered) && f.ordered[leaf.Leaf]
	switch {
	case s.Min == nil || s.Max == nil || leaf.order == unordered:
		return false
	case leaf.order == signed:
		return named || s.Legacy || len(f.ordered) == 0
	case leaf.order == decimalBytes && slices.ContainsFunc(misorderedDecimals, func(w string) bool { return strings.HasPrefix(f.createdBy, w) }):
		return false
	}
	return named && !s.Legacy
}

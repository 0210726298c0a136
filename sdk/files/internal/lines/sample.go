package lines

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/files"
	"github.com/headwater/headwater/sdk/files/internal/codec"
	"github.com/headwater/headwater/sdk/sqltext"
)

// TypeOptions are those of the formats whose columns are given or inferred.
type TypeOptions struct {
	Schema     Columns  `option:"schema" help:"the columns to read, as in: id BIGINT, name STRING; nothing is then inferred"`
	Types      Columns  `option:"types" help:"the types of some columns, in the same form; the rest are inferred"`
	DateOrder  string   `option:"date_order" oneof:"dmy,mdy,ymd" help:"how to read a date such as 01/02/2024"`
	SampleSize sdk.Size `option:"sample_size" default:"8MiB" help:"types are inferred from all of an input up to this size, or from samples of an eighth of it"`
}

// Columns are names and types that a user gave.
type Columns struct {
	Fields        []arrow.Field
	exact, folded map[string]arrow.DataType
}

// UnmarshalText parses "id BIGINT, name STRING".
func (c *Columns) UnmarshalText(text []byte) error {
	schema, err := sqltext.ParseSchema(string(text))
	if err != nil {
		return err
	}
	*c = Columns{schema.Fields(), map[string]arrow.DataType{}, map[string]arrow.DataType{}}
	for _, f := range slices.Backward(c.Fields) {
		c.exact[f.Name], c.folded[strings.ToLower(f.Name)] = f.Type, f.Type
	}
	return nil
}

// Inferring reports whether the columns are to be found in the files.
func (o *TypeOptions) Inferring() bool { return o.Schema.Fields == nil }

// Given returns the type that the user gave a column, or nil.
func (o *TypeOptions) Given(name string) arrow.DataType {
	folded := strings.ToLower(name)
	return cmp.Or(o.Types.exact[name], o.Schema.exact[name], o.Types.folded[folded], o.Schema.folded[folded])
}

// Mend says how to read a value that does not fit its column.
func (o *TypeOptions) Mend(name string) string {
	if o.Given(name) != nil {
		return "give the column another type in the option schema or types"
	}
	return fmt.Sprintf("that was inferred from a sample: give the type with the option schema or types (as in %q), or raise sample_size", sqltext.QuoteName(name)+" STRING")
}

// AddTypes returns the inferred fields and those of the option types that the sample lacked.
func (o *TypeOptions) AddTypes(inferred []arrow.Field) []arrow.Field {
	for i, at := range files.MatchFields(o.Types.Fields, inferred) {
		if at < 0 {
			inferred = append(inferred, o.Types.Fields[i])
		}
	}
	return inferred
}

// IsKey reports whether the folders of a file supply the named column.
func IsKey(file *files.File, name string) bool {
	return slices.ContainsFunc(file.Keys(), func(key string) bool { return strings.EqualFold(key, name) })
}

// A Window is a part of a file to infer types from.
type Window struct {
	File *files.File
	files.Range
	// Enough is the bytes of text after which to stop, in a file that cannot be cut.
	Enough int64
}

// Sample returns windows on all of a small input, or spread evenly over a large
// one from its first byte to its last.
func (o *TypeOptions) Sample(all []*files.File, text *Options) (windows []Window) {
	const (
		count     = 32
		fileCost  = 16 << 10
		expansion = 4
	)
	size, total := int64(o.SampleSize), int64(0)
	weight := func(f *files.File) int64 {
		if codec.Of(f.Path) != nil {
			return fileCost + expansion*f.Size
		}
		return fileCost + f.Size
	}
	for _, f := range all {
		total += weight(f)
	}
	if total <= size {
		for _, f := range all {
			windows = append(windows, Window{f, files.Range{Length: f.Size}, min(size, math.MaxInt64/expansion) * expansion})
		}
		return windows
	}
	length, passed := max(size/8/count, 1), int64(0)
	for i := range int64(count) {
		at := (total - 1) / (count - 1) * i
		if i == count-1 {
			at = total - 1
		}
		for ; passed+weight(all[0]) <= at; all = all[1:] {
			passed += weight(all[0])
		}
		f, n := all[0], len(windows)
		again := n > 0 && windows[n-1].File == f
		switch start := max(0, min(at-passed-fileCost, f.Size)-length); {
		case text.Seekable(f) && (!again || start > windows[n-1].Start):
			windows = append(windows, Window{f, files.Range{Start: start, Length: min(length, f.Size-start)}, math.MaxInt64})
		case text.Seekable(f):
		case again:
			windows[n-1].Enough += length
		default:
			windows = append(windows, Window{f, files.Range{Length: f.Size}, length})
		}
	}
	return windows
}

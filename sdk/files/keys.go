package files

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/files/internal/cells"
)

// nullValue is Hive's name for the folder of nulls.
const nullValue = "__HIVE_DEFAULT_PARTITION__"

// A key is what one key=value folder says.
type key struct {
	name, value string
	null        bool
}

// parseKeys reads key=value folders joined by slashes.
func parseKeys(folders string) (keys []key) {
	for folder := range strings.FieldsFuncSeq(folders, func(r rune) bool { return r == '/' }) {
		name, value, _ := strings.Cut(folder, "=")
		keys = append(keys, key{name: unescape(name), value: unescape(value), null: value == nullValue})
	}
	return keys
}

func keyNames(keys []key) (names []string) {
	for _, k := range keys {
		names = append(names, k.name)
	}
	return names
}

// unescape undoes %XX and, as Hive does, leaves any other % alone.
func unescape(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	var out []byte
	for i := 0; i < len(s); i++ {
		if s[i] == '%' && i+2 < len(s) {
			if c, err := strconv.ParseUint(s[i+1:i+3], 16, 8); err == nil {
				out, i = append(out, byte(c)), i+2
				continue
			}
		}
		out = append(out, s[i])
	}
	return string(out)
}

// appendEscaped escapes the characters that Hive does, among them the slash.
func appendEscaped(dst, s []byte) []byte {
	for i, c := range s {
		if c < ' ' || strings.IndexByte("\"#%'*/:=?\\\x7f{[]^", c) >= 0 || i == 0 && string(s) == nullValue {
			dst = fmt.Appendf(dst, "%%%02X", c)
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

// A keyTable holds the values that folders give their files: a row for each
// run of files in the same folders.
type keyTable struct {
	names []string
	rows  [][]key  // in the order of names
	urls  []string // a file of each row
	rowOf []int    // by file
}

func newKeyTable(files []*File) (*keyTable, error) {
	t := &keyTable{rowOf: make([]int, len(files))}
	for i, f := range files {
		if i == 0 || f.keys != files[i-1].keys {
			keys := parseKeys(f.keys)
			if i == 0 {
				t.names = keyNames(keys)
			}
			if !slices.EqualFunc(keyNames(keys), t.names, strings.EqualFold) {
				return nil, sdk.Permanent(fmt.Errorf("%s and %s lie in different kinds of key=value folders: read them apart, with a glob", files[0].URL, f.URL))
			}
			t.rows, t.urls = append(t.rows, keys), append(t.urls, f.URL)
		}
		t.rowOf[i] = len(t.rows) - 1
	}
	for i, name := range t.names {
		if slices.Index(t.names, name) < i {
			return nil, sdk.Permanent(fmt.Errorf("%s lies in two folders for the column %s", files[0].URL, name))
		}
	}
	return t, nil
}

// addTo returns the schema of the files with a column for each key. A key that
// the files hold too keeps its place, and its type if the folders fit that.
func (t *keyTable) addTo(schema *arrow.Schema) *arrow.Schema {
	if len(t.names) == 0 {
		return schema
	}
	fields, metadata := schema.Fields(), schema.Metadata()
	for i, name := range t.names {
		at := slices.IndexFunc(fields, func(f arrow.Field) bool { return strings.EqualFold(f.Name, name) })
		if at < 0 {
			fields = append(fields, column.Field(name, t.infer(i)))
		} else if _, err := t.column(i, fields[at].Type); err != nil {
			fields[at].Type = t.infer(i)
		}
	}
	return arrow.NewSchema(fields, &metadata)
}

func (t *keyTable) infer(i int) arrow.DataType {
	var values []string
	for _, row := range t.rows {
		if !row[i].null {
			values = append(values, row[i].value)
		}
	}
	return cells.FolderType(values)
}

func (t *keyTable) column(i int, of arrow.DataType) (*column.Vector, error) {
	v := column.New(of)
	for r, row := range t.rows {
		if err := row[i].appendTo(v); err != nil {
			return nil, sdk.Permanent(fmt.Errorf("%s: the folder for %s: %w", t.urls[r], t.names[i], err))
		}
	}
	return v, nil
}

func (k key) appendTo(v *column.Vector) error {
	if k.null {
		v.AppendNulls(1)
		return nil
	}
	return cells.AppendText(v, k.value)
}

// batch returns the keys that are columns of schema, under its names and types.
func (t *keyTable) batch(schema *arrow.Schema) (*column.Batch, error) {
	b := &column.Batch{Len: len(t.rows)}
	var fields []arrow.Field
	for i, name := range t.names {
		at := slices.IndexFunc(schema.Fields(), func(f arrow.Field) bool { return strings.EqualFold(f.Name, name) })
		if at < 0 {
			continue
		}
		v, err := t.column(i, schema.Field(at).Type)
		if err != nil {
			return nil, err
		}
		fields, b.Columns = append(fields, schema.Field(at)), append(b.Columns, v)
	}
	b.Schema = arrow.NewSchema(fields, nil)
	return b, nil
}

// hideKeys returns a scan as the decoder sees it: without the keys' columns
// and the filters on them.
func hideKeys(scan sdk.Scan, keys *arrow.Schema) sdk.Scan {
	if keys.NumFields() == 0 {
		return scan
	}
	metadata := scan.Schema.Metadata()
	scan.Schema = arrow.NewSchema(slices.DeleteFunc(scan.Schema.Fields(), func(f arrow.Field) bool { return keys.HasField(f.Name) }), &metadata)
	scan.Columns = slices.DeleteFunc(slices.Clone(scan.Columns), keys.HasField)
	scan.Filters = slices.DeleteFunc(slices.Clone(scan.Filters), func(f sdk.Filter) bool { return slices.ContainsFunc(f.Columns(), keys.HasField) })
	return scan
}

// Keys returns the names of the columns that the file's key=value folders
// supply. A decoder ignores columns of these names in the file.
func (f *File) Keys() []string { return keyNames(parseKeys(f.keys)) }

package jsonl

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/files/internal/cells"
	"github.com/headwater/headwater/sdk/files/internal/lines"
	"github.com/headwater/headwater/sdk/sqltext"
)

// A node gathers the values of a column, or of a field or the elements within
// one, for a block. Rows that are passed over are null.
type node struct {
	// column is the name at the top, and path leads from there to the node.
	column, path string
	id           arrow.Type
	vector       *column.Vector // nil if the values are not needed
	inferred     bool
	rows         int

	// Of a leaf.
	spans  []cells.Span
	parser cells.Parser
	bare   bool // its values have no quotes

	// Of the others.
	children []*node
	byName   map[string]*node
	byFolded map[string]*node // nil for a name that could mean two
	nulls    []int32
	first    *node

	// Of a field: the text of its key and colon, and the field that followed it last.
	key        []byte
	head, mask [2]uint64 // the first 16 bytes of key, and which of them there are
	follower   *node
}

func newNode(name, path string, v *column.Vector, spelling cells.Spelling) *node {
	n := &node{column: name, path: path, id: v.Type.ID(), vector: v, inferred: spelling.Inferred}
	n.parser.Spelling, n.bare = spelling, n.id == arrow.BOOL || arrow.IsInteger(n.id) || arrow.IsFloating(n.id) || arrow.IsDecimal(n.id)
	switch t := v.Type.(type) {
	case *arrow.StructType:
		for i, f := range t.Fields() {
			n.addField(f.Name, newNode(name, path+"."+f.Name, v.Children[i], spelling))
		}
	case *arrow.MapType:
		for _, part := range v.Children[0].Children {
			n.children = append(n.children, newNode(name, path+"[]", part, spelling))
		}
	case *arrow.ListType:
		n.children = []*node{newNode(name, path+"[]", v.Children[0], spelling)}
	}
	return n
}

func (n *node) addField(name string, field *node) {
	if n.byName == nil {
		n.byName, n.byFolded = map[string]*node{}, map[string]*node{}
	}
	folded := strings.ToLower(name)
	if _, taken := n.byFolded[folded]; taken {
		n.byFolded[folded] = nil
	} else {
		n.byFolded[folded] = field
	}
	n.children, n.byName[name] = append(n.children, field), field
	if !strings.ContainsFunc(name, func(c rune) bool { return c < ' ' || c == '"' || c == '\\' }) {
		field.key = []byte(`"` + name + `":`)
		for i := range copy(column.Cast[byte](field.head[:]), field.key) {
			column.Cast[byte](field.mask[:])[i] = 0xff
		}
	}
}

func (n *node) startsLike(text *[16]byte) bool {
	return binary.LittleEndian.Uint64(text[:])&n.mask[0] == n.head[0] && binary.LittleEndian.Uint64(text[8:])&n.mask[1] == n.head[1]
}

// field returns the field with a name, in any letter case, or nil.
func (n *node) field(name []byte) *node {
	if field, ok := n.byName[string(name)]; ok {
		return field
	}
	return n.byFolded[strings.ToLower(string(name))]
}

// vectors counts those that n and the nodes below it fill.
func (n *node) vectors() (count int) {
	if n.vector != nil {
		count++
	}
	for _, c := range n.children {
		count += c.vectors()
	}
	return count
}

func (n *node) reset() {
	n.rows, n.spans, n.nulls = 0, n.spans[:0], n.nulls[:0]
	if n.vector != nil && n.children != nil {
		n.vector.Reset()
	}
	for _, c := range n.children {
		c.reset()
	}
}

// pad adds nulls up to a row.
func (n *node) pad(row int) {
	for ; n.rows < row; n.rows++ {
		switch n.id {
		case arrow.LIST, arrow.MAP:
			n.endList()
			fallthrough
		case arrow.STRUCT:
			n.nulls = append(n.nulls, int32(n.rows))
		default:
			n.spans = append(n.spans, cells.Null)
		}
	}
}

func (n *node) endList() { n.vector.Offsets = append(n.vector.Offsets, int32(n.children[0].rows)) }

// A builder parses objects into nodes.
type builder struct {
	lexer
	options *options
	// isKey reports whether folders supply a column.
	isKey func(name string) bool
}

// object reads the members of the object at a position into a row of n's fields.
func (b *builder) object(n *node, at, row int) int {
	data, expected := b.Data, &n.first
	at, more := b.enter(at, '}')
	for more {
		// Keys mostly come in the order that they came in before.
		field := *expected
		if field != nil && at+16+len(field.key) < len(data) && field.startsLike((*[16]byte)(data[at:])) &&
			(len(field.key) <= 16 || string(data[at+16:at+len(field.key)]) == string(field.key[16:])) {
			if at += len(field.key); data[at] <= ' ' {
				at = b.blanks(at)
			}
		} else {
			var key cells.Span
			if key, at = b.key(at); b.err != nil {
				return at
			}
			if field = n.field(b.Cell(key)); field == nil && n.inferred && (n.path != "" || !b.isKey(string(b.Cell(key)))) {
				return b.fail(b.newKey(n, string(b.Cell(key))))
			} else if field != nil && field.key != nil {
				*expected = field
			}
		}
		switch {
		case field == nil:
			at = b.skip(at)
		case field.rows > row:
			return b.fail(fmt.Errorf("the key %s comes twice in one object", field.path))
		case field.vector == nil:
			at, field.rows, expected = b.skip(at), row+1, &field.follower
		default:
			if field.rows < row {
				field.pad(row)
			}
			at, expected = b.value(field, at), &field.follower
		}
		if data[at] == ',' {
			if at++; data[at] <= ' ' {
				at = b.blanks(at)
			}
		} else {
			at, more = b.next(at, '}')
		}
	}
	return at
}

func (b *builder) newKey(n *node, key string) error {
	if n.path == "" {
		return fmt.Errorf("the key %q is in none of the sampled lines: add it with the option types (as in %q), list the columns in schema, or raise sample_size", key, sqltext.QuoteName(key)+" STRING")
	}
	return fmt.Errorf("column %s: the key %q is not in the type %s; %s", n.path, key, sqltext.TypeName(n.vector.Type), b.options.Mend(n.column))
}

// value adds the value at a position to n.
func (b *builder) value(n *node, at int) int {
	c, from := b.Data[at], at
	switch {
	case n.bare && c-'-' <= '9'-'-':
		at = b.word(at)
		n.spans = append(n.spans, cells.Span{From: int32(from), To: int32(at)})
	case c == '"' && n.children == nil && n.id != arrow.STRUCT:
		var span cells.Span
		span, at = b.text(at)
		if n.spans = append(n.spans, span); n.bare && n.inferred && !isNonFinite(b.Cell(span)) {
			return b.fail(b.misfit(n, b.Data[from:at]))
		}
	case b.isNull(at):
		n.pad(n.rows + 1)
		return at + len("null")
	case c == '{' && n.id == arrow.STRUCT:
		at = b.object(n, at, n.rows)
	case c == '[' && n.id == arrow.LIST, c == '{' && n.id == arrow.MAP:
		at = b.members(n, at, c+2)
	default:
		// A string column takes any value, as its JSON text.
		at = b.skip(at)
		text := b.Data[from:at]
		if n.id == arrow.STRING && !json.Valid(text) && !isNonFinite(text) {
			return b.unexpected(from, "a value")
		} else if column.KindOf(n.vector.Type) == column.Nested {
			return b.fail(b.misfit(n, text))
		}
		n.spans = append(n.spans, cells.Span{From: int32(from), To: int32(at)})
	}
	n.rows++
	return at
}

func isNonFinite(text []byte) bool {
	return string(text) == "NaN" || string(text) == "Infinity" || string(text) == "-Infinity"
}

// members reads the elements of a list or the entries of a map.
func (b *builder) members(n *node, at int, closing byte) int {
	at, more := b.enter(at, closing)
	for ; more; at, more = b.next(at, closing) {
		if keys := n.children[0]; n.id == arrow.MAP {
			var key cells.Span
			key, at = b.key(at)
			keys.spans, keys.rows = append(keys.spans, key), keys.rows+1
		}
		at = b.value(n.children[len(n.children)-1], at)
	}
	n.endList()
	return at
}

func (b *builder) misfit(n *node, text []byte) error {
	return fmt.Errorf("column %s: %w; %s", n.path, cells.Misfit(text, n.vector.Type), b.options.Mend(n.column))
}

// finish fills n's vector with the given number of rows.
func (b *builder) finish(in *lines.Reader, n *node, rows int) error {
	v := n.vector
	if v == nil {
		return nil
	}
	if n.pad(rows); column.KindOf(v.Type) != column.Nested {
		bad := n.parser.Parse(v, &b.Text, n.spans)
		if bad < 0 {
			return nil
		}
		return in.ErrorAt(b.Data, b.origin(n.spans[bad]), b.misfit(n, b.Cell(n.spans[bad])))
	}
	v.Len = rows
	for _, row := range n.nulls {
		v.SetNull(int(row))
	}
	if n.id != arrow.STRUCT {
		rows = n.children[0].rows
	}
	if n.id == arrow.MAP {
		v.Children[0].Len = rows
	}
	for _, c := range n.children {
		if err := b.finish(in, c, rows); err != nil {
			return err
		}
	}
	return nil
}

// origin returns a position in the line that a cell came from.
func (l *lexer) origin(s cells.Span) int {
	if int(s.To) <= len(l.Data) {
		return int(s.From)
	}
	i, _ := slices.BinarySearchFunc(l.unescaped, s.From, func(u cells.Span, from int32) int { return int(u.To - from) })
	return int(l.unescaped[i].From)
}

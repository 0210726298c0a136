package pipeline

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// A value is a YAML node and its place. Every scalar is the text that was typed.
type value struct {
	kind         kind
	line, column int
	text         string
	// exact says that text stands in the file from column on, so that an offset in it has a place.
	exact bool
	// loose says that it is an unquoted item of a list in brackets, where a comma ends it.
	loose bool
	// commented says that it is unquoted, and a comment follows it.
	commented bool
	items     []*value
	keys      []*value // of a mapping, one for each item
}

type kind byte

const (
	null kind = iota
	scalar
	sequence
	mapping
)

// get returns the value under a key, or nil.
func (v *value) get(key string) *value {
	if v != nil {
		if at := slices.IndexFunc(v.keys, func(k *value) bool { return k.text == key }); at >= 0 && v.items[at].kind != null {
			return v.items[at]
		}
	}
	return nil
}

// The limits on a pipeline file.
const (
	maxFileSize = 4 << 20
	maxTokens   = 250_000
	maxValues   = 1_000_000 // once aliases are expanded
	maxText     = 32 << 20  // once aliases are expanded, and again once variables are put in
	maxDepth    = 32
	maxKeys     = 10_000 // of one mapping
	maxKeySize  = 1024   // as YAML has it
)

// parseYAML returns the only document in source.
func parseYAML(source string) (*value, *Mistake) {
	if at := strings.IndexRune(source, utf8.RuneError); at >= 0 {
		return nil, &Mistake{Line: 1 + strings.Count(source[:at], "\n"), Column: at - strings.LastIndex(source[:at], "\n"), Err: errors.New("this is not UTF-8; save the file as that")}
	}
	source = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source)
	tokens := lexer.Tokenize(source)
	if mistake := pastLimit(tokens); mistake != nil {
		return nil, mistake
	}
	c := &converter{anchors: map[string]ast.Node{}, comments: map[int]bool{}}
	for _, t := range tokens {
		if t.Type == token.CommentType {
			c.comments[t.Position.Line] = true
		}
	}
	file, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		lines := strings.Split(source, "\n")
		return nil, mistakeAt(syntax.GetToken(), errors.New(syntax.GetMessage()+syntaxHint(lines[min(max(syntax.GetToken().Position.Line, 1), len(lines))-1])))
	} else if err != nil {
		return nil, &Mistake{Line: 1, Column: 1, Err: err}
	}
	documents := slices.DeleteFunc(file.Docs, func(d *ast.DocumentNode) bool { return d.Body == nil || d.Body.Type() == ast.DirectiveType })
	switch len(documents) {
	case 0:
		return &value{line: 1, column: 1}, nil
	case 1:
		root := c.convert(documents[0].Body, 0)
		return root, c.mistake
	}
	return nil, mistakeAt(documents[1].Body.GetToken(), errors.New("a pipeline file holds one YAML document"))
}

// pastLimit looks before the parser does, whose cost grows with the square of
// the depth, of the keys of a mapping, and of the values that are left out.
func pastLimit(tokens token.Tokens) *Mistake {
	type block struct{ column, keys int }
	var (
		blocks           []block // the open mappings that are not in brackets
		brackets, dashes int
	)
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(brackets-1, 0)
		}
		if dashes++; t.Type != token.SequenceEntryType || t.Prev != nil && t.Prev.Position.Line != t.Position.Line {
			dashes = 0
		}
		isKey := t.NextType() == token.MappingValueType
		if isKey && len(t.Value) > maxKeySize {
			return mistakeAt(t, fmt.Errorf(`a key has %d bytes at most; if this is an expression, quote it with " "`, maxKeySize))
		}
		if isKey && brackets == 0 {
			blocks = slices.DeleteFunc(blocks, func(b block) bool { return b.column > t.Position.Column })
			if len(blocks) == 0 || blocks[len(blocks)-1].column < t.Position.Column {
				blocks = append(blocks, block{column: t.Position.Column})
			}
			open := &blocks[len(blocks)-1]
			if t.PreviousType() == token.SequenceEntryType {
				open.keys = 0
			}
			if open.keys++; open.keys > maxKeys {
				return mistakeAt(t, fmt.Errorf("a mapping has %d keys at most", maxKeys))
			}
		}
		if len(blocks)+brackets+dashes > maxDepth {
			return mistakeAt(t, fmt.Errorf("lists and mappings nest more than %d deep", maxDepth))
		}
	}
	if len(tokens) > maxTokens {
		return mistakeAt(tokens[maxTokens], fmt.Errorf("a pipeline file has %d keys, values and marks at most", maxTokens))
	}
	return nil
}

func mistakeAt(t *token.Token, err error) *Mistake {
	return &Mistake{Line: t.Position.Line, Column: t.Position.Column, Err: err}
}

func syntaxHint(line string) string {
	switch {
	case strings.Contains(line[:len(line)-len(strings.TrimLeft(line, " \t"))], "\t"):
		return "; YAML is indented with spaces, not tabs"
	case strings.Contains(line, "${") && strings.ContainsAny(strings.ReplaceAll(line, "${", ""), "[{"):
		return "; inside [ ] or { }, quote a value that holds ${...}"
	case strings.ContainsAny(line, "'`(*") || strings.Count(line, "[") > 1:
		return "; if this is an expression, quote the whole of it with \" \", since YAML gives a meaning to its commas, brackets and first character"
	}
	return ""
}

type converter struct {
	anchors  map[string]ast.Node
	comments map[int]bool // by line
	count    int
	size     int // of all the text
	mistake  *Mistake
}

func (c *converter) refuse(t *token.Token, format string, args ...any) *value {
	if c.mistake == nil {
		c.mistake = mistakeAt(t, fmt.Errorf(format, args...))
	}
	return new(value)
}

func (c *converter) convert(node ast.Node, depth int) *value {
	t := node.GetToken()
	switch c.count, c.size = c.count+1, c.size+len(t.Value); {
	case c.mistake != nil, c.count > maxValues:
		return c.refuse(t, "with its aliases expanded, the file has more than %d values", maxValues)
	case c.size > maxText:
		return c.refuse(t, "with its aliases expanded, the file has more than %d bytes of text", maxText)
	case depth > maxDepth:
		return c.refuse(t, "with its aliases expanded, the file nests more than %d deep", maxDepth)
	}
	v := &value{kind: scalar, line: t.Position.Line, column: t.Position.Column, text: t.Value}
	switch n := node.(type) {
	case *ast.NullNode:
		v.kind = null
	case *ast.LiteralNode:
		v.text, c.size = n.Value.Value, c.size+len(n.Value.Value)
	case *ast.AnchorNode:
		c.anchors[n.Name.GetToken().Value] = n.Value
		return c.convert(n.Value, depth)
	case *ast.AliasNode:
		anchored := c.anchors[n.Value.GetToken().Value]
		if anchored == nil {
			return c.refuse(t, `no anchor has this name; to start a value with *, quote it`)
		}
		return c.convert(anchored, depth+1)
	case *ast.TagNode:
		return c.refuse(t, "YAML takes ! for a tag; quote the value")
	case *ast.SequenceNode:
		v.kind = sequence
		for _, node := range n.Values {
			item := c.convert(node, depth+1)
			item.loose, v.items = n.IsFlowStyle && node.GetToken().Type == token.StringType, append(v.items, item)
		}
	case *ast.MappingNode:
		c.fill(v, depth, n.Values...)
		if !n.IsFlowStyle && len(v.keys) > 0 {
			v.line, v.column = v.keys[0].line, v.keys[0].column
		}
	case *ast.MappingValueNode:
		c.fill(v, depth, n)
	default:
		typed := strings.TrimSpace(t.Origin)
		v.commented = t.Type == token.StringType && c.comments[v.line]
		if v.exact = typed == v.text || len(typed) == len(v.text)+2 && !strings.Contains(typed, "\n"); v.exact && typed != v.text {
			v.column++
		}
	}
	return v
}

// fill makes a mapping. Its own keys win over merged ones, and of those the first.
func (c *converter) fill(to *value, depth int, pairs ...*ast.MappingValueNode) {
	to.kind = mapping
	places := map[string]int{}
	put := func(key, item *value, own bool) {
		if at, taken := places[key.text]; !taken {
			places[key.text], to.keys, to.items = len(to.keys), append(to.keys, key), append(to.items, item)
		} else if own {
			to.items[at] = item
		}
	}
	for _, pair := range pairs {
		item := c.convert(pair.Value, depth+1)
		if !pair.Key.IsMergeKey() {
			put(c.convert(pair.Key, depth+1), item, true)
			continue
		}
		merged := []*value{item}
		if item.kind == sequence {
			merged = item.items
		}
		for _, from := range merged {
			if from.kind != mapping {
				c.refuse(pair.Key.GetToken(), "<< takes a mapping, or a list of mappings")
			}
			for i, key := range from.keys {
				put(key, from.items[i], false)
			}
		}
	}
}

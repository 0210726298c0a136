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
	maxValues   = 1_000_000 // once aliases are expanded
	maxDepth    = 32
)

// parseYAML returns the only document in source.
func parseYAML(source string) (*value, *Mistake) {
	if at := strings.IndexRune(source, utf8.RuneError); at >= 0 {
		return nil, &Mistake{Line: 1 + strings.Count(source[:at], "\n"), Column: at - strings.LastIndex(source[:at], "\n"), Err: errors.New("this is not UTF-8; save the file as that")}
	}
	source = strings.ReplaceAll(source, "\r\n", "\n")
	tokens := lexer.Tokenize(source)
	if deep := tooDeep(tokens); deep != nil {
		return nil, mistakeAt(deep, fmt.Errorf("lists and mappings nest more than %d deep", maxDepth))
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

// tooDeep looks before the parser does, whose cost grows with the square of the depth.
func tooDeep(tokens token.Tokens) *token.Token {
	brackets, dashes := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		}
		if dashes++; t.Type != token.SequenceEntryType || t.Prev != nil && t.Prev.Position.Line != t.Position.Line {
			dashes = 0
		}
		if brackets+dashes > maxDepth {
			return t
		}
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
	if c.count++; c.mistake != nil || c.count > maxValues || depth > maxDepth {
		return c.refuse(t, "with its aliases expanded, the file has more than %d values or nests more than %d deep", maxValues, maxDepth)
	}
	v := &value{kind: scalar, line: t.Position.Line, column: t.Position.Column, text: t.Value}
	switch n := node.(type) {
	case *ast.NullNode:
		v.kind = null
	case *ast.LiteralNode:
		v.text = n.Value.Value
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
		v.kind = mapping
		for _, pair := range n.Values {
			c.add(v, pair, depth)
		}
		if !n.IsFlowStyle && len(v.keys) > 0 {
			v.line, v.column = v.keys[0].line, v.keys[0].column
		}
	case *ast.MappingValueNode:
		v.kind = mapping
		c.add(v, n, depth)
	default:
		typed := strings.TrimSpace(t.Origin)
		v.commented = t.Type == token.StringType && c.comments[v.line]
		if v.exact = typed == v.text || len(typed) == len(v.text)+2 && !strings.Contains(typed, "\n"); v.exact && typed != v.text {
			v.column++
		}
	}
	return v
}

func (c *converter) add(to *value, pair *ast.MappingValueNode, depth int) {
	item := c.convert(pair.Value, depth+1)
	if pair.Key.IsMergeKey() {
		for i, key := range item.keys {
			if to.get(key.text) == nil {
				to.keys, to.items = append(to.keys, key), append(to.items, item.items[i])
			}
		}
		return
	}
	key := c.convert(pair.Key, depth+1)
	if merged := slices.IndexFunc(to.keys, func(k *value) bool { return k.text == key.text }); merged >= 0 {
		to.items[merged] = item
		return
	}
	to.keys, to.items = append(to.keys, key), append(to.items, item)
}

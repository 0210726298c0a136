package pipeline

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/headwater/headwater/internal/suggest"
)

// variables holds the text of each. That of one already reported as having none is nil.
type variables map[string]*string

var errReported = errors.New("the variable's lack of a value has been reported")

// ExpandEnv replaces each ${env:NAME} in text, as a pipeline file does.
func ExpandEnv(text string) (string, error) {
	expanded, _, err := variables(nil).expand(text, false)
	return expanded, err
}

// expand replaces each ${name} and ${env:NAME}, and $${ by ${. In an
// expression, a value that lands between quotes stays between them.
func (vars variables) expand(text string, expression bool) (_ string, offset int, _ error) {
	var (
		out   strings.Builder
		quote byte // that is open
	)
	for i := 0; i < len(text); i++ {
		switch rest, c := text[i:], text[i]; {
		case strings.HasPrefix(rest, "$${"):
			out.WriteString("${")
			i += 2
		case strings.HasPrefix(rest, "${") && (vars != nil || strings.HasPrefix(rest, "${env:")):
			name, _, closed := strings.Cut(rest[2:], "}")
			if !closed {
				return "", i, errors.New("this ${ has no }; write $${ for those two characters")
			}
			value, err := vars.lookUp(name)
			if err != nil {
				return "", i, err
			}
			if quote != 0 {
				value = strings.ReplaceAll(value, string(quote), string([]byte{quote, quote}))
			}
			if out.WriteString(value); out.Len() > maxFileSize {
				return "", i, fmt.Errorf("with its variables put in, the value is longer than %d bytes", maxFileSize)
			}
			i += len(name) + 2
		default:
			if c == quote {
				quote = 0
			} else if expression && quote == 0 && strings.IndexByte("'\"`", c) >= 0 {
				quote = c
			}
			out.WriteByte(c)
		}
	}
	return out.String(), 0, nil
}

func (vars variables) lookUp(name string) (string, error) {
	if env, ok := strings.CutPrefix(name, "env:"); ok {
		if value, set := os.LookupEnv(env); set {
			return value, nil
		}
		return "", fmt.Errorf("the environment variable %s is not set", env)
	}
	value, declared := vars[name]
	switch {
	case !declared:
		return "", fmt.Errorf("unknown variable %s; %s", name, suggest.Hint(name, slices.Sorted(maps.Keys(vars))))
	case value == nil:
		return "", errReported
	}
	return *value, nil
}

// declare takes the file's variables, each of which may use those before it, and the values given for them.
func (c *conformer) declare(declared *value, given map[string]string) {
	c.vars = variables{}
	if declared != nil && declared.kind != mapping {
		c.note(declared, "vars is a mapping of names to text")
	} else if declared != nil {
		for i, key := range declared.keys {
			v := declared.items[i]
			var text *string
			if override, ok := given[key.text]; ok {
				text = &override
			} else if v.kind == null {
				c.note(key, "the variable %s has no value; give it one with --var %s=...", key.text, key.text)
			} else if c.conform(v, textShape) {
				text = &v.text
			}
			c.vars[key.text] = text
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, ok := c.vars[name]; !ok {
			c.note(new(value), "--var %s: the file has no such variable; %s", name, suggest.Hint(name, slices.Sorted(maps.Keys(c.vars))))
		}
	}
}

package kernel

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/headwater/headwater/sdk/column"
)

// A Matcher tests strings against a pattern.
type Matcher struct {
	match func(s []byte) bool
	// needle is in every string that matches, and worth searching a whole column for.
	needle []byte
	// prefix starts every string that matches.
	prefix string
}

// Prefix matches strings that start with text.
func Prefix(text string) (Matcher, error) {
	return Matcher{prefix: text, match: func(s []byte) bool { return len(s) >= len(text) && string(s[:len(text)]) == text }}, nil
}

// Suffix matches strings that end with text.
func Suffix(text string) (Matcher, error) {
	return Matcher{match: func(s []byte) bool { return len(s) >= len(text) && string(s[len(s)-len(text):]) == text }}, nil
}

// Containing matches strings that have text in them.
func Containing(text string) (Matcher, error) {
	needle := []byte(text)
	return Matcher{needle: needle, match: func(s []byte) bool { return bytes.Contains(s, needle) }}, nil
}

// CompileRegexp is [regexp.Compile] with an error for users.
func CompileRegexp(text string) (*regexp.Regexp, error) {
	re, err := regexp.Compile(text)
	if err != nil {
		return nil, fmt.Errorf("%w (regular expressions are RE2's, without lookaround or backreferences)", err)
	}
	return re, nil
}

// Regexp matches strings in which a regular expression finds a match.
func Regexp(text string) (Matcher, error) {
	f, err := newFinder(text)
	if err != nil {
		return Matcher{}, err
	}
	prefix, _ := f.re.LiteralPrefix()
	if f.simple == nil {
		return Matcher{needle: []byte(prefix), match: f.re.Match}, nil
	}
	return Matcher{needle: []byte(prefix), match: func(s []byte) bool { return f.first(s) != nil }}, nil
}

// LikeParts returns the literal texts between the % signs of a LIKE pattern,
// or if the pattern has a _, only the same pattern as a regular expression.
func LikeParts(pattern string) (parts []string, asRegexp string, err error) {
	var (
		part, re []byte
		wild     bool
	)
	for i := 0; i < len(pattern); i++ {
		switch pattern[i] {
		case '%':
			parts, part, re = append(parts, string(part)), nil, append(re, ".*"...)
		case '_':
			wild, re = true, append(re, '.')
		case '\\':
			if i++; i == len(pattern) || strings.IndexByte(`%_\`, pattern[i]) < 0 {
				return nil, "", errors.New(`in a LIKE pattern the escape character must come before %, _ or itself`)
			}
			fallthrough
		default:
			part, re = append(part, pattern[i]), append(re, regexp.QuoteMeta(pattern[i:i+1])...)
		}
	}
	if wild {
		return nil, "(?s)^" + string(re) + "$", nil
	}
	return append(parts, string(part)), "", nil
}

// Like matches a LIKE pattern, whose escape character is the backslash.
func Like(pattern string) (Matcher, error) {
	parts, asRegexp, err := LikeParts(pattern)
	switch {
	case err != nil:
		return Matcher{}, err
	case asRegexp != "":
		return Regexp(asRegexp)
	case len(parts) == 1:
		return Matcher{match: func(s []byte) bool { return string(s) == parts[0] }}, nil
	}
	var (
		m           = Matcher{prefix: parts[0]}
		middle      [][]byte
		first, last = parts[0], parts[len(parts)-1]
	)
	for _, part := range parts[1 : len(parts)-1] {
		if middle = append(middle, []byte(part)); len(part) > len(m.needle) {
			m.needle = []byte(part)
		}
	}
	m.match = func(s []byte) bool {
		if len(s) < len(first)+len(last) || string(s[:len(first)]) != first || string(s[len(s)-len(last):]) != last {
			return false
		}
		s = s[len(first) : len(s)-len(last)]
		for _, part := range middle {
			at := bytes.Index(s, part)
			if at < 0 {
				return false
			}
			s = s[at+len(part):]
		}
		return true
	}
	return m, nil
}

// Match takes a string and a pattern.
func Match(compile func(string) (Matcher, error)) Func {
	patterns := pattern[Matcher]{compile: compile}
	return func(c *Call) {
		v, in, given := c.args[0], textsOf(c.args[0]), textsOf(c.args[1])
		if given.mask == 0 {
			if m, err := patterns.of(given.at(0)); err == nil {
				switch {
				case m.prefix != "" && v.Dict == nil:
					c.out.Data = column.HasPrefix([]byte(m.prefix), m.match)(c.out.Data, v)
				case len(m.needle) > 1 && v.Dict == nil:
					c.out.Data = column.Containing(m.needle, m.match)(c.out.Data, v)
				default:
					eachBool(c, func(i int) bool { return m.match(in.at(i)) })
				}
				return
			}
		}
		eachBool(c, func(i int) bool {
			m, ok := patterns.at(c, given, i)
			return ok && m.match(in.at(i))
		})
	}
}

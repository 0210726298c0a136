package kernel

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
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

// noSuchGroup is the fault of naming a group that a regular expression lacks.
const noSuchGroup = "a group that the regular expression does not have"

// Extract takes a string, a regular expression and a group. Without a match it gives the empty string.
func Extract() Func {
	patterns := pattern[*finder]{compile: newFinder}
	return func(c *Call) {
		in, given, groups := textsOf(c.args[0]), textsOf(c.args[1]), operandOf[int32](c.args[2])
		eachText(c, func(dst []byte, i int) []byte {
			f, ok := patterns.at(c, given, i)
			s, group := in.at(i), int(groups.at(i))
			switch {
			case !ok:
			case group < 0 || group > f.re.NumSubexp():
				c.fail(i, noSuchGroup)
			default:
				if at := f.first(s); at != nil && at[2*group] >= 0 {
					return append(dst, s[at[2*group]:at[2*group+1]]...)
				}
			}
			return dst
		})
	}
}

// A replacement is literal texts, with a group of the match after each but the last.
type replacement struct {
	texts  []string
	groups []int
}

// parseReplacement reads $1 and ${name} as groups, and \x as x.
func parseReplacement(re *regexp.Regexp, text string) (r replacement, err error) {
	var part []byte
	for text != "" {
		switch {
		case text[0] != '$' && text[0] != '\\':
			part, text = append(part, text[0]), text[1:]
		case len(text) == 1:
			return r, fmt.Errorf(`a replacement that ends in %s (write \%[1]s for the character)`, text)
		case text[0] == '\\':
			part, text = append(part, text[1]), text[2:]
		default:
			group := -1
			if name, rest, closed := strings.Cut(text[2:], "}"); closed && text[1] == '{' {
				group, text = re.SubexpIndex(name), rest
			} else {
				// A number takes as many digits as still name a group.
				digits := text[1:]
				for n := 1; n <= len(digits) && digits[n-1]-'0' <= 9; n++ {
					if number, _ := strconv.Atoi(digits[:n]); number <= re.NumSubexp() {
						group, text = number, digits[n:]
					}
				}
			}
			if group < 0 {
				return r, errors.New(noSuchGroup + ` (write \$ for a dollar sign)`)
			}
			r.texts, r.groups, part = append(r.texts, string(part)), append(r.groups, group), nil
		}
	}
	r.texts = append(r.texts, string(part))
	return r, nil
}

// CheckReplacement reports what is wrong with the arguments of [ReplaceMatches].
func CheckReplacement(re *regexp.Regexp, text string) error {
	_, err := parseReplacement(re, text)
	return err
}

// ReplaceMatches takes a string, a regular expression and a replacement.
func ReplaceMatches() Func {
	patterns := pattern[*finder]{compile: newFinder}
	var (
		current *finder
		matches []int
	)
	replacements := pattern[replacement]{compile: func(text string) (replacement, error) { return parseReplacement(current.re, text) }}
	return func(c *Call) {
		in, given, with := textsOf(c.args[0]), textsOf(c.args[1]), textsOf(c.args[2])
		eachText(c, func(dst []byte, i int) []byte {
			f, ok := patterns.at(c, given, i)
			if !ok {
				return dst
			}
			current, replacements.ready = f, replacements.ready && f == current
			r, ok := replacements.at(c, with, i)
			if !ok {
				return dst
			}
			s, done, start := in.at(i), 0, len(dst)
			matches = f.all(matches[:0], s)
			for match := range slices.Chunk(matches, f.width()) {
				dst, done = append(append(dst, s[done:match[0]]...), r.texts[0]...), match[1]
				for k, group := range r.groups {
					if len(dst)-start > len(s)+maxText {
						break
					}
					dst = append(append(dst, s[max(match[2*group], 0):max(match[2*group+1], 0)]...), r.texts[k+1]...)
				}
				if len(dst)-start > len(s)+maxText {
					c.fail(i, tooLong)
					return dst[:start]
				}
			}
			return append(dst, s[done:]...)
		})
	}
}

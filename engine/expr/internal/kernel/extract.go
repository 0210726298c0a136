package kernel

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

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

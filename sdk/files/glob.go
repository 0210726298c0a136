package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/headwater/headwater/sdk"
)

// maxPatterns is the most that the braces of a glob may expand to.
const maxPatterns = 10_000

func (l *listing) glob(ctx context.Context, pattern string) error {
	patterns := []string{pattern}
	for i := 0; i < len(patterns); {
		choices := expandBraces(patterns[i])
		if choices == nil {
			i++
		} else if patterns = slices.Replace(patterns, i, i+1, choices...); len(patterns) > maxPatterns {
			return sdk.Permanent(fmt.Errorf("%s: the braces expand to more than %d patterns", l.target.URL, maxPatterns))
		}
	}
	// Folders that the glob spells out in full are not columns.
	fixed := path.Dir(pattern[:strings.IndexAny(pattern, "*?[{")] + "x")
	start, err := l.target.Storage.Stat(ctx, fixed)
	if err == nil {
		err = l.refuseTableJournal(ctx, fixed)
	}
	for _, p := range patterns {
		if fixed != "." {
			p = strings.TrimPrefix(p, fixed)
		}
		if err == nil {
			err = l.match(ctx, start, strings.FieldsFunc(p, func(r rune) bool { return r == '/' }), "", nil)
		}
	}
	if !l.matched && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		return missing(l.target.URL + ": no file or folder matches")
	}
	return err
}

// expandBraces returns the choices of the first {a,b} in pattern, if it has one.
func expandBraces(pattern string) (choices []string) {
	depth, open, from := 0, 0, 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '{':
			if depth++; depth == 1 {
				open, from = i, i+1
			}
		case depth == 1 && (c == ',' || c == '}'):
			if choices, from = append(choices, pattern[from:i]), i+1; c == '}' {
				for k, choice := range choices {
					choices[k] = pattern[:open] + choice + pattern[i+1:]
				}
				return choices
			}
		case c == '}' && depth > 0:
			depth--
		}
	}
	return nil
}

// match adds what the segments of a glob reach from at.
func (l *listing) match(ctx context.Context, at sdk.FileInfo, segments []string, keys string, above []sdk.FileInfo) error {
	if len(segments) == 0 {
		return l.add(ctx, at, keys, nil)
	}
	if !at.IsDir || isLoop(at, above) {
		return nil
	}
	segment, rest := segments[0], segments[1:]
	if segment == "**" {
		if err := l.match(ctx, at, rest, keys, above); err != nil || len(rest) == 0 {
			return err
		}
		segment, rest = "*", segments
	}
	above = append(slices.Clip(above), at)
	return l.each(ctx, at, len(above), func(entry sdk.FileInfo) error {
		name := path.Base(entry.Path)
		if isHidden(entry) && name[0] != segment[0] {
			return nil
		}
		ok, err := doublestar.Match(segment, name)
		if err != nil && name != segment {
			return sdk.Permanent(fmt.Errorf("%s does not exist, and is not a valid glob: %w", l.target.URL, err))
		} else if !ok && name != segment {
			return nil
		}
		return l.match(ctx, entry, rest, withKey(keys, entry), above)
	})
}

// Package suggest words the hint that follows an unknown name in an error.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxListed is how many names a hint spells out.
const maxListed = 20

// maxCompared is the longest name that can be a slip; comparing costs the product of two lengths.
const maxCompared = 256

// Hint returns "did you mean x?" if one of known is close to name, and
// otherwise lists them.
func Hint(name string, known []string) string {
	switch best := closest(name, known); {
	case best != "":
		return fmt.Sprintf("did you mean %s?", best)
	case len(known) == 0:
		return "there are none"
	case len(known) > maxListed:
		return fmt.Sprintf("choose from %s and %d more", strings.Join(known[:maxListed], ", "), len(known)-maxListed)
	}
	return "choose from " + strings.Join(known, ", ")
}

// closest returns the known name that name is likeliest to be a slip for, or "".
func closest(name string, known []string) (best string) {
	if len(name) > maxCompared {
		return ""
	}
	lower, least := strings.ToLower(name), len(name)/3+2
	for _, k := range known {
		if d := levenshtein.ComputeDistance(lower, strings.ToLower(k)); d < least && d < len(name) {
			best, least = k, d
		}
	}
	return best
}

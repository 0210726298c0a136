package host

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/headwater/headwater/internal/fault"
)

const mask = "***"

// secrets are the values that no error or log line may show.
type secrets struct {
	mu     sync.RWMutex
	values []string // longest first, so that one that holds another goes whole
}

// add takes in each value, with the forms that a plugin is likely to print it in.
func (s *secrets) add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		quoted := strconv.Quote(value)
		unescaped, _ := url.PathUnescape(value)
		forms := append(strings.Split(value, "\n"), quoted[1:len(quoted)-1], unescaped, url.QueryEscape(value), url.PathEscape(value))
		for _, form := range forms {
			if form = strings.TrimSpace(form); form != "" && !slices.Contains(s.values, form) {
				s.values = append(s.values, form)
			}
		}
	}
	slices.SortFunc(s.values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

func (s *secrets) scrub(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, value := range s.values {
		text = strings.ReplaceAll(text, value, mask)
	}
	return text
}

func (s *secrets) scrubError(err error) error {
	if err == nil {
		return nil
	}
	if scrubbed := s.scrub(err.Error()); scrubbed != err.Error() {
		return fault.Reword(err, scrubbed)
	}
	return err
}

// passwordPatterns capture a URL's password. People leave / and @ in one
// unescaped, so only digits before the first slash are taken for a port.
var passwordPatterns = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		regexp.MustCompile(`^[^/]+://[^:/\[]*:([^/]+|\d*[^\d/][^/@]*/[^@]*)@`),
		regexp.MustCompile(`(?i)^[^/]+://.*[?&;]password=([^&;]+)`),
	}
})

// cutPasswords returns a URL that is safe to show, and what it left out.
func cutPasswords(rawURL string) (safe string, passwords []string) {
	if !strings.ContainsAny(rawURL, "@=") {
		return rawURL, nil
	}
	for _, pattern := range passwordPatterns() {
		if at := pattern.FindStringSubmatchIndex(rawURL); at != nil {
			passwords = append(passwords, rawURL[at[2]:at[3]])
			rawURL = rawURL[:at[2]] + mask + rawURL[at[3]:]
		}
	}
	return rawURL, passwords
}

// Redact returns a URL with its password masked.
func Redact(rawURL string) string {
	safe, _ := cutPasswords(rawURL)
	return safe
}

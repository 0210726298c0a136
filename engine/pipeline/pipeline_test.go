package pipeline

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/headwater/headwater/engine"
)

const clean = `vars:
  who: Zoë # a comment
datasets:
  pets:
    - read: pets.csv
    - filter: name = '${who}'
    - print: csv
`

func filterOf(t *testing.T, source string, vars map[string]string) string {
	t.Helper()
	p, err := Parse("p.yaml", strings.NewReader(source), vars)
	if err == nil {
		err = p.err()
	}
	if err != nil {
		return err.Error()
	}
	return p.datasets[0].steps[1].value.text
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	const want = "name = 'Zoë'"
	for name, c := range map[string]struct{ source, want string }{
		"clean":            {clean, want},
		"byte order mark":  {"\ufeff" + clean, want},
		"CRLF":             {strings.ReplaceAll(clean, "\n", "\r\n"), want},
		"UTF-16":           {utf16, want},
		"document markers": {"---\n" + clean + "...\n", want},
		"no last newline":  {strings.TrimSpace(clean), want},
		"Latin-1":          {strings.Replace(clean, "ë", "\xeb", 1), "p.yaml:2:10: this is not UTF-8"},
		"tabs":             {strings.ReplaceAll(clean, "  ", "\t"), "spaces, not tabs"},
		"a key twice":      {clean + "  pets:\n    - read: b.csv\n", `"pets" already defined`},
		"a missing dash":   {strings.Replace(clean, "- filter", "  filter", 1), "p.yaml:6:7: a step has one key"},
		"a bare variable":  {strings.Replace(clean, "pets.csv", "{url: ${who}/a.csv}", 1), "quote a value that holds ${...}"},
		"a colon":          {strings.Replace(clean, "${who}", "a: b", 1), "quote"},
		"a hash":           {strings.Replace(clean, "${who}", "a #b", 1), `YAML takes " #" for a comment`},
		"empty":            {"", "p.yaml:1:1: a pipeline needs datasets"},
	} {
		if got := filterOf(t, c.source, nil); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAVariableStaysText(t *testing.T) {
	for value, want := range map[string]string{
		"a' OR 'b":           "name = 'a'' OR ''b'",
		"x\n    - limit: 0":  "name = 'x\n    - limit: 0'",
		"${env:HOME} ${who}": "name = '${env:HOME} ${who}'",
	} {
		if got := filterOf(t, clean, map[string]string{"who": value}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLimits(t *testing.T) {
	aliases, doubling := "a0: &a0 [x, x]\n", "vars:\n  v0: xx\n"
	for i := 1; i < 40; i++ {
		aliases += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
		doubling += fmt.Sprintf("  v%d: ${v%d}${v%[2]d}\n", i, i-1)
	}
	for source, want := range map[string]string{
		aliases: "aliases expanded", "a: &a [*a]": "aliases expanded", doubling: "longer than",
		strings.Repeat("[", 100_000): "nest more than", strings.Repeat("- ", 20_000) + "x": "nest more than",
		strings.Repeat("#", maxFileSize+1): "bytes at most",
	} {
		if got := filterOf(t, source, nil); !strings.Contains(got, want) {
			t.Errorf("%.30q: got %.200s, want %s", source, got, want)
		}
	}
}

// Whatever the file holds, checking it gives mistakes or nothing.
func FuzzCheck(f *testing.F) {
	f.Add(clean)
	f.Add("datasets: {a: [{from: b}, {join: {with: a, by: x}}], b: [{read: {url: 'x://', options: {<<: {k: v}}}}, {distinct: []}, {write: y}]}")
	e, err := engine.New(engine.Options{PluginPath: []string{}})
	if err != nil {
		f.Fatal(err)
	}
	defer e.Close()
	f.Fuzz(func(t *testing.T, source string) {
		p, err := Parse("p.yaml", strings.NewReader(source), nil)
		if err == nil {
			err = p.Check(t.Context(), e)
		}
		if err != nil && !errors.As(err, new(Mistakes)) {
			t.Errorf("%v is not a list of mistakes", err)
		}
	})
}

package pipeline

import (
	"errors"
	"fmt"
	"slices"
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
		"CR":               {strings.ReplaceAll(clean, "\n", "\r"), want},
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
	var indented, keys, unknown strings.Builder
	for i := range maxDepth + 1 {
		indented.WriteString(strings.Repeat(" ", i) + "a:\n")
	}
	for i := range maxKeys + 1 {
		fmt.Fprintf(&keys, "k%d: x\n", i)
	}
	for i := range 2 * maxMistakes {
		fmt.Fprintf(&unknown, "  d%d: [from: e%[1]d]\n", i)
	}
	long := strings.Repeat("x", 100_000)
	for source, want := range map[string]string{
		indented.String(): "nest more than 32", keys.String(): "10000 keys at most", long + ": x": "1024 bytes at most",
		strings.Repeat("-\n", maxTokens+1):                                                                   "250000 keys, values and marks",
		"datasets:\n" + unknown.String():                                                                     "stops at 100 mistakes",
		"a: &a " + long + "\nb: [" + strings.Repeat("*a, ", 400) + "]":                                       "aliases expanded, the file has more than 33554432 bytes",
		"vars: {v: " + long + "}\ndatasets: {a: [read: x, drop: [" + strings.Repeat("'${v}', ", 400) + "]]}": "variables put in, the file has more than",
		aliases: "aliases expanded", "a: &a [*a]": "aliases expanded", doubling: "longer than",
		strings.Repeat("[", 100_000): "nest more than", strings.Repeat("- ", 20_000) + "x": "nest more than",
		strings.Repeat("#", maxFileSize+1): "bytes at most",
	} {
		if got := filterOf(t, source, nil); !strings.Contains(got, want) {
			t.Errorf("%.30q: got %.200s, want %s", source, got, want)
		}
	}
}

func TestMergedKeys(t *testing.T) {
	const head = "plugins:\n  a: &a {x: 1, y: 1}\n  b: &b {y: 2, z: 2}\n  c: "
	for mapping, want := range map[string]string{
		"{<<: *a, y: 3}": "map[x:1 y:3]", "{y: 3, <<: *a}": "map[x:1 y:3]", "{<<: [*a, *b]}": "map[x:1 y:1 z:2]", "{<<: a}": "p.yaml:4:7: << takes a mapping",
	} {
		p, err := Parse("p.yaml", strings.NewReader(head+mapping), nil)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(p.Settings["c"])
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", mapping, got, want)
		}
	}
}

func TestAReadThatAnEarlierOutputOverwrites(t *testing.T) {
	for read, want := range map[string]bool{
		"out/a": true, "out": true, "./out/a/part-0.csv": true, "out/*": true, "**/x": true, "out/{a,b}": true,
		"out/b": false, "out/ab": false, "out/{b,c}": false, "other://host/out/a": false,
	} {
		p, err := Parse("p.yaml", strings.NewReader("datasets: {a: [read: x, write: {url: out/a, mode: overwrite}], b: [read: '"+read+"', print: csv]}"), nil)
		if err != nil {
			t.Fatal(err)
		}
		if p.followers(&p.notebook); (p.err() != nil) != want {
			t.Errorf("%s: got %v", read, p.err())
		}
	}
}

// Whatever the file holds, it has mistakes that lie within it, or it can be
// planned. Every read gives one table in memory, so no URL is opened.
func FuzzCheck(f *testing.F) {
	f.Add(clean)
	f.Add("datasets: {a: [{from: b}, {join: {with: a, by: x}}], b: [{read: {url: 'x://', options: {<<: {k: v}}}}, {distinct: []}, {write: y}]}")
	for _, step := range []string{
		"select: [name, x + 1 AS y]", "derive: &d\n      - upper(name) AS name", "rename: {x: y}", "drop: x", "explode: tags AS tag", "union: [a]", "sort: x DESC",
		"aggregate: {by: name, compute: ['sum(x)'], partitions: 2}", "join: {with: a, by: x, type: full, where: x > 1, suffix: _r}", "limit: 1_0",
		"distinct: {by: x, keep_first: name}", "sample: {fraction: 0.5, seed: 1}", "repartition: {by: x}", "coalesce: 1", "persist: disk", "checkpoint: local",
		"filter: >-\n      x > 1\n      AND name <> ''",
	} {
		f.Add("datasets:\n  a:\n    - read: a\n  b:\n    - from: a\n    - " + step + "\n    - write: b\n")
	}
	e, err := engine.New(engine.Options{PluginPath: []string{}})
	if err != nil {
		f.Fatal(err)
	}
	defer e.Close()
	type pet struct {
		Name string
		X    int64
		Tags []string
	}
	f.Fuzz(func(t *testing.T, source string) {
		p, err := Parse("p.yaml", strings.NewReader(source), nil)
		if err == nil {
			b := p.newBuild(t.Context(), e)
			for _, d := range p.datasets {
				b.sources[d] = func() table { return engine.As[engine.Row](engine.Parallelize(e, []pet{{}}, 2)) }
			}
			for _, d := range p.datasets {
				b.table(d)
			}
			if err = b.err(); err == nil {
				for _, d := range p.datasets {
					if _, err := b.tables[d].Explain(t.Context()); err != nil {
						t.Fatalf("%s has no mistake, and no plan: %v", d.name, err)
					}
				}
				return
			}
		}
		mistakes, ok := errors.AsType[Mistakes](err)
		if !ok || slices.ContainsFunc(mistakes, func(m *Mistake) bool { return m.Line < 0 || m.Line > len(source)+1 }) {
			t.Errorf("%v is not a list of mistakes in the file", err)
		}
	})
}

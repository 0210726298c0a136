package main

import (
	"cmp"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/internal/prereq"
)

// The commands of these pages need a server or a plugin, so only their flags are
// checked here. The suites in .ci start the servers and follow the tutorial, and
// build the whole Go programs.
var needMore = []string{"docs/cluster.md", "docs/storage.md", "docs/plugins.md"}

var (
	fence   = regexp.MustCompile("(?sm)^(?:<!-- (\\S+) -->\n)?```(\\w*)\n(.*?)^```$")
	link    = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]+))?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)`)
	indent  = regexp.MustCompile(`(?m)^\t+`)
)

// A block is fenced code. Its name is in a comment on the line above, if it has one.
type block struct{ name, language, text string }

func blocks(page string) (all []block) {
	for _, match := range fence.FindAllStringSubmatch(page, -1) {
		all = append(all, block{match[1], match[2], match[3]})
	}
	return all
}

// filesNamed returns the text of each file of the checkout whose name matches, by its path.
func filesNamed(t *testing.T, pattern string) map[string]string {
	checkout, texts := os.DirFS(prereq.Root()), map[string]string{}
	err := fs.WalkDir(checkout, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		if entry.IsDir() && (entry.Name()[0] == '.' || path == "dist") {
			return fs.SkipDir
		}
		if matches, _ := filepath.Match(pattern, entry.Name()); matches {
			var text []byte
			text, err = fs.ReadFile(checkout, path)
			texts[path] = string(text)
		}
		return err
	})
	if err != nil || len(texts) == 0 {
		t.Fatalf("no file is named %s (error: %v)", pattern, err)
	}
	return texts
}

func TestTheManualsLinks(t *testing.T) {
	pages := filesNamed(t, "*.md")
	punctuation := regexp.MustCompile(`[^\w -]`)
	for path, page := range pages {
		for _, match := range link.FindAllStringSubmatch(fence.ReplaceAllString(page, ""), -1) {
			target, anchor := filepath.Join(filepath.Dir(path), match[1]), match[2]
			if match[1] == "" {
				target = path
			}
			_, err := os.Stat(filepath.Join(prereq.Root(), target))
			if err != nil || anchor != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(pages[target], -1), func(h []string) bool {
				return anchor == strings.ReplaceAll(strings.ToLower(punctuation.ReplaceAllString(h[1], "")), " ", "-")
			}) {
				t.Errorf("%s: %s leads nowhere", path, match[0][1:])
			}
		}
		if filepath.Dir(path) == "docs" && !strings.Contains(pages["README.md"], "("+path+")") {
			t.Errorf("the README does not list %s", path)
		}
	}
}

func TestTheManualsCode(t *testing.T) {
	var examples string
	for _, text := range filesNamed(t, "example*_test.go") {
		examples += indent.ReplaceAllString(text, "")
	}
	for path, page := range filesNamed(t, "*.md") {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			r := newReader(t, slices.Contains(needMore, path))
			for _, b := range blocks(page) {
				switch whole := strings.HasPrefix(b.text, "package "); {
				case b.language == "sh":
					r.commands(b.text)
				case b.language == "console":
					r.transcript(b.text)
				case b.language == "yaml" && !r.dry && strings.Contains(b.text, "datasets:"):
					r.pipeline(b)
				case b.language == "sql":
					for line := range strings.Lines(b.text) {
						if _, err := expr.ParseNamed(line); err != nil {
							t.Error(err)
						}
					}
				case b.language == "go" && !whole && !strings.Contains(examples, indent.ReplaceAllString(b.text, "")):
					t.Errorf("no package's example has this fragment:\n%s", b.text)
				}
			}
		})
	}
}

// A reader follows one page, in a folder that stands for the checkout.
type reader struct {
	*testing.T
	dir string
	dry bool
}

func newReader(t *testing.T, dry bool) reader {
	r := reader{t, t.TempDir(), dry}
	for _, name := range []string{"examples", "LICENSE"} {
		if err := os.Symlink(filepath.Join(prereq.Root(), name), filepath.Join(r.dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	return r
}

// shell returns all that a command prints. The runner on the path is this test, which spares a build.
func (r reader) shell(command string) string {
	cmd := exec.CommandContext(r.Context(), "sh", "-c", strings.ReplaceAll(command, "/tmp/", "./"))
	cmd.Dir = r.dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Errorf("%s: %v\n%s", command, err, out)
	}
	return string(out)
}

// commands runs the lines that call the runner.
func (r reader) commands(text string) {
	for line := range strings.Lines(strings.ReplaceAll(text, "go run ./cmd/runner", "runner")) {
		if !strings.HasPrefix(line, "runner ") {
			continue
		}
		if r.dry {
			line, _, _ = strings.Cut(line, " | ")
			line = "runner() { command runner \"$@\" --help; }; " + line
		}
		r.shell(line)
	}
}

// transcript runs each line that starts with "$ ", and wants the lines below it.
func (r reader) transcript(text string) {
	var got string
	for line := range strings.Lines(text) {
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			got += line + r.shell(command)
		}
	}
	if got != text {
		r.Errorf("got\n%s\nwant\n%s", got, text)
	}
}

// pipeline saves a pipeline under its name, and checks it. A required variable is a day.
func (r reader) pipeline(b block) {
	name := cmp.Or(b.name, "pipeline.yaml")
	if err := os.WriteFile(filepath.Join(r.dir, name), []byte(strings.ReplaceAll(b.text, ": null", ": 2026-01-15")), 0o600); err != nil {
		r.Fatal(err)
	}
	r.shell("runner check " + name)
}

// Package crashtest stops a real runner, by SIGKILL and by SIGINT, at the steps
// of each kind of write and of a checkpoint, on any storage. It checks what a
// reader then sees, and that the next run leaves nothing of the stopped one.
package crashtest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/files"
)

const executablePrefix = "headwater-plugin-"

// A Suite is the checks of one storage.
type Suite struct {
	// Runner is the runner's executable.
	Runner string
	// Plugin is the name of the plugin that TestMain gives to [Serve].
	Plugin string
	// URL is a new folder on Storage.
	URL     string
	Storage sdk.Storage
	// Atomic lists the modes in which every tool sees the old table or the new.
	Atomic []sdk.Mode
	// Stride is the distance between the steps to stop at, unless $HEADWATER_EVERY_STEP is set.
	Stride int

	env []string
}

// A scenario is a write of the values 3 and 4.
type scenario struct {
	name          string
	mode          sdk.Mode
	before, after string
	ownInput      bool
}

var scenarios = []scenario{
	{name: "new", mode: sdk.ModeError, before: absent, after: "3 4"},
	{name: "append", mode: sdk.ModeAppend, before: "1 2", after: "1 2 3 4"},
	{name: "overwrite", mode: sdk.ModeOverwrite, before: "1 2", after: "3 4", ownInput: true},
	{name: "overwrite_partitions", mode: sdk.ModeOverwritePartitions, before: "1 2", after: "1 3 4"},
	{name: "overwrite_all", mode: sdk.ModeOverwriteAll, before: "1 2", after: "3 4"},
}

// What a reader may see in place of values.
const (
	absent     = "absent"
	committing = "committing"
)

// Run runs the checks.
func (s Suite) Run(t *testing.T) {
	plugins := t.TempDir()
	self, err := os.Executable()
	check(t, cmp.Or(err, os.Symlink(self, filepath.Join(plugins, executablePrefix+s.Plugin))))
	temp, err := os.MkdirTemp("", "") // short enough for sockets
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(temp) })
	s.env = append(os.Environ(), "HEADWATER_PLUGIN_PATH="+plugins, "XDG_CACHE_HOME="+t.TempDir(), "TMPDIR="+temp)
	if os.Getenv("HEADWATER_EVERY_STEP") != "" {
		s.Stride = 1
	}

	cases := 0
	eachStep := func(name string, how stop, try func(*trial) bool) {
		first := cases%s.Stride + 1
		cases++
		t.Run(fmt.Sprint(name, " ", how), func(t *testing.T) {
			t.Parallel()
			stops := 0
			for step := first; try(s.newTrial(t, name, how, step)); step += s.Stride {
				stops++
			}
			if t.Log(stops, "stops"); stops == 0 && first == 1 {
				t.Error("the run was never stopped")
			}
		})
	}
	for _, how := range []stop{kill, interrupt} {
		eachStep("checkpoint", how, (*trial).checkpoint)
		for _, c := range scenarios {
			eachStep(c.name, how, c.try)
		}
	}
	t.Run("stalled storage", func(t *testing.T) {
		t.Parallel()
		// An append of two files writes its journal in the fifth step.
		r := s.newTrial(t, "append", stall, 6)
		if scenarios[1].try(r); !strings.Contains(r.printed, "may be in the output") {
			t.Errorf("a run that left its commit unfinished printed %q", r.printed)
		}
	})
	t.Run("rivals", func(t *testing.T) {
		t.Parallel()
		s.newTrial(t, "rivals", kill, 6).rivals()
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A trial is one stopped run and the next, in a folder of their own.
type trial struct {
	Suite
	t         *testing.T
	how       stop
	step      int
	url, path string // of the folder
	work      string // a local folder

	printed string // by the stopped run
	status  int
}

func (s Suite) newTrial(t *testing.T, name string, how stop, step int) *trial {
	r := &trial{Suite: s, t: t, how: how, step: step, url: fmt.Sprint(s.URL, "/", name, "-", how, "-", step), work: t.TempDir()}
	_, _, r.path = sdk.SplitURL(r.url)
	return r
}

func (r *trial) fail(format string, args ...any) {
	r.t.Helper()
	r.t.Fatalf("at step %d: %s\nthe folder holds %q\nthe run ended with status %d, and printed: %s",
		r.step, fmt.Sprintf(format, args...), r.tree(r.path), r.status, r.printed)
}

// input returns the step that reads two partitions of the columns v and k.
func (r *trial) input(name, first, second string) string {
	for file, row := range map[string]string{"a": first, "b": second} {
		check(r.t, os.WriteFile(filepath.Join(r.work, name+"-"+file+".csv"), []byte("v,k\n"+row+"\n"), 0o600))
	}
	return fmt.Sprintf("read: {url: '%s-*.csv', min_partitions: 1}", name)
}

func (r *trial) output(mode sdk.Mode) string {
	return fmt.Sprintf("write: {url: '%s/t', format: csv, partition_by: [k], mode: %s}", r.url, mode)
}

// run returns what the pipeline of these steps prints, and its exit status.
func (r *trial) run(env string, steps ...string) (string, int) {
	cmd := exec.CommandContext(r.t.Context(), r.Runner, "run", "/dev/stdin", "--checkpoint-dir", r.url)
	cmd.Dir, cmd.Env = r.work, append(slices.Clip(r.env), stopVariable+"="+env)
	cmd.Stdin = strings.NewReader("datasets:\n  d:\n    - " + strings.Join(steps, "\n    - "))
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		return err.Error(), 1
	}
	return string(out), cmd.ProcessState.ExitCode()
}

// runAndStop reports whether the run had as many steps as to be stopped.
func (r *trial) runAndStop(steps ...string) bool {
	flag := filepath.Join(r.work, "stopped")
	r.printed, r.status = r.run(fmt.Sprintf("%s %d %q", r.how, r.step, flag), steps...)
	f, err := os.Open(flag)
	if err == nil {
		check(r.t, errors.Join(syscall.Flock(int(f.Fd()), syscall.LOCK_EX), f.Close()))
	}
	if want := map[stop]int{kill: -1, interrupt: 130, stall: 130}[r.how]; r.status != 0 && (err != nil || r.status != want) {
		r.fail("the run failed")
	}
	return err == nil
}

func (r *trial) putOldTable() {
	for name, content := range map[string]string{"k=a/part-old.csv": "v\n1\n", "k=b/part-old.csv": "v\n2\n", "_SUCCESS": ""} {
		check(r.t, r.Storage.Create(r.t.Context(), path.Join(r.path, "t", name), strings.NewReader(content), false))
	}
}

func (c scenario) try(r *trial) (stopped bool) {
	if c.before != absent {
		r.putOldTable()
	}
	steps := []string{r.input("new", "3,b", "4,c")}
	if c.ownInput {
		steps = []string{fmt.Sprintf("read: {url: '%s/t', min_partitions: 1}", r.url), "select: [v + 2 AS v, k]"}
	}
	stopped = r.runAndStop(append(steps, r.output(c.mode))...)

	seen, warned := r.values(), strings.Contains(r.printed, "may be in the output")
	switch {
	case seen == committing && slices.Contains(r.Atomic, c.mode), !slices.Contains([]string{c.before, c.after, committing}, seen):
		r.fail("a reader sees %q", seen)
	case r.status == 0 && seen != c.after, r.status > 0 && seen != c.before && !warned:
		r.fail("a reader sees %q, which is not what the run said", seen)
	}

	// A new output is simply run again. Of the rest, a repeat would hide what became of the first.
	wants := []string{seen + " 8 9"}
	steps = []string{r.input("next", "8,y", "9,z"), r.output(sdk.ModeAppend)}
	if seen == committing {
		wants[0] = c.after + " 8 9"
	}
	if c.before == absent {
		steps[1], wants = r.output(c.mode), []string{"8 9"}
		switch seen {
		case c.after:
			wants[0] = c.after
		case committing: // it may have got no further than its lock
			wants = append(wants, c.after)
		}
	}
	printed, status := r.run("", steps...)
	got := r.values()
	if refused := got == c.after; !slices.Contains(wants, got) || (status != 0) != refused || refused && !strings.Contains(printed, "already exists") {
		r.fail("after %q, the next run left %q, want one of %q; it printed: %s", seen, got, wants, printed)
	}
	r.checkTidy()
	return stopped
}

// rivals has several runs overwrite a table at once, which a killed one has left locked.
func (r *trial) rivals() {
	r.putOldTable()
	r.runAndStop(r.input("new", "3,b", "4,c"), r.output(sdk.ModeAppend))
	if !slices.Contains(r.tree(r.path), "t/_headwater_lock") {
		r.fail("no lock is left")
	}
	var (
		racers sync.WaitGroup
		wants  []string
	)
	for _, v := range []string{"5", "6", "7", "8"} {
		wants = append(wants, v+" "+v)
		read := r.input(v, v+",a", v+",k"+v)
		racers.Go(func() {
			if printed, status := r.run("", read, r.output(sdk.ModeOverwriteAll)); status != 0 {
				r.t.Error(printed)
			}
		})
	}
	if racers.Wait(); !slices.Contains(wants, r.values()) {
		r.fail("a reader sees %q", r.values())
	}
	r.checkTidy()
}

func (r *trial) checkpoint() (stopped bool) {
	steps := []string{r.input("new", "3,b", "4,c"), "checkpoint: reliable", "print: csv"}
	stopped = r.runAndStop(steps...)
	// read returns how many checkpoints there are, and how many of them give their rows.
	read := func() (all, complete int) {
		for _, p := range r.tree(r.path) {
			if strings.HasSuffix(p, ".checkpoint/") && p[0] != '.' {
				printed, status := r.run("", fmt.Sprintf("read: '%s/%s'", r.url, p), "print: csv")
				if all++; status == 0 && strings.HasPrefix(printed, "v,k\n3,b\n4,c\n") {
					complete++
				} else if !strings.Contains(printed, "no complete checkpoint") {
					r.fail("reading %s printed: %s", p, printed)
				}
			}
		}
		return all, complete
	}
	_, before := read()
	if before == 0 && (r.status == 0 || strings.Contains(r.printed, "checkpoint of")) {
		r.fail("the checkpoint that the run promised is not there")
	}
	if printed, status := r.run("", steps...); status != 0 {
		r.fail("the next run printed: %s", printed)
	}
	if all, complete := read(); all != complete || complete != before+1 {
		r.fail("after %d complete checkpoints, the next run left %d, and %d in all", before, complete, all)
	}
	r.checkTidy()
	return stopped
}

// values returns the column v of the table, sorted, from the files that Headwater would read.
func (r *trial) values() string {
	listed, err := files.List(r.t.Context(), sdk.Target{URL: r.url + "/t", Storage: r.Storage})
	if errors.Is(err, files.ErrCommitting) {
		return committing
	} else if errors.Is(err, fs.ErrNotExist) {
		return absent
	}
	check(r.t, err)
	var all []string
	for _, f := range listed {
		content, err := f.Open(r.t.Context(), files.Range{Length: f.Size})
		check(r.t, err)
		text, err := io.ReadAll(content)
		check(r.t, errors.Join(err, content.Close(), f.Close()))
		all = append(all, strings.Fields(string(text))[1:]...)
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

// tree returns all below a folder, from the trial's. Folders end in a slash.
func (r *trial) tree(folder string) (paths []string) {
	if _, err := r.Storage.Stat(r.t.Context(), folder); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	entries, err := r.Storage.List(r.t.Context(), folder)
	check(r.t, err)
	for _, entry := range entries {
		if relative := strings.TrimPrefix(entry.Path, r.path+"/"); !entry.IsDir {
			paths = append(paths, relative)
		} else if below := r.tree(entry.Path); len(below) > 0 || entry.Version != "" { // some stores list a prefix that has no keys
			paths = append(append(paths, relative+"/"), below...)
		}
	}
	return paths
}

func (r *trial) checkTidy() {
	tree := r.tree(r.path)
	for _, p := range tree {
		if name := path.Base(p); name[0] == '.' || name[0] == '_' && name != "_SUCCESS" && name != "_manifest.json" {
			r.fail("%s is left over", p)
		}
	}
	if slices.Contains(tree, "t/") && !slices.Contains(tree, "t/_SUCCESS") {
		r.fail("the table has no _SUCCESS")
	}
}

package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

const stalling = `
datasets:
  copy:
    - read: flaky://stall
    - persist: disk
    - write: out
`

// testSignals stops a run that has plugins, shared memory, spill files and half an output.
func testSignals(t *testing.T, plugins string) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT} {
		work, temp := t.TempDir(), shortTempDir(t)
		command := func(pipeline string) *exec.Cmd {
			cmd := exec.Command("runner", "run", "/dev/stdin", "--parallelism", "1")
			cmd.Dir, cmd.Stdin, cmd.Env = work, strings.NewReader(pipeline), append(os.Environ(), "HEADWATER_PLUGIN_PATH="+plugins, "TMPDIR="+temp, "XDG_CACHE_HOME="+t.TempDir())
			return cmd
		}
		cmd := command(stalling)
		stderr, _ := cmd.StderrPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		for lines := bufio.NewScanner(stderr); !strings.Contains(lines.Text(), "stalled"); {
			if !lines.Scan() {
				t.Fatal("the run ended before it stalled")
			}
		}
		children := childrenOf(t, cmd.Process.Pid)
		if len(children) < 3 {
			t.Fatalf("the runner's children are %v, want three plugins", children)
		}
		_ = cmd.Process.Signal(signal)
		_, _ = io.Copy(io.Discard, stderr)
		if _ = cmd.Wait(); signal == syscall.SIGINT && cmd.ProcessState.ExitCode() != exitInterrupted {
			t.Errorf("after Ctrl-C: %v", cmd.ProcessState)
		}
		for _, pid := range children { // the test's own timeout bounds this
			for state := "R"; state != "" && state[0] != 'Z'; time.Sleep(5 * time.Millisecond) {
				out, _ := exec.Command("ps", "-o", "stat=", "-p", pid).Output()
				state = strings.TrimSpace(string(out))
			}
		}
		if signal == syscall.SIGKILL { // its spill files and staging wait for the next run
			expectOnly(t, temp, "headwater-spill-")
			expectOnly(t, work, `^[._]`)
			if out, err := command(strings.Replace(stalling, "stall", "once", 1)).CombinedOutput(); err != nil {
				t.Fatalf("the next run: %v\n%s", err, out)
			}
			_ = os.RemoveAll(filepath.Join(work, "out"))
		}
		expectOnly(t, temp, "^$")
		expectOnly(t, work, "^$")
	}
}

// shortTempDir leaves room in a socket's path.
func shortTempDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func childrenOf(t *testing.T, pid int) []string {
	out, err := exec.Command("pgrep", "-P", strconv.Itoa(pid)).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Fields(string(out))
}

func expectOnly(t *testing.T, dir, pattern string) {
	t.Helper()
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !regexp.MustCompile(pattern).MatchString(entry.Name()) {
			t.Errorf("%s is left", filepath.Join(dir, entry.Name()))
		}
	}
}

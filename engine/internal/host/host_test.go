package host

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// roleVariable makes the test binary an outside plugin, or a host to be killed.
const roleVariable = "HOST_TEST_ROLE"

func TestMain(m *testing.M) {
	ServeIfPlugin(bundled)
	switch name, scheme, _ := strings.Cut(os.Getenv(roleVariable), ":"); name {
	case "":
		// A race in a plugin then fails the test that it serves.
		_ = os.Setenv("GORACE", "halt_on_error=1 atexit_sleep_ms=0")
		goleak.VerifyTestMain(m)
	case "host":
		hostToBeKilled()
	default:
		fmt.Print("printed before the handshake")
		sdk.Serve(sdk.Plugin{Name: name, Version: "outside", Schemes: []string{scheme}, Source: counter{}})
	}
}

func newHost(t testing.TB, config Config) *Host {
	config.Bundled, config.CacheDir = bundled, cmp.Or(config.CacheDir, t.TempDir())
	if config.Path == nil {
		config.Path = []string{}
	}
	h := New(config)
	t.Cleanup(func() { _ = h.Close() })
	return h
}

func eachTransport(t *testing.T, test func(*testing.T, Config)) {
	t.Run("shared memory", func(t *testing.T) { test(t, Config{}) })
	t.Run("IPC", func(t *testing.T) { test(t, Config{Portable: true}) })
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func sourceAt(h *Host, url string, options sdk.Options) *Source {
	return h.Source(must(h.ResolveSource(context.Background(), Request{URL: url, Options: options})))
}

func sinkAt(h *Host, url string, options sdk.Options) *Sink {
	return h.Sink(must(h.ResolveSink(context.Background(), Request{URL: url, Options: options})))
}

var numbersTask = sdk.Task{Scan: sdk.Scan{Schema: numbers, Columns: []string{"n"}}}

// countRows computes a counter's partition, and checks that its numbers are in order.
func countRows(ctx context.Context, s *Source) (rows int, err error) {
	_, err = s.Compute(ctx, numbersTask, func(b *column.Batch) error {
		for _, n := range column.Values[int64](b.Columns[0]) {
			if n != int64(rows) {
				return fmt.Errorf("row %d is %d", rows, n)
			}
			rows++
		}
		return nil
	})
	return rows, err
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "rpc error") {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting for " + what)
		}
	}
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func pidOf(h *Host, name string) int {
	return must(must(h.named(name)).running(context.Background())).child.cmd.Process.Pid
}

// hostToBeKilled prints its plugin's ID in mid-stream, and waits there.
func hostToBeKilled() {
	h := New(Config{Bundled: bundled, Path: []string{}})
	rows := 0
	_, _ = sourceAt(h, "count://", sdk.Options{"batches": "1000", "fault": "spawn"}).Compute(context.Background(), numbersTask, func(b *column.Batch) error {
		if rows += b.Len; rows > 3*batchRows {
			fmt.Println(pidOf(h, "count"))
			time.Sleep(time.Minute)
		}
		return nil
	})
}

// groupIsAlive reports whether a process group has a member that is no zombie.
func groupIsAlive(group int) bool {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range stats {
		stat, _ := os.ReadFile(file)
		_, rest, _ := strings.Cut(string(stat), ") ")
		if fields := strings.Fields(rest); len(fields) > 2 && fields[0] != "Z" && fields[2] == strconv.Itoa(group) {
			return true
		}
	}
	return false
}

func needProc(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("looks at /proc")
	}
}

func TestNothingOutlivesAKilledHost(t *testing.T) {
	needProc(t)
	temp := must(os.MkdirTemp("/tmp", "host"))
	defer os.RemoveAll(temp)
	cmd := exec.Command(must(os.Executable()))
	cmd.Env = append(os.Environ(), roleVariable+"=host", "TMPDIR="+temp)
	printed := must(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(printed).ReadString('\n')
	group, _ := strconv.Atoi(strings.TrimSpace(line))
	wasRunning := groupIsAlive(group) && len(must(os.ReadDir(temp))) == 1
	_, _ = cmd.Process.Kill(), cmd.Wait()
	if !wasRunning {
		t.Fatal("the plugin did not start")
	}
	eventually(t, "the plugin and its child to end", func() bool { return !groupIsAlive(group) })
	if left := must(os.ReadDir(temp)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func descriptors(pid int) int { return len(must(os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid)))) }

func TestDescriptorsStayFlat(t *testing.T) {
	needProc(t)
	work := func(h *Host) {
		source := sourceAt(h, "count://", nil)
		must(countRows(t.Context(), source))
		_, _ = source.Compute(t.Context(), numbersTask, func(*column.Batch) error { return errors.New("enough") })
	}
	warm := newHost(t, Config{})
	work(warm)
	_ = warm.Close()
	before := descriptors(os.Getpid())

	h := newHost(t, Config{})
	must(sourceAt(h, "count://", nil).Schema(t.Context()))
	pid := pidOf(h, "count")
	idle := descriptors(pid)
	for range 20 {
		work(h)
	}
	eventually(t, "the plugin to close its lanes", func() bool { return descriptors(pid) == idle })
	_, _ = countRows(t.Context(), sourceAt(h, "count://", sdk.Options{"fault": "kill"}))
	must(countRows(t.Context(), sourceAt(h, "count://", nil)))
	source := sourceAt(h, "count://", nil)
	_ = h.Close()
	eventually(t, "the host to close its descriptors", func() bool { return descriptors(os.Getpid()) <= before })
	if strings.Contains(string(must(os.ReadFile("/proc/self/maps"))), "headwater-lane") {
		t.Error("a lane is still mapped")
	}
	_, err := source.Schema(t.Context())
	wantError(t, err, "shut down")
}

func TestCloseEndsAFrozenPlugin(t *testing.T) {
	h := newHost(t, Config{Patience: time.Hour})
	source := sourceAt(h, "count://", sdk.Options{"fault": "freeze"})
	pidOf(h, "count")
	time.AfterFunc(100*time.Millisecond, func() { _ = h.Close() })
	_, err := countRows(t.Context(), source)
	wantError(t, err, "shut down")
}

func BenchmarkStartAndStop(b *testing.B) {
	for b.Loop() {
		h := New(Config{Bundled: bundled, Path: []string{}})
		must(countRows(b.Context(), sourceAt(h, "count://", sdk.Options{"batches": "0"})))
		_ = h.Close()
	}
}

package progress

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/headwater/headwater/engine/event"
)

// A rig is a display on a file, with a clock that the test moves.
type rig struct {
	*Display
	t     *testing.T
	clock time.Time
}

// newRig returns a display on a terminal of so many columns, or on none.
func newRig(t *testing.T, columns int) *rig {
	f, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	r := &rig{New(f), t, time.Now()}
	if r.now = func() time.Time { return r.clock }; columns > 0 {
		r.size, r.due = func() (int, int) { return columns, 5 }, r.clock.Add(firstFrame)
	}
	return r
}

func (r *rig) begin(stage int64, dataset string, tasks int) {
	r.Observe(event.StageStarted{Stage: stage, Tasks: tasks, Time: r.clock, Nodes: []event.Node{{Label: "Scan a.csv", Dataset: dataset}}})
}

func (r *rig) work(stage int64, tasks int, each time.Duration) {
	for range tasks {
		r.clock = r.clock.Add(each)
		r.Observe(event.TaskEnded{Stage: stage, End: r.clock, Metrics: event.Metrics{RowsIn: 1000, BytesIn: 1 << 20}})
	}
}

func (r *rig) written() string {
	text, err := os.ReadFile(r.file.Name())
	if err != nil {
		r.t.Fatal(err)
	}
	return string(text)
}

// screen returns what a terminal would be left showing.
func (r *rig) screen() string {
	text, erasure := r.written(), regexp.MustCompile(`\r\x1b\[(\d+)A\x1b\[J`)
	for {
		at := erasure.FindStringSubmatchIndex(text)
		if at == nil {
			return text
		}
		up, _ := strconv.Atoi(text[at[2]:at[3]])
		lines := strings.SplitAfter(text[:at[0]], "\n")
		text = strings.Join(lines[:len(lines)-1-up], "") + text[at[1]:]
	}
}

func (r *rig) shows(want string) {
	r.t.Helper()
	if got := r.screen(); got != want {
		r.t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestARunThatEndsAtOnceDrawsNothing(t *testing.T) {
	for _, columns := range []int{0, 80} {
		r := newRig(t, columns)
		r.begin(7, "orders", 10)
		r.work(7, 10, time.Millisecond)
		r.Observe(event.StageEnded{Stage: 7, Time: r.clock})
		if r.Close(); r.written() != "" {
			t.Errorf("wrote %q", r.written())
		}
	}
}

func TestBars(t *testing.T) {
	r := newRig(t, 80)
	r.begin(7, "orders", 2)
	r.work(7, 2, time.Second)
	r.Observe(event.StageEnded{Stage: 7, Time: r.clock})
	r.begin(3, "注文", 8)
	r.work(3, 2, time.Second)
	r.shows("" +
		" 1 orders: scan     ━━━━━━━━━━━━━       2/2   2,000 rows  1.0 MiB/s       2.0 s\n" +
		" 2 注文: scan       ━━━··········       2/8   2,000 rows  1.0 MiB/s     6s left\n")
	r.clock = r.clock.Add(10 * time.Second)
	if r.Observe(event.StageProgressed{Stage: 3, RowsIn: 5e6}); !strings.Contains(r.screen(), "5.0M rows  171 KiB/s  12s so far") {
		t.Errorf("a slow task does not show:\n%s", r.screen())
	}
	r.Close()
	r.shows("")
}

func TestBarsFitEveryTerminal(t *testing.T) {
	for columns := 2; columns < 200; columns += 3 {
		r := newRig(t, columns)
		for stage := range int64(6) {
			r.begin(stage, strings.Repeat("注\x1b[31m\n", 30), 100_000)
			r.work(stage, 1, time.Hour)
		}
		lines := strings.Split(r.screen(), "\n")
		for _, line := range lines {
			if runewidth.StringWidth(line) >= columns || strings.Contains(line, "\x1b") || len(lines) > 5 {
				t.Fatalf("in %d columns, %d lines like %q", columns, len(lines), line)
			}
		}
	}
}

func TestRowsAndMessagesAreNotGarbled(t *testing.T) {
	r := newRig(t, 80)
	rows := r.Rows(r.file)
	r.begin(1, "orders", 10)
	r.work(1, 1, time.Second)
	fmt.Fprint(r, "plugin: ")
	r.work(1, 1, time.Second)
	fmt.Fprint(r, "hello\n")
	r.work(1, 1, time.Second)
	fmt.Fprint(rows, "a,b\n1,")
	r.work(1, 1, time.Second)
	fmt.Fprint(rows, "2\n")
	const want = "plugin: hello\na,b\n1,2\n"
	r.shows(want)
	r.Observe(event.JobStarted{})
	if !strings.Contains(r.screen(), "4/10") {
		t.Errorf("no bars for the next job:\n%s", r.screen())
	}
	r.Close()
	r.shows(want)
}

func TestBarsGiveWayToTheReaderOfAPipe(t *testing.T) {
	r := newRig(t, 80)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	defer writer.Close()
	r.begin(1, "orders", 10)
	r.work(1, 1, time.Second)
	_, _ = io.WriteString(r.Rows(writer), "a\n")
	r.Observe(event.JobStarted{})
	r.work(1, 1, time.Second)
	r.shows("")
}

func TestPlainLinesAreSparse(t *testing.T) {
	r := newRig(t, 0)
	r.begin(1, "orders", 250)
	r.work(1, 250, 100*time.Millisecond)
	r.shows("stage 1 (orders: scan): 100/250 tasks, 100,000 rows, 10 MiB/s, 15s left\nstage 1 (orders: scan): 200/250 tasks, 200,000 rows, 10 MiB/s, 5s left\n")
}

func TestVerbose(t *testing.T) {
	r := newRig(t, 0)
	r.Verbose = true
	r.begin(1, "orders", 1)
	r.Observe(event.TaskEnded{Stage: 1, Err: errors.New("bad \x1b[2J")})
	r.work(1, 1, time.Second)
	r.Observe(event.StageEnded{Stage: 1, Time: r.clock})
	r.shows("stage 1, partition 0, attempt 1 failed: bad \\x1b[2J\nstage 1 (orders: scan): 1/1 tasks, 1,000 rows, 1.0 MiB/s, 1.0 s\n")
}

// Package progress shows an engine's events to a person who waits: as bars on a
// terminal, and as occasional plain lines anywhere else.
package progress

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/internal/table"
)

const (
	// A run that ends within firstFrame draws nothing.
	firstFrame = 400 * time.Millisecond
	frameEvery = 90 * time.Millisecond
	lineEvery  = 10 * time.Second
)

// A Display shows the stages of one engine. Subscribe its Observe, send all
// other output through Rows and Write, and Close it at the end. It draws only
// when an event comes, and so has no goroutine of its own.
type Display struct {
	// Verbose adds a line for each stage that ends and each attempt that fails.
	Verbose bool

	out io.Writer
	// file is out, if that is one.
	file *os.File
	// size is nil unless out is a terminal.
	size   func() (columns, lines int)
	colour bool
	now    func() time.Time

	mu      sync.Mutex
	due     time.Time // of the next frame or line
	bars    []*bar    // the stages that run, and the last that ended
	numbers map[int64]int
	drawn   int // lines on the screen
	// Nothing is drawn while a job's rows go to the same place as out, nor after
	// another program has been given rows that it may print at any time.
	printing, yielded bool
	midLine           bool
}

// New returns a display on f, usually standard error. It heeds NO_COLOR and TERM=dumb.
func New(f *os.File) *Display {
	d := &Display{out: f, file: f, now: time.Now, due: time.Now().Add(lineEvery)}
	if isTerminal(f) && os.Getenv("TERM") != "dumb" {
		d.due, d.colour = time.Now().Add(firstFrame), os.Getenv("NO_COLOR") == ""
		d.size = func() (columns, lines int) {
			if columns, lines, _ = term.GetSize(int(f.Fd())); columns == 0 {
				return 80, 24
			}
			return columns, lines
		}
	}
	return d
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// Observe takes an event.
func (d *Display) Observe(happened event.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch e := happened.(type) {
	case event.JobStarted:
		d.printing = false
	case event.StageStarted:
		d.start(e)
	case event.StageProgressed:
		if b := d.running(e.Stage); b != nil {
			b.rows, b.bytes = max(b.rows, e.RowsIn), max(b.bytes, e.BytesIn)
		}
	case event.TaskEnded:
		if b := d.running(e.Stage); b != nil {
			if b.count(e); e.Err != nil && d.Verbose {
				d.say(fmt.Sprintf("stage %d, partition %d, attempt %d failed: %v", b.number, e.Partition, e.Attempt+1, e.Err))
			}
		}
	case event.StageEnded:
		if b := d.running(e.Stage); b != nil {
			if b.end, b.failed = e.Time, e.Err != nil; d.Verbose {
				d.say(b.sentence(e.Time))
			}
		}
	case event.CheckpointWritten:
		d.say(fmt.Sprintf("checkpoint of %s: %s", e.Dataset, e.URL))
	}
	if now := d.now(); !now.Before(d.due) && !d.printing && !d.yielded && !d.midLine {
		d.show(now)
	}
}

// maxBars bounds the stages that stay on the screen once they have ended.
const maxBars = 8

func (d *Display) start(e event.StageStarted) {
	if d.numbers == nil {
		d.numbers = map[int64]int{}
	}
	if d.numbers[e.Stage] == 0 {
		d.numbers[e.Stage] = len(d.numbers) + 1
	}
	if at := slices.IndexFunc(d.bars, (*bar).ended); at >= 0 && len(d.bars) >= maxBars {
		d.bars = slices.Delete(d.bars, at, at+1)
	}
	d.bars = append(d.bars, &bar{stage: e.Stage, number: d.numbers[e.Stage], title: table.Harmless(e.Title()), tasks: e.Tasks, start: e.Time})
}

func (d *Display) running(stage int64) *bar {
	if at := slices.IndexFunc(d.bars, func(b *bar) bool { return b.stage == stage && !b.ended() }); at >= 0 {
		return d.bars[at]
	}
	return nil
}

func (d *Display) show(now time.Time) {
	if d.size == nil {
		for _, b := range d.bars {
			if !b.ended() {
				d.due = now.Add(lineEvery)
				d.say(b.sentence(now))
			}
		}
		return
	}
	columns, lines := d.size()
	bars, frame := d.bars[max(len(d.bars)-max(lines-1, 1), 0):], d.erasure()
	for _, b := range bars {
		frame += b.line(now, columns-1, d.paint) + "\n"
	}
	d.due, d.drawn = now.Add(frameEvery), len(bars)
	_, _ = io.WriteString(d.out, frame)
}

// erasure returns what takes the bars off the screen.
func (d *Display) erasure() string {
	lines := d.drawn
	if d.drawn = 0; lines == 0 {
		return ""
	}
	return fmt.Sprintf("\r\x1b[%dA\x1b[J", lines)
}

func (d *Display) erase() {
	if text := d.erasure(); text != "" {
		_, _ = io.WriteString(d.out, text)
	}
}

func (d *Display) say(line string) {
	_, _ = io.WriteString(d.out, d.erasure()+table.Harmless(line)+"\n")
}

// A style is the parameter of an ANSI escape.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

func (d *Display) paint(s style, text string) string {
	if !d.colour || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// Write shows a message, such as a plugin's, above the bars.
func (d *Display) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.erase(); len(p) > 0 {
		d.midLine = p[len(p)-1] != '\n'
	}
	return d.out.Write(p)
}

// Advise prints some advice.
func (d *Display) Advise(advice []event.Advice) error {
	var text strings.Builder
	for _, a := range advice {
		about := strings.TrimSuffix(" on "+table.Harmless(a.Dataset), " on ")
		fmt.Fprintf(&text, "%s%s: %s\n  %s\n", d.paint(yellow, "advice"), d.paint(bold, about), table.Harmless(a.Finding), table.Harmless(a.Remedy))
	}
	_, err := io.WriteString(d, text.String())
	return err
}

// Close takes the bars off the screen.
func (d *Display) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.erase()
	d.yielded = true
}

// Rows returns a writer to f, usually standard output, whose text the display never breaks into.
func (d *Display) Rows(f *os.File) io.Writer {
	mine, _ := d.file.Stat()
	theirs, err := f.Stat()
	switch {
	case err != nil:
	case os.SameFile(mine, theirs), d.size != nil && isTerminal(f):
		return rowWriter{d, f, &d.printing}
	case d.size != nil && theirs.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0:
		return rowWriter{d, f, &d.yielded}
	}
	return f
}

// A rowWriter sets a flag of its display before it writes.
type rowWriter struct {
	display *Display
	file    *os.File
	flag    *bool
}

// Fd lets a table find the terminal's width.
func (w rowWriter) Fd() uintptr { return w.file.Fd() }

func (w rowWriter) Write(p []byte) (int, error) {
	w.display.mu.Lock()
	w.display.erase()
	*w.flag = true
	w.display.mu.Unlock() // the write may block for as long as its reader likes
	return w.file.Write(p)
}

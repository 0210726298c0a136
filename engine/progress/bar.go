package progress

import (
	"fmt"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"

	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/internal/units"
)

// A bar is one start of a stage.
type bar struct {
	stage       int64
	number      int
	title       string
	tasks, done int
	// rows and bytes include those of running tasks, where the backend tells them.
	rows, bytes         int64
	doneRows, doneBytes int64
	start, end          time.Time
	lastDone            time.Time
	failed              bool
}

func (b *bar) ended() bool { return !b.end.IsZero() }

func (b *bar) count(t event.TaskEnded) {
	if t.Err == nil {
		b.done, b.lastDone = min(b.done+1, b.tasks), t.End
		b.doneRows, b.doneBytes = b.doneRows+t.RowsIn, b.doneBytes+t.BytesIn
		b.rows, b.bytes = max(b.rows, b.doneRows), max(b.bytes, b.doneBytes)
	}
}

func (b *bar) seconds(now time.Time) float64 {
	if b.ended() {
		now = b.end
	}
	return max(now.Sub(b.start).Seconds(), 1e-6)
}

func (b *bar) rate(now time.Time) string {
	return units.Bytes(int64(float64(b.bytes)/b.seconds(now))) + "/s"
}

// timing tells the time left, at the pace of the tasks so far. Before the first
// has ended, or once that time has passed, it tells the time spent.
func (b *bar) timing(now time.Time) string {
	spent := b.seconds(now)
	switch {
	case b.failed:
		return "stopped"
	case b.ended():
		return units.Seconds(spent)
	case b.done > 0:
		if left := b.lastDone.Sub(b.start).Seconds()*float64(b.tasks)/float64(b.done) - spent; left > 0 {
			return (time.Duration(math.Ceil(left)) * time.Second).String() + " left"
		}
	}
	return (time.Duration(spent) * time.Second).String() + " so far"
}

// line draws the bar in so many columns. A narrow terminal loses the rate first, and then the rows.
func (b *bar) line(now time.Time, columns int, paint func(style, string) string) string {
	figures := fmt.Sprintf(" %9s", fmt.Sprintf("%d/%d", b.done, b.tasks))
	if columns >= 60 {
		figures += fmt.Sprintf(" %12s", units.Of(b.rows, "row"))
	}
	if columns >= 76 {
		figures += fmt.Sprintf(" %10s", b.rate(now))
	}
	figures += fmt.Sprintf(" %11s", b.timing(now))
	title := fmt.Sprintf("%2d %s", b.number, b.title)
	room := columns - utf8.RuneCountInString(figures)
	if room < 12 {
		return runewidth.Truncate(fmt.Sprint(b.number, " ", strings.TrimSpace(figures)), columns, "")
	}
	length := min(room*2/5, 40)
	width := min(room-length-1, 44)
	title = runewidth.FillRight(runewidth.Truncate(title, width, "…"), width)
	filled := length * b.done / max(b.tasks, 1)
	colour := cyan
	switch {
	case b.failed:
		colour = red
	case b.ended():
		colour, title, figures = green, paint(faint, title), paint(faint, figures)
	}
	return title + " " + paint(colour, strings.Repeat("━", filled)) + paint(faint, strings.Repeat("·", length-filled)) + figures
}

// sentence describes a stage in a plain line.
func (b *bar) sentence(now time.Time) string {
	return fmt.Sprintf("stage %d (%s): %d/%d tasks, %s, %s, %s", b.number, b.title, b.done, b.tasks, units.Of(b.rows, "row"), b.rate(now), b.timing(now))
}

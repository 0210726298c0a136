// Package units spells quantities for people, alike in bars, advice and reports.
package units

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
)

// Bytes returns a size such as "1.5 MiB".
func Bytes(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }

// Count returns a number such as "950", "12,000" or "3.4M".
func Count(n int64) string {
	switch {
	case n >= 1e9:
		return fmt.Sprintf("%.1fB", float64(n)/1e9)
	case n >= 1e6:
		return fmt.Sprintf("%.1fM", float64(n)/1e6)
	}
	return humanize.Comma(n)
}

// Of returns a count with its noun, such as "1 task" or "2 tasks".
func Of[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(int64(n)) + " " + noun
}

// Seconds returns a time such as "40 µs", "12 ms", "3.4 s" or "2m5s".
func Seconds(s float64) string {
	switch {
	case s == 0:
		return "0 s"
	case s < 0.001:
		return fmt.Sprintf("%.0f µs", s*1e6)
	case s < 1:
		return fmt.Sprintf("%.3g ms", min(s*1e3, 999))
	case s < 60:
		return fmt.Sprintf("%.1f s", s)
	}
	return (time.Duration(s) * time.Second).String()
}

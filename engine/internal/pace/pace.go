// Package pace cuts a loop that calls a user's function into runs, between which
// it asks whether to stop. Asking before every call would slow a quick function,
// and asking once a batch would let a slow one go on for minutes.
package pace

import (
	"context"
	"time"
)

const (
	longestRun = 64
	// quick is the time within which a run earns a longer one.
	quick = 10 * time.Millisecond
)

// A Pace gives the lengths of the runs of one batch. Its zero value is ready.
type Pace struct {
	run   int
	began time.Time
}

// Next returns how many calls to make now. That starts at one, and grows while the calls are quick.
func (p *Pace) Next() int {
	if p.run < longestRun {
		now := time.Now()
		if now.Sub(p.began) < quick {
			p.run *= 4
		} else {
			p.run = 1
		}
		p.began = now
	}
	return p.run
}

// Runs calls do with rows [0, n) in runs, until that fails or ctx ends.
func Runs(ctx context.Context, n int, do func(from, to int) error) error {
	var p Pace
	for from := 0; from < n; {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		to := min(from+p.Next(), n)
		if err := do(from, to); err != nil {
			return err
		}
		from = to
	}
	return nil
}

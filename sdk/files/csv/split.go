package csv

import (
	"bytes"
	"context"

	"github.com/headwater/headwater/sdk/files"
	"github.com/headwater/headwater/sdk/files/internal/lines"
)

// startsInside reports whether the first line after offset starts inside quotes.
//
// It lexes the lines before it twice, once from inside quotes and once from
// outside. The reading that is right can neither break the syntax nor outgrow
// the limit on records, so the answer is certain once one reading does, or both
// end alike. Until then it looks further back, at worst to the first row. A
// guess settles for a short look, and then takes the outside.
func (r *reader) startsInside(ctx context.Context, file *files.File, offset int64, guess bool) (bool, error) {
	if r.quote == 0 {
		return false, nil
	}
	const step = 16
	certain := int64(r.MaxLineLength) + 4<<10 // of a file without quotes
	for back := int64(4 << 10); ; {
		inside, known, err := r.lookBack(ctx, file, offset-back, offset)
		if known || guess || err != nil {
			return inside, err
		}
		if back < certain && back*step*step > certain {
			back = certain
		} else {
			back *= step
		}
	}
}

// A reading is one way to lex some lines.
type reading struct {
	inside, failed bool
	record         int64 // the bytes of the unfinished one
}

func (r *reader) lookBack(ctx context.Context, file *files.File, from, to int64) (inside, known bool, err error) {
	readings := []reading{{inside: false}, {inside: true}}
	var in *lines.Reader
	if first := int64(r.head.end); from <= first {
		in, readings = lines.OpenAt(ctx, file, first, to, &r.Options), readings[:1]
	} else {
		in = lines.Open(ctx, file, files.Range{Start: from, Length: to - from}, &r.Options)
	}
	defer in.Close()
	for {
		block, err := in.Raw()
		if err != nil {
			return false, false, err
		} else if block == nil {
			break
		}
		quoted := bytes.IndexByte(block, r.quote) >= 0
		for i := range readings {
			r.advance(&readings[i], block, quoted)
		}
	}
	a, b := readings[0], readings[len(readings)-1]
	if a.failed {
		return b.inside && !b.failed, true, nil
	}
	return a.inside, b.failed || a.inside == b.inside, nil
}

func (r *reader) advance(w *reading, block []byte, quoted bool) {
	if w.failed || !quoted && !w.inside {
		return
	}
	if w.record += int64(len(block)); quoted {
		var bad int
		w.inside, bad = r.mark(block, w.inside)
		if end := r.afterLastRecord(); end > 0 {
			w.record = int64(len(block) - end)
		}
		w.failed = bad >= 0
	}
	w.failed = w.failed || w.record > int64(r.MaxLineLength)
}

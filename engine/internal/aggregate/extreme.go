package aggregate

import (
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/internal/keys"
	"github.com/headwater/headwater/engine/internal/simd"
	"github.com/headwater/headwater/sdk/column"
)

// An extreme keeps the least or the greatest value of each group, of any type.
// A value that wins is appended to a column of candidates, which is compacted
// when most of them have been beaten.
type extreme struct {
	greatest   bool
	candidates *column.Vector // row 0 is null
	best       []int32        // each group's row in candidates
	bestWords  []int64        // its leading word

	changed, rows []int32
	chosen        column.Bitmap
	words         keys.Words
	spare         *column.Vector
}

func newExtreme(t arrow.DataType, greatest bool) *extreme {
	e := &extreme{greatest: greatest, candidates: column.New(t), spare: column.New(t)}
	e.Reset()
	return e
}

func (e *extreme) Add(groups *Groups, values *column.Vector) error {
	e.best, e.changed = grow(e.best, groups.Count), e.changed[:0]
	// Until the batch is done, its row i goes by the number base+i.
	base := int32(e.candidates.Len)
	win := func(g int32, i int) {
		if e.best[g] < base {
			e.changed = append(e.changed, g)
		}
		e.best[g] = base + int32(i)
	}
	var flip int64
	if e.greatest {
		flip = -1
	}
	beats := func(i int, rival int32) bool {
		holder := e.candidates
		if rival >= base {
			holder, rival = values, rival-base
		}
		return column.CompareRows(values, i, holder, int(rival))*int(flip|1) < 0
	}
	e.bestWords = grow(e.bestWords, groups.Count)
	best, bestWords, words, exact := e.best, e.bestWords, e.words.Leading(values), keys.WordWidth(values.Type) > 0
	// Backward, so that the maximum of rising values is won once.
	for _, i := range slices.Backward(e.contenders(words, exact, flip, values)) {
		g, word := groups.IDs[i], words[i]^flip
		if word < bestWords[g] || best[g] == 0 || !exact && word == bestWords[g] && beats(int(i), best[g]) {
			bestWords[g] = word
			win(g, int(i))
		}
	}
	e.rows = e.rows[:0]
	for i, g := range e.changed {
		e.rows = append(e.rows, e.best[g]-base)
		e.best[g] = base + int32(i)
	}
	if e.candidates.AppendRows(values, e.rows); e.candidates.Len > 2*groups.Count+64 {
		e.compact()
	}
	return nil
}

// contenders returns the rows that are not null and, if the groups are few, may beat the worst of them.
func (e *extreme) contenders(words []int64, exact bool, flip int64, values *column.Vector) []int32 {
	switch few := len(e.best) > 0 && len(e.best) <= len(words)/4 && !slices.Contains(e.best, 0); {
	case few && exact:
		e.chosen = simd.Below(e.chosen, words, flip, slices.Max(e.bestWords))
	case few: // a tie may win too
		e.chosen = simd.Below(e.chosen, words, ^flip, ^slices.Max(e.bestWords))
		e.chosen.Not()
	default:
		e.chosen = e.chosen.Resize(len(words))
		e.chosen.Fill(0, len(words), true)
	}
	if values.HasNulls() {
		e.chosen.And(values.Valid)
	}
	e.rows = e.chosen.Rows(e.rows, len(words))
	return e.rows
}

func (e *extreme) compact() {
	e.rows = append(e.rows[:0], 0)
	for g, row := range e.best {
		if row != 0 {
			e.best[g] = int32(len(e.rows))
			e.rows = append(e.rows, row)
		}
	}
	e.candidates, e.spare = e.spare.Take(e.candidates, e.rows), e.candidates
}

func (e *extreme) Merge(groups *Groups, states *column.Vector) error {
	return e.Add(groups, states)
}

func (e *extreme) States(from, to int) (*column.Vector, error) {
	e.best = grow(e.best, to)
	states := e.spare.Take(e.candidates, e.best[from:to])
	if states.Valid.Count(states.Len) == states.Len {
		states.Valid = states.Valid[:0]
	}
	return states, nil
}

func (e *extreme) Size() int { return 2*e.candidates.Size() + 4*len(e.best) + 8*len(e.bestWords) }

func (e *extreme) Reset() {
	e.best, e.bestWords = e.best[:0], e.bestWords[:0]
	e.candidates.Reset()
	e.candidates.AppendNulls(1)
}

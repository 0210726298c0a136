// Package memory keeps a process within one budget.
//
// Operators reserve what they hold and spill when they outgrow their task's
// share. Stored blocks use whatever is left, and are evicted to make room.
package memory

import "sync/atomic"

// A Budget is the bytes that a process may hold in rows.
type Budget struct {
	limit int64
	used  atomic.Int64
	// Evict frees one stored block that does not belong to spare, and reports
	// whether there was any.
	Evict func(spare int64) bool
}

// NewBudget returns a budget with nothing to evict.
func NewBudget(limit int64) *Budget {
	return &Budget{limit: limit, Evict: func(int64) bool { return false }}
}

// Limit returns the size of the budget.
func (b *Budget) Limit() int64 { return b.limit }

// Used returns the bytes taken.
func (b *Budget) Used() int64 { return b.used.Load() }

// Take counts n more bytes in any case, evicts blocks of owners other than
// spare to make up for them, and reports whether the budget still holds.
func (b *Budget) Take(n, spare int64) bool {
	b.used.Add(n)
	for b.used.Load() > b.limit {
		if !b.Evict(spare) {
			return false
		}
	}
	return true
}

// Return gives n bytes back.
func (b *Budget) Return(n int64) { b.used.Add(-n) }

// A Share is what the operators of one task may hold together. It serves one
// goroutine.
type Share struct {
	budget      *Budget
	limit, used int64
}

// Share returns the share of one of so many tasks. The shares make up half of
// the budget, since a buffer that grows is briefly held twice.
func (b *Budget) Share(tasks int) *Share {
	return &Share{budget: b, limit: b.limit / 2 / int64(tasks)}
}

// Limit returns the size of the share.
func (s *Share) Limit() int64 { return s.limit }

// Close returns all that is still reserved.
func (s *Share) Close() {
	s.budget.Return(s.used)
	s.used = 0
}

// A Reservation is what one operator holds.
type Reservation struct {
	share *Share
	size  int64
}

// Reserve returns an empty reservation.
func (s *Share) Reserve() *Reservation { return &Reservation{share: s} }

// Resize records that the operator now holds size bytes. It reports false if
// the operator should spill: the share is overdrawn, and a fair part of it is here.
func (r *Reservation) Resize(size int) bool {
	s, more := r.share, int64(size)-r.size
	r.size += more
	s.used += more
	if more > 0 {
		s.budget.Take(more, 0)
	} else {
		s.budget.Return(-more)
	}
	return s.used <= s.limit || r.size < s.limit/4
}

// Release returns all that the operator held.
func (r *Reservation) Release() { r.Resize(0) }

package sdk

import (
	"errors"
	"time"

	"github.com/headwater/headwater/internal/fault"
)

// ErrChanged says that a file is not as it was when the scan was planned.
var ErrChanged = fault.ErrChanged

// Permanent marks an error that trying again cannot mend, such as malformed
// input, so that the engine gives up at once. Permanent(nil) is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

// IsPermanent reports whether err was marked by [Permanent], or is one of the
// conditions that a [Storage] reports.
func IsPermanent(err error) bool { return fault.IsPermanent(err) }

type permanentError struct{ error }

func (e permanentError) Unwrap() error      { return e.error }
func (permanentError) Is(target error) bool { return target == fault.ErrPermanent }

// RetryAfter marks an error that will pass, such as a rate limit. The engine
// waits for delay and makes the call again, which costs none of its attempts.
// RetryAfter(nil, delay) is nil.
func RetryAfter(err error, delay time.Duration) error {
	if err == nil {
		return nil
	}
	return &fault.Delayed{Err: err, Delay: delay}
}

// RetryDelay returns the delay of an error that was marked by [RetryAfter].
func RetryDelay(err error) (delay time.Duration, ok bool) {
	if delayed, ok := errors.AsType[*fault.Delayed](err); ok {
		return delayed.Delay, true
	}
	return 0, false
}

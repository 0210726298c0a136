package sdk

import (
	"errors"
	"io/fs"
)

// ErrChanged says that a file is not as it was when the scan was planned.
var ErrChanged = errors.New("the file changed after the read was planned")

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
func IsPermanent(err error) bool {
	return errors.As(err, new(permanentError)) ||
		errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrPermission) ||
		errors.Is(err, errors.ErrUnsupported) || errors.Is(err, ErrChanged)
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

package crashtest

import (
	"context"
	"errors"
	"io"

	"github.com/headwater/headwater/sdk"
)

// Stepping is a Storage whose calls that change something go through Step,
// which makes the call by way of do, or does not.
type Stepping struct {
	sdk.Storage
	// Step may give do a function to call in the middle, when a new file is begun but not complete.
	Step func(do func(midway func()) error) error
}

// Create implements [sdk.Storage].
func (s Stepping) Create(ctx context.Context, p string, content io.Reader, exclusive bool) error {
	return s.Step(func(midway func()) error {
		if midway != nil {
			content = io.MultiReader(trigger(midway), content)
		}
		return s.Storage.Create(ctx, p, content, exclusive)
	})
}

// A trigger is an empty reader that is called when it is read.
type trigger func()

func (t trigger) Read([]byte) (int, error) {
	t()
	return 0, io.EOF
}

// whole makes a call that has no middle.
func (s Stepping) whole(call func() error) error {
	return s.Step(func(midway func()) error {
		if midway != nil {
			midway()
		}
		return call()
	})
}

// Rename implements [sdk.Storage].
func (s Stepping) Rename(ctx context.Context, from, to string) error {
	return s.whole(func() error { return s.Storage.Rename(ctx, from, to) })
}

// Delete implements [sdk.Storage].
func (s Stepping) Delete(ctx context.Context, p string, recursive bool) error {
	return s.whole(func() error { return s.Storage.Delete(ctx, p, recursive) })
}

// Exchange implements [sdk.Exchanger].
func (s Stepping) Exchange(ctx context.Context, a, b string) error {
	e, ok := s.Storage.(sdk.Exchanger)
	if !ok {
		return errors.ErrUnsupported
	}
	return s.whole(func() error { return e.Exchange(ctx, a, b) })
}

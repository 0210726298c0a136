package task

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// Guard turns a panic into a permanent error that says where it arose.
func Guard(f func() error) (err error) {
	defer func() {
		value := recover()
		if cause, ok := value.(error); ok && errors.Is(cause, column.ErrTooLarge) {
			err = sdk.Permanent(cause)
		} else if value != nil {
			err = sdk.Permanent(fmt.Errorf("%s: panic: %v", Caller(), value))
		}
	}()
	return f()
}

const module = "github.com/headwater/headwater/"

// Caller returns the file and line of the innermost call that is the user's:
// neither the engine's, the SDK's nor the standard library's. If there is none,
// it returns that of the innermost panic.
func Caller() string {
	var stack [64]uintptr
	frames := runtime.CallersFrames(stack[:runtime.Callers(2, stack[:])])
	panicked, panicking := "", false
	for more := true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		place := fmt.Sprintf("%s:%d", f.File, f.Line)
		first, _, _ := strings.Cut(f.Function, "/")
		standard := !strings.HasPrefix(f.Function, "main.") && (first == f.Function || !strings.Contains(first, "."))
		ours := strings.HasPrefix(f.Function, module+"engine") || strings.HasPrefix(f.Function, module+"sdk")
		switch {
		case strings.HasSuffix(f.File, "_test.go"), !ours && (!standard || !strings.HasPrefix(f.File, goroot)):
			return place
		case f.Function == "runtime.gopanic":
			panicking = true
		case panicking && ours && panicked == "":
			panicked = place
		}
	}
	return panicked
}

// attemptKey marks the context of an attempt.
type attemptKey struct{}

// Within reports whether an attempt is running on this goroutine, or ctx comes from one.
func Within(ctx context.Context) bool {
	stack := make([]uintptr, 64)
	for runtime.Callers(2, stack) == len(stack) {
		stack = make([]uintptr, 4*len(stack))
	}
	frames := runtime.CallersFrames(stack[:runtime.Callers(2, stack)])
	for more := true; more; {
		var f runtime.Frame
		if f, more = frames.Next(); f.Function == module+"engine/internal/task.(*Worker).Run" {
			return true
		}
	}
	return ctx.Value(attemptKey{}) != nil
}

// goroot is how the paths of the standard library's files start in this build.
var goroot = func() string {
	var self [1]uintptr
	f, _ := runtime.CallersFrames(self[:runtime.Callers(0, self[:])]).Next()
	return strings.TrimSuffix(f.File, "runtime/extern.go")
}()

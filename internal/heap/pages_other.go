//go:build !linux

package heap

// Grown has nothing to do where huge pages cannot be asked for.
func Grown(_, _ uintptr) {}

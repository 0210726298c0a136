//go:build !linux

package transport

// yieldCore does nothing where Go has no such call.
func yieldCore() {}

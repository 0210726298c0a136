package transport

import "golang.org/x/sys/unix"

// yieldCore lets the kernel run another thread, which runtime.Gosched does not.
// The call is raw, or the runtime would start a thread in this one's place.
func yieldCore() { _, _ = unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }

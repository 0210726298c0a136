package heap

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	hugePage = 2 << 20
	// growth is the unit in which the runtime maps more heap.
	growth = 4 << 20
	// slowFault is more than the small pages of a huge one take together. A huge
	// page takes longer if a virtual machine's host has to find the memory first.
	slowFault = 1200 * time.Microsecond
	// retreat is how much of the heap is then left to small pages.
	retreat = 24 << 20
)

var (
	// frontier is the address up to which the size of pages has been settled.
	frontier  atomic.Uintptr
	advancing sync.Mutex
)

// Grown tells of a buffer, at [from, to), that has not yet been written. If the
// heap grew for it, the new part gets huge pages, which cost a tenth as much to
// fault in. It does nothing without [Pace].
func Grown(from, to uintptr) {
	if to <= frontier.Load() || headroom.Load() == 0 || !advancing.TryLock() {
		return
	}
	defer advancing.Unlock()
	from, end := max(from&^(hugePage-1), frontier.Load()), (to+growth-1)&^(growth-1)
	if from >= end {
		return
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	advise(from, end, unix.MADV_HUGEPAGE)
	for page := from; page < to; page += hugePage {
		if began := threadTime(); !advise(page, page+1, unix.MADV_POPULATE_WRITE) || threadTime()-began > slowFault {
			advise(page, end, unix.MADV_NOHUGEPAGE)
			end += retreat
			break
		}
	}
	frontier.Store(end)
}

func advise(from, to, advice uintptr) bool {
	_, _, errno := unix.Syscall(unix.SYS_MADVISE, from, to-from, advice)
	return errno == 0
}

// threadTime leaves out the time that other processes take.
func threadTime() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t)
	return time.Duration(t.Nano())
}

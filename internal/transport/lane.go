package transport

import (
	"errors"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// LaneVersion names the layout of a lane and of the frames in it. A plugin that
// knows another uses IPC.
const LaneVersion = 1

const (
	// laneSize is the bytes of a lane: its ring, then the records in flight.
	laneSize = 4<<20 + 64<<10
	ringSize = 4096
	// firstReserve is the memory that a lane has from the start. Senders reserve
	// the rest as they need it, so a small job pays for little.
	firstReserve = 64 << 10
	// maxBatch is the size above which a batch is cut by rows: four fit a lane.
	maxBatch = 1 << 20
	// maxRecord bounds what is put together from a stream: a row or a dictionary.
	maxRecord = 4 << 30
	slots     = 64
)

// Reserve makes sure that bytes [from, to) of a lane's memory can be touched.
// Only tests change it, to run out of shared memory.
var Reserve = reserve

var errRecordTooLarge = errors.New("one row or IPC message is larger than 4 GiB")

// A ring is the start of a lane's memory. Records are numbered for the life of
// the lane, and record n is described in slot n % slots.
type ring struct {
	published, released counter
	slots               [slots]slot
}

// A counter is advanced by one side. The other, before it sleeps, says which
// value it wants to be woken at, so a side that keeps up makes no system call.
type counter struct {
	atomic.Uint64
	wanted atomic.Uint64 // or 0
	_      [112]byte     // keeps the two counters in different cache lines
}

type slot struct{ kind, offset, size uint32 }

// The kinds of record.
const (
	kindFrame    = iota // a frame, or the last part of one
	kindPart            // the start or middle of a record that is sent in parts
	kindCounters        // a ComputeResponse
)

// A Lane is memory that two processes share, and a socket on which each wakes
// the other. It carries one stream at a time, either way, and may carry another
// only if that one was whole.
type Lane struct {
	ID uint64

	file        *os.File
	memory      []byte
	ring        *ring
	reserved    int
	socket      *net.UnixConn
	raw         syscall.RawConn
	interrupted atomic.Bool
	bells       [64]byte
	nextYield   time.Time
}

// mapLane takes over file and socket, even if it fails.
func mapLane(id uint64, file *os.File, socket *net.UnixConn) (*Lane, error) {
	l := &Lane{ID: id, file: file, socket: socket, reserved: firstReserve}
	var err error
	if l.raw, err = socket.SyscallConn(); err == nil {
		l.memory, err = unix.Mmap(int(file.Fd()), 0, laneSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close(), socket.Close())
	}
	l.ring = (*ring)(unsafe.Pointer(&l.memory[0]))
	return l, nil
}

// Interrupt says that the other side will do no more in this stream. A sender
// fails, and a receiver stops after what was sent. It may be called at any time.
func (l *Lane) Interrupt() {
	l.interrupted.Store(true)
	_ = l.socket.SetReadDeadline(time.Unix(1, 0))
}

// resume readies the lane for another stream.
func (l *Lane) resume() {
	l.interrupted.Store(false)
	_ = l.socket.SetReadDeadline(time.Time{})
}

func (l *Lane) close() {
	_ = l.socket.Close()
	_ = unix.Munmap(l.memory)
	_ = l.file.Close()
}

// await reports whether c reached want before the other side stopped.
func (l *Lane) await(c *counter, want uint64) bool {
	l.giveWay(c, want)
	for c.Load() < want {
		c.wanted.Store(want)
		if c.Load() >= want {
			break
		}
		if _, err := l.socket.Read(l.bells[:]); err != nil {
			return c.Load() >= want
		}
	}
	c.wanted.Store(0)
	return true
}

// giveWay offers this core to the other side, which is often waiting for it.
// That costs far less than sleeping and being woken. But on a busy machine another
// program takes the offer and keeps the core, so a slow return stops the offers for a while.
func (l *Lane) giveWay(c *counter, want uint64) {
	const offers, slow, pauseFactor = 8, 3 * time.Millisecond, 16
	for i := 0; i < offers && c.Load() < want; i++ {
		began := time.Now()
		if began.Before(l.nextYield) {
			return
		}
		yieldCore()
		if took := time.Since(began); took > slow {
			l.nextYield = began.Add(pauseFactor * took)
		}
	}
}

// due reports whether the other side sleeps although it has what it wanted.
func (c *counter) due() bool {
	want := c.wanted.Load()
	return want != 0 && c.Load() >= want
}

func (l *Lane) wake(c *counter) {
	if c.due() {
		c.wanted.Store(0)
		l.ringBell()
	}
}

// ringBell never blocks: a full socket already holds a bell. It touches no
// shared memory, so a timer may call it after the lane is closed.
func (l *Lane) ringBell() {
	_ = l.raw.Write(func(fd uintptr) bool {
		for {
			if _, err := unix.Write(int(fd), []byte{0}); !errors.Is(err, unix.EINTR) {
				return true
			}
		}
	})
}

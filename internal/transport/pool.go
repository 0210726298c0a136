package transport

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// The host tells a plugin about lanes on the lifeline. Each message is a lane's
// ID, in 8 bytes. With two descriptors, the memory and a socket, it opens the
// lane, and the plugin accepts with a byte on that socket. Alone, it closes it.

// SocketPair returns two connected sockets: one for this process, one to give away.
func SocketPair() (*net.UnixConn, *os.File, error) {
	syscall.ForkLock.RLock()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(fds[0])
		unix.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	theirs := os.NewFile(uintptr(fds[1]), "socket")
	ours, err := OpenSocket(fds[0])
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
}

// OpenSocket takes over the descriptor of a Unix socket.
func OpenSocket(fd int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		return nil, errors.Join(fmt.Errorf("descriptor %d is not a Unix socket", fd), conn.Close())
	}
	return socket, nil
}

// A Pool is the host's side of the lanes to one process.
type Pool struct {
	lifeline *net.UnixConn

	mu     sync.Mutex
	idle   []*Lane
	lastID uint64
	closed bool
}

// NewPool returns a Pool for the plugin at the other end of lifeline.
func NewPool(lifeline *net.UnixConn) *Pool { return &Pool{lifeline: lifeline} }

// Get returns a lane for one stream, or nil if none can be made, as when the
// machine is out of shared memory or descriptors.
func (p *Pool) Get(ctx context.Context) *Lane {
	p.mu.Lock()
	if last := len(p.idle) - 1; last >= 0 {
		defer p.mu.Unlock()
		l := p.idle[last]
		p.idle = p.idle[:last]
		l.resume()
		return l
	}
	p.lastID++
	id := p.lastID
	p.mu.Unlock()

	l, err := p.offer(id)
	if err != nil {
		return nil
	}
	stop := context.AfterFunc(ctx, l.Interrupt)
	if _, err := l.socket.Read(l.bells[:1]); !stop() || err != nil {
		p.Put(l, false)
		return nil
	}
	return l
}

func (p *Pool) offer(id uint64) (*Lane, error) {
	file, err := newMemory(laneSize)
	if err != nil {
		return nil, err
	}
	if err := Reserve(file, 0, firstReserve); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	ours, theirs, err := SocketPair()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	defer theirs.Close()
	l, err := mapLane(id, file, ours)
	if err != nil {
		return nil, err
	}
	if err := p.tell(id, unix.UnixRights(int(file.Fd()), int(theirs.Fd()))); err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func (p *Pool) tell(id uint64, rights []byte) error {
	_, _, err := p.lifeline.WriteMsgUnix(binary.LittleEndian.AppendUint64(nil, id), rights, nil)
	return err
}

// Put takes back a lane, which is used again only if its stream was whole.
func (p *Pool) Put(l *Lane, whole bool) {
	p.mu.Lock()
	keep := whole && !p.closed
	if keep {
		p.idle = append(p.idle, l)
	}
	p.mu.Unlock()
	if !keep {
		l.close()
		_ = p.tell(l.ID, nil) // a dead plugin has no lanes to close
	}
}

// Close frees the idle lanes now, and the others as they come back.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range p.idle {
		l.close()
	}
	p.idle, p.closed = nil, true
}

// A Registry is a plugin's side of its lanes. The zero value has none.
type Registry struct {
	lanes sync.Map // of *registered, by ID
}

type registered struct {
	inUse sync.Mutex
	lane  *Lane // nil once closed
}

// Serve opens and closes lanes as the host says, until lifeline closes.
func (r *Registry) Serve(lifeline *net.UnixConn) {
	message, rights := make([]byte, 8), make([]byte, unix.CmsgSpace(2*4))
	for {
		n, rightsLen, _, _, err := lifeline.ReadMsgUnix(message, rights)
		if err != nil || n < len(message) {
			return
		}
		id := binary.LittleEndian.Uint64(message)
		if rightsLen > 0 {
			r.open(id, rights[:rightsLen])
		} else if entry, ok := r.lanes.LoadAndDelete(id); ok {
			go entry.(*registered).close()
		}
	}
}

// open refuses a lane by closing its socket.
func (r *Registry) open(id uint64, rights []byte) {
	var fds []int
	if messages, err := unix.ParseSocketControlMessage(rights); err == nil && len(messages) == 1 {
		fds, _ = unix.ParseUnixRights(&messages[0])
	}
	if len(fds) != 2 {
		for _, fd := range fds {
			_ = unix.Close(fd)
		}
		return
	}
	file := os.NewFile(uintptr(fds[0]), "lane")
	socket, err := OpenSocket(fds[1])
	if err != nil {
		_ = file.Close()
		return
	}
	if l, err := mapLane(id, file, socket); err == nil {
		r.lanes.Store(id, &registered{lane: l})
		l.ringBell()
	}
}

func (e *registered) close() {
	e.inUse.Lock()
	defer e.inUse.Unlock()
	e.lane.close()
	e.lane = nil
}

// Use lends the lane that a request names until done is called. For the ID 0
// the lane is nil.
func (r *Registry) Use(id uint64) (l *Lane, done func(), err error) {
	if id == 0 {
		return nil, func() {}, nil
	}
	if found, ok := r.lanes.Load(id); ok {
		entry := found.(*registered)
		entry.inUse.Lock()
		if entry.lane != nil {
			entry.lane.resume()
			return entry.lane, entry.inUse.Unlock, nil
		}
		entry.inUse.Unlock()
	}
	return nil, nil, fmt.Errorf("lane %d of shared memory is closed", id)
}

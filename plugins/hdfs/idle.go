package hdfs

import (
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync"
	"time"
)

// idleLifetime is well within the 4 s for which a datanode waits for another request.
const idleLifetime = 2 * time.Second

// idleConns are connections to datanodes that can take another request. Each
// new one costs a datanode a thread, which is more than reading a small range does.
type idleConns struct {
	mu    sync.Mutex
	conns []*conn
}

// recycle takes over a connection whose block has been read to its end. One
// that is signed or encrypted is left to be closed.
func (c *cluster) recycle(used net.Conn, ended bool) {
	old, ok := used.(*conn)
	if !ok || c.conf["dfs.data.transfer.protection"] != "" || !ended && !skipLastPacket(old) {
		return
	}
	const checksumOK = "\x02\x08\x06" // a ClientReadStatusProto, after its length
	if _, err := io.WriteString(old, checksumOK); err != nil {
		return
	}
	kept := *old
	old.handedOn = true
	c.idle.mu.Lock()
	defer c.idle.mu.Unlock()
	c.idle.conns = append(c.idle.conns, &kept)
	time.AfterFunc(idleLifetime, func() {
		if c.idle.take(func(other *conn) bool { return other == &kept }) != nil {
			_ = kept.Close()
		}
	})
}

// skipLastPacket reads an empty packet: its length, which counts itself, that of its header, and the header.
func skipLastPacket(from io.Reader) bool {
	var lengths [6]byte
	if _, err := io.ReadFull(from, lengths[:]); err != nil || binary.BigEndian.Uint32(lengths[:]) != 4 {
		return false
	}
	_, err := io.CopyN(io.Discard, from, int64(binary.BigEndian.Uint16(lengths[4:])))
	return err == nil
}

// take removes and returns a connection that suits, or nil.
func (i *idleConns) take(suits func(*conn) bool) *conn {
	i.mu.Lock()
	defer i.mu.Unlock()
	at := slices.IndexFunc(i.conns, suits)
	if at < 0 {
		return nil
	}
	found := i.conns[at]
	i.conns = slices.Delete(i.conns, at, at+1)
	return found
}

func (i *idleConns) clear() {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, c := range i.conns {
		_ = c.Close()
	}
	i.conns = nil
}

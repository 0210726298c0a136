package hdfs

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"time"
)

const maxDialTime = 10 * time.Second

// dial connects to a namenode or a datanode. Timeouts live here because the
// library's own miss the datanodes' handshake.
func (c *cluster) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if idle := c.idle.take(func(idle *conn) bool { return idle.address == address }); idle != nil {
		return idle, nil
	}
	socket, err := c.socket(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &conn{Conn: socket, in: bufio.NewReader(socket), address: address, timeout: c.options.Timeout}, nil
}

// A conn fails when its server has been silent for too long. Its small buffer
// takes a packet's headers in one system call, and lets the data pass by.
type conn struct {
	net.Conn
	in      *bufio.Reader
	address string
	timeout time.Duration
	// handedOn says that the socket is now another conn's.
	handedOn bool
}

func (c *conn) Close() error {
	if c.handedOn {
		return nil
	}
	return c.Conn.Close()
}

func (c *conn) Read(p []byte) (int, error) {
	if c.in.Buffered() == 0 {
		_ = c.SetReadDeadline(time.Now().Add(c.timeout)) // fails only if Read does too
	}
	n, err := c.in.Read(p)
	if errors.Is(err, io.EOF) {
		// No reply ends by hanging up. The library would take it for the end of
		// the block, and ask the same datanode again forever.
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(c.timeout))
	return c.Conn.Write(p)
}

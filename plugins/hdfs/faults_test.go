package hdfs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/sdktest"
)

// intercept passes a storage's new connections to namenodes, or else those to datanodes, through wrap.
func intercept(s *storage, namenodes bool, wrap func(net.Conn) net.Conn) {
	dial := s.socket
	s.socket = func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := dial(ctx, network, address)
		if err == nil && slices.Contains(s.namenodes, address) == namenodes {
			socket = wrap(socket)
		}
		return socket, err
	}
}

// A cutConn ends after some bytes, of which it damages the last.
type cutConn struct {
	net.Conn
	left int
}

func (c *cutConn) Read(p []byte) (int, error) {
	if c.left == 0 {
		return 0, io.EOF
	}
	n, err := c.Conn.Read(p[:min(len(p), c.left)])
	if c.left -= n; c.left == 0 {
		p[n-1] ^= 1
	}
	return n, err
}

// A deafConn sends nothing, so its server stays silent.
type deafConn struct{ net.Conn }

func (deafConn) Write(p []byte) (int, error) { return len(p), nil }

func (l *live) brokenConnections(t *testing.T) {
	content := l.put(t, "/broken", noise(2*mib))
	cutAfter := func(n int) func(net.Conn) net.Conn {
		return func(c net.Conn) net.Conn { return &cutConn{c, n} }
	}
	deafen := func(c net.Conn) net.Conn { return deafConn{c} }
	for name, c := range map[string]struct {
		namenodes bool
		fault     func(net.Conn) net.Conn
	}{
		"cut in the handshake": {false, cutAfter(0)}, "cut in a packet": {false, cutAfter(100_000)},
		"silent datanode": {false, deafen}, "silent namenode": {true, deafen},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, l.url, sdk.Options{"timeout": "2s"})
			var faults atomic.Int32
			intercept(s, c.namenodes, func(socket net.Conn) net.Conn {
				if faults.Add(1) == 1 {
					return c.fault(socket)
				}
				return socket
			})
			holds(t, s, stat(t, s, "/broken"), content)
		})
	}
	t.Run("always cut", func(t *testing.T) {
		s := open(t, l.url, nil)
		intercept(s, false, cutAfter(100_000))
		got, err := readRange(t, s, stat(t, s, "/broken"), 0, mib)
		if says(t, err, "/broken", "no replica of the block"); !bytes.HasPrefix(content, got) {
			t.Error("damaged bytes were handed on")
		}
	})
}

// A forgetfulConn hangs up once, as the reply to a method comes.
type forgetfulConn struct {
	net.Conn
	method string
	asked  bool
	lost   *atomic.Bool
}

func (c *forgetfulConn) Write(p []byte) (int, error) {
	c.asked = bytes.Contains(p, []byte(c.method))
	return c.Conn.Write(p)
}

func (c *forgetfulConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.asked && !bytes.Contains(p[:n], []byte(standbyException)) && !c.lost.Swap(true) {
		return 0, io.EOF
	}
	return n, err
}

func (l *live) lostReplies(t *testing.T) {
	for _, method := range []string{"mkdirs", "create", "rename2"} {
		s, folder := open(t, l.url, nil), "/lost/"+strings.ToUpper(method)
		var lost atomic.Bool
		intercept(s, true, func(c net.Conn) net.Conn { return &forgetfulConn{Conn: c, method: method, lost: &lost} })
		check(t, s.Create(t.Context(), folder+"/f", strings.NewReader("once"), true))
		listed := must[[]sdk.FileInfo](t)(s.List(t.Context(), folder))
		if !lost.Load() || len(listed) != 1 {
			t.Fatalf("%s: a reply was lost: %t; the folder holds %v", method, lost.Load(), listed)
		}
		holds(t, s, listed[0], []byte("once"))
	}
}

func (l *live) corruptReplicas(t *testing.T) {
	content := l.put(t, "/corrupt.txt", noise(3*mib))
	// Whichever datanode is tried first, some block is bad there.
	l.hadoop(t, "corrupt", "/corrupt.txt", 0, 0, 1)
	l.hadoop(t, "corrupt", "/corrupt.txt", 1, 1, 2)
	l.hadoop(t, "corrupt", "/corrupt.txt", 2, 2)
	l.hadoop(t, "lose", "/corrupt.txt", 2, 0)
	for range 3 {
		if got := l.runner.Run(t, "cat", l.url+"/corrupt.txt", "--output", "csv"); got != "line\n"+string(content) {
			t.Fatalf("cat printed %d bytes that are not those written", len(got))
		}
	}
	l.put(t, "/ruined.txt", content)
	block := l.hadoop(t, "corrupt", "/ruined.txt", 1, 0, 1, 2)
	_, err := l.runner.Try(t, "cat", l.url+"/ruined.txt")
	says(t, err, "/ruined.txt", block, "invalid checksum")
}

// interrupted reads a file, and calls interrupt in the middle of its first block.
func interrupted(t *testing.T, s *storage, file sdk.FileInfo, interrupt func()) ([]byte, error) {
	r := must[io.ReadCloser](t)(s.Read(t.Context(), file, 0, file.Size))
	defer r.Close()
	start := make([]byte, 1000)
	must[int](t)(io.ReadFull(r, start))
	interrupt()
	rest, err := io.ReadAll(r)
	return append(start, rest...), err
}

func (l *live) failover(t *testing.T) {
	// The reader has to go back to the namenode for more blocks.
	content := noise((locatedBlocks + 2) * 2048)
	l.hadoop(t, "put", "/failover.txt", localFile(t, content), 2048, 3)
	s := open(t, l.url, nil)
	for _, how := range []string{"gently", "by-crash"} {
		var (
			failing sync.WaitGroup
			over    atomic.Bool
		)
		got, err := interrupted(t, s, stat(t, s, "/failover.txt"), func() {
			failing.Go(func() {
				l.hadoop(t, "fail-over", how)
				over.Store(true)
			})
			for !over.Load() {
				if _, err := s.Stat(t.Context(), "/failover.txt"); err != nil {
					t.Errorf("while failing over %s: %v", how, err)
				}
				time.Sleep(10 * time.Millisecond)
			}
		})
		if failing.Wait(); err != nil || !bytes.Equal(got, content) {
			t.Errorf("after failing over %s: %d bytes and the error %v", how, len(got), err)
		}
		if got := l.runner.Run(t, "cat", l.url+"/failover.txt", "--output", "csv"); got != "line\n"+string(content) {
			t.Errorf("after failing over %s, cat printed %d bytes", how, len(got))
		}
	}
	check(t, sdktest.TestStorage(t.Context(), s, "/"))
}

// A watchedConn notes its server's port whenever it is used.
type watchedConn struct {
	net.Conn
	port *int
}

func (c watchedConn) Write(p []byte) (int, error) {
	*c.port = c.RemoteAddr().(*net.TCPAddr).Port
	return c.Conn.Write(p)
}

func (l *live) stoppedDatanodes(t *testing.T) {
	content := l.put(t, "/stopped.txt", noise(3*mib))
	// Stopped within its JVM, a datanode may leave a connection open and silent.
	s := open(t, l.url, sdk.Options{"timeout": "3s"})
	var port int
	intercept(s, false, func(c net.Conn) net.Conn {
		check(t, c.(*net.TCPConn).SetReadBuffer(64<<10))
		return watchedConn{c, &port}
	})
	file := stat(t, s, "/stopped.txt")
	for left := 2; left > 0; left-- {
		got, err := interrupted(t, s, file, func() { l.hadoop(t, "stop-datanode", port) })
		if err != nil || !bytes.Equal(got, content) {
			t.Fatalf("with %d datanodes left: %d bytes and the error %v", left, len(got), err)
		}
		if got := l.runner.Run(t, "cat", l.url+"/stopped.txt", "--opt", "timeout=3s", "--output", "csv"); got != "line\n"+string(content) {
			t.Errorf("with %d datanodes left, cat printed %d bytes", left, len(got))
		}
	}
	got, err := interrupted(t, s, file, func() { l.hadoop(t, "stop-datanode", port) })
	if says(t, err, "/stopped.txt", "no replica of the block", ":blk_"); errors.Is(err, io.EOF) || !bytes.HasPrefix(content, got) {
		t.Error("the failure passed for the end of the file, or damaged bytes were handed on")
	}
}

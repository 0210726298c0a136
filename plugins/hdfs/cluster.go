package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"github.com/headwater/headwater/sdk"
)

// A cluster keeps a connection to whichever of its namenodes is active.
type cluster struct {
	options   options
	conf      hadoopconf.HadoopConf
	authority string
	namenodes []string
	socket    func(ctx context.Context, network, address string) (net.Conn, error)
	idle      idleConns

	mu      sync.Mutex
	session *session // or nil
	dials   int
	// seen says that a namenode has answered, so that the address is right and
	// an outage is worth waiting out.
	seen bool
}

// A session is one login. It is closed once it has been dropped and its last
// user is done, since files being written hold their leases through it.
type session struct {
	*hdfs.Client
	defaults hdfs.ServerDefaults
	users    sync.WaitGroup
	logout   func()
}

func newCluster(root sdk.Root, o options) (c *cluster, err error) {
	o.Keytab = within(root.WorkDir, o.Keytab)
	c = &cluster{options: o, socket: (&net.Dialer{Timeout: min(o.Timeout, maxDialTime)}).DialContext}
	if c.conf, err = loadConf(within(root.WorkDir, o.ConfDir)); err != nil {
		return nil, err
	}
	if c.authority, c.namenodes, err = resolve(c.conf, root); err != nil {
		return nil, err
	}
	return c, checkLibrary()
}

// do calls f until a namenode answers it, so f must bear being repeated. A
// session that f keeps, it must add itself to the users of.
func (c *cluster) do(ctx context.Context, f func(*session) error) error {
	var deadline time.Time
	for tries := 1; ; tries++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		s, err := c.acquire()
		if err == nil {
			err = interpret(f(s))
			s.users.Done()
		}
		if !isOutage(err) {
			return err
		}
		// The library shuns a namenode for 5 s after one failure. A new client does not.
		seen := c.drop(s)
		if tries == 1 {
			deadline = time.Now().Add(c.options.Timeout)
		}
		if tries >= len(c.namenodes) && !seen || tries > len(c.namenodes) && time.Now().After(deadline) {
			return c.unreachable(err)
		}
		if err := pause(ctx, tries); err != nil {
			return err
		}
	}
}

// pause waits longer with each try, up to a second.
func pause(ctx context.Context, tries int) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Millisecond << min(tries, 10)):
		return nil
	}
}

func (c *cluster) unreachable(err error) error {
	var advice string
	if strings.Contains(err.Error(), turnedAway) {
		advice = "; if the cluster uses Kerberos, set HADOOP_CONF_DIR to its configuration"
	}
	return fmt.Errorf("no active namenode at %s: %w%s", strings.Join(c.namenodes, " or "), err, advice)
}

func (c *cluster) acquire() (*session, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session == nil {
		s, err := c.connect()
		if c.seen = c.seen || err == nil || strings.Contains(err.Error(), standbyException); err != nil {
			return nil, interpret(err)
		}
		c.session = s
	}
	c.session.users.Add(1)
	return c.session, nil
}

// drop makes the next call connect anew, unless one has since s.
func (c *cluster) drop(s *session) (seen bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s != nil && s == c.session {
		c.session = nil
		go s.close()
	}
	return c.seen
}

func (s *session) close() {
	s.users.Wait()
	if s.Client != nil {
		_ = s.Close()
	}
	if s.logout != nil {
		s.logout()
	}
}

func (c *cluster) connect() (_ *session, err error) {
	o := hdfs.ClientOptionsFromConf(c.conf)
	// The library reports only the last namenode's error, so each gets its turn to be last.
	first := c.dials % len(c.namenodes)
	c.dials++
	o.Addresses = slices.Concat(c.namenodes[first:], c.namenodes[:first])
	o.NamenodeDialFunc, o.DatanodeDialFunc = c.dial, c.dial
	if err := c.login(&o); err != nil {
		return nil, err
	}
	if o.Token != nil {
		o.NamenodeDialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
			socket, err := c.dial(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return &tokenConn{Conn: socket}, nil
		}
	}
	s := new(session)
	if o.KerberosClient != nil {
		s.logout = o.KerberosClient.Destroy
	}
	if s.Client, err = hdfs.NewClient(o); err == nil {
		// The client caches these without a lock, so it must before it is shared.
		s.defaults, err = s.ServerDefaults()
	}
	if err == nil && (o.DataTransferProtection != "" || s.defaults.EncryptDataTransfer) {
		err = loadEncryptionKey(s.Client)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

const (
	standbyException = "StandbyException"
	// turnedAway is how the library reports that a namenode refused the connection itself.
	turnedAway = "unexpected sequence number"
)

// A condition is one of those that a Storage reports, in the server's words.
type condition struct {
	kind  error
	words string
}

func (c condition) Error() string { return c.words }
func (c condition) Unwrap() error { return c.kind }

// An exception is a server's answer that is no known condition.
type exception struct{ class, words string }

func (e exception) Error() string { return e.class + ": " + e.words }

// interpret turns a namenode's exception into a condition, where it is one.
func interpret(err error) error {
	if err == nil || sdk.IsPermanent(err) {
		return err
	}
	var remote hdfs.Error
	if !errors.As(err, &remote) {
		return interpretHandshake(err)
	}
	class := remote.Exception()[strings.LastIndexByte(remote.Exception(), '.')+1:]
	words, _, _ := strings.Cut(remote.Message(), "\n") // a stack trace follows
	switch class {
	case "FileNotFoundException":
		return condition{fs.ErrNotExist, words}
	case "FileAlreadyExistsException", "PathIsNotEmptyDirectoryException":
		return condition{fs.ErrExist, words}
	case "AccessControlException":
		if strings.Contains(words, "is not a directory") {
			return condition{fs.ErrNotExist, words}
		}
		return condition{fs.ErrPermission, words}
	case "ParentNotDirectoryException", "InvalidPathException", "NSQuotaExceededException", "DSQuotaExceededException":
		return sdk.Permanent(exception{class, words})
	}
	return exception{class, words}
}

// interpretHandshake recognises a refused login, of which the library keeps only the text.
func interpretHandshake(err error) error {
	_, words, refused := strings.Cut(err.Error(), "SASL handshake: ")
	switch {
	case !refused, strings.Contains(words, standbyException), strings.Contains(words, "RetriableException"):
	case strings.Contains(words, "InvalidToken"):
		return denied(errors.New("the delegation token has expired or was cancelled: fetch a new one"))
	case strings.Contains(words, "sasl call failed"), strings.Contains(words, "KRB Error"), strings.Contains(words, "authentication"):
		return denied(errors.New(words))
	}
	return err
}

// isOutage reports whether an interpreted error is the lack of an answer.
func isOutage(err error) bool {
	if e, ok := errors.AsType[exception](err); ok {
		return e.class == standbyException || e.class == "RetriableException"
	}
	if err == nil || sdk.IsPermanent(err) {
		return false
	}
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, io.ErrUnexpectedEOF) || strings.Contains(err.Error(), turnedAway) ||
		strings.Contains(err.Error(), "no available namenodes")
}

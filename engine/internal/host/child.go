package host

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"

	"github.com/headwater/headwater/internal/handshake"
	"github.com/headwater/headwater/internal/transport"
)

// grace is how long a plugin has to exit once its lifeline is closed, and how
// long its output may take to drain after that.
const grace = 250 * time.Millisecond

// A child is the operating system's side of a process. It is go-plugin's
// [runner.Runner], so that the process gets a lifeline and a group of its own,
// and no standard input.
type child struct {
	plugin *plugin
	cmd    *exec.Cmd
	dir    string // private, for the socket

	lifeline *net.UnixConn
	pipe     *os.File // its stdout and stderr
	output   *output
	exited   chan struct{}
	drained  chan struct{}
	killedBy atomic.Pointer[string]
	stop     func() // ends it and frees all the above
}

func newChild(p *plugin) (*child, error) {
	path, err := p.executable()
	if err != nil {
		return nil, err
	}
	c := &child{plugin: p, cmd: &exec.Cmd{Path: path, Args: []string{path}}, exited: make(chan struct{}), drained: make(chan struct{})}
	if p.isBundled() {
		c.cmd.Args = []string{executablePrefix + p.name} // for ps
		c.cmd.Env = []string{bundledVariable + "=" + p.name}
	}
	c.output = newOutput(p)
	c.stop = sync.OnceFunc(c.shutDown)
	return c, nil
}

// start returns the socket that the plugin serves on. If it fails, nothing is left.
func (c *child) start() (socket string, err error) {
	h := c.plugin.host
	client := goplugin.NewClient(&goplugin.ClientConfig{
		HandshakeConfig: goplugin.HandshakeConfig{
			ProtocolVersion: handshake.Version, MagicCookieKey: handshake.CookieKey, MagicCookieValue: handshake.CookieValue,
		},
		Plugins:             goplugin.PluginSet{},
		AllowedProtocols:    []goplugin.Protocol{goplugin.ProtocolGRPC},
		Logger:              hclog.NewNullLogger(),
		PluginLogBufferSize: 16,
		StartTimeout:        3 * h.config.Patience,
		UnixSocketConfig:    &goplugin.UnixSocketConfig{TempDir: handshake.TempDir()},
		RunnerFunc: func(_ hclog.Logger, spec *exec.Cmd, dir string) (runner.Runner, error) {
			c.cmd.Env, c.dir = append(spec.Env, c.cmd.Env...), dir // ours go last, so that they win
			return c, nil
		},
	})
	defer context.AfterFunc(h.lifetime, c.output.giveUp)()
	address, err := client.Start()
	if err == nil {
		return address.String(), nil
	}
	c.stop()
	switch version, greeted := c.output.version(); {
	case c.cmd.Process == nil:
		return "", unusable(fmt.Errorf("plugin %s cannot start: %w", c.plugin.origin(), err))
	case !greeted:
		crash := c.crash()
		crash.Cause = "at start: " + crash.Cause
		return "", crash
	case version > handshake.Version:
		err = fmt.Errorf("it speaks version %d of the protocol, and this program version %d: upgrade Headwater", version, handshake.Version)
	case version < handshake.Version:
		err = fmt.Errorf("it speaks version %d of the protocol, and this program version %d: upgrade the plugin", version, handshake.Version)
	}
	return "", unusable(fmt.Errorf("plugin %s cannot be used: %w", c.plugin.origin(), err))
}

func (c *child) Start(context.Context) error {
	lifeline, theirs, err := transport.SocketPair()
	if err != nil {
		return err
	}
	defer theirs.Close()
	pipe, printed, err := os.Pipe()
	if err != nil {
		return errors.Join(err, lifeline.Close())
	}
	defer printed.Close()
	c.cmd.Stdout, c.cmd.Stderr, c.cmd.ExtraFiles = printed, printed, []*os.File{theirs}
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := c.cmd.Start(); err != nil {
		return errors.Join(err, lifeline.Close(), pipe.Close())
	}
	c.lifeline, c.pipe = lifeline, pipe
	go func() {
		defer close(c.drained)
		c.output.read(bufio.NewScanner(pipe))
	}()
	go func() {
		defer close(c.exited)
		_ = c.cmd.Wait() // crash reports how it ended
		c.killGroup()    // whatever it started
	}()
	return nil
}

func (c *child) killGroup() { _ = syscall.Kill(-c.cmd.Process.Pid, syscall.SIGKILL) }

// kill ends the process at once, even a frozen one.
func (c *child) kill(why string) {
	if !isClosed(c.exited) {
		c.killedBy.CompareAndSwap(nil, &why)
		c.killGroup()
	}
}

func (c *child) shutDown() {
	if c.cmd.Process != nil {
		_ = c.lifeline.Close()
		timer := time.AfterFunc(grace, func() { c.kill("killed when it did not exit") })
		<-c.exited
		timer.Stop()
		_ = c.pipe.SetReadDeadline(time.Now().Add(grace))
		<-c.drained
		_ = c.pipe.Close()
	}
	if os.RemoveAll(c.dir) != nil { // which takes a descriptor
		c.plugin.host.litter.Store(c.dir, nil)
	}
}

// crash describes the end of a child that has been stopped.
func (c *child) crash() *CrashError {
	crash := &CrashError{Plugin: c.plugin.name, Cause: c.cmd.ProcessState.String(), Output: c.output.tail()}
	if why := c.killedBy.Load(); why != nil {
		crash.Cause = *why
	}
	return crash
}

// Kill is go-plugin giving up on the start.
func (c *child) Kill(context.Context) error {
	if isClosed(c.drained) {
		// It is most likely exiting, and its own status tells more.
		select {
		case <-c.exited:
		case <-time.After(grace):
		}
	}
	c.kill("killed when it did not say where it serves")
	return nil
}

func (c *child) Wait(context.Context) error {
	<-c.exited
	return nil
}

func (c *child) PluginToHost(network, address string) (string, string, error) {
	if network != "unix" {
		return "", "", errors.New("it serves on a network, where anyone could call it; use a Unix socket in PLUGIN_UNIX_SOCKET_DIR")
	}
	return network, address, nil
}

func (c *child) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}

func (c *child) Stdout() io.ReadCloser           { return c.output.greeting }
func (c *child) Stderr() io.ReadCloser           { return io.NopCloser(strings.NewReader("")) }
func (c *child) Name() string                    { return c.plugin.name }
func (c *child) ID() string                      { return strconv.Itoa(c.cmd.Process.Pid) }
func (c *child) Diagnose(context.Context) string { return "" }

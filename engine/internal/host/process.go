package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/headwater/headwater/internal/fault"
	"github.com/headwater/headwater/internal/handshake"
	"github.com/headwater/headwater/internal/transport"
	"github.com/headwater/headwater/sdk"
)

// A CrashError says that a plugin's process ended, or was killed for not answering.
type CrashError struct {
	Plugin string
	// Shared says that more than one compute or write was using the process, so
	// that the fault may be another's.
	Shared bool
	// Cause is how it ended, such as "signal: killed" or "exit status 2".
	Cause string
	// Output is the end of what it printed.
	Output string
}

func (e *CrashError) Error() string {
	message := fmt.Sprintf("plugin %s stopped (%s)", e.Plugin, e.Cause)
	if e.Output != "" {
		message += "; its last output:\n    " + strings.ReplaceAll(e.Output, "\n", "\n    ")
	}
	return message
}

// unusable is the error of a plugin that cannot run. It drops the cause's kind:
// a missing executable must not pass for a missing file of the user's.
func unusable(cause error) error { return sdk.Permanent(errors.New(cause.Error())) }

// A process is one life of a plugin.
type process struct {
	plugin *plugin

	ready  chan struct{} // closed once the next four fields are set
	socket string
	conn   *grpc.ClientConn
	child  *child          // nil for an attached plugin
	lanes  *transport.Pool // likewise

	streams atomic.Int32 // computes and writes in flight

	gone chan struct{} // closed once err is set
	err  error
}

// failure says why the process is gone.
func (p *process) failure() error {
	if p.plugin.host.lifetime.Err() != nil {
		return errClosed
	}
	return p.err
}

// run starts the process, watches it, and clears up after it.
func (p *process) run() {
	defer close(p.gone)
	if p.socket = p.plugin.socket; p.socket == "" {
		p.err = p.runChild()
		return
	}
	// An attached plugin has no heartbeat, since a debugger may stop it for good reason.
	if p.conn, p.err = handshake.Dial(p.socket); p.err == nil {
		close(p.ready)
		<-p.plugin.host.lifetime.Done()
		p.err = p.conn.Close()
	}
}

func (p *process) runChild() (err error) {
	if p.child, err = newChild(p.plugin); err != nil {
		return unusable(err)
	}
	if p.socket, err = p.child.start(); err != nil {
		return err
	}
	if p.conn, err = handshake.Dial(p.socket); err != nil {
		p.child.stop()
		return err
	}
	p.lanes = transport.NewPool(p.child.lifeline)
	close(p.ready)
	p.watch()
	shared := p.streams.Load() > 1
	p.child.stop()
	_ = p.conn.Close()
	p.lanes.Close()
	crash := p.child.crash()
	crash.Shared = shared
	return crash
}

// beats is the number of ticks in the host's patience. Counting them, not the
// time, forgives a pause of the host itself.
const beats = 10

// watch returns when the process has ended, or should.
func (p *process) watch() {
	h := p.plugin.host
	ticks := time.NewTicker(h.config.Patience / beats)
	defer ticks.Stop()
	// One heartbeat is out at a time, and a late answer is still an answer.
	answer, waiting := make(chan bool, 1), false
	for silent := 0; silent <= beats; {
		select {
		case <-h.lifetime.Done():
			return
		case <-p.child.exited:
			return
		case alive := <-answer:
			if waiting = false; alive {
				silent = 0
			}
		case <-ticks.C:
			if silent++; !waiting {
				waiting = true
				go func() { answer <- p.silence(h.lifetime) == nil }()
			}
		}
	}
	p.child.kill(fmt.Sprintf("killed after it answered nothing for %s", h.config.Patience))
}

// silence returns nil if the process responds to a health check, in any way, and otherwise why not.
func (p *process) silence(ctx context.Context) error {
	_, err := grpc_health_v1.NewHealthClient(p.conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{Service: "plugin"})
	if code := status.Code(err); code == codes.Unavailable || code == codes.DeadlineExceeded || code == codes.Canceled {
		return fault.FromStatus(err)
	}
	return nil
}

// death returns the error of a process that is dead or dying, and otherwise nil.
// A call can fail a moment before the exit that caused it is seen.
func (p *process) death(ctx context.Context) error {
	silence := p.silence(ctx)
	if silence == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	if p.child == nil {
		return sdk.Permanent(fmt.Errorf("plugin %s does not answer; start it again, or unset %s", p.plugin.origin(), handshake.AttachVariable))
	}
	timer := time.AfterFunc(time.Second, func() { p.child.kill("killed after it could not be reached: " + silence.Error()) })
	defer timer.Stop()
	select {
	case <-p.gone:
		return p.failure()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// executable returns the file to run for a plugin.
func (p *plugin) executable() (string, error) {
	switch {
	case p.path != "":
		return p.path, p.verify()
	case !servesPlugins.Load():
		return "", fmt.Errorf("plugin %s cannot start: a program that bundles plugins must offer to serve them, first thing in main", p.origin())
	}
	return os.Executable()
}

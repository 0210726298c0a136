package crashtest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/headwater/headwater/sdk"
)

// stopVariable holds a [stop], a step, and the file to make on reaching it.
const stopVariable = "HEADWATER_TEST_STOP"

// A stop is a way to end a run.
type stop string

const (
	kill      stop = "kill"
	interrupt stop = "interrupt"
	// stall is Ctrl-C, after which the storage changes nothing more and does not answer.
	stall stop = "stall"
)

// Serve makes the test binary the plugin p, if a runner has started it as one.
// Its storage then signals that runner at the chosen step. TestMain calls it first.
func Serve(p sdk.Plugin) {
	if !strings.HasPrefix(filepath.Base(os.Args[0]), executablePrefix) {
		return
	}
	d := &driver{Driver: p.Driver}
	_, _ = fmt.Sscanf(os.Getenv(stopVariable), "%s %d %q", &d.how, &d.at, &d.flag) // without it, no step is chosen
	p.Driver = d
	sdk.Serve(p)
}

type driver struct {
	sdk.Driver
	how   stop
	at    int64
	flag  string
	steps atomic.Int64
}

func (d *driver) Options() any { return d.Driver.(sdk.Configurable).Options() }

func (d *driver) Open(ctx context.Context, root sdk.Root) (sdk.Storage, error) {
	storage, err := d.Driver.Open(ctx, root)
	return Stepping{storage, d.step}, err
}

func (d *driver) step(do func(func()) error) error {
	switch n := d.steps.Add(1); {
	case n == d.at:
		return do(d.signal)
	case d.at > 0 && n > d.at && d.how != interrupt:
		select {}
	}
	return do(nil)
}

func (d *driver) signal() {
	// The lock lasts as long as this process, for the test to wait on.
	fd, err := syscall.Open(d.flag, syscall.O_CREAT|syscall.O_RDWR, 0o600)
	if err != nil || syscall.Flock(fd, syscall.LOCK_EX) != nil {
		panic("cannot lock " + d.flag)
	}
	signal := syscall.SIGINT
	if d.how == kill {
		signal = syscall.SIGKILL
	}
	if _ = syscall.Kill(os.Getppid(), signal); d.how != interrupt {
		select {}
	}
	time.Sleep(10 * time.Millisecond) // so that the signal most likely lands within this step
}

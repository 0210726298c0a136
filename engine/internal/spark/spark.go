// Package spark makes Apache Spark the [cluster.Placer]. It submits an
// application, Bridge.scala, whose executors each keep a Go worker, and runs
// every set of tasks as one Spark job.
package spark

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/headwater/headwater/engine/internal/cluster"
	"github.com/headwater/headwater/engine/internal/scratch"
)

// Config says what to ask of Spark.
type Config struct {
	Master string
	// Conf is Spark's settings, which override those that follow from the rest.
	Conf map[string]string
	// Memory is the budget of each worker.
	Memory int64
	// Cores is the number wanted in all, or 0 for Spark's default.
	Cores int
	// Plugins returns the executables to ship beside this one.
	Plugins func() []string
	// TempDir is where they are copied for Spark to take.
	TempDir string
	// Log is told of a long wait and, if spark.log.level is set, gets Spark's log. It may be nil.
	Log io.Writer
}

// An Application is one Spark application. It implements [cluster.Placer].
type Application struct {
	config   Config
	home     string
	settings map[string]string
	running  *submission
}

// New finds Spark and checks the settings. It starts nothing.
func New(config Config) (a *Application, err error) {
	if a = (&Application{config: config}); config.Log == nil {
		a.config.Log = io.Discard
	}
	if a.settings, err = config.settings(); err == nil {
		a.home, err = findHome()
	}
	return a, err
}

// A submission is a running spark-submit.
type submission struct {
	stop    func() // returns when it has exited
	exited  chan struct{}
	failure error // why it exited
	news    chan struct{}

	sending sync.Mutex
	orders  io.Writer

	mu      sync.Mutex
	ready   bool
	granted map[string]bool // executors
	revoked int
	unfit   error                 // matters only while starting
	jobs    map[string]chan error // nil once it has exited
}

// startFailures is how many executors may end before the first job.
const startFailures = 6

// stopGrace is how long Spark has to end the application.
const stopGrace = 20 * time.Second

// Start implements [cluster.Placer].
func (a *Application) Start(ctx context.Context, d *cluster.Driver) error {
	s, err := a.submit(ctx, d)
	if err != nil {
		return err
	}
	if err := a.awaitWorkers(ctx, s, d); err != nil {
		s.stop()
		return err
	}
	a.running = s
	return nil
}

func (a *Application) submit(ctx context.Context, d *cluster.Driver) (s *submission, err error) {
	shipped := &scratch.Folder{Parent: a.config.TempDir, Kind: scratch.Spark}
	folder, err := shipped.Path()
	if err != nil {
		return nil, err
	}
	lifetime, end := context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			end()
			_ = shipped.Remove()
		}
	}()
	jar, err := bridge(ctx, a.home, folder)
	if err != nil {
		return nil, err
	}
	arguments, err := a.arguments(jar, folder)
	if err != nil {
		return nil, err
	}
	cmd := script(lifetime, a.home, "spark-submit", arguments...)
	orders, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, printed := io.Pipe()
	log := &tail{copyTo: io.Discard}
	if a.settings["spark.log.level"] != "" {
		log.copyTo = a.config.Log
	}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = printed, log, stopGrace
	cmd.Cancel = func() error { return errors.Join(orders.Close(), cmd.Process.Signal(syscall.SIGTERM)) }
	// Ctrl-C must reach Spark through this process, which may first have a write to abort.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s = &submission{exited: make(chan struct{}), news: make(chan struct{}, 1), orders: orders, granted: map[string]bool{}, jobs: map[string]chan error{}}
	s.stop = func() {
		end()
		<-s.exited
	}
	go func() {
		_ = cmd.Wait() // the failure below says how it ended
		_ = printed.Close()
	}()
	go func() {
		defer close(s.exited)
		defer func() { _ = shipped.Remove() }() // or else the next sweep does
		s.listen(bufio.NewReader(answers), log, d)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.failure = fmt.Errorf("the Spark application on %s has ended (%s):\n%s", a.config.Master, cmd.ProcessState, log)
		for _, ended := range s.jobs {
			ended <- s.failure
		}
		s.jobs = nil
	}()
	return s, nil
}

func (s *submission) order(fields ...string) {
	s.sending.Lock()
	defer s.sending.Unlock()
	_, _ = io.WriteString(s.orders, cluster.Line(fields...)) // if it has exited, its jobs fail for that
}

// listen acts on what the bridge says, until it has exited.
func (s *submission) listen(answers *bufio.Reader, log io.Writer, d *cluster.Driver) {
	for {
		line, err := answers.ReadString('\n')
		if err != nil {
			return
		}
		if fields := cluster.Fields(strings.TrimSuffix(line, "\n")); fields != nil {
			s.heed(fields[0], fields[1:], d)
		} else {
			_, _ = io.WriteString(log, line)
		}
		select {
		case s.news <- struct{}{}:
		default:
		}
	}
}

func (s *submission) heed(verb string, fields []string, d *cluster.Driver) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch verb {
	case "listen":
		invitation, err := d.Listen(strings.Trim(fields[0], "[]"), strings.Trim(fields[1], "[]"))
		if s.unfit = err; err == nil {
			s.order("invitation", invitation)
		}
	case "ready":
		s.ready = true
	case "granted":
		s.granted[fields[0]] = true
	case "revoked":
		delete(s.granted, fields[0])
		if s.revoked++; s.revoked == startFailures {
			s.unfit = fmt.Errorf("%d executors ended as they started; their logs say why. The last: %s", s.revoked, fields[1])
		}
	case "unfit":
		s.unfit = fmt.Errorf("a worker cannot start in executor %s, whose host must be able to run this executable and to reach this host: %s", fields[0], fields[1])
	case "ended":
		var err error
		switch fields[1] {
		case "spent":
			err = cluster.ErrAttemptsSpent
		case "failed":
			err = errors.New("on Spark: " + fields[2])
		}
		s.jobs[fields[0]] <- err
		delete(s.jobs, fields[0])
	}
}

// longWait is when the user hears that there are no executors yet.
const longWait = 30 * time.Second

// awaitWorkers waits for the first workers, and a little for the others: Spark
// does not say how many will come, and a scan that starts without them is not local.
func (a *Application) awaitWorkers(ctx context.Context, s *submission, d *cluster.Driver) error {
	var (
		readyAt time.Time
		quiet   <-chan time.Time
		had     int
		slow    = time.After(longWait)
	)
	for {
		members, changed := d.Members()
		s.mu.Lock()
		ready, awaited, unfit := s.ready, maps.Clone(s.granted), s.unfit
		s.mu.Unlock()
		if ready && readyAt.IsZero() {
			readyAt = time.Now()
		}
		cores := 0
		for _, m := range members {
			cores += m.Cores
			delete(awaited, m.Executor)
		}
		switch {
		case unfit != nil:
			return unfit
		case !ready || len(members) == 0 || len(awaited) > 0:
			quiet, had = nil, 0
		case a.complete(len(members), cores):
			return nil
		case len(members) != had:
			// Executors start side by side, so the last comes soon after the first.
			quiet, had = time.After(min(max(time.Since(readyAt)/3, time.Second), 5*time.Second)), len(members)
		}
		select {
		case <-quiet:
			return nil
		case <-changed:
		case <-s.news:
		case <-slow:
			if len(members) == 0 {
				fmt.Fprintf(a.config.Log, "waiting for %s to grant an executor; if none has %s free, ask for less memory\n", a.config.Master, a.settings["spark.executor.memory"])
			}
		case <-s.exited:
			return s.failure
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// complete reports whether all that was asked for has come.
func (a *Application) complete(executors, cores int) bool {
	reached := func(setting string, n int) bool {
		wanted, err := strconv.Atoi(a.settings[setting])
		return err == nil && n >= wanted
	}
	if strings.HasPrefix(a.config.Master, "spark://") {
		return reached("spark.cores.max", cores)
	}
	return reached("spark.executor.instances", executors)
}

// Place implements [cluster.Placer].
func (a *Application) Place(set int64, label string, tasks []cluster.Placement) (<-chan error, func()) {
	s, id, ended := a.running, strconv.FormatInt(set, 10), make(chan error, 1)
	s.mu.Lock()
	if s.jobs == nil {
		ended <- s.failure
	} else {
		s.jobs[id] = ended
	}
	s.mu.Unlock()
	order := []string{"run", id, label}
	for _, t := range tasks {
		places := slices.Clone(t.Hosts)
		for _, w := range t.Workers {
			places = append(places, "executor_"+w.Host+"_"+w.Executor)
		}
		order = append(order, strings.Join(places, ","))
	}
	s.order(order...)
	return ended, func() { s.order("cancel", id) }
}

// Close implements [cluster.Placer].
func (a *Application) Close() error {
	if a.running != nil {
		a.running.stop()
	}
	return nil
}

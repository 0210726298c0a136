package spark_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/headwater/headwater/engine/internal/cluster"
)

const standInVariable = "HEADWATER_TEST_STAND_IN"

// useStandIn points SPARK_HOME at scripts that run this test binary in the
// bridge's place, so that real worker processes can be tested with Go alone.
func useStandIn(t *testing.T) (master string) {
	home := t.TempDir()
	check(t, os.Mkdir(filepath.Join(home, "bin"), 0o700))
	for name, text := range map[string]string{
		"spark-class":  `: >"$5"`,
		"spark-submit": fmt.Sprintf(`%s=1 exec %q "$@"`, standInVariable, must(os.Executable())(t)),
	} {
		check(t, os.WriteFile(filepath.Join(home, "bin", name), []byte("#!/bin/sh\n"+text+"\n"), 0o700))
	}
	t.Setenv("SPARK_HOME", home)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	return "spark://stand-in"
}

func say(w io.Writer, fields ...string) { _, _ = io.WriteString(w, cluster.Line(fields...)) }

// standIn plays Spark with two executors. With speculation it runs every task on both.
func standIn() {
	_ = os.Unsetenv(standInVariable)
	orders := bufio.NewScanner(os.Stdin)
	say(os.Stdout, "listen", "127.0.0.1", "127.0.0.1")
	orders.Scan()
	files := os.Args[slices.IndexFunc(os.Args, func(a string) bool { return strings.HasPrefix(a, "spark.files=") })]
	first, _, _ := strings.Cut(strings.TrimPrefix(files, "spark.files="), ",")
	var executors [2]*executor
	for i := range executors {
		executors[i] = &executor{id: strconv.Itoa(i), folder: filepath.Dir(first), invitation: cluster.Fields(orders.Text())[1], slots: make(chan bool, 2)}
		executors[i].worker()
	}
	say(os.Stdout, "ready")
	for orders.Scan() {
		if order := cluster.Fields(orders.Text()); order[0] == "run" {
			go runJob(executors, order[1], order[3:])
		}
	}
}

func runJob(executors [2]*executor, set string, places []string) {
	var (
		running sync.WaitGroup
		ended   sync.Once
	)
	for index, place := range places {
		on := index % 2
		if at := slices.IndexFunc(executors[:], func(e *executor) bool { return strings.HasPrefix(place, "executor_127.0.0.1_"+e.id) }); at >= 0 {
			on = at
		}
		if slices.Contains(os.Args, "spark.speculation=true") {
			running.Go(func() { executors[1-on].attempt(set, index) })
		}
		running.Go(func() {
			for range 4 {
				if executors[on].attempt(set, index) {
					return
				}
			}
			ended.Do(func() { say(os.Stdout, "ended", set, "spent") })
		})
	}
	running.Wait()
	ended.Do(func() { say(os.Stdout, "ended", set, "settled") })
}

type executor struct {
	id, folder, invitation string
	slots                  chan bool

	mu       sync.Mutex
	orders   io.Writer
	dead     chan bool
	verdicts sync.Map // ticket -> chan bool
}

// worker returns the input of a worker that was alive just now.
func (e *executor) worker() (orders io.Writer, dead chan bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	select {
	case <-e.dead:
	default:
		if e.orders != nil {
			return e.orders, e.dead
		}
	}
	cmd := exec.Command(filepath.Join(e.folder, "headwater-worker"))
	cmd.Dir, cmd.Env, cmd.Stderr = e.folder, append(os.Environ(), "HEADWATER_WORKER=1"), os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		panic(err)
	}
	say(in, e.invitation, e.id, "127.0.0.1", strconv.Itoa(cap(e.slots)), e.folder)
	answers, dead := bufio.NewScanner(out), make(chan bool)
	answers.Scan()
	go func() {
		for answers.Scan() {
			fields := cluster.Fields(answers.Text())
			verdict, _ := e.verdicts.LoadAndDelete(fields[0])
			verdict.(chan bool) <- fields[1] == "settled"
		}
		close(dead)
		_ = cmd.Wait()
	}()
	e.orders, e.dead = in, dead
	return in, dead
}

func (e *executor) attempt(set string, index int) (settled bool) {
	e.slots <- true
	defer func() { <-e.slots }()
	orders, dead := e.worker()
	verdict := make(chan bool, 1)
	e.verdicts.Store(fmt.Sprint(verdict), verdict)
	say(orders, fmt.Sprint(verdict), set, strconv.Itoa(index))
	select {
	case settled = <-verdict:
	case <-dead:
	}
	return settled
}

package cluster

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/headwater/headwater/sdk"
)

// workerVariable is set in a process that is to be a worker.
const workerVariable = "HEADWATER_WORKER"

// ServeIfWorker serves as a worker and exits, if a placer started this process
// for that. Otherwise it returns.
//
// The placer sets HEADWATER_WORKER, and runs the driver's executable in a folder
// that holds the outside plugins. They exchange [Line]s on its standard streams:
//
//	in:  INVITATION EXECUTOR HOST CORES SCRATCH-FOLDER    once
//	out: ready | unfit MESSAGE
//	in:  TICKET SET INDEX                                 for each attempt
//	out: TICKET settled | TICKET failed
//
// The worker exits when its input ends.
func ServeIfWorker(bundled []sdk.Plugin) {
	if os.Getenv(workerVariable) == "" {
		return
	}
	_ = os.Unsetenv(workerVariable)
	// What the user's functions print goes to the log, and not among the answers.
	answers, err := unix.FcntlInt(uintptr(unix.Stdout), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = unix.Dup2(unix.Stderr, unix.Stdout)
	}
	if err == nil {
		// With the placer gone, printing must not kill the worker before it has cleaned up.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		err = work(bufio.NewScanner(os.Stdin), os.NewFile(uintptr(answers), "answers"), bundled)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "headwater worker:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Mark starts each [Line], to tell it from whatever else a process prints.
const Mark = "headwater\t"

// Line returns a mark, some fields with tabs between, and a newline.
func Line(fields ...string) string {
	line := make([]string, len(fields))
	for i, field := range fields {
		line[i] = strings.ReplaceAll(strings.ReplaceAll(strings.ReplaceAll(field, "\t", " "), "\n", " "), "\r", " ")
	}
	return Mark + strings.Join(line, "\t") + "\n"
}

// Fields is the inverse of [Line]. It returns nil for a line without the mark.
func Fields(line string) []string {
	if _, fields, marked := strings.Cut(line, Mark); marked {
		return strings.Split(fields, "\t")
	}
	return nil
}

// A posting is what a worker learns from its placer.
type posting struct {
	Member
	invitation, scratch string
}

func work(in *bufio.Scanner, out io.Writer, bundled []sdk.Plugin) (err error) {
	say := func(fields ...string) { _, _ = io.WriteString(out, Line(fields...)) } // if the placer is gone, so is the input
	in.Scan()
	first := Fields(in.Text())
	if len(first) != 5 {
		return fmt.Errorf("%s is set, but no cluster started this process", workerVariable)
	}
	p := posting{Member: Member{Executor: first[1], Host: first[2]}, invitation: first[0], scratch: first[4]}
	if p.Cores, err = strconv.Atoi(first[3]); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	w := new(worker)
	defer func() {
		if stopping := w.stop(); err == nil {
			err = stopping
		}
	}()
	serve, err := w.start(ctx, p, bundled)
	if err != nil {
		say("unfit", err.Error())
		return err
	}
	say("ready")
	go func() {
		defer stop()
		for in.Scan() {
			go func(fields []string) { say(fields[0], w.offer(ctx, fields[1], fields[2])) }(Fields(in.Text()))
		}
	}()
	return serve()
}

func (w *worker) offer(ctx context.Context, set, index string) (verdict string) {
	s := slot{Worker: w.Name}
	if _, err := fmt.Sscan(set+" "+index, &s.Set, &s.Index); err == nil {
		if settled, _ := offer.call(ctx, w.driver, s); settled {
			return "settled"
		}
	}
	return "failed"
}

package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/engine/progress"
	"github.com/headwater/headwater/engine/report"
)

// watchFlags say what a command that runs jobs tells of them.
type watchFlags struct {
	quiet, verbose bool
	reports        []string
	display        *progress.Display
}

func (f *watchFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&f.quiet, "quiet", "q", false, "show no progress, advice or summary")
	cmd.Flags().BoolVarP(&f.verbose, "verbose", "v", false, "also print a line for each stage, and each failed attempt")
	cmd.MarkFlagsMutuallyExclusive("quiet", "verbose")
	cmd.Flags().Var(flag{kind: "FILE", set: func(path string) error {
		if f.reports = append(f.reports, path); reportWriter(path) == nil {
			return errors.New("want a name that ends in .json or .html")
		}
		return nil
	}}, "report", "write what the run did to FILE.json or FILE.html, even if it fails")
	cobra.CheckErr(cmd.MarkFlagFilename("report", "json", "html"))
}

func reportWriter(path string) func(*report.Report, io.Writer) error {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".json":
		return (*report.Report).WriteJSON
	case ".html":
		return (*report.Report).WriteHTML
	}
	return nil
}

// log returns where plugins' messages go.
func (f *watchFlags) log() io.Writer {
	f.display = progress.New(os.Stderr)
	f.display.Verbose = f.verbose
	return f.display
}

// watch calls run with the writer for its rows. Then it writes the reports and,
// if asked to conclude, the advice and the summary.
func (f *watchFlags) watch(e *engine.Engine, title string, conclude bool, run func(stdout io.Writer) error) error {
	files := make([]*os.File, len(f.reports))
	for i, path := range f.reports {
		var err error
		if files[i], err = os.Create(path); err != nil {
			return usageError{fmt.Errorf("--report: %w", err)}
		}
	}
	r := report.New()
	r.Title = title
	if e.Subscribe(r.Observe); !f.quiet {
		e.Subscribe(f.display.Observe)
	}
	err := run(f.display.Rows(os.Stdout))
	f.display.Close()
	r.End(err)
	if conclude && !f.quiet && len(r.Stages) > 0 && !errors.Is(err, syscall.EPIPE) {
		_ = f.display.Advise(r.Advice) // the run's own outcome matters more than a closed stderr
		fmt.Fprintln(f.display, r.Summary())
	}
	for _, file := range files {
		if failed := errors.Join(reportWriter(file.Name())(r, file), file.Close()); failed != nil {
			err = errors.Join(err, fmt.Errorf("--report: %w", failed))
		}
	}
	return err
}

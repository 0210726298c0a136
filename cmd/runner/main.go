// Command runner runs pipeline files, and looks into sources.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/engine/pipeline"
	"github.com/headwater/headwater/plugins"
)

// The exit statuses.
const (
	exitFailed      = 1
	exitWrong       = 2 // the command or the pipeline file
	exitInterrupted = 130
)

func main() {
	engine.Init(plugins.Bundled()...)
	os.Exit(execute())
}

func execute() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C does not wait for the cleaning up
	// A closed pipe then fails the write, and plugins and spill files are not left behind.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	root, parsed := rootCommand(), false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		parsed = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil, errors.Is(err, syscall.EPIPE):
		return 0
	case ctx.Err() != nil:
		if errors.Is(err, engine.ErrInDoubt) {
			complain(err)
		}
		fmt.Fprintln(os.Stderr, "runner: interrupted")
		return exitInterrupted
	case !parsed:
		fmt.Fprintf(os.Stderr, "runner: %v\nSee '%s --help'.\n", strings.TrimSpace(err.Error()), cmd.CommandPath())
		return exitWrong
	}
	return complain(err)
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "runner",
		Short:         "Headwater reads sources through plugins, and runs pipelines over them",
		Example:       "  runner cat sales.parquet --limit 10\n  runner explain nightly.yaml\n  runner run nightly.yaml --report run.html\n  source <(runner completion bash)",
		Version:       version(),
		SilenceErrors: true, SilenceUsage: true,
	}
	root.AddCommand(runCommand(), checkCommand(), explainCommand(), catCommand(), schemaCommand(), partitionsCommand(), pluginCommand(), pipelineSchemaCommand())
	return root
}

// A usageError is a wrong argument that only running the command reveals.
type usageError struct{ error }

// complain prints err, and returns the exit status for it.
func complain(err error) int {
	if built, ok := err.(*engine.Error); ok { //nolint:errorlint // only the outermost names a place in this program
		err = built.Err
	}
	status, prefix := exitFailed, "runner: "
	if errors.As(err, new(*pipeline.Mistake)) {
		prefix = ""
		if mistakes, _ := errors.AsType[pipeline.Mistakes](err); slices.ContainsFunc(mistakes, func(m *pipeline.Mistake) bool { return !m.Outside }) {
			status = exitWrong
		}
	} else if errors.As(err, new(usageError)) || errors.As(err, new(*engine.ExprError)) || errors.As(err, new(*engine.RequestError)) {
		status = exitWrong
	}
	for line := range strings.Lines(err.Error()) {
		fmt.Fprintln(os.Stderr, prefix+engine.Harmless(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    ")))
		prefix = ""
	}
	return status
}

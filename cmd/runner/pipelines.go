package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/pipeline"
	"github.com/headwater/headwater/engine/report"
)

// pipelineFlags are those of every command that takes a pipeline file.
type pipelineFlags struct {
	vars    []string
	options engine.Options
}

func (f *pipelineFlags) add(cmd *cobra.Command) {
	cmd.Args = cobra.ExactArgs(1)
	cmd.Flags().StringArrayVar(&f.vars, "var", nil, "a variable's value, as `name=text`")
}

// load calls use with a file's pipeline, and an engine that has its settings.
func (f *pipelineFlags) load(path string, use func(*pipeline.Pipeline, *engine.Engine) error) error {
	vars, err := pairs("var", f.vars)
	if err != nil {
		return err
	}
	p, err := pipeline.Load(path, vars)
	if err != nil {
		return err
	}
	f.options.Settings = p.Settings
	return withEngine(f.options, func(e *engine.Engine) error { return use(p, e) })
}

// dryFlags are for a command that runs nothing, and so needs no folder for checkpoints.
func dryFlags() *pipelineFlags {
	return &pipelineFlags{options: engine.Options{CheckpointDir: "CHECKPOINT_DIR"}}
}

func runCommand() *cobra.Command {
	var (
		flags      pipelineFlags
		reportPath string
	)
	cmd := &cobra.Command{
		Use:     "run FILE",
		Short:   "Run a pipeline file",
		Example: "  runner run examples/orders.yaml\n  runner run nightly.yaml --var day=2026-03-01 --memory 2GiB --report run.json",
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.load(args[0], func(p *pipeline.Pipeline, e *engine.Engine) error {
				e.Subscribe(announceCheckpoints)
				return reporting(e, reportPath, func() error { return p.Run(cmd.Context(), e, os.Stdout) })
			})
		},
	}
	flags.add(cmd)
	engineFlags(cmd, &flags.options)
	cmd.Flags().StringVar(&flags.options.CheckpointDir, "checkpoint-dir", "", "the `URL` of a folder for reliable checkpoints")
	cmd.Flags().StringVar(&reportPath, "report", "", "write what the run did to `FILE`.json")
	return cmd
}

func announceCheckpoints(happened event.Event) {
	if written, ok := happened.(event.CheckpointWritten); ok {
		fmt.Fprintf(os.Stderr, "checkpoint of %s: %s\n", written.Dataset, written.URL)
	}
}

// reporting calls run, and writes its report if there is a path, even if it fails.
func reporting(e *engine.Engine, path string, run func() error) error {
	if path == "" {
		return run()
	}
	f, err := os.Create(path)
	if err != nil {
		return usageError{fmt.Errorf("--report: %w", err)}
	}
	r := report.New()
	e.Subscribe(r.Observe)
	err = run()
	r.End(err)
	return errors.Join(err, r.WriteJSON(f), f.Close())
}

func checkCommand() *cobra.Command {
	flags := dryFlags()
	cmd := &cobra.Command{
		Use:     "check FILE",
		Short:   "List every mistake in a pipeline file, reading schemas and no rows",
		Example: "  runner check nightly.yaml --var day=2026-03-01",
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.load(args[0], func(p *pipeline.Pipeline, e *engine.Engine) error { return p.Check(cmd.Context(), e) })
		},
	}
	flags.add(cmd)
	return cmd
}

func explainCommand() *cobra.Command {
	flags := dryFlags()
	cmd := &cobra.Command{
		Use:     "explain FILE",
		Short:   "Show a pipeline's stages, partitioners and pushdown, running nothing",
		Example: "  runner explain examples/orders.yaml",
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.load(args[0], func(p *pipeline.Pipeline, e *engine.Engine) error { return p.Explain(cmd.Context(), e, os.Stdout) })
		},
	}
	flags.add(cmd)
	engineFlags(cmd, &flags.options)
	return cmd
}

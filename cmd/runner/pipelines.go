package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/pipeline"
	"github.com/headwater/headwater/engine/progress"
)

// pipelineFlags are those of every command that takes a pipeline file.
type pipelineFlags struct {
	vars    []string
	options engine.Options
	// unlocked ignores the file's lock of plugins.
	unlocked bool
}

func (f *pipelineFlags) add(cmd *cobra.Command) {
	cmd.Args = oneArgument
	cmd.ValidArgsFunction = cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt)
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
	if !f.unlocked {
		if f.options.PluginLock, err = pipeline.LoadLock(path); err != nil {
			return err
		}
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
		flags    pipelineFlags
		watching watchFlags
	)
	cmd := &cobra.Command{
		Use:     "run FILE",
		Short:   "Run a pipeline file",
		Example: "  runner run examples/orders.yaml\n  runner run nightly.yaml --var day=2026-03-01 --memory 2GiB --report run.html",
		RunE: func(cmd *cobra.Command, args []string) error {
			flags.options.Log = watching.log()
			return flags.load(args[0], func(p *pipeline.Pipeline, e *engine.Engine) error {
				return watching.watch(e, args[0], true, func(stdout io.Writer) error { return p.Run(cmd.Context(), e, stdout) })
			})
		},
	}
	flags.add(cmd)
	engineFlags(cmd, &flags.options)
	clusterFlags(cmd, &flags.options)
	cmd.Flags().StringVar(&flags.options.CheckpointDir, "checkpoint-dir", "", "the `URL` of a folder for reliable checkpoints")
	watching.add(cmd)
	return cmd
}

func checkCommand() *cobra.Command {
	flags := dryFlags()
	cmd := &cobra.Command{
		Use:     "check FILE",
		Short:   "List the mistakes in a pipeline file, reading schemas and no rows",
		Long:    "List the mistakes in a pipeline file, reading schemas and no rows. If there are none, print nothing.",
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
		Short:   "Show a pipeline's stages, partitioners and pushdown, with advice, running nothing",
		Example: "  runner explain examples/orders.yaml",
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.load(args[0], func(p *pipeline.Pipeline, e *engine.Engine) error {
				var advice []event.Advice
				e.Subscribe(func(happened event.Event) {
					if a, ok := happened.(event.Advice); ok {
						advice = append(advice, a)
					}
				})
				if err := p.Explain(cmd.Context(), e, os.Stdout); err != nil || len(advice) == 0 {
					return err
				}
				fmt.Println()
				return progress.New(os.Stdout).Advise(advice)
			})
		},
	}
	flags.add(cmd)
	engineFlags(cmd, &flags.options)
	return cmd
}

package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/headwater/headwater/cmd/runner/internal/scaffold"
	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/engine/pipeline"
	"github.com/headwater/headwater/sdk/sdktest"
)

func pluginNewCommand() *cobra.Command {
	var spec scaffold.Spec
	cmd := &cobra.Command{
		Use:     "new NAME",
		Short:   "Write the folder of a new plugin that works, with a test and a README",
		Example: "  runner plugin new weather\n  runner plugin new vault --kind storage --sdk ~/src/headwater\n  runner plugin new weather --lang python",
		Args:    oneArgument,
		RunE: func(_ *cobra.Command, args []string) error {
			spec.Name, spec.SDK = args[0], cmp.Or(spec.SDK, scaffold.OwnCheckout())
			if err := spec.Check(); err != nil {
				return usageError{err}
			}
			next, err := spec.Write(spec.Name)
			if err == nil {
				fmt.Fprintf(os.Stderr, "Wrote the folder %s. Next:\n\n  cd %[1]s\n  %s\n", spec.Name, strings.Join(next, "\n  "))
			}
			return err
		},
	}
	choiceFlag(cmd, &spec.Kind, "kind", "a source reads a system; a storage holds files of every format", "source", "storage")
	choiceFlag(cmd, &spec.Language, "lang", "the language; Python is for sources only", "go", "python")
	cmd.Flags().StringVar(&spec.SDK, "sdk", "", "the `PATH` of a checkout of Headwater, for a Go plugin to build against (default: the one that runner was built in, if known)")
	return cmd
}

func pluginTestCommand() *cobra.Command {
	var (
		flags        sourceFlags
		url, scratch string
	)
	cmd := &cobra.Command{
		Use:     "test NAME --url URL",
		Short:   "Check that a plugin keeps the promises that the engine relies on",
		Example: "  runner plugin test weather --url weather://demo --opt token='${env:TOKEN}'\n  runner plugin test local --url sales.csv --scratch /tmp",
		RunE: func(cmd *cobra.Command, args []string) error {
			source, err := flags.at(url)
			if err != nil {
				return err
			}
			return withEngine(engine.Options{}, func(e *engine.Engine) error {
				results, err := e.CheckPlugin(cmd.Context(), args[0], source, scratch)
				if err != nil {
					return err
				}
				for result := range results {
					if cmd.Context().Err() != nil {
						return cmd.Context().Err()
					}
					if printResult(result); result.Err != nil {
						err = errors.New("plugin " + args[0] + " failed its checks")
					}
				}
				return err
			})
		},
	}
	flags.addRequest(cmd)
	cmd.Flags().StringVar(&url, "url", "", "the `URL` of some rows, a million at most, that the plugin reads")
	cmd.Flags().StringVar(&scratch, "scratch", "", "the `URL` of a folder in which the checks of a storage may write")
	cobra.CheckErr(cmd.MarkFlagRequired("url"))
	return cmd
}

func printResult(r sdktest.Result) {
	switch {
	case r.Err != nil:
		fmt.Println("FAIL ", r.Check)
		for line := range strings.SplitSeq(r.Err.Error(), "\n") {
			fmt.Println("       ", engine.Harmless(line))
		}
	case r.Skipped != "":
		fmt.Printf("skip  %s: %s\n", r.Check, r.Skipped)
	default:
		fmt.Println("ok   ", r.Check)
	}
}

func pluginLockCommand() *cobra.Command {
	flags := dryFlags()
	flags.unlocked = true
	cmd := &cobra.Command{
		Use:     "lock FILE",
		Short:   "Record a pipeline's outside plugins in FILE.lock, so that run refuses any other",
		Example: "  runner plugin lock nightly.yaml --var day=2026-03-01",
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.load(args[0], func(p *pipeline.Pipeline, e *engine.Engine) error {
				lock, err := p.Lock(cmd.Context(), e)
				if err == nil {
					err = lock.Save(args[0])
				}
				if err != nil {
					return err
				}
				fmt.Fprintln(os.Stderr, "Wrote", pipeline.LockPath(args[0]))
				return printRows(cmd, lock.Plugins, "table")
			})
		},
	}
	flags.add(cmd)
	cmd.Flags().StringVar(&flags.options.CheckpointDir, "checkpoint-dir", flags.options.CheckpointDir, "the `URL` that run will be given, if an outside plugin holds it")
	cmd.Flag("checkpoint-dir").DefValue = "" // the stand-in is no default to show
	return cmd
}

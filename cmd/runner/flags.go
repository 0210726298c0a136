package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/engine/pipeline"
	"github.com/headwater/headwater/sdk"
)

// A flag is a command-line flag that checks its own value.
type flag struct {
	kind, initial string
	set           func(string) error
}

func (f flag) Type() string          { return f.kind }
func (f flag) String() string        { return f.initial }
func (f flag) Set(text string) error { return f.set(text) }

func atLeast[T int | int64](least T, into *T) flag {
	return flag{kind: "N", set: func(text string) error {
		n, err := strconv.ParseInt(text, 10, 64)
		if *into = T(n); err != nil || *into < least {
			return fmt.Errorf("want a whole number, %d or more", least)
		}
		return nil
	}}
}

func choiceFlag(cmd *cobra.Command, into *string, name, usage string, choices ...string) {
	*into = choices[0]
	cmd.Flags().Var(flag{strings.Join(choices, "|"), *into, func(text string) error {
		if *into = strings.ToLower(text); !slices.Contains(choices, *into) {
			return errors.New("want one of " + strings.Join(choices, ", "))
		}
		return nil
	}}, name, usage)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

// oneArgument accepts the argument that a command's usage line names.
func oneArgument(cmd *cobra.Command, args []string) error {
	name := strings.Fields(cmd.Use)[1]
	switch len(args) {
	case 0:
		return fmt.Errorf("%s needs a %s", cmd.Name(), name)
	case 1:
		return nil
	}
	return fmt.Errorf("%s takes one %s, and got %d; put quotes around a glob, or a value with spaces", cmd.Name(), name, len(args))
}

// pairs turns key=value arguments into a map. It never repeats a value, which may be secret.
func pairs(flagName string, arguments []string) (map[string]string, error) {
	values := map[string]string{}
	for _, argument := range arguments {
		key, value, ok := strings.Cut(argument, "=")
		if values[key] = value; !ok || key == "" {
			return nil, usageError{fmt.Errorf("--%s takes key=value", flagName)}
		}
	}
	return values, nil
}

// engineFlags adds the flags that size an engine.
func engineFlags(cmd *cobra.Command, options *engine.Options) {
	cmd.Flags().Var(atLeast(1, &options.Parallelism), "parallelism", "tasks to run at once (default: one a core)")
	cmd.Flags().Var(flag{kind: "SIZE", set: func(text string) error {
		err := (*sdk.Size)(&options.Memory).UnmarshalText([]byte(text))
		if err == nil && options.Memory < engine.MinMemory {
			return errors.New("want 1MiB or more")
		}
		return err
	}}, "memory", "memory for rows, such as 2GiB; beyond it they spill (default: half of the machine's)")
}

// withEngine calls use with an engine, which it then closes.
func withEngine(options engine.Options, use func(*engine.Engine) error) error {
	if options.Log == nil {
		options.Log = os.Stderr
	}
	// Garbage counts too, so the collector works harder as the budget fills.
	const runtimeAllowance = 32 << 20
	debug.SetMemoryLimit(cmp.Or(options.Memory, engine.DefaultMemory()) + runtimeAllowance)
	e, err := engine.New(options)
	if err != nil {
		return err
	}
	err = use(e)
	if closing := e.Close(); err == nil {
		err = closing
	}
	return err
}

// sourceFlags say how to read a URL.
type sourceFlags struct {
	source  engine.Source
	options []string
}

func (f *sourceFlags) add(cmd *cobra.Command) {
	f.addRequest(cmd)
	cmd.Flags().Var(atLeast(1, &f.source.MinPartitions), "min-partitions", "ask the source for about so many partitions, or more")
}

// addRequest adds the flags that decide which rows there are, not how they are cut.
func (f *sourceFlags) addRequest(cmd *cobra.Command) {
	cmd.Args = oneArgument
	cmd.Flags().StringVar(&f.source.Format, "format", "", "the files' format, such as parquet, csv, jsonl or text (default: by their suffix)")
	cmd.Flags().StringArrayVar(&f.options, "opt", nil, "an option of the source as `key=value`; ${env:NAME} is expanded. 'runner plugin describe' lists them")
}

func (f *sourceFlags) at(url string) (source engine.Source, err error) {
	source = f.source
	source.URL = url
	if source.Options, err = pairs("opt", f.options); err != nil {
		return source, err
	}
	for key, value := range source.Options {
		if source.Options[key], err = pipeline.ExpandEnv(value); err != nil {
			return source, usageError{fmt.Errorf("--opt %s: %w", key, err)}
		}
	}
	return source, nil
}

// read calls use with the rows at a URL.
func (f *sourceFlags) read(cmd *cobra.Command, url string, options engine.Options, use func(*engine.Engine, engine.Dataset[engine.Row]) error) error {
	source, err := f.at(url)
	if err != nil {
		return err
	}
	return withEngine(options, func(e *engine.Engine) error {
		rows := engine.Read[engine.Row](cmd.Context(), e, source)
		if err := rows.Err(); err != nil {
			return err
		}
		return use(e, rows)
	})
}

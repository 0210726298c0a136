package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/internal/suggest"
)

func pluginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plugin",
		Short: "List, describe, write and test plugins",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			var names []string
			for _, sub := range cmd.Commands() {
				names = append(names, sub.Name())
			}
			return fmt.Errorf("unknown command %q; %s", args[0], suggest.Hint(args[0], names))
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(pluginListCommand(), pluginDescribeCommand(), pluginNewCommand(), pluginTestCommand(), pluginLockCommand())
	return cmd
}

func pluginListCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Example: "  HEADWATER_PLUGIN_PATH=./bin runner plugin list",
		Short:   "List the bundled plugins, and those on HEADWATER_PLUGIN_PATH",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withEngine(engine.Options{}, func(e *engine.Engine) error {
				plugins, err := e.Plugins(cmd.Context())
				if err != nil {
					return err
				}
				type row struct{ Name, Version, Schemes, Formats, Origin, Summary string }
				rows := make([]row, len(plugins))
				for i, p := range plugins {
					var formats []string
					for _, f := range p.Formats {
						formats = append(formats, f.Name)
					}
					schemes := slices.DeleteFunc(slices.Clone(p.Schemes), func(scheme string) bool { return scheme == "" })
					if rows[i] = (row{p.Name, p.Version, strings.Join(schemes, " "), strings.Join(formats, " "), p.Origin, p.Summary}); p.Err != nil {
						rows[i].Summary = "broken: " + p.Err.Error()
					}
				}
				return printRows(cmd, rows, "table")
			})
		},
	}
}

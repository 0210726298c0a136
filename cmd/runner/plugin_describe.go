package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/internal/suggest"
)

func pluginDescribeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "describe NAME",
		Short:   "Show what a plugin offers, and its options",
		Example: "  runner plugin describe local",
		Args:    oneArgument,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withEngine(engine.Options{}, func(e *engine.Engine) error {
				plugins, err := e.Plugins(cmd.Context())
				if err != nil {
					return err
				}
				var names []string
				for _, p := range plugins {
					if names = append(names, p.Name); p.Name == args[0] {
						return printPlugin(p)
					}
				}
				return usageError{fmt.Errorf("no plugin is named %s; %s", args[0], suggest.Hint(args[0], names))}
			})
		},
	}
}

func printPlugin(p engine.PluginInfo) error {
	if p.Err != nil {
		return p.Err
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	line := func(cells ...string) {
		for i := range cells {
			cells[i] = engine.Harmless(cells[i])
		}
		fmt.Fprintln(w, strings.TrimRight(strings.Join(cells, "\t"), "\t"))
	}
	line(fmt.Sprintf("%s %s (%s)", p.Name, p.Version, p.Origin))
	line(p.Summary)
	var urls []string
	for _, scheme := range p.Schemes {
		if urls = append(urls, scheme+"://"); scheme == "" {
			urls[len(urls)-1] = "bare paths"
		}
	}
	if len(urls) > 0 {
		line("URLs: " + strings.Join(urls, ", "))
	}
	part := func(title string, part *engine.PluginPart) {
		if part == nil {
			return
		}
		line()
		line(title)
		for _, o := range part.Options {
			var notes []string
			if o.Required {
				notes = append(notes, "required")
			}
			if o.Secret {
				notes = append(notes, "secret")
			} else if o.Default != "" {
				notes = append(notes, "default "+o.Default)
			}
			line("  "+o.Name, cmp.Or(strings.Join(o.OneOf, "|"), o.Type), strings.Join(notes, ", "), o.Help)
		}
	}
	part("Source", p.Source)
	part("Sink", p.Sink)
	part("Storage", p.Driver)
	for _, f := range p.Formats {
		const shown = 3 // the rest are mostly these again, compressed
		suffixes := slices.Clone(f.Suffixes[:min(len(f.Suffixes), shown)])
		if len(f.Suffixes) > shown {
			suffixes = append(suffixes, "...")
		}
		part(fmt.Sprintf("Reading %s (%s)", f.Name, strings.Join(suffixes, " ")), f.Source)
		part("Writing "+f.Name, f.Sink)
	}
	return w.Flush()
}

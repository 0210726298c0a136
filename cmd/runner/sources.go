package main

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/sdk/sqltext"
)

func catCommand() *cobra.Command {
	var (
		flags         sourceFlags
		watching      watchFlags
		options       engine.Options
		columns       []string
		where, output string
		limit         int64 = -1
		partition           = -1
	)
	cmd := &cobra.Command{
		Use:   "cat URL",
		Short: "Print the rows of a source, in partition order",
		Example: `  runner cat sales/ --where "day >= DATE '2026-01-01'" --select city --select "price * 2 AS double" --limit 20` +
			"\n  runner cat 'logs/*.gz' --format text --output jsonl",
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Log = watching.log()
			return flags.read(cmd, args[0], options, func(e *engine.Engine, rows engine.Dataset[engine.Row]) error {
				if partition >= 0 {
					rows = rows.OnlyPartitions(partition)
				}
				if cmd.Flags().Changed("where") {
					rows = rows.Where(where)
				}
				if len(columns) > 0 {
					rows = rows.Select(columns...)
				}
				if limit >= 0 {
					rows = rows.Limit(limit)
				}
				return watching.watch(e, engine.Redact(args[0]), watching.verbose, func(stdout io.Writer) error {
					return rows.Print(cmd.Context(), stdout, output)
				})
			})
		},
	}
	flags.add(cmd)
	watching.add(cmd)
	engineFlags(cmd, &options)
	cmd.Flags().Var(atLeast(1, &flags.source.MaxConcurrency), "max-concurrency", "read at most so many partitions at once")
	cmd.Flags().StringArrayVar(&columns, "select", nil, "a column to print, as an `EXPR` with an optional AS name; repeat it for more")
	cmd.Flags().StringVar(&where, "where", "", "keep the source's rows for which `EXPR` is true")
	cmd.Flags().Var(atLeast(0, &limit), "limit", "stop after so many rows")
	cmd.Flags().Var(atLeast(0, &partition), "partition", "read only the partition of this index")
	choiceFlag(cmd, &output, "output", "how to print; arrow is an Arrow IPC stream", engine.PrintFormats...)
	return cmd
}

// printRows prints Go values as a dataset's rows are printed.
func printRows[T any](cmd *cobra.Command, rows []T, output string) error {
	return withEngine(engine.Options{}, func(e *engine.Engine) error {
		return engine.Parallelize(e, rows, 1).Print(cmd.Context(), os.Stdout, output)
	})
}

func schemaCommand() *cobra.Command {
	var (
		flags  sourceFlags
		output string
	)
	cmd := &cobra.Command{
		Use:     "schema URL",
		Short:   "Print the columns of a source",
		Example: "  runner schema sales/\n  runner schema export.txt --format csv --opt delimiter=';'",
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.read(cmd, args[0], engine.Options{}, func(_ *engine.Engine, rows engine.Dataset[engine.Row]) error {
				type column struct{ Column, Type string }
				var columns []column
				for _, f := range rows.Schema().Fields() {
					columns = append(columns, column{f.Name, sqltext.TypeName(f.Type)})
				}
				return printRows(cmd, columns, output)
			})
		},
	}
	flags.add(cmd)
	choiceFlag(cmd, &output, "output", "how to print", "table", "jsonl")
	return cmd
}

// A partitionRow is a line of `runner partitions`.
type partitionRow struct {
	Index         int
	Hosts         []string
	Path          *string
	Start, Length *int64
}

func partitionsCommand() *cobra.Command {
	var (
		flags  sourceFlags
		output string
	)
	cmd := &cobra.Command{
		Use:     "partitions URL",
		Short:   "Print the partitions of a source, and the hosts that hold them",
		Example: "  runner partitions hdfs:///logs/2026 --min-partitions 8 --output jsonl",
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.read(cmd, args[0], engine.Options{}, func(_ *engine.Engine, rows engine.Dataset[engine.Row]) error {
				properties, err := rows.Properties(cmd.Context())
				if err != nil {
					return err
				}
				lines := make([]partitionRow, len(properties.Partitions))
				for i, p := range properties.Partitions {
					if lines[i].Index = i; p.Source.Path != "" {
						lines[i].Path, lines[i].Start, lines[i].Length = new(engine.Redact(p.Source.Path)), &p.Source.Start, &p.Source.Length
					}
					for _, location := range p.Hosts {
						lines[i].Hosts = append(lines[i].Hosts, location.Host)
					}
				}
				return printRows(cmd, lines, output)
			})
		},
	}
	flags.add(cmd)
	choiceFlag(cmd, &output, "output", "how to print", "table", "jsonl")
	return cmd
}

package main

import (
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/headwater/headwater/engine/pipeline"
)

// release is the version that scripts/release.sh stamps.
var release string

// version returns that, or else the one that Go takes from the tag or commit that was built.
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func pipelineSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "pipeline-schema",
		Short:   "Print the JSON Schema of pipeline files, for completion in editors",
		Example: "  runner pipeline-schema > pipeline.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			schema, err := pipeline.JSONSchema()
			if err == nil {
				_, err = fmt.Printf("%s\n", schema)
			}
			return err
		},
	}
}

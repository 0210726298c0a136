// Package parquet is the plugin that reads and writes Parquet files, on any Storage.
package parquet

import (
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/files"
)

// Plugin returns the plugin.
func Plugin() sdk.Plugin {
	d := new(Decoder)
	return sdk.Plugin{
		Name:    "parquet",
		Version: "0.1.0",
		Summary: "Parquet files, on any storage",
		Formats: []sdk.Format{{
			Name: "parquet", Suffixes: []string{".parquet", ".parq", ".pq"}, AnyStorage: true,
			Source: files.NewSource(d), Sink: files.NewSink(Encoder{}, d),
		}},
	}
}

// Package local is the plugin for this machine's files. It also offers text,
// CSV and JSON Lines on any other plugin's Storage.
package local

import (
	"context"
	"fmt"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/files/textformats"
)

// Plugin returns the plugin.
func Plugin() sdk.Plugin {
	formats := textformats.All()
	for i := range formats {
		formats[i].AnyStorage = true
	}
	return sdk.Plugin{
		Name:    "local",
		Version: "0.1.0",
		Summary: "this machine's files; text, CSV and JSON Lines on any storage",
		Schemes: []string{"", "file"},
		Driver:  driver{},
		Formats: formats,
	}
}

type driver struct{}

type options struct {
	BlockSize sdk.Size `option:"block_size" default:"32MiB" help:"the most bytes in a split, under min_partitions"`
}

func (driver) Options() any { return new(options) }

func (driver) Open(_ context.Context, root sdk.Root) (sdk.Storage, error) {
	var o options
	if err := root.Options.Decode(&o); err != nil {
		return nil, err
	}
	if o.BlockSize < 1 {
		return nil, sdk.Permanent(fmt.Errorf("option block_size is %d: want at least 1", o.BlockSize))
	}
	if root.Authority != "" && root.Authority != "localhost" {
		return nil, sdk.Permanent(fmt.Errorf("file://%s names another host: write file:///path, with three slashes", root.Authority))
	}
	return &storage{workDir: root.WorkDir, blockSize: int64(o.BlockSize)}, nil
}

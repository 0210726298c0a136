// Package plugins lists the plugins that come with Headwater.
package plugins

import (
	"github.com/headwater/headwater/plugins/hdfs"
	"github.com/headwater/headwater/plugins/local"
	"github.com/headwater/headwater/plugins/parquet"
	"github.com/headwater/headwater/sdk"
)

// Bundled returns them, for engine.Init.
func Bundled() []sdk.Plugin {
	return []sdk.Plugin{local.Plugin(), hdfs.Plugin(), parquet.Plugin()}
}

// Command headwater-plugin-hdfs is the hdfs plugin as an executable of its own.
package main

import (
	"github.com/headwater/headwater/plugins/hdfs"
	"github.com/headwater/headwater/sdk"
)

func main() { sdk.Serve(hdfs.Plugin()) }

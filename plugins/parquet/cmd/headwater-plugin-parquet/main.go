// Command headwater-plugin-parquet is the Parquet plugin, built alone.
package main

import (
	"github.com/headwater/headwater/plugins/parquet"
	"github.com/headwater/headwater/sdk"
)

func main() { sdk.Serve(parquet.Plugin()) }

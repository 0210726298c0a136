// Command headwater-plugin-local is the local plugin as an executable of its own.
package main

import (
	"github.com/headwater/headwater/plugins/local"
	"github.com/headwater/headwater/sdk"
)

func main() { sdk.Serve(local.Plugin()) }

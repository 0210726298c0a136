// Command headwater-plugin-s3 is the s3 plugin.
package main

import (
	"github.com/headwater/headwater/plugins/s3"
	"github.com/headwater/headwater/sdk"
)

func main() { sdk.Serve(s3.Plugin()) }

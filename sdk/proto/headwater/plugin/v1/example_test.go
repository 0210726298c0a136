package pluginv1_test

import (
	"fmt"

	pluginv1 "github.com/headwater/headwater/sdk/proto/headwater/plugin/v1"
)

// These are the calls that a source answers.
func Example() {
	methods := pluginv1.File_headwater_plugin_v1_plugin_proto.Services().ByName("SourceService").Methods()
	for i := range methods.Len() {
		fmt.Println(methods.Get(i).Name())
	}
	// Unordered output:
	// Schema
	// GetPartitions
	// GetPreferredLocations
	// Compute
	// Release
}

package s3_test

import (
	"fmt"

	"github.com/headwater/headwater/plugins/s3"
)

// Given to engine.Init beside the bundled plugins, it is built into a program, and answers to these schemes.
func ExamplePlugin() {
	fmt.Println(s3.Plugin().Schemes)
	// Output: [s3 s3a]
}

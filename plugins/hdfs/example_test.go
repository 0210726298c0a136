package hdfs_test

import (
	"fmt"

	"github.com/headwater/headwater/plugins/hdfs"
)

// Given to engine.Init or sdk.Serve, the plugin reads and writes these formats at hdfs:// URLs.
func ExamplePlugin() {
	for _, format := range hdfs.Plugin().Formats {
		fmt.Println(format.Name)
	}
	// Output:
	// text
	// csv
	// tsv
	// jsonl
	// parquet
}

package textformats_test

import (
	"fmt"

	"github.com/headwater/headwater/sdk/files/textformats"
)

// A plugin with a Storage sets its Formats to these.
func ExampleAll() {
	for _, format := range textformats.All() {
		fmt.Println(format.Name, format.Suffixes[0])
	}
	// Output:
	// text .txt
	// csv .csv
	// tsv .tsv
	// jsonl .jsonl
}

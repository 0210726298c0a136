package python_test

import (
	"fmt"
	"log"

	"github.com/headwater/headwater/sdk/python"
)

// os.CopyFS of these files gives a plugin's folder its copy of the helper.
func Example() {
	entries, err := python.Files.ReadDir(".")
	if err != nil {
		log.Fatal(err)
	}
	for _, entry := range entries {
		fmt.Println(entry.Name())
	}
	// Output:
	// headwater
	// requirements.txt
}

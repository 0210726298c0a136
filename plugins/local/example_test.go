package local_test

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/headwater/headwater/plugins/local"
	"github.com/headwater/headwater/sdk"
)

// The plugin's Storage also works within a process, as in a format's tests.
func ExamplePlugin() {
	ctx := context.Background()
	storage, err := local.Plugin().Driver.Open(ctx, sdk.Root{WorkDir: "../../examples"})
	if err != nil {
		log.Fatal(err)
	}
	file, err := storage.Stat(ctx, "data/customers.csv")
	if err != nil {
		log.Fatal(err)
	}
	header, err := storage.Read(ctx, file, 0, 15)
	if err != nil {
		log.Fatal(err)
	}
	defer header.Close()
	content, err := io.ReadAll(header)
	fmt.Println(string(content), err)
	// Output: id,segment,city <nil>
}

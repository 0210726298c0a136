package parquet_test

import (
	"context"
	"fmt"
	"log"

	localplugin "github.com/headwater/headwater/plugins/local"
	"github.com/headwater/headwater/plugins/parquet"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// The format reads the files of any Storage.
func ExamplePlugin() {
	ctx := context.Background()
	storage, err := localplugin.Plugin().Driver.Open(ctx, sdk.Root{WorkDir: "../../examples"})
	if err != nil {
		log.Fatal(err)
	}
	schema, err := parquet.Plugin().Formats[0].Source.Schema(ctx, sdk.Target{URL: "data/orders.parquet", Storage: storage})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(column.Names(schema))
	// Output: [order_id customer_id placed status price discount]
}

package progress_test

import (
	"fmt"
	"os"

	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/progress"
)

// With its Observe subscribed to an engine, a display also draws a bar for each stage.
func ExampleDisplay() {
	display := progress.New(os.Stdout)
	defer display.Close()
	display.Observe(event.CheckpointWritten{Dataset: "orders", URL: "hdfs:///checkpoints/orders.checkpoint"})
	fmt.Fprintln(display, "a message, which goes above the bars")
	// Output:
	// checkpoint of orders: hdfs:///checkpoints/orders.checkpoint
	// a message, which goes above the bars
}

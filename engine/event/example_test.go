package event_test

import (
	"fmt"
	"io"

	"github.com/headwater/headwater/engine/event"
)

// A subscriber, as given to Engine.Subscribe, picks its events by their type.
func Example() {
	subscriber := func(happened event.Event) {
		if task, ok := happened.(event.TaskEnded); ok && task.Err != nil {
			fmt.Printf("partition %d: %v\n", task.Partition, task.Err)
		}
	}
	subscriber(event.JobStarted{Action: "count"})
	subscriber(event.TaskEnded{Partition: 3, Err: io.ErrUnexpectedEOF})
	// Output: partition 3: unexpected EOF
}

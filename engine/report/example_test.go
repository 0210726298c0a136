package report_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/engine/progress"
	"github.com/headwater/headwater/engine/report"
)

func Example() {
	e, err := engine.New(engine.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer e.Close()
	ctx := context.Background()
	numbers := engine.Parallelize(e, []int{1, 2, 3, 4}, 2).Named("numbers").Persist(engine.Memory)

	r := report.New()
	e.Subscribe(r.Observe)
	bars := progress.New(os.Stderr)
	e.Subscribe(bars.Observe)

	_, err = e.Advise(ctx, numbers) // the plan's advice, for one action on each dataset
	if err == nil {
		_, err = numbers.Collect(ctx)
	}
	bars.Close()
	r.End(err) // r is now ready for WriteHTML and WriteJSON
	fmt.Println(r.Datasets["numbers"].Computed, r.Advice[0].Trouble)
	// Output: 2 persist_used_once
}

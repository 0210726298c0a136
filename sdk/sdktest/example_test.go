package sdktest_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/sdktest"
)

// A sloppy table sends the row at the end of each range too.
type sloppy struct{}

func (sloppy) Partitions(_ context.Context, scan sdk.Scan) ([]sdk.Range, error) {
	return scan.Split(0, 10), nil
}

func (sloppy) Read(_ context.Context, _ sdk.Scan, part sdk.Range, out *sdk.Rows[int64]) error {
	for n := part.From; n <= part.To; n++ {
		if err := out.Add(n); err != nil {
			return err
		}
	}
	return nil
}

func ExampleTestSource() {
	start := func() sdk.Source { return sdk.NewSource(sloppy{}) }
	err := sdktest.TestSource(context.Background(), start, sdk.Target{URL: "sloppy://demo"})
	first, _, _ := strings.Cut(err.Error(), "\n")
	fmt.Println(first)
	// Output: partitions hold each row once: with min_partitions 0, as against 1: 12 rows for 11: 1 extra or repeated, such as {"value":5}
}

package sdk_test

import (
	"context"
	"fmt"
	"log"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// The tagged fields of a table are its options.
type squares struct {
	Rows int64 `option:"rows" default:"100" help:"how many rows there are"`
}

type square struct{ N, Square int64 }

func (s squares) Partitions(_ context.Context, scan sdk.Scan) ([]sdk.Range, error) {
	return scan.Split(0, s.Rows), nil
}

func (squares) Read(_ context.Context, _ sdk.Scan, part sdk.Range, out *sdk.Rows[square]) error {
	for n := part.From; n < part.To; n++ {
		if err := out.Add(square{n, n * n}); err != nil {
			return err
		}
	}
	return nil
}

// This is all of a plugin's main. Built as headwater-plugin-squares, it serves
// `runner cat squares://demo --opt rows=10`.
func ExampleServe() {
	sdk.Serve(sdk.Plugin{Name: "squares", Version: "0.1.0", Schemes: []string{"squares"}, Source: sdk.NewSource(squares{})})
}

// These are the calls that the engine makes of a source.
func ExampleNewSource() {
	ctx, source := context.Background(), sdk.NewSource(squares{})
	target := sdk.Target{URL: "squares://demo", Options: sdk.Options{"rows": "5"}}
	schema, err := source.Schema(ctx, target)
	if err != nil {
		log.Fatal(err)
	}
	scan := sdk.Scan{Target: target, Schema: schema, Columns: []string{"square"}, MinPartitions: 2}
	plan, err := source.GetPartitions(ctx, scan)
	if err != nil {
		log.Fatal(err)
	}
	for _, partition := range plan.Partitions {
		var values []int64
		err := source.Compute(ctx, sdk.Task{Scan: scan, Partition: partition}, sdk.NewEmitter(scan, func(b *column.Batch) error {
			values = append(values, column.Values[int64](b.Columns[0])...)
			return nil
		}))
		fmt.Println(values, err)
	}
	// Output:
	// [0 1 4] <nil>
	// [9 16] <nil>
}

func ExampleOptions_Decode() {
	var o struct {
		Buffer sdk.Size `option:"buffer" default:"4KiB"`
		Order  string   `option:"order" default:"asc" oneof:"asc,desc"`
	}
	err := sdk.Options{"order": "DESC"}.Decode(&o)
	fmt.Println(o, err)
	fmt.Println(sdk.Options{"order": "up"}.Decode(&o))
	// Output:
	// {4096 desc} <nil>
	// option order is "up": want one of asc, desc
}

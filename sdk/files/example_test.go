package files_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/plugins/local"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/files"
)

// octets is a format with a row for each byte, so any range of a file can be decoded alone.
type octets struct{}

var octetSchema = arrow.NewSchema([]arrow.Field{column.Field("octet", arrow.PrimitiveTypes.Uint8)}, nil)

func (octets) Schema(context.Context, []*files.File, sdk.Options) (*arrow.Schema, error) {
	return octetSchema, nil
}

func (octets) Decode(ctx context.Context, file *files.File, r files.Range, _ sdk.Task, out *sdk.Emitter) error {
	b := column.NewBatch(octetSchema)
	b.Len = int(r.Length)
	if err := file.ReadAt(ctx, column.Extend[uint8](b.Columns[0], b.Len), r.Start); err != nil {
		return err
	}
	return out.Emit(b)
}

// A Decoder becomes the Source of an [sdk.Format], which lists and splits files on any Storage.
func ExampleNewSource() {
	ctx, source := context.Background(), files.NewSource(octets{})
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	storage, err := local.Plugin().Driver.Open(ctx, sdk.Root{WorkDir: dir})
	if err == nil {
		err = storage.Create(ctx, "a.bin", strings.NewReader("abcdef"), true)
	}
	if err != nil {
		panic(err)
	}

	scan := sdk.Scan{Target: sdk.Target{URL: "*.bin", Storage: storage}, Schema: octetSchema, Columns: []string{"octet"}, MinPartitions: 2}
	plan, err := source.GetPartitions(ctx, scan)
	for i := 0; err == nil && i < len(plan.Partitions); i++ {
		err = source.Compute(ctx, sdk.Task{Scan: scan, State: plan.State, Partition: plan.Partitions[i]}, sdk.NewEmitter(scan, func(b *column.Batch) error {
			fmt.Printf("%d\n", column.Values[uint8](b.Columns[0]))
			return nil
		}))
	}
	fmt.Println(err)
	// Output:
	// [97 98 99]
	// [100 101 102]
	// <nil>
}

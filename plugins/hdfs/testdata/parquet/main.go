// Command parquet is an outside plugin of that name. It reads the first four bytes of each file as a row.
package main

import (
	"context"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/files"
)

func main() {
	sdk.Serve(sdk.Plugin{Name: "parquet", Formats: []sdk.Format{
		{Name: "parquet", Suffixes: []string{".parquet"}, AnyStorage: true, Source: files.NewSource(magic{})},
	}})
}

type magic struct{}

var schema = arrow.NewSchema([]arrow.Field{column.Field("outside", arrow.BinaryTypes.String)}, nil)

func (magic) Schema(context.Context, []*files.File, sdk.Options) (*arrow.Schema, error) {
	return schema, nil
}

func (magic) Decode(ctx context.Context, file *files.File, r files.Range, _ sdk.Task, out *sdk.Emitter) error {
	start := make([]byte, 4)
	if err := file.ReadAt(ctx, start, 0); err != nil || r.Start > 0 {
		return err
	}
	b := column.NewBatch(schema)
	b.Columns[0].AppendString(string(start))
	b.Len = 1
	return out.Emit(b)
}

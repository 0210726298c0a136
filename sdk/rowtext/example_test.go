package rowtext_test

import (
	"errors"
	"log"
	"os"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/column/columntest"
	"github.com/headwater/headwater/sdk/rowtext"
)

func ExampleNewCSVWriter() {
	names := columntest.Vector(arrow.BinaryTypes.String, `["Lima, Peru", null, "NA"]`)
	schema := arrow.NewSchema([]arrow.Field{column.Field("name", names.Type)}, nil)
	b := &column.Batch{Schema: schema, Len: names.Len, Columns: []*column.Vector{names}}

	w := rowtext.NewCSVWriter(os.Stdout, schema, rowtext.CSVOptions{Null: "NA"})
	if err := errors.Join(w.Write(b), w.Close()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// name
	// "Lima, Peru"
	// NA
	// "NA"
}

package jsonl_test

import (
	"errors"
	"log"
	"os"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/column/columntest"
	"github.com/headwater/headwater/sdk/files/jsonl"
)

func ExampleEncoder() {
	names := columntest.Vector(arrow.BinaryTypes.String, `["Lima", null]`)
	schema := arrow.NewSchema([]arrow.Field{column.Field("name", names.Type)}, nil)
	b := &column.Batch{Schema: schema, Len: names.Len, Columns: []*column.Vector{names}}

	w, err := jsonl.Encoder{}.NewWriter(os.Stdout, schema, nil, 1<<20)
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(w.Write(b), w.Close()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// {"name":"Lima"}
	// {"name":null}
}

package rowtext_test

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/column/columntest"
	"github.com/headwater/headwater/sdk/rowtext"
)

func TestWriters(t *testing.T) {
	b := &column.Batch{Len: 4, Columns: []*column.Vector{
		columntest.Vector(arrow.BinaryTypes.String, `["", null, "=1+1", "a,\"b\"\u0001"]`),
		columntest.Vector(arrow.PrimitiveTypes.Float64, `[-1.5, "NaN", null, 1e20]`),
		columntest.Vector(arrow.ListOf(arrow.BinaryTypes.Binary), `[["/w=="], [], null, [null]]`),
	}}
	b.Schema = arrow.NewSchema([]arrow.Field{column.Field("@s", b.Columns[0].Type), column.Field("x", b.Columns[1].Type), column.Field("l", b.Columns[2].Type)}, nil)
	csv := func(o rowtext.CSVOptions) func(io.Writer, *arrow.Schema) *rowtext.Writer {
		return func(w io.Writer, schema *arrow.Schema) *rowtext.Writer { return rowtext.NewCSVWriter(w, schema, o) }
	}
	for _, c := range []struct {
		start func(io.Writer, *arrow.Schema) *rowtext.Writer
		want  string
	}{
		{csv(rowtext.CSVOptions{}), "@s,x,l\n" + `"",-1.5,"[""/w==""]"` + "\n,NaN,[]\n=1+1,,\n\"a,\"\"b\"\"\x01\",1.0E20,[null]\n"},
		{csv(rowtext.CSVOptions{Spreadsheet: true}), "\ufeff'@s,x,l\r\n" + `"",-1.5,"[""/w==""]"` + "\r\n,NaN,[]\r\n'=1+1,,\r\n\"a,\"\"b\"\"\x01\",1.0E20,[null]\r\n"},
		{csv(rowtext.CSVOptions{Delimiter: ';', NoHeader: true, Null: "NaN"}), `"";-1.5;"[""/w==""]"` + "\nNaN;\"NaN\";[]\n=1+1;NaN;NaN\n\"a,\"\"b\"\"\x01\";1.0E20;[null]\n"},
		{rowtext.NewJSONLWriter, `{"@s":"","x":-1.5,"l":["/w=="]}
{"@s":null,"x":"NaN","l":[]}
{"@s":"=1+1","x":null,"l":null}
{"@s":"a,\"b\"\u0001","x":1.0E20,"l":[null]}
`},
	} {
		var got strings.Builder
		w := c.start(&got, b.Schema)
		if w.Write(b) != nil || w.Close() != nil || got.String() != c.want {
			t.Errorf("got  %q\nwant %q", &got, c.want)
		}
	}
}

func TestJSONEscapesEveryCharacterAtEveryPlace(t *testing.T) {
	b := column.NewBatch(arrow.NewSchema([]arrow.Field{column.Field("s", arrow.BinaryTypes.String)}, nil))
	for c := range rune(256) {
		for at := range 10 {
			b.Columns[0].AppendString("012345678"[:at] + string(c) + "012345678"[at:])
			b.Len++
		}
	}
	var text strings.Builder
	if err := rowtext.NewJSONLWriter(&text, b.Schema).Write(b); err != nil {
		t.Fatal(err)
	}
	decoder := json.NewDecoder(strings.NewReader(text.String()))
	for i := range b.Len {
		var row struct{ S string }
		if err := decoder.Decode(&row); err != nil || row.S != string(b.Columns[0].Bytes(i)) {
			t.Fatalf("%q read back as %q, %v", b.Columns[0].Bytes(i), row.S, err)
		}
	}
}

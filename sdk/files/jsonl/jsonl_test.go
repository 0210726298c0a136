package jsonl_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"pgregory.net/rapid"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/column/columntest"
	"github.com/headwater/headwater/sdk/files"
	"github.com/headwater/headwater/sdk/files/internal/filetest"
	"github.com/headwater/headwater/sdk/files/jsonl"
	"github.com/headwater/headwater/sdk/rowtext"
)

var source = files.NewSource(jsonl.Decoder{})

func scan(content string, options sdk.Options, partitions int) sdk.Scan {
	return filetest.Scan(filetest.Memory{"f.jsonl": content}, options, partitions)
}

// show returns the columns, then the rows as JSON Lines.
func show(scan sdk.Scan) string {
	b, err := filetest.Read(source, scan)
	if err != nil {
		return filetest.Show(nil, err)
	}
	text := bytes.NewBufferString(filetest.Columns(b.Schema) + "\n")
	_ = rowtext.NewJSONLWriter(text, b.Schema).Write(b)
	return strings.TrimSpace(text.String())
}

func TestRead(t *testing.T) {
	for _, c := range []struct {
		content string
		options sdk.Options
		want    string
	}{
		{"\ufeff{ \"a\" : 1 , \"b\":true }\r\n\r\n{\"B\":false,\"a\":2.5}\n{}", nil, `a double, b boolean¶{"a":1.0,"b":true}¶{"a":2.5,"b":false}¶{"a":null,"b":null}`},
		{`{"id":12345678901234567890,"zip":"007","n":"1"}`, nil, `id decimal(38,0), zip string, n string¶{"id":12345678901234567890,"zip":"007","n":"1"}`},
		{`{"\u0061":"\ud83d\ude00\n\/\\"}`, nil, `a string¶{"a":"😀\n/\\"}`},
		{`{"d":"2024-02-29","t":"2024-02-29T01:00:00+01:00"}`, nil, `d date, t timestamp¶{"d":"2024-02-29","t":"2024-02-29 00:00:00"}`},
		{`{"d":"01\/02\/2024"}`, sdk.Options{"types": "d DATE", "date_order": "dmy"}, `d date¶{"d":"2024-02-01"}`},
		{`{"x":1.5}¶{"x":"NaN"}¶{"x":-Infinity}`, nil, `x double¶{"x":1.5}¶{"x":"NaN"}¶{"x":"-Infinity"}`},
		{`{"x":1}¶{"x":"a"}¶{"x":[{"y":"]"}]}`, nil, `x string¶{"x":"1"}¶{"x":"a"}¶{"x":"[{\"y\":\"]\"}]"}`},
		{`{"s":{"l":[[1],[],null]}}¶{"s":null}¶{"s":{"k":1}}`, nil, `s struct<l:array<array<bigint>>,k:bigint>¶{"s":{"l":[[1],[],null],"k":null}}¶{"s":null}¶{"s":{"l":null,"k":1}}`},
		{`{"a":1}¶{"A":2,"a":3}`, nil, `a bigint, A bigint¶{"a":1,"A":null}¶{"a":3,"A":2}`},
		{`{"m":{"1":"x"},"other":[1]}`, sdk.Options{"schema": "m MAP<INT,STRING>"}, `m map<int,string>¶{"m":{"1":"x"}}`},
		{`{"a":1}¶{"a":"x\ty"}`, sdk.Options{"schema": "a INT"}, `error: f.jsonl: line 2: column a: "x\ty" does not fit the type int`},
		{`{"a":1,"a":2}`, nil, "error: line 1: the key a comes twice"},
		{`{"a":"\ud83d"}`, nil, "error: half of a character"},
		{`{"a":1}¶{"a":"x¶y"}`, nil, "error: line 2: the line ends within its object"},
		{`{"a":1}¶{"a":`, nil, "error: line 2: the line ends within its object"},
		{`{"a":1}{"a":2}`, nil, "error: want the end of the line"},
		{`{"a":oops}`, nil, "error: not valid JSON"},
		{`[{"a":1}]`, nil, "error: is not a JSON object"},
		{`{"a":` + strings.Repeat("[", 100_000), nil, "error: nest more than 100 deep"},
	} {
		content, want := strings.ReplaceAll(c.content, "¶", "\n"), strings.ReplaceAll(c.want, "¶", "\n")
		for _, partitions := range []int{0, 5} {
			if got := show(scan(content, c.options, partitions)); !filetest.Matches(got, want) {
				t.Errorf("%.80q %v:\n got %q\nwant %q", content, c.options, got, want)
			}
		}
	}
}

func TestALateValueOrKeyIsAnError(t *testing.T) {
	rows := strings.Repeat(`{"n":1,"s":{"a":1}}`+"\n", 5000)
	for late, want := range map[string]string{
		`{"n":1.5}`:     `column n: "1.5" does not fit the type bigint`,
		`{"n":"1"}`:     `column n: "\"1\"" does not fit`,
		`{"s":[]}`:      `column s: "[]" does not fit`,
		`{"new":1}`:     `the key "new" is in none of the sampled lines`,
		`{"s":{"b":1}}`: `column s: the key "b" is not in the type struct<a:bigint>`,
	} {
		got := show(scan(rows+late+"\n"+rows, sdk.Options{"sample_size": "4KiB"}, 4))
		if !filetest.Matches(got, "error: f.jsonl: line 5001: "+want) || !strings.Contains(got, "sample_size") {
			t.Errorf("%s: got %.200q", late, got)
		}
	}
}

func TestAnObjectWithManyKeysIsAMap(t *testing.T) {
	var content strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&content, `{"m":{"k%d":%d}}`+"\n", i, i)
	}
	if got, want := show(scan(content.String(), nil, 0)), "m map<string,bigint>\n"+strings.TrimSpace(content.String()); got != want {
		t.Errorf("got %.200q", got)
	}
}

func TestShortLinesOfAWideTableMakeSmallBatches(t *testing.T) {
	var content strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&content, `{"k%d":true}`+"\r\n", i)
	}
	task, rows := sdk.Task{Scan: scan(content.String(), nil, 1)}, 0
	task.Schema, _ = source.Schema(t.Context(), task.Target)
	for _, f := range task.Schema.Fields() {
		task.Columns = append(task.Columns, f.Name)
	}
	plan, _ := source.GetPartitions(t.Context(), task.Scan)
	task.Partition = plan.Partitions[0]
	err := source.Compute(t.Context(), task, sdk.NewEmitter(task.Scan, func(b *column.Batch) error {
		if cells := b.Len * len(b.Columns); cells > 4<<20 || !b.Columns[rows].Bool(0) {
			t.Errorf("the batch at row %d has %d cells, or other rows", rows, cells)
		}
		rows += b.Len
		return nil
	}))
	if err != nil || rows != 3000 {
		t.Errorf("got %d rows, %v", rows, err)
	}
}

func TestTooManyKeysAreRefused(t *testing.T) {
	var content strings.Builder
	for i := range 10_001 {
		fmt.Fprintf(&content, `{"k%d":1}`+"\n", i)
	}
	if got := show(scan(content.String(), nil, 0)); !filetest.Matches(got, "error: line 10001: the lines have more than 10,000 different keys") {
		t.Errorf("got %.200q", got)
	}
}

func TestWrittenValuesReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schema := arrow.NewSchema([]arrow.Field{column.Field("a", columntest.DrawType(t, 2)), column.Field("a_long_name", columntest.DrawType(t, 2))}, nil)
		if strings.Contains(filetest.Columns(schema), "binary(") {
			t.Skip("bytes of a fixed size are read as binary")
		}
		want := columntest.DrawBatch(t, schema, rapid.IntRange(1, 20).Draw(t, "rows"))
		var text bytes.Buffer
		_ = rowtext.NewJSONLWriter(&text, schema).Write(want)
		for line := range bytes.Lines(text.Bytes()) {
			if !json.Valid(line) {
				t.Fatalf("wrote %s", line)
			}
		}
		s := scan(text.String(), sdk.Options{"schema": filetest.Columns(schema)}, rapid.IntRange(0, 5).Draw(t, "partitions"))
		if got, err := filetest.Read(source, s); err != nil || !columntest.EqualBatches(got, want) {
			t.Fatalf("wrote\n%s\nread\n%s", &text, show(s))
		}
		s.Columns = []string{"a_long_name"}
		if got, err := filetest.Read(source, s); err != nil || !columntest.Equal(got.Columns[0], want.Columns[1]) {
			t.Fatalf("wrote\n%s\nread one column\n%s", &text, show(s))
		}
	})
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{`{"a":"x\u00e9\n"}`, `{"a":[1,{"b":null}],"c":-1.5e3}` + "\n" + `{"A":[]}`, `{"d":"2024-01-01","s":{"t":true}}`} {
		f.Add(seed, uint8(3))
	}
	f.Fuzz(func(t *testing.T, content string, partitions uint8) { checkAnyText(t, content, partitions) })
}

func TestAnyText(t *testing.T) {
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{`{"a":`, `,"b":`, `"A":`, "{", "}", "}\n", "[", "]", ",", "1", "-", "null", "true", `"x"`, `"`, `\`, `\u00e9`, " ", "\n", `{"a":"y"}` + "\n"}), 0, 24)
	rapid.Check(t, func(t *rapid.T) {
		checkAnyText(t, strings.Join(pieces.Draw(t, "text"), ""), rapid.Uint8Range(2, 40).Draw(t, "partitions"))
	})
}

// checkAnyText holds that splits never change the result, that what was read
// reads back once written, and that every line which encoding/json takes for an
// object of strings is read as it reads it.
func checkAnyText(t rapid.TB, content string, partitions uint8) {
	whole, split := show(scan(content, nil, 1)), show(scan(content, nil, int(partitions)))
	if whole != split && (!strings.HasPrefix(whole, "error") || !strings.HasPrefix(split, "error")) {
		t.Fatalf("whole: %q\nsplit: %q", whole, split)
	}
	if b, err := filetest.Read(source, scan(content, nil, 1)); err == nil && len(b.Columns) > 0 {
		var text bytes.Buffer
		_ = rowtext.NewJSONLWriter(&text, b.Schema).Write(b)
		if back, err := filetest.Read(source, scan(text.String(), nil, 1)); err != nil || back.Len != b.Len || back.Schema.Equal(b.Schema) && !columntest.EqualBatches(back, b) {
			t.Fatalf("read %q\nwrote %q\nread back %q", whole, &text, filetest.Show(back, err))
		}
	}
	var object map[string]*string
	if json.Unmarshal([]byte(content), &object) != nil || object["a"] == nil || len(object) > 1 || strings.ContainsAny(content, "\r\n") {
		return
	}
	b, err := filetest.Read(source, scan(content, sdk.Options{"schema": "a STRING", "invalid_bytes": "replace"}, 0))
	if err != nil && strings.Contains(err.Error(), "twice") || strings.ToValidUTF8(content, "") != content {
		return
	}
	if err != nil || string(b.Columns[0].Bytes(0)) != *object["a"] {
		t.Fatalf("got %q, want %q", filetest.Show(b, err), *object["a"])
	}
}

package csv_test

import (
	"bytes"
	stdcsv "encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"pgregory.net/rapid"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/column/columntest"
	"github.com/headwater/headwater/sdk/files"
	"github.com/headwater/headwater/sdk/files/csv"
	"github.com/headwater/headwater/sdk/files/internal/cells"
	"github.com/headwater/headwater/sdk/files/internal/filetest"
	"github.com/headwater/headwater/sdk/rowtext"
	"github.com/headwater/headwater/sdk/sqltext"
)

var source = files.NewSource(csv.Decoder{Delimiter: ','})

func read(content string, options sdk.Options, partitions int) (*column.Batch, error) {
	return filetest.Read(source, filetest.Scan(filetest.Memory{"f.csv": content}, options, partitions))
}

func show(content string, options sdk.Options, partitions int) string {
	return filetest.Show(read(content, options, partitions))
}

func TestOtherSpellingsGiveTheCleanResult(t *testing.T) {
	const want = "id bigint, name string, day date, amount double\n1|a b|2024-01-15|1234.5\n2|c|2024-03-02|-7.25\n"
	for name, content := range map[string]string{
		"clean":         "id,name,day,amount\n1,a b,2024-01-15,1234.5\n2,c,2024-03-02,-7.25\n",
		"Windows":       "\ufeffid,name,day,amount\r\n1,a b,2024-01-15,1234.5\r\n2,c,2024-03-02,-7.25",
		"old Mac":       "id,name,day,amount\r1,a b,2024-01-15,1234.5\r2,c,2024-03-02,-7.25\r",
		"German":        "id;name;day;amount\n1;a b;15.01.2024;1.234,50\n2;c;02.03.2024;-7,25\n",
		"American":      "id,name,day,amount\n1,a b,1/15/2024,\"1,234.50\"\n2,c,3/2/2024,(7.25)\n",
		"tabs":          "id\tname\tday\tamount\n1\ta b\t15-Jan-24\t1 234.5\n2\tc\tMarch 2, 2024\t-7.25\n",
		"sep line":      "sep=|\nid|name|day|amount\n1|a b|2024/01/15|1.2345e3\n2|c|2024/3/2|-7.25\n",
		"typed by hand": "id, name, day, amount\n\n1, \"a b\" , 2024-01-15, 1234.5\n  \n2, c , 2024-03-02, -7.25\n\n",
		"title":         "Sales report\nExported today, by me\n\nid,name,day,amount\n1,a b,2024-01-15,1234.5\n2,c,2024-03-02,-7.25\n",
		"spreadsheet":   "Sales,,,,\n,,,,\nid,name,day,amount,\n1,a b,2024-01-15,1234.5,\n,,,,\n2,c,2024-03-02,-7.25,\n",
		"joined":        "id,name,day,amount\n1,a b,2024-01-15,1234.5\nid,name,day,amount\n2,c,2024-03-02,-7.25\n",
	} {
		for _, partitions := range []int{0, 3, len(content)} {
			if got := show(content, nil, partitions); got != want {
				t.Errorf("%s in %d partitions: got %q", name, partitions, got)
			}
		}
	}
}

func TestNoValueIsChangedOrGuessedAt(t *testing.T) {
	for _, c := range []struct {
		content string
		options sdk.Options
		want    string
	}{
		{"zip,phone\n01234,+4915112345678\n5,+12025550123\n", nil, "zip string, phone string\n01234|+4915112345678\n5|+12025550123\n"},
		{"id\n12345678901234567890\n1\n", nil, "id decimal(38,0)\n12345678901234567890\n1\n"},
		{"x\n9007199254740993\n0.5\n", nil, "x decimal(38,1)\n9007199254740993.0\n0.5\n"},
		{"x\n0.30000000000000004\nNaN\n", nil, "x double\n0.30000000000000004\nNaN\n"},
		{"x,ip,v\n1e999,192.168.100.200,1.2.24\n", nil, "x string, ip string, v string\n1e999|192.168.100.200|1.2.24\n"},
		{"t\n2024-01-15T08:30:00.123456789+01:00\n2024-01-16\n", nil, "t timestamp(9)\n2024-01-15 07:30:00.123456789\n2024-01-16 00:00:00\n"},
		{"t\n1/15/2024 12:05 AM\n", nil, "t timestamp\n2024-01-15 00:05:00\n"},
		{"a,b\n\"\",\n,1\n", nil, "a string, b bigint\n\"\"|\n|1\n"},
		{"a,b\nNA,\"NA\"\n1,x\n", sdk.Options{"null": "NA"}, "a bigint, b string\n|NA\n1|x\n"},
		{"a\n1\n\n2\n", nil, "a bigint\n1\n\n2\n"},
		{"a,b\n1,x\n,\n", sdk.Options{"empty_rows": "keep"}, "a bigint, b string\n1|x\n|\n"},
		{"tags\na;b\nc;d\n", nil, "tags string\n\"a;b\"\n\"c;d\"\n"},
		{"a,a,\n5\" pipe,x,y\n", nil, "a string, a_2 string, _c2 string\n\"5\"\" pipe\"|x|y\n"},
		{"a,b\n\"say \\\"hi\\\"\",\"c:\\\\\"\n", nil, "a string, b string\n\"say \"\"hi\"\"\"|c:\\\n"},
		{"a,b\n\"x,1\n", sdk.Options{"quote": "none"}, "a string, b bigint\n\"\"\"x\"|1\n"},
		{"d\n01/02/2024\n", nil, `error: column d: its dates, such as "01/02/2024", can be read in more than one order: set the option date_order`},
		{"d\n01/02/2024\n", sdk.Options{"date_order": "dmy"}, "d date\n2024-02-01\n"},
		{"a;b\nx;1.234\n", nil, `error: column b: "1.234" can be read in more than one way: set the option decimal`},
		{"a;b\nx;1.234\n", sdk.Options{"decimal": ","}, "a string, b bigint\nx|1234\n"},
		{"a,b\nx,\"1,234\"\n", nil, "error: option decimal"},
		{"1,x\n2,y\n", nil, "error: set the option header"},
		{"1,x\n2,y\n", sdk.Options{"header": "false"}, "_c0 bigint, _c1 string\n1|x\n2|y\n"},
		{"007,x\n", sdk.Options{"header": "false", "schema": "n INT, s STRING"}, "n int, s string\n7|x\n"},
		{"B,a,c\n1.5,x,y\n", sdk.Options{"schema": "a STRING, b DECIMAL(4,2)"}, "a string, b decimal(4,2)\nx|1.50\n"},
		{"a\n1.555\n", sdk.Options{"schema": "a DECIMAL(4,2)"}, `error: line 2: column a: "1.555" does not fit the type decimal(4,2)`},
		{"a\n128\n", sdk.Options{"schema": "a TINYINT"}, "error: does not fit"},
		{"a\n2024-01-01 10:00\n", sdk.Options{"schema": "a DATE"}, "error: does not fit"},
		{"a\n1\n", sdk.Options{"schema": "typo INT"}, "error: the option schema has the column typo"},
		{"a\n1\n", sdk.Options{"types": "typo INT"}, "error: the option types has the column typo"},
		{"a,b\n1,2\n", sdk.Options{"types": "b STRING"}, "a bigint, b string\n1|2\n"},
		{"a,b\n1,\"x\ny\"\n2", nil, "error: f.csv: line 4: the row has 1 fields, not 2"},
		{"a,b\n1,x\n2", sdk.Options{"short_rows": "pad"}, "a bigint, b string\n1|x\n2|\n"},
		{"a,b\n1,x,y\n2,x,y\n", nil, "error: line 2: the row has 3 fields, not 2"},
		{"full name\nSmith, John\nDoe, Jane\n", nil, "error: line 2: the row has 2 fields, not 1"},
		{"a,b\n1,x\n2,\"y\n3,z\n", nil, "error: line 3: a quote is never closed"},
		{"a,b\n1,x\n2,\"y\"z\n", nil, "error: line 3: text follows the quote"},
		{"k,n\na,1\nb,2\nTotal,3\n\n", nil, `error: line 4: the last row, "Total", looks like the total of the others: set the option total_rows`},
		{"k,n\n7,1\n\"TOTAL:\",1\n", sdk.Options{"total_rows": "skip"}, "k bigint, n bigint\n7|1\n"},
		{"k,n\na,1\nTotal,1\n", sdk.Options{"total_rows": "keep"}, "k string, n bigint\na|1\nTotal|1\n"},
		{"k,n\nTotal,1\na,1\nTotal,2\n", nil, "k string, n bigint\nTotal|1\na|1\nTotal|2\n"},
		{"k,n\n,kg\na,1\nb,2\n", nil, "error: line 2: the row under the header has only text"},
		{"k,n\n,kg\na,1\nb,2\n", sdk.Options{"skip_after_header": "1"}, "k string, n bigint\na|1\nb|2\n"},
		{"k,n\n,kg\na,1\nb,2\n", sdk.Options{"skip_after_header": "0"}, "k string, n string\n|kg\na|1\nb|2\n"},
		{"k,n\nc,n/a\na,1\nb,2\n", nil, "k string, n string\nc|n/a\na|1\nb|2\n"},
		{"caf\xe9,b\n1,2\n", nil, "error: line 1: some bytes are not valid utf-8"},
		{"caf\xe9;b\n1;2\n", sdk.Options{"encoding": "windows-1252"}, "café bigint, b bigint\n1|2\n"},
	} {
		if got := show(c.content, c.options, 0); !filetest.Matches(got, c.want) {
			t.Errorf("%q %v:\n got %q\nwant %q", c.content, c.options, got, c.want)
		}
	}
}

func TestALateValueThatContradictsTheSampleIsAnError(t *testing.T) {
	for early, late := range map[string]string{"1": "007", "2": "1.5", "3": "N/A", "0.5": "9007199254740993", "2024-01-01": "2024-01-01 10:00", "true": "1"} {
		rows := strings.Repeat(early+",x\n", 5000)
		got := show("n,s\n"+rows+late+",x\n"+rows, sdk.Options{"sample_size": "4KiB"}, 4)
		if !filetest.Matches(got, fmt.Sprintf("error: f.csv: line 5002: column n: %q does not fit", late)) || !strings.Contains(got, "option schema") {
			t.Errorf("%s after %s: got %.200q", late, early, got)
		}
	}
}

func TestATotalIsFoundAtTheFootOfALargeFile(t *testing.T) {
	content := "k,n\n" + strings.Repeat("a,1\n", 5000) + "Total,5000\n"
	if got := show(content, sdk.Options{"sample_size": "4KiB"}, 4); !filetest.Matches(got, "error: line 5002: the last row") {
		t.Errorf("got %.200q", got)
	}
}

func TestATotalIsFoundOutsideTheSample(t *testing.T) {
	rows := "k,n\n" + strings.Repeat("a,1\n", 50)
	for middle, want := range map[string]string{
		rows + "Total,50\n":                    "error: 050.csv: line 52: the last row",
		rows + "Total,50\n\nSource: me,\n,\n":  "error: 050.csv: line 52: the last row",
		rows + "Total,50\na,1\n":               "",
		"k,n\nTotal,1\n" + rows + "Total,50\n": "",
	} {
		folder := filetest.Memory{}
		for i := range 101 {
			folder[fmt.Sprintf("%03d.csv", i)] = rows
		}
		folder["050.csv"] = middle
		for _, partitions := range []int{0, 3000} {
			got := filetest.Show(filetest.Read(source, filetest.Scan(folder, sdk.Options{"sample_size": "4KiB"}, partitions)))
			if want == "" && !strings.Contains(got, "\nTotal|50\n") || want != "" && !filetest.Matches(got, want) {
				t.Errorf("%q in %d partitions: got %.200q", middle[len(rows):], partitions, got)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	header := strings.Repeat("a,", 99_999) + "a"
	if b, err := read(header+"\n", nil, 0); err != nil || len(b.Columns) != 100_000 || !b.Schema.HasField("a_100000") {
		t.Errorf("at the limit of columns: %v", err)
	}
	for content, want := range map[string]string{
		header + ",a\n": "error: more than the limit of 100000 columns",
		"a,b\n1," + strings.Repeat("x", 1<<20) + "\n": "error: is longer than 1.0 MiB: if that is right, raise the option max_line_length",
		"a,b\n1," + strings.Repeat("x", 2<<20):        "error: line 2: the line is longer than 1.0 MiB",
	} {
		if got := show(content, sdk.Options{"max_line_length": "1MiB"}, 0); !filetest.Matches(got, want) {
			t.Errorf("%.20q: got %.200q", content, got)
		}
	}
}

func TestFilesAreMatchedByName(t *testing.T) {
	got := filetest.Show(filetest.Read(source, filetest.Scan(filetest.Memory{"1.csv": "a,b\n1,2\n", "2.csv": "B;a;c\n3;4.5;x\n"}, nil, 0)))
	if want := "a double, b bigint, c string\n1.0|2|\n4.5|3|x\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestQuotedLineBreaksAtAnySplit(t *testing.T) {
	for name, row := range map[string]string{
		"text":        "\"line\nbreak\"\n",
		"CRLF":        "\"line\r\nbreak\"\r\n",
		"no evidence": "\"\n\"\n",
	} {
		content := "v\n" + strings.Repeat(row, 1041)
		want := "v string\n" + strings.Repeat(strings.TrimRight(row, "\r\n")+"\n", 1041)
		for _, partitions := range []int{1, 2, 3, 7, 64, 300} {
			if got := show(content, nil, partitions); got != want {
				t.Errorf("%s in %d partitions: got %.80q and %d bytes", name, partitions, got, len(got))
			}
		}
		short := content[:len("v\n")+12*len(row)]
		for size := 1; size <= len(short); size++ {
			got := show(short, sdk.Options{"min_split_size": fmt.Sprint(size)}, len(short))
			if want := "v string\n" + strings.Repeat(strings.TrimRight(row, "\r\n")+"\n", 12); got != want {
				t.Errorf("%s in splits of %d bytes: got %q", name, size, got)
			}
		}
	}
}

func TestACRLFFileSplitAtEveryOffset(t *testing.T) {
	const content = "a,b\r\n1,x\r\n2,\"y\r\nz\"\r\n3,\r\n"
	for size := 1; size <= len(content); size++ {
		got := show(content, sdk.Options{"min_split_size": fmt.Sprint(size)}, len(content))
		if want := "a bigint, b string\n1|x\n2|\"y\r\nz\"\n3|\n"; got != want {
			t.Errorf("in splits of %d bytes: got %q", size, got)
		}
	}
}

func TestAFieldThatLooksLikeATable(t *testing.T) {
	table := strings.Repeat("1,x\n", 5<<20/4)
	content := "a,b\n1,\"" + table + "\"\n2,y\n"
	b, err := read(content, nil, 9)
	if err != nil || b.Len != 2 || string(b.Columns[1].Bytes(0)) != table {
		t.Errorf("got %.200q", filetest.Show(b, err))
	}
	if got := show(content, sdk.Options{"max_line_length": "1MiB"}, 9); !filetest.Matches(got, "error: line 2: a quote is not closed, or its row is longer than 1.0 MiB") {
		t.Errorf("past the limit: got %.200q", got)
	}
}

func TestWrittenValuesReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var fields []arrow.Field
		for i := range rapid.IntRange(1, 4).Draw(t, "columns") {
			of := rapid.SampledFrom(columntest.FlatTypes).Filter(cells.CanParse).Draw(t, "type")
			fields = append(fields, column.Field(fmt.Sprint("c", i), of))
		}
		want := columntest.DrawBatch(t, arrow.NewSchema(fields, nil), rapid.IntRange(1, 40).Draw(t, "rows"))
		var text bytes.Buffer
		delimiter := rapid.SampledFrom([]byte(",;\t")).Draw(t, "delimiter")
		_ = rowtext.NewCSVWriter(&text, want.Schema, rowtext.CSVOptions{Delimiter: delimiter}).Write(want)
		scan := filetest.Scan(filetest.Memory{"part-0.csv": text.String()}, sdk.Options{"schema": filetest.Columns(want.Schema)}, rapid.IntRange(0, 9).Draw(t, "partitions"))
		if got, err := filetest.Read(source, scan); err != nil || !columntest.EqualBatches(got, want) {
			t.Fatalf("wrote\n%s\nread\n%s", &text, filetest.Show(got, err))
		}
	})
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{"a,b\n1,\"x\n\"\"y\"\n", "t t\n\na;b\r\n1,5;\"\"\r\n", "a, b\n1, \"x\" \n", "a,b\n\"\\\"\",1e5\n"} {
		f.Add(seed, uint8(3))
	}
	f.Add("k;n;d\n;kg;\na;1.234,5;15.01.2024\nb;(2);1-Jan-24 3:30 PM\nTotal;3;\n", uint8(9))
	f.Add("x,t,b\n-0.30000000000000004,2024-01-15T08:30:00.5+01:00,true\n1e300,2024-02-29,FALSE\n", uint8(2))
	f.Fuzz(func(t *testing.T, content string, partitions uint8) { checkAnyText(t, content, partitions) })
}

func TestAnyText(t *testing.T) {
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "1", "1.5", "x y", ",", ",", ";", " ", "\n", "\n", "\r\n", "\r", `"`, `""`, `\`, "a,b\n", `"x` + "\n" + `y",1` + "\n", "\ufeff"}), 0, 24)
	rapid.Check(t, func(t *rapid.T) {
		checkAnyText(t, strings.Join(pieces.Draw(t, "text"), ""), rapid.Uint8Range(2, 40).Draw(t, "partitions"))
	})
}

// checkAnyText holds that splits never change the result, that what was read
// reads back once written, and that encoding/csv agrees on whatever both accept.
func checkAnyText(t rapid.TB, content string, partitions uint8) {
	whole, split := show(content, nil, 1), show(content, nil, int(partitions))
	if whole != split && (!strings.HasPrefix(whole, "error") || !strings.HasPrefix(split, "error")) {
		t.Fatalf("whole: %q\nsplit: %q", whole, split)
	}
	if b, err := read(content, nil, 1); err == nil && b.Len > 0 && len(b.Columns) > 0 {
		var text bytes.Buffer
		_ = rowtext.NewCSVWriter(&text, b.Schema, rowtext.CSVOptions{Delimiter: ',', NoHeader: true}).Write(b)
		var columns []string
		for i, v := range b.Columns {
			columns = append(columns, fmt.Sprintf("c%d %s", i, sqltext.TypeName(v.Type)))
		}
		back, err := filetest.Read(source, filetest.Scan(filetest.Memory{"part-0.csv": text.String()}, sdk.Options{"header": "false", "delimiter": ",", "schema": strings.Join(columns, ",")}, 1))
		if err != nil || !slices.EqualFunc(back.Columns, b.Columns, columntest.Equal) {
			t.Fatalf("read %q\nwrote %q\nread back %q", whole, &text, filetest.Show(back, err))
		}
	}
	records, err := stdcsv.NewReader(strings.NewReader(content)).ReadAll()
	if err != nil || len(records) == 0 || len(records[0]) != 2 || strings.ContainsAny(content, "\r\ufeff") || strings.HasPrefix(content, "sep=") {
		return
	}
	b, err := read(content, sdk.Options{"header": "false", "schema": "a STRING, b STRING", "delimiter": ",", "escape": `"`, "empty_rows": "keep"}, int(partitions))
	if err != nil {
		if strings.ToValidUTF8(content, "") == content {
			t.Fatal(err)
		}
		return
	}
	for i, record := range records {
		if b.Len != len(records) || string(b.Columns[0].Bytes(i)) != record[0] || string(b.Columns[1].Bytes(i)) != record[1] {
			t.Fatalf("got %q, want %q", filetest.Show(b, nil), records)
		}
	}
}

package text_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/headwater/headwater/plugins/local"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/files"
	"github.com/headwater/headwater/sdk/files/internal/filetest"
	"github.com/headwater/headwater/sdk/files/internal/lines"
	"github.com/headwater/headwater/sdk/files/text"
)

var source = files.NewSource(text.Decoder{})

// A recorded case is what Hadoop did.
type recorded struct {
	Name          string
	BlockSize     int64  `json:"block_size"`
	MinPartitions int    `json:"min_partitions"`
	MinSplitSize  int64  `json:"min_split_size"`
	Content       []byte `json:"content_base64"`
	Partitions    [][]string
	Files         []struct {
		Name string
		Size int64
	}
	Splits []split
}

type split struct {
	File          string
	Start, Length int64
}

func recordedCases(t *testing.T, name string) (cases []recorded) {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(data) {
		var c recorded
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

// sized is a folder of files that have only a size.
type sized struct {
	sdk.Storage
	recorded
}

func (s sized) Stat(_ context.Context, p string) (sdk.FileInfo, error) {
	if strings.HasPrefix(path.Base(p), "_headwater") {
		return sdk.FileInfo{}, os.ErrNotExist
	}
	return sdk.FileInfo{Path: p, IsDir: true}, nil
}

func (s sized) List(context.Context, string) (entries []sdk.FileInfo, _ error) {
	for _, f := range s.Files {
		entries = append(entries, sdk.FileInfo{Path: f.Name, Size: f.Size, BlockSize: s.BlockSize})
	}
	return entries, nil
}

func TestSplitsAreHadoops(t *testing.T) {
	for _, c := range recordedCases(t, "splits.jsonl") {
		target := sdk.Target{URL: ".", Storage: sized{recorded: c}, Options: sdk.Options{"min_split_size": fmt.Sprint(c.MinSplitSize)}}
		schema, _ := source.Schema(t.Context(), target)
		plan, err := source.GetPartitions(t.Context(), sdk.Scan{Target: target, Schema: schema, MinPartitions: max(c.MinPartitions, 1)})
		var got []split
		for _, p := range plan.Partitions {
			got = append(got, split{p.Path, p.Start, p.Length})
		}
		if err != nil || !slices.Equal(got, c.Splits) {
			t.Errorf("%s: got %v, %v; want %v", c.Name, got, err, c.Splits)
		}
	}
}

func linesOf(b *column.Batch) []string {
	all := make([]string, b.Len)
	for i := range all {
		all[i] = string(b.Columns[0].Bytes(i))
	}
	return all
}

func TestLinesBelongToSplitsAsInHadoop(t *testing.T) {
	for _, c := range recordedCases(t, "lines.jsonl") {
		_, dir := filetest.Folder(t, local.Plugin().Driver, map[string]string{"a.txt": string(c.Content)})
		storage, _ := local.Plugin().Driver.Open(t.Context(), sdk.Root{WorkDir: dir, Options: sdk.Options{"block_size": fmt.Sprint(c.BlockSize)}})
		parts, err := filetest.Partitions(source, &sdk.Scan{Target: sdk.Target{URL: "a.txt", Storage: storage}, MinPartitions: c.MinPartitions})
		var got [][]string
		for _, part := range parts {
			got = append(got, linesOf(part))
		}
		if err != nil || !slices.EqualFunc(got, c.Partitions, slices.Equal) {
			t.Errorf("%s: got %q, %v; want %q", c.Name, got, err, c.Partitions)
		}
	}
}

func read(t *testing.T, name, content string, options sdk.Options, partitions int) (*column.Batch, error) {
	storage, _ := filetest.Folder(t, local.Plugin().Driver, map[string]string{name: content})
	return filetest.Read(source, sdk.Scan{Target: sdk.Target{URL: name, Storage: storage, Options: options}, MinPartitions: partitions})
}

func TestLongLinesAndEndingsAtTheEdgeOfABlock(t *testing.T) {
	for _, ending := range []string{"\n", "\r\n", "\r"} {
		for _, n := range []int{70_000, lines.BlockSize - 2, lines.BlockSize - 1, lines.BlockSize, 5 << 20} {
			want := []string{strings.Repeat("x", n), "", "short", strings.Repeat("y", n/2), "end"}
			for _, partitions := range []int{1, 7} {
				got, err := read(t, "a.txt", strings.Join(want, ending), nil, partitions)
				if err != nil || !slices.Equal(linesOf(got), want) {
					t.Errorf("a line of %d bytes ended by %q, in %d partitions: %v", n, ending, partitions, err)
				}
			}
		}
	}
}

func gzipped(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(content))
	w.Close()
	return out.String()
}

func TestCompressionAndEncodings(t *testing.T) {
	encoder, _ := zstd.NewWriter(nil)
	zst, gz := string(encoder.EncodeAll([]byte("a\nb\n"), nil)), gzipped("a\nb\n")
	const bz2 = "BZh91AY&SY\x3c\x85\x41\x12\x00\x00\x01\x41\x00\x00\x10\x30\x00\x20\x00\x30\xcc\x0c\x7a\x82\x71\x77\x24\x53\x85\x09\x03\xc8\x54\x11\x20"
	for _, c := range []struct {
		name, content string
		options       sdk.Options
		want          string
	}{
		{"joined.GZ", gz + gz, nil, "a\nb\na\nb\n"},
		{"joined.zst", zst + zst, nil, "a\nb\na\nb\n"},
		{"joined.bz2", bz2 + bz2, nil, "a\nb\na\nb\n"},
		{"cut.gz", gz[:len(gz)-3], nil, "error: cut.gz: the gzip data is cut off"},
		{"cut.zst", zst[:len(zst)-3], nil, "error: cut off"},
		{"cut.bz2", bz2[:len(bz2)-3], nil, "error: cut off"},
		{"plain.gz", "not gzip at all\n", nil, "error: not compressed with gzip"},
		{"endless.gz", strings.Repeat(gzipped(strings.Repeat("x", 1<<20)), 4000), nil, "error: line 1: the line is longer than 16 MiB"},
		{"window.zst", "\x28\xb5\x2f\xfd\x00\x90\x11\x00\x00a\n", nil, "error: above the limit of 128 MiB"},
		{"a.txt", "123\r\n", sdk.Options{"max_line_length": "3"}, "123\n"},
		{"a.txt", "1234\n", sdk.Options{"max_line_length": "3"}, "error: line 1: the line is longer than 3 B"},
		{"a.snappy", "x", nil, "error: cannot be read"},
		{"a.txt", "ok\r\nok\ncaf\xe9\n", nil, "error: a.txt: line 3: some bytes are not valid utf-8: set the option encoding"},
		{"a.gz", gzipped("ok\ncaf\xe9\n"), nil, "error: line 2:"},
		{"a.txt", "caf\xe9\nb\n", sdk.Options{"encoding": "latin1"}, "café\nb\n"},
		{"a.txt", "caf\xe9\n", sdk.Options{"invalid_bytes": "replace"}, "caf\ufffd\n"},
		{"a.txt", "\xff\xfea\x00\n\x00b\x00", sdk.Options{"encoding": "utf-16"}, "a\nb\n"},
		{"a.txt", "\xff\xfea\x00\n\x00b\x00", nil, "error: encoding to utf-16"},
		{"a.txt", "a\n\x82\n", sdk.Options{"encoding": "shift_jis"}, "error: line 2: some bytes are not valid shift_jis"},
		{"a.txt", strings.Repeat("x", 1<<20), sdk.Options{"max_line_length": "1KiB"}, "error: line 1: the line is longer than 1.0 KiB"},
	} {
		got := strings.TrimPrefix(filetest.Show(read(t, c.name, c.content, c.options, 3)), "line string\n")
		if !filetest.Matches(got, c.want) {
			t.Errorf("%s %v: got %q, want %q", c.name, c.options, got, c.want)
		}
	}
}

func TestWrittenLinesReadBack(t *testing.T) {
	storage, _ := filetest.Folder(t, local.Plugin().Driver, nil)
	schema, _ := text.Decoder{}.Schema(t.Context(), nil, nil)
	write := func(url, compression string, values ...string) (sdk.Target, error) {
		b := column.NewBatch(schema)
		for _, value := range values {
			b.Columns[0].AppendString(value)
			b.Len++
		}
		output := sdk.Output{Target: sdk.Target{URL: url, Storage: storage, Options: sdk.Options{"compression": compression}}, Mode: sdk.ModeError, Run: sdk.Run{ID: "a"}}
		return output.Target, filetest.Write(files.NewSink(text.Encoder{}, text.Decoder{}), output, b)
	}
	for _, compression := range []string{"none", "gzip", "zstd"} {
		want := []string{"\ufeffa", "", " b"}
		target, err := write(compression, compression, want...)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := filetest.Read(source, sdk.Scan{Target: target}); err != nil || !slices.Equal(linesOf(got), want) {
			t.Errorf("%s: %s", compression, filetest.Show(got, err))
		}
	}
	if _, err := write("broken", "none", "a\nb"); err == nil || !strings.Contains(err.Error(), "line break") {
		t.Errorf("a value with a line break: %v", err)
	}
}

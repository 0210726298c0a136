package files_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/plugins/local"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column/columntest"
	"github.com/headwater/headwater/sdk/files"
	"github.com/headwater/headwater/sdk/files/internal/filetest"
)

func TestList(t *testing.T) {
	contents := map[string]string{"d/empty": "", "none/_SUCCESS": ""}
	for _, name := range strings.Fields("d/b.csv d/a.csv d/_x d/.y d/_tmp/z d/sub/c.txt d/_k=1/e odd[1].csv odd1.csv busy/k=1/f busy/_headwater_journal") {
		contents[name] = "x"
	}
	storage, dir := filetest.Folder(t, local.Plugin().Driver, contents)
	must(t, os.Symlink("..", filepath.Join(dir, "d/sub/up")))
	for url, want := range map[string]string{
		"d":                        "d/_k=1/e d/a.csv d/b.csv d/sub/c.txt",
		"./d/sub/../a.csv":         "d/a.csv",
		"d/_x":                     "d/_x",
		"d/_?":                     "d/_x",
		"d/*.csv":                  "d/a.csv d/b.csv",
		"d/**/*.txt":               "d/sub/c.txt",
		"d/{b.csv,sub/c.*,[b].*}":  "d/b.csv d/sub/c.txt",
		"odd[1].csv":               "odd[1].csv",
		"odd[0-9].csv":             "odd1.csv",
		"file://" + dir + "/d/a.*": "file://" + dir + "/d/a.csv",
		"none":                     "",
		"nowhere":                  "error: nowhere: no such file or folder",
		"d/*.json":                 "error: d/*.json: no file or folder matches",
		"nowhere/*":                "error: no file or folder matches",
		"d/[":                      "error: not a valid glob",
		"busy":                     "error: middle of a commit",
		"busy/k=1":                 "error: middle of a commit",
		"busy/*/f":                 "error: middle of a commit",
	} {
		listed, err := files.List(t.Context(), sdk.Target{URL: url, Storage: storage})
		var urls []string
		for _, f := range listed {
			urls = append(urls, f.URL)
		}
		got := strings.Join(urls, " ")
		if err != nil {
			got = "error: " + err.Error()
		}
		if !filetest.Matches(got, want) {
			t.Errorf("%s: got %q, want %q", url, got, want)
		}
	}
}

func TestKeyFoldersAreTypedColumns(t *testing.T) {
	for folders, want := range map[string]string{
		"k=1,k=-2,k=__HIVE_DEFAULT_PARTITION__": "v string, k int\nx|-2\nx|1\nx|\n",
		"k=1,k=5000000000":                      "v string, k bigint\nx|1\nx|5000000000\n",
		"k=007,k=7":                             "v string, k string\nx|007\nx|7\n",
		"k=1.10,k=1.1":                          "v string, k string\nx|1.1\nx|1.10\n",
		"d=2024-02-29/s=a%2Fb%":                 "v string, d date, s string\nx|2024-02-29|a/b%\n",
		"v=y":                                   "v string\ny\n",
		"a=1,b=1":                               "error: t/a=1/f.csv and t/b=1/f.csv lie in different",
	} {
		contents := map[string]string{}
		for folder := range strings.SplitSeq(folders, ",") {
			contents["t/"+folder+"/f.csv"] = "v\nx\n"
		}
		storage, _ := filetest.Folder(t, local.Plugin().Driver, contents)
		if got := filetest.Show(filetest.Read(source, sdk.Scan{Target: sdk.Target{URL: "t", Storage: storage}})); !filetest.Matches(got, want) {
			t.Errorf("%s: got %q, want %q", folders, got, want)
		}
	}
}

func TestAFilterOnAKeyPrunesFiles(t *testing.T) {
	storage, _ := filetest.Folder(t, local.Plugin().Driver, map[string]string{
		"t/pt=2026-01-01 00%3A00/f.csv": "v\n1\n", "t/pt=2026-01-01 01%3A00/f.csv": "v\n2\n",
	})
	at := columntest.Vector(arrow.FixedWidthTypes.Timestamp_us, `["2026-01-01T00:00:00Z"]`)
	got := filetest.Show(filetest.Read(source, sdk.Scan{
		Target: sdk.Target{URL: "t", Storage: storage}, Columns: []string{"v", sdk.FileNameColumn},
		Filters: []sdk.Filter{{Op: sdk.Equal, Column: "pt", Values: at}},
	}))
	if want := "v bigint, input_file_name() string\n1|t/pt=2026-01-01 00%3A00/f.csv\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSmallFilesArePackedAndLargeOnesCut(t *testing.T) {
	contents, want := map[string]string{"t/large.csv": "v\n" + strings.Repeat("1234567\n", 1<<20)}, 1<<20
	for i := range 600 {
		contents[fmt.Sprintf("t/small%03d.csv", i)], want = "v\n1\n", want+1
	}
	storage, dir := filetest.Folder(t, local.Plugin().Driver, contents)
	scan := sdk.Scan{Target: sdk.Target{URL: "t", Storage: storage}, Parallelism: 2}
	parts, err := filetest.Partitions(source, &scan)
	must(t, err)
	for _, part := range parts {
		want -= part.Len
	}
	if len(parts) != 8 || want != 0 {
		t.Errorf("%d partitions lack %d rows", len(parts), want)
	}

	// A listing is reused only while its folder is unchanged.
	_, err = source.Schema(t.Context(), scan.Target)
	must(t, errors.Join(err, os.Remove(filepath.Join(dir, "t/large.csv"))))
	plan, err := source.GetPartitions(t.Context(), scan)
	if err != nil || plan.Partitions[0].Path != "" {
		t.Errorf("got %v after the large file went", err)
	}
}

func TestAFileThatChangedSincePlanningIsAnError(t *testing.T) {
	storage, dir := filetest.Folder(t, local.Plugin().Driver, map[string]string{"f.csv": "v\n1\n"})
	scan := sdk.Scan{Target: sdk.Target{URL: "f.csv", Storage: storage}}
	scan.Schema, _ = source.Schema(t.Context(), scan.Target)
	plan, err := source.GetPartitions(t.Context(), scan)
	must(t, errors.Join(err, os.WriteFile(filepath.Join(dir, "f.csv"), []byte("v\n22\n"), 0o666)))
	err = source.Compute(t.Context(), sdk.Task{Scan: scan, Partition: plan.Partitions[0]}, sdk.NewEmitter(scan, nil))
	if !errors.Is(err, sdk.ErrChanged) || !strings.HasPrefix(err.Error(), "f.csv: ") {
		t.Errorf("got %v", err)
	}
}

// blocked has blocks of 10 bytes, each on two hosts.
type blocked struct{ sdk.Storage }

func (blocked) BlockLocations(context.Context, sdk.FileInfo) (blocks []sdk.Block, _ error) {
	for i, hosts := range []string{"ab", "bc", "cd"} {
		blocks = append(blocks, sdk.Block{Offset: int64(10 * i), Length: 10, Locations: []sdk.Location{{Host: hosts[:1]}, {Host: hosts[1:]}}})
	}
	return blocks, nil
}

func TestPreferredHostsHoldMostOfASplit(t *testing.T) {
	storage, _ := filetest.Folder(t, local.Plugin().Driver, map[string]string{"f.csv": strings.Repeat("x\n", 15)})
	scan := sdk.Scan{Target: sdk.Target{URL: "f.csv", Storage: blocked{storage}}, MinPartitions: 2}
	scan.Schema, _ = source.Schema(t.Context(), scan.Target)
	plan, err := source.GetPartitions(t.Context(), scan)
	must(t, err)
	for i, want := range [][]sdk.Location{{{Host: "b"}, {Host: "a"}}, {{Host: "c"}, {Host: "d"}}} {
		if got, err := source.(sdk.Locator).GetPreferredLocations(t.Context(), scan.Target, plan.Partitions[i]); err != nil || !slices.Equal(got, want) {
			t.Errorf("split %d: got %v, %v; want %v", i, got, err, want)
		}
	}
}

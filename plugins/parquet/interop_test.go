package parquet_test

import (
	"bufio"
	"bytes"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow/ipc"
	"pgregory.net/rapid"

	"github.com/headwater/headwater/internal/prereq"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

//go:embed testdata/interop.py
var interop string

// readAndRewrite checks each file of a folder against the Arrow stream beside
// it, and writes its rows again.
func readAndRewrite(t *testing.T, folder string, files int) {
	paths, _ := filepath.Glob(filepath.Join(folder, "*.parquet"))
	if len(paths) != files {
		t.Fatalf("found %d files, want %d", len(paths), files)
	}
	for _, path := range paths {
		stem := strings.TrimSuffix(path, ".parquet")
		t.Run(filepath.Base(stem), func(t *testing.T) {
			data, err := os.ReadFile(stem + ".arrow")
			must(t, err)
			stream, err := ipc.NewReader(bytes.NewReader(data))
			must(t, err)
			record, err := stream.Read()
			must(t, err)
			want, err := column.FromArrow(record)
			must(t, err)
			got := read(t, sdk.Task{}, local(t, path))
			same(t, got, want)
			for i, options := range []sdk.Options{nil, {"delta": "false", "compression": "zstd", "row_group_rows": "700"}} {
				must(t, os.WriteFile(fmt.Sprintf("%s.%d.ours", stem, i), encode(t, options, got), 0o600))
			}
			if filepath.Base(stem) == "fallback" {
				rapid.Check(t, func(t *rapid.T) { checkFilters(t, path, want) })
			}
		})
	}
}

func TestPyarrowAndDuckDB(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	prereq.Python(t, interop, "write", folder)
	readAndRewrite(t, folder, 7)
	prereq.Python(t, interop, "check", folder)
}

func TestSpark(t *testing.T) {
	t.Parallel()
	python, folder := prereq.Env(t, "HEADWATER_PYTHON", "Python with PySpark"), t.TempDir()
	cmd := exec.CommandContext(t.Context(), python, "-c", interop, "spark", folder)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = folder, &stderr
	proceed, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	if _, err := bufio.NewReader(output).ReadString('\n'); err == nil {
		readAndRewrite(t, folder, 4)
	}
	must(t, proceed.Close())
	if err := cmd.Wait(); err != nil {
		t.Fatalf("spark: %v\n%s", err, &stderr)
	}
}

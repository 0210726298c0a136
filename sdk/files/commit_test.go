package files_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/internal/crashtest"
	"github.com/headwater/headwater/internal/liveness"
	"github.com/headwater/headwater/plugins/local"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/files"
	"github.com/headwater/headwater/sdk/files/csv"
	"github.com/headwater/headwater/sdk/files/internal/filetest"
	"github.com/headwater/headwater/sdk/sdktest"
)

var (
	source = files.NewSource(csv.Decoder{Delimiter: ','})
	sink   = files.NewSink(csv.Encoder{Delimiter: ','}, csv.Decoder{Delimiter: ','})
	ends   sync.Map // of each run, by its ID
)

// rows returns a batch of the columns v and k, from pairs such as "1:a".
func rows(pairs ...string) *column.Batch {
	b := column.NewBatch(arrow.NewSchema([]arrow.Field{column.Field("v", arrow.BinaryTypes.String), column.Field("k", arrow.BinaryTypes.String)}, nil))
	for _, pair := range pairs {
		v, k, ok := strings.Cut(pair, ":")
		if b.Columns[0].AppendString(v); ok {
			b.Columns[1].AppendString(k)
		} else {
			b.Columns[1].AppendNulls(1)
		}
		b.Len++
	}
	return b
}

func output(storage sdk.Storage, url string, mode sdk.Mode, by ...string) sdk.Output {
	id, end, err := liveness.Start()
	if err != nil {
		panic(err)
	}
	ends.Store(id, end)
	run := sdk.Run{ID: id, Host: "here", PID: os.Getpid()}
	return sdk.Output{Target: sdk.Target{URL: url, Storage: storage}, Mode: mode, PartitionBy: by, Run: run}
}

// end ends a run, whose process lives on.
func end(o sdk.Output) {
	if end, ok := ends.LoadAndDelete(o.Run.ID); ok {
		end.(func())()
	}
}

// write is a whole run.
func write(o sdk.Output, parts ...*column.Batch) error {
	defer end(o)
	return filetest.Write(sink, o, parts...)
}

// values returns the column v of a table in sorted order, or the sort of its error.
func values(storage sdk.Storage, url string) string {
	b, err := filetest.Read(source, sdk.Scan{Target: sdk.Target{URL: url, Storage: storage}, Columns: []string{"v"}})
	switch {
	case errors.Is(err, files.ErrCommitting):
		return "committing"
	case errors.Is(err, fs.ErrNotExist):
		return ""
	case err != nil:
		return err.Error()
	}
	all := strings.Fields(filetest.Show(b, nil))[2:]
	slices.Sort(all)
	return strings.Join(all, " ")
}

func tree(dir string) (paths []string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(p string, _ fs.DirEntry, _ error) error {
		paths = append(paths, p)
		return nil
	})
	return paths[1:]
}

func leftovers(dir string) []string {
	return slices.DeleteFunc(tree(dir), func(p string) bool { return !strings.Contains(p, "headwater") })
}

// A faulty storage takes a number of steps that change something, and then
// stops for good, as a killed process does. Its last step takes effect but
// reports failure.
type faulty struct {
	crashtest.Stepping
	kind  string // local; hdfs, without exchange; s3, which also renames by copying
	steps atomic.Int64
}

var errStopped = errors.New("stopped")

func newFaulty(storage sdk.Storage, kind string, steps int64) *faulty {
	f := &faulty{kind: kind}
	f.Stepping = crashtest.Stepping{Storage: storage, Step: f.step}
	f.steps.Store(steps)
	return f
}

func (f *faulty) step(do func(func()) error) error {
	left := f.steps.Add(-1)
	if left < 0 {
		return errStopped
	}
	if err := do(nil); left > 0 {
		return err
	}
	return errStopped
}

func (f *faulty) Exchange(ctx context.Context, a, b string) error {
	if f.kind != "local" {
		return errors.ErrUnsupported
	}
	return f.Stepping.Exchange(ctx, a, b)
}

func (f *faulty) Rename(ctx context.Context, from, to string) error {
	if f.kind != "s3" {
		return f.Stepping.Rename(ctx, from, to)
	}
	info, err := f.Stat(ctx, from)
	if err != nil {
		return err
	} else if info.IsDir {
		return errors.ErrUnsupported
	}
	content, err := f.Read(ctx, info, 0, info.Size)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := f.Create(ctx, to, content, true); err != nil {
		return err
	}
	return f.Delete(ctx, from, false)
}

var kinds = []string{"local", "hdfs", "s3"}

// scratch prefers memory to a disk, since these tests sync thousands of times.
func scratch(t *testing.T) (sdk.Storage, string) {
	dir, err := os.MkdirTemp("/dev/shm", "files")
	if err != nil {
		dir = t.TempDir()
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	storage, _ := local.Plugin().Driver.Open(t.Context(), sdk.Root{WorkDir: dir})
	return storage, dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheFaultyStorageIsOtherwiseSound(t *testing.T) {
	for _, kind := range kinds {
		storage, _ := scratch(t)
		must(t, sdktest.TestStorage(t.Context(), newFaulty(storage, kind, 1<<40), "."))
	}
}

func TestStoppingAtEveryStep(t *testing.T) {
	for _, kind := range kinds {
		for _, c := range []struct {
			mode     sdk.Mode
			old, new string
		}{
			{sdk.ModeError, "", "3 4"},
			{sdk.ModeAppend, "1 2", "1 2 3 4"},
			{sdk.ModeOverwritePartitions, "1 2", "1 3 4"},
			{sdk.ModeOverwriteAll, "1 2", "3 4"},
		} {
			for _, then := range []string{"retry", "abort", "next run"} {
				t.Run(fmt.Sprint(kind, " ", c.mode, " ", then), func(t *testing.T) {
					for steps := int64(1); stopAfter(t, steps, kind, c.mode, c.old, c.new, then); {
						steps++
					}
				})
			}
		}
	}
}

// stopAfter reports whether the write needed more than the given steps.
func stopAfter(t *testing.T, steps int64, kind string, mode sdk.Mode, before, after, then string) bool {
	const url = "parent/table"
	plain, dir := scratch(t)
	sound, stopping := newFaulty(plain, kind, 1<<40), newFaulty(plain, kind, steps)
	if before != "" {
		must(t, write(output(sound, url, sdk.ModeError, "k"), rows("1:a", "2:b")))
	}
	o := output(stopping, url, mode, "k")
	defer end(o)
	receipts, stageErr := filetest.Stage(sink, &o, 0, rows("3:b"), rows(), rows("4:c"))
	err := stageErr
	if err == nil {
		err = sink.Commit(t.Context(), o, receipts)
	}
	seen := values(plain, url)
	atomic := kind != "s3" && mode == sdk.ModeError || kind == "local" && mode == sdk.ModeOverwriteAll
	if seen != after && (err == nil || seen != before && (atomic || seen != "committing")) {
		t.Fatalf("after %d steps and the error %v, a reader sees %q", steps, err, seen)
	}
	want := after
	_, noJournal := plain.Stat(t.Context(), url+"/_headwater_journal")
	if seen == before || seen == "committing" && noJournal != nil {
		want = before
	}
	switch o.Storage = sound; {
	case then == "next run":
		end(o)
		must(t, write(output(sound, url, sdk.ModeAppend, "k"), rows("9:z")))
		want = strings.TrimSpace(want + " 9")
	case then == "retry" && stageErr == nil:
		must(t, sink.Commit(t.Context(), o, receipts))
		must(t, sink.Commit(t.Context(), o, receipts))
		want = after
	default:
		if err := sink.Abort(t.Context(), o); (err != nil) != (noJournal == nil) {
			t.Fatalf("after %d steps, with %q to be seen, Abort gave %v", steps, seen, err)
		}
		if left := tree(dir); want == "" && o.State != nil && len(left) > 0 {
			t.Fatalf("after %d steps, a failed run left %q", steps, left)
		}
	}
	if got, left := values(plain, url), leftovers(dir); got != want || len(left) > 0 {
		t.Fatalf("after %d steps: got %q, want %q; left over: %q", steps, got, want, left)
	}
	return stopping.steps.Load() <= 0
}

func TestModes(t *testing.T) {
	table := map[string]string{"t/k=a/part-0.csv": "v\n1\n", "t/k=b/part-0.csv": "v\n2\n", "t/k=b/.part-0.csv.crc": "x", "t/_SUCCESS": ""}
	flat := map[string]string{"t/part-0.csv": "v,k\n1,a\n"}
	by := []string{"k"}
	for _, c := range []struct {
		name  string
		old   map[string]string
		mode  sdk.Mode
		by    []string
		rows  *column.Batch
		want  string
		stays string
	}{
		{name: "exists", old: flat, mode: sdk.ModeError, rows: rows("3:a"), want: "error: already exists"},
		{name: "a file", old: map[string]string{"t": "v\n1\n"}, mode: sdk.ModeOverwrite, rows: rows("3:a"), want: "error: it is a file"},
		{name: "overwrite", old: flat, mode: sdk.ModeOverwrite, rows: rows("3:a"), want: "3"},
		{name: "overwrite with nothing", old: flat, mode: sdk.ModeOverwrite, rows: rows(), want: ""},
		{name: "append nothing", old: flat, mode: sdk.ModeAppend, rows: rows(), want: "1"},
		{name: "no partitions", old: table, mode: sdk.ModeOverwritePartitions, by: by, rows: rows(), want: "1 2"},
		{name: "every partition", old: table, mode: sdk.ModeOverwrite, by: by, rows: rows("3:a", "4:b", "5"), want: "3 4 5"},
		{name: "a partition dropped", old: table, mode: sdk.ModeOverwrite, by: by, rows: rows("3:a"), want: "error: would drop the partition k=b"},
		{name: "another layout", old: table, mode: sdk.ModeAppend, rows: rows("3:a"), want: "error: partitioned by [k]"},
		{name: "other columns", old: map[string]string{"t/part-0.csv": "v,x\n1,a\n"}, mode: sdk.ModeAppend, rows: rows("3:a"), want: "error: lack the column x"},
		{name: "another format", old: map[string]string{"t/part-0.txt": "v,k\n"}, mode: sdk.ModeAppend, rows: rows("3:a"), want: "error: not a .csv file"},
		{name: "another spelling", old: map[string]string{"t/K=a%20b/part-0.csv": "v\n1\n"}, mode: sdk.ModeOverwritePartitions, by: by, rows: rows("3:a b"), want: "3"},
		{name: "a foreign file", old: map[string]string{"t/k=a/notes.csv": "v\n1\n"}, mode: sdk.ModeOverwriteAll, rows: rows("3:a"), want: "error: it holds t/k=a/notes.csv"},
		{name: "a hidden folder", old: map[string]string{"t/.git/HEAD": "x"}, mode: sdk.ModeOverwriteAll, rows: rows("3:a"), want: "error: it holds t/.git"},
		{name: "a hidden file", old: map[string]string{"t/.env": "x", "t/part-0.csv": "v\n1\n"}, mode: sdk.ModeOverwrite, rows: rows("3:a"), want: "3", stays: "t/.env"},
	} {
		for _, kind := range kinds {
			storage, dir := filetest.Folder(t, local.Plugin().Driver, c.old)
			before := tree(dir)
			err := write(output(newFaulty(storage, kind, 1<<40), "t", c.mode, c.by...), c.rows)
			got := values(storage, "t")
			if err != nil {
				if got = "error: " + err.Error(); !slices.Equal(tree(dir), before) || !sdk.IsPermanent(err) {
					t.Errorf("%s on %s: a refusal left %q, or is not permanent", c.name, kind, tree(dir))
				}
			}
			if !filetest.Matches(got, c.want) || len(leftovers(dir)) > 0 || c.stays != "" && !slices.Contains(tree(dir), c.stays) {
				t.Errorf("%s on %s: got %q in %q, want %q", c.name, kind, got, tree(dir), c.want)
			}
		}
	}
}

func TestAnEmptyResultKeepsItsSchemaUntilRowsCome(t *testing.T) {
	for _, by := range [][]string{nil, {"k"}} {
		storage, dir := scratch(t)
		must(t, write(output(storage, "t", sdk.ModeError, by...), rows(), rows()))
		if got := filetest.Show(filetest.Read(source, sdk.Scan{Target: sdk.Target{URL: "t", Storage: storage}})); got != "v string, k string\n" {
			t.Errorf("by %v: got %q", by, got)
		}
		must(t, write(output(storage, "t", sdk.ModeAppend, by...), rows(), rows("1:a")))
		if got := tree(dir); len(got) != 3+len(by) {
			t.Errorf("by %v: got %q, want one part", by, got)
		}
	}
}

func TestOnlyTheChosenAttemptIsPublished(t *testing.T) {
	storage, _ := scratch(t)
	o := output(storage, "t", sdk.ModeError)
	receipts, err := filetest.Stage(sink, &o, 0, rows("1:a"))
	must(t, err)
	_, err = sink.Write(t.Context(), sdk.Attempt{Output: o, Number: 1}, filetest.Batches(rows("2:a")))
	must(t, errors.Join(err, sink.Commit(t.Context(), o, receipts)))
	if got := values(storage, "t"); got != "1" {
		t.Errorf("got %q", got)
	}
}

func TestRacingRunsNeverMix(t *testing.T) {
	for _, kind := range kinds {
		for mode, want := range map[sdk.Mode]int{sdk.ModeError: 2, sdk.ModeOverwrite: 2, sdk.ModeAppend: 8} {
			plain, dir := scratch(t)
			var racers sync.WaitGroup
			var won atomic.Int64
			for i := range 4 {
				racers.Go(func() {
					row := rows(fmt.Sprint(i, ":a"))
					err := write(output(newFaulty(plain, kind, 1<<40), "t", mode), row, row)
					if err == nil {
						won.Add(1)
					} else if mode != sdk.ModeError {
						t.Errorf("%s on %s: %v", mode, kind, err)
					}
				})
			}
			racers.Wait()
			got := strings.Fields(values(plain, "t"))
			if len(got) != want || got[0] != got[1] || mode == sdk.ModeError && won.Load() != 1 || len(leftovers(dir)) > 0 {
				t.Errorf("%s on %s: %d runs succeeded and left %q in %q", mode, kind, won.Load(), got, tree(dir))
			}
		}
	}
}

func TestALinkedTargetStaysALink(t *testing.T) {
	storage, dir := filetest.Folder(t, local.Plugin().Driver, map[string]string{"real/part-0.csv": "v\n1\n"})
	must(t, os.Symlink("real", filepath.Join(dir, "t")))
	must(t, write(output(storage, "t", sdk.ModeOverwrite), rows("2:a")))
	if got := values(storage, "real"); got != "2" {
		t.Errorf("got %q in %q", got, tree(dir))
	}
}

func TestNoKeyIsChangedOrLeavesTheFolder(t *testing.T) {
	storage, dir := scratch(t)
	want := rows("a", "c:../../x", "d:/", "e:..", "f:50%", "g:%2F", "h:a=b\n", "i:__HIVE_DEFAULT_PARTITION__", "j: é ")
	must(t, write(output(storage, "deep/t", sdk.ModeError, "k"), want))
	for _, p := range tree(dir)[1:] {
		if !strings.HasPrefix(p, "deep/t") || strings.Count(p, "/") > 3 {
			t.Errorf("wrote %q", p)
		}
	}
	sorted := func(b *column.Batch, err error) []string {
		return slices.Sorted(strings.Lines(filetest.Show(b, err)))
	}
	if got := sorted(filetest.Read(source, sdk.Scan{Target: sdk.Target{URL: "deep/t", Storage: storage}})); !slices.Equal(got, sorted(want, nil)) {
		t.Errorf("got %q", got)
	}
}

func TestAnEmptyKeyIsRefused(t *testing.T) {
	storage, _ := scratch(t)
	err := write(output(storage, "t", sdk.ModeError, "k"), rows("1:a", "2:"))
	if !sdk.IsPermanent(err) || !strings.Contains(err.Error(), "nullif(k, '')") || values(storage, "t") != "" {
		t.Errorf("got %v, and the rows %q", err, values(storage, "t"))
	}
}

func TestManyKeysUnderLittleMemory(t *testing.T) {
	var pairs []string
	for i := range 20_000 {
		pairs = append(pairs, fmt.Sprintf("%d:k%d", i, i*7%40))
	}
	for memory, fewest := range map[int64]bool{1 << 30: true, 256 << 10: false} {
		storage, _ := scratch(t)
		o := output(storage, "t", sdk.ModeError, "k")
		receipts, err := filetest.Stage(sink, &o, memory, rows(pairs...))
		must(t, errors.Join(err, sink.Commit(t.Context(), o, receipts)))
		written, _ := files.List(t.Context(), o.Target)
		got, err := filetest.Read(source, sdk.Scan{Target: o.Target})
		if must(t, err); got.Len != len(pairs) || fewest != (len(written) == 40) {
			t.Fatalf("%d rows in %d files", got.Len, len(written))
		}
		for i, v := range column.Values[int64](got.Columns[0]) {
			if pair := fmt.Sprintf("%d:%s", v, got.Columns[1].Bytes(i)); pair != pairs[v] {
				t.Fatalf("got %s, want %s", pair, pairs[v])
			}
		}
	}
}

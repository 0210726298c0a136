package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// The test binary is all of these plugins.
var bundled = []sdk.Plugin{
	{Name: "count", Version: "1.2", Schemes: []string{"count"}, Source: counter{}, Sink: counter{}},
	{Name: "echo", Schemes: []string{"echo"}, Source: new(echo), Sink: new(echo)},
	{Name: "disk", Schemes: []string{"", "disk"}, Driver: disk{}},
	{Name: "bytes", Formats: []sdk.Format{
		{Name: "raw", Suffixes: []string{".raw", ".gz"}, AnyStorage: true, Source: rawFormat{}},
		{Name: "tar", Suffixes: []string{".tar.gz"}, AnyStorage: true, Source: rawFormat{}},
	}},
}

var numbers = arrow.NewSchema([]arrow.Field{column.Field("n", arrow.PrimitiveTypes.Int64)}, nil)

func numbersFrom(first, rows int) *column.Batch {
	b := column.NewBatch(numbers)
	b.Len = rows
	values := column.Extend[int64](b.Columns[0], rows)
	for i := range values {
		values[i] = int64(first + i)
	}
	return b
}

// counter reads and writes numbers, and goes wrong as its options say.
type counter struct{}

type counterOptions struct {
	Batches int    `option:"batches" default:"8"`
	Fault   string `option:"fault"`
	// Once is a file whose making uses the fault up.
	Once  string `option:"once"`
	Token string `option:"token,secret"`
}

const batchRows = 50_000

func (counter) Options() any { return new(counterOptions) }

var sentinels = map[string]error{
	"missing": fs.ErrNotExist, "exists": fs.ErrExist, "denied": fs.ErrPermission, "unsupported": errors.ErrUnsupported, "changed": sdk.ErrChanged,
}

func misbehave(ctx context.Context, target sdk.Target) error {
	if once := target.Options["once"]; once != "" && os.Mkdir(once, 0o700) != nil {
		return nil
	}
	switch fault := target.Options["fault"]; fault {
	case "":
	case "kill":
		fmt.Fprintln(os.Stderr, "last words")
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		<-ctx.Done()
	case "exit":
		os.Exit(0)
	case "freeze":
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
		<-ctx.Done()
	case "block":
		<-ctx.Done()
		return ctx.Err()
	case "slow":
		time.Sleep(700 * time.Millisecond)
	case "panic":
		_ = column.New(arrow.BinaryTypes.String).Bytes(5)
	case "leak":
		fmt.Println("logging in to", target.URL, "with", target.Options["token"])
		return sdk.Permanent(fmt.Errorf("%s refused %q", target.URL, target.Options["token"]))
	case "busy":
		return sdk.RetryAfter(errors.New("too many requests"), 30*time.Millisecond)
	case "flaky":
		return errors.New("connection reset")
	case "spawn":
		return exec.Command("sleep", "60").Start()
	default:
		return fmt.Errorf("table t: %w", sentinels[fault])
	}
	return nil
}

func (counter) Schema(ctx context.Context, target sdk.Target) (*arrow.Schema, error) {
	return numbers, misbehave(ctx, target)
}

// GetPartitions tells what it was given through the plan's State.
func (counter) GetPartitions(_ context.Context, scan sdk.Scan) (sdk.Plan, error) {
	inner := scan.Filters[0].Operands[0]
	return sdk.Plan{
		Partitions: []sdk.Partition{{Spec: []byte("a"), Rows: 1, Bytes: 2, Path: "\xff", Start: 3, Length: 4}},
		Filters:    []sdk.Pushdown{sdk.Exact}, Repeats: sdk.Unrepeatable, MaxConcurrency: 3,
		State: fmt.Appendf(nil, "%v %d %d %d %s %s %v", scan.Columns, scan.Limit, scan.MinPartitions, scan.Parallelism, inner.Column, inner.Op, column.Values[int64](inner.Values)),
	}, nil
}

func (counter) GetPreferredLocations(_ context.Context, _ sdk.Target, p sdk.Partition) ([]sdk.Location, error) {
	return []sdk.Location{{Host: string(p.Spec), Rack: p.Path}}, nil
}

func (counter) Release(_ context.Context, _ sdk.Target, state []byte) error {
	return sdk.Permanent(fmt.Errorf("released %s", state))
}

func (counter) Compute(ctx context.Context, task sdk.Task, out *sdk.Emitter) error {
	var o counterOptions
	if err := task.Options.Decode(&o); err != nil {
		return err
	}
	for i := range o.Batches {
		if i == 2 {
			if err := misbehave(ctx, task.Target); err != nil {
				return err
			}
		}
		out.Count(sdk.BytesRead, 10)
		if err := out.Emit(numbersFrom(i*batchRows, batchRows)); err != nil {
			return err
		}
	}
	return nil
}

func (counter) Check(context.Context, sdk.Output) error { return nil }
func (counter) Abort(context.Context, sdk.Output) error { return nil }

func (counter) Begin(_ context.Context, o sdk.Output) ([]byte, error) {
	return fmt.Appendf(nil, "%s %v %d %v", o.Mode, o.PartitionBy, o.Partitions, o.Run), nil
}

func (counter) Commit(_ context.Context, o sdk.Output, receipts [][]byte) error {
	return sdk.Permanent(fmt.Errorf("%s %s", o.State, receipts))
}

// Write is careless: it reports a failed stream only in its log.
func (counter) Write(ctx context.Context, a sdk.Attempt, batches iter.Seq2[*column.Batch, error]) ([]byte, error) {
	rows := 0
	for b, err := range batches {
		if err != nil {
			fmt.Println("the stream failed")
			break
		}
		if rows == 0 && a.Options["fault"] == "quit" {
			break
		} else if rows == 0 {
			if err := misbehave(ctx, a.Target); err != nil {
				return nil, err
			}
		}
		rows += b.Len
	}
	return fmt.Append(nil, rows), nil
}

// echo reads back the batches last written to a URL.
type echo struct{ counter }

var echoed sync.Map

func (echo) Write(_ context.Context, a sdk.Attempt, batches iter.Seq2[*column.Batch, error]) ([]byte, error) {
	all := column.NewBatch(a.Schema)
	for b, err := range batches {
		if err != nil {
			return nil, err
		}
		all.Append(b)
	}
	echoed.Store(a.URL, all)
	return nil, nil
}

func (echo) Compute(_ context.Context, task sdk.Task, out *sdk.Emitter) error {
	all, _ := echoed.LoadAndDelete(task.URL)
	return out.Emit(all.(*column.Batch))
}

// disk offers storage alone. If the option die names no folder yet, it makes
// one and dies half-way through a read.
type disk struct{ root sdk.Root }

func (disk) Options() any {
	return new(struct {
		Die string `option:"die"`
	})
}

func (disk) Open(_ context.Context, root sdk.Root) (sdk.Storage, error) { return disk{root}, nil }

func (disk) Stat(_ context.Context, path string) (sdk.FileInfo, error) {
	info, err := os.Stat(path)
	if err != nil {
		return sdk.FileInfo{}, err
	}
	return sdk.FileInfo{Path: path, IsDir: info.IsDir(), Size: info.Size()}, nil
}

func (d disk) List(ctx context.Context, folder string) (files []sdk.FileInfo, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		file, _ := d.Stat(ctx, filepath.Join(folder, entry.Name()))
		files = append(files, file)
	}
	return files, err
}

type dying struct{}

func (dying) Read([]byte) (int, error) {
	time.Sleep(50 * time.Millisecond)
	os.Exit(3)
	return 0, nil
}

func (d disk) Read(_ context.Context, file sdk.FileInfo, offset, length int64) (io.ReadCloser, error) {
	content, err := os.ReadFile(file.Path)
	if err != nil {
		return nil, err
	}
	rest := strings.NewReader(string(content[offset:]))
	if die := d.root.Options["die"]; die != "" && os.Mkdir(die, 0o700) == nil {
		return io.NopCloser(io.MultiReader(io.LimitReader(rest, length/2), dying{})), nil
	}
	return io.NopCloser(rest), nil
}

func (disk) Create(_ context.Context, path string, content io.Reader, exclusive bool) error {
	if _, err := os.Stat(path); exclusive && err == nil {
		return fs.ErrExist
	}
	all, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	return os.WriteFile(path, all, 0o600)
}

func (disk) Rename(_ context.Context, from, to string) error     { return os.Rename(from, to) }
func (disk) Delete(_ context.Context, path string, _ bool) error { return os.Remove(path) }

// rawFormat gives one row: the size of a file, as read. Like a parser, it takes
// any failure for a fault of the file.
type rawFormat struct{}

func (rawFormat) Options() any {
	return new(struct {
		Level int `option:"level"`
	})
}

func (rawFormat) Schema(context.Context, sdk.Target) (*arrow.Schema, error) { return numbers, nil }
func (rawFormat) GetPartitions(context.Context, sdk.Scan) (sdk.Plan, error) { return sdk.Plan{}, nil }

func (rawFormat) Compute(ctx context.Context, task sdk.Task, out *sdk.Emitter) error {
	_, _, path := sdk.SplitURL(task.URL)
	file, err := task.Storage.Stat(ctx, path)
	if err != nil {
		return err
	}
	content, err := task.Storage.Read(ctx, file, 0, file.Size)
	if err != nil {
		return err
	}
	defer content.Close()
	size, err := io.Copy(io.Discard, content)
	if err != nil {
		return sdk.Permanent(err)
	}
	return out.Emit(numbersFrom(int(size), 1))
}

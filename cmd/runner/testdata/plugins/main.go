// Command plugins is two outside plugins that misbehave on request. Its name picks which.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/plugins/local"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

func main() {
	if strings.HasSuffix(os.Args[0], "vault") {
		sdk.Serve(sdk.Plugin{Name: "vault", Schemes: []string{"vault"}, Driver: vault{}})
	}
	sdk.Serve(sdk.Plugin{Name: "flaky", Schemes: []string{"flaky"}, Source: flaky{}})
}

// dieIf kills the process if it can remove a file, and so once for each time that is made.
func dieIf(path string) {
	if os.Remove(path) == nil {
		die()
	}
}

func die() {
	fmt.Fprintln(os.Stderr, "last words")
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	select {}
}

// flaky counts from 0 in three partitions. Halfway through the second it does
// what its URL says: "once" dies if $KILL exists, "always" dies, and "stall" waits.
type flaky struct{}

const rowsEach = 100_000

var schema = arrow.NewSchema([]arrow.Field{column.Field("n", arrow.PrimitiveTypes.Int64)}, nil)

func (flaky) Schema(context.Context, sdk.Target) (*arrow.Schema, error) { return schema, nil }

func (flaky) GetPartitions(_ context.Context, scan sdk.Scan) (sdk.Plan, error) {
	plan := sdk.Plan{Partitions: []sdk.Partition{{Spec: []byte{0}}, {Spec: []byte{1}}, {Spec: []byte{2}}}}
	if strings.HasSuffix(scan.URL, "ordered") {
		plan.Repeats = sdk.SameOrder
	}
	return plan, nil
}

func (flaky) Compute(ctx context.Context, task sdk.Task, out *sdk.Emitter) error {
	b, first := column.NewBatch(schema), int64(task.Partition.Spec[0])*rowsEach
	for n := first; n < first+rowsEach; n++ {
		if column.Extend[int64](b.Columns[0], 1)[0], b.Len = n, b.Len+1; b.Len < 1000 {
			continue
		}
		if err := out.Emit(b); err != nil {
			return err
		}
		b.Reset()
		switch _, how, _ := sdk.SplitURL(task.URL); {
		case n+1 != rowsEach*3/2:
		case how == "always":
			die()
		case how == "stall":
			fmt.Fprintln(os.Stderr, "stalled in", os.Getpid())
			<-ctx.Done()
			return ctx.Err()
		default:
			dieIf(os.Getenv("KILL"))
		}
	}
	return nil
}

// vault offers Storage alone: the folder $VAULT, with no shortcut to its files.
// It dies within a read or a write if $KILL exists.
type vault struct{ sdk.Storage }

func (vault) Open(ctx context.Context, _ sdk.Root) (sdk.Storage, error) {
	storage, err := local.Plugin().Driver.Open(ctx, sdk.Root{WorkDir: os.Getenv("VAULT")})
	return vault{storage}, err
}

func outward(info sdk.FileInfo) sdk.FileInfo {
	info.Path, info.LocalPath = "/"+strings.TrimPrefix(info.Path, "./"), ""
	return info
}

func (v vault) Stat(ctx context.Context, path string) (sdk.FileInfo, error) {
	info, err := v.Storage.Stat(ctx, "."+path)
	return outward(info), err
}

func (v vault) List(ctx context.Context, folder string) ([]sdk.FileInfo, error) {
	infos, err := v.Storage.List(ctx, "."+folder)
	for i := range infos {
		infos[i] = outward(infos[i])
	}
	return infos, err
}

func (v vault) Read(ctx context.Context, file sdk.FileInfo, offset, length int64) (io.ReadCloser, error) {
	file.Path = "." + file.Path
	r, err := v.Storage.Read(ctx, file, offset, length)
	return struct {
		io.Reader
		io.Closer
	}{&mortal{Reader: r}, r}, err
}

func (v vault) Create(ctx context.Context, path string, content io.Reader, exclusive bool) error {
	return v.Storage.Create(ctx, "."+path, &mortal{Reader: content}, exclusive)
}

func (v vault) Rename(ctx context.Context, from, to string) error {
	return v.Storage.Rename(ctx, "."+from, "."+to)
}

func (v vault) Delete(ctx context.Context, path string, recursive bool) error {
	return v.Storage.Delete(ctx, "."+path, recursive)
}

type mortal struct {
	io.Reader
	passed int
}

func (m *mortal) Read(p []byte) (int, error) {
	if m.passed > 100_000 {
		dieIf(os.Getenv("KILL"))
	}
	n, err := m.Reader.Read(p[:min(len(p), 1<<16)])
	m.passed += n
	return n, err
}

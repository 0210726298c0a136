package local_test

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/headwater/headwater/internal/crashtest"
	"github.com/headwater/headwater/plugins/internal/swaptest"
	"github.com/headwater/headwater/plugins/local"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/sdktest"
)

func TestMain(m *testing.M) {
	crashtest.Serve(local.Plugin())
	os.Exit(m.Run())
}

func open(t *testing.T) (sdk.Storage, string) {
	dir := t.TempDir()
	storage, err := local.Plugin().Driver.Open(t.Context(), sdk.Root{WorkDir: dir})
	if err != nil {
		t.Fatal(err)
	}
	return storage, dir
}

func TestConformance(t *testing.T) {
	storage, dir := open(t)
	for _, folder := range []string{".", dir} {
		if err := sdktest.TestStorage(t.Context(), storage, folder); err != nil {
			t.Error(err)
		}
	}
}

func TestAReplacedFolderStaysPrivate(t *testing.T) {
	storage, dir := open(t)
	err := errors.Join(os.Mkdir(filepath.Join(dir, "new"), 0o755), os.Mkdir(filepath.Join(dir, "old"), 0o700),
		storage.(sdk.Exchanger).Exchange(t.Context(), "new", "old"))
	if info, statErr := os.Stat(filepath.Join(dir, "old")); err != nil || statErr != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("got %v, %v, %v", info, err, statErr)
	}
}

func TestAPipeIsRefusedWithoutBlocking(t *testing.T) {
	storage, dir := open(t)
	if err := syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	entries, err := storage.List(t.Context(), ".")
	if err != nil || len(entries) != 1 {
		t.Fatal(entries, err)
	}
	_, statErr := storage.Stat(t.Context(), "pipe")
	_, readErr := storage.Read(t.Context(), entries[0], 0, 1)
	if !errors.Is(statErr, errors.ErrUnsupported) || !errors.Is(readErr, errors.ErrUnsupported) {
		t.Errorf("Stat: %v; Read: %v", statErr, readErr)
	}
}

func TestStoppedRuns(t *testing.T) {
	runner, err := swaptest.Build(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	storage, dir := open(t)
	crashtest.Suite{
		Runner: string(runner), Plugin: "local", URL: dir, Storage: storage, Stride: 7,
		Atomic: []sdk.Mode{sdk.ModeError, sdk.ModeOverwrite, sdk.ModeOverwriteAll},
	}.Run(t)
}

package scratch

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func path(t *testing.T, f *Folder) string {
	t.Helper()
	dir, err := f.Path()
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "file"), nil, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestSweepTakesOnlyWhatACrashLeft(t *testing.T) {
	parent := filepath.Join(t.TempDir(), "[not a glob]")
	stays := map[string]bool{filepath.Join(parent, "headwater-spark-notes"): true}
	if err := os.MkdirAll(filepath.Join(parent, "headwater-spark-notes"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, kind := range kinds {
		living, crashed := &Folder{Parent: parent, Kind: kind}, &Folder{Parent: parent, Kind: kind}
		t.Cleanup(func() { _ = living.Remove() })
		stays[path(t, living)], stays[path(t, crashed)] = true, false
		crashed.locked.Close()
	}
	Sweep(parent)
	for dir, want := range stays {
		if _, err := os.Stat(dir); want != (err == nil) {
			t.Errorf("%s: got %v", dir, err)
		}
	}
}

func TestADeletedFolderIsMadeAgain(t *testing.T) {
	f := &Folder{Parent: t.TempDir(), Kind: Spill}
	if err := os.RemoveAll(path(t, f)); err != nil {
		t.Fatal(err)
	}
	path(t, f)
	if err := f.Remove(); err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(f.Parent); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestFilesAreCreatedWhileTheFolderIsDeleted(t *testing.T) {
	f := &Folder{Parent: t.TempDir(), Kind: Spill}
	var cleaner sync.WaitGroup
	t.Cleanup(func() { cleaner.Wait(); _ = f.Remove() })
	cleaner.Go(func() {
		for t.Context().Err() == nil {
			folders, _ := os.ReadDir(f.Parent)
			for _, folder := range folders {
				_ = os.RemoveAll(filepath.Join(f.Parent, folder.Name()))
			}
		}
	})
	for range 3000 {
		file, err := f.Create("block-")
		if err != nil {
			t.Fatal(err)
		}
		file.Close()
	}
}

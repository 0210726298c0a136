package local

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// A disk is what a loss of power is sure to keep: each file and folder, by its
// inode, as it was when last synced.
type disk struct {
	sizes   map[uint64]int64
	entries map[uint64]map[string]uint64
}

func inode(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

func (d disk) sync(f *os.File) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	d.sizes[inode(info)], d.entries[inode(info)] = info.Size(), map[string]uint64{}
	entries, _ := os.ReadDir(f.Name())
	for _, entry := range entries {
		child, err := entry.Info()
		if err != nil {
			return err
		}
		d.entries[inode(info)][entry.Name()] = inode(child)
	}
	return nil
}

func TestEachCallIsDurableWhenItReturns(t *testing.T) {
	d := disk{map[uint64]int64{}, map[uint64]map[string]uint64{}}
	defer func(old func(*os.File) error) { syncFile = old }(syncFile)
	s, ctx := &storage{workDir: t.TempDir()}, t.Context()
	syncFile = func(f *os.File) error {
		if info, _ := f.Stat(); !info.IsDir() {
			if _, err := os.Stat(f.Name()); err != nil || filepath.Base(f.Name())[0] != '.' {
				return errors.New("a file got its name before it was synced")
			}
		}
		return d.sync(f)
	}
	root, err := os.Stat(s.workDir)
	// keeps checks that the disk has a file of that size, or none if it is 0.
	keeps := func(err error, p string, size int64) {
		t.Helper()
		at := inode(root)
		for name := range strings.SplitSeq(p, "/") {
			at = d.entries[at][name]
		}
		if err != nil || d.sizes[at] != size {
			t.Fatalf("after the error %v, the disk has %d bytes of %s, want %d", err, d.sizes[at], p, size)
		}
	}
	keeps(err, "a", 0)
	keeps(s.Create(ctx, "a/b/f", strings.NewReader("one"), true), "a/b/f", 3)
	keeps(s.Create(ctx, "a/b/f", strings.NewReader("three"), false), "a/b/f", 5)
	keeps(s.Rename(ctx, "a/b/f", "a/out/k=1/f"), "a/out/k=1/f", 5)
	keeps(s.Rename(ctx, "a/out", "x/t"), "x/t/k=1/f", 5)
	keeps(s.Create(ctx, "a/out/g", strings.NewReader("four"), false), "a/out/g", 4)
	keeps(s.Exchange(ctx, "a/out", "x/t"), "x/t/g", 4)
	keeps(s.Delete(ctx, "x/t/g", false), "x/t/g", 0)
}

package sdktest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"testing/iotest"

	"github.com/headwater/headwater/sdk"
)

// TestStorage checks that a Storage keeps the promises of [sdk.Storage], and of
// the optional interfaces that it implements. It works in a new folder within
// the given one, which it removes, and returns every violation that it finds.
//
//	if err := sdktest.TestStorage(t.Context(), storage, "/scratch"); err != nil {
//		t.Fatal(err)
//	}
func TestStorage(ctx context.Context, storage sdk.Storage, folder string) error {
	root := path.Join(folder, fmt.Sprintf("sdktest-%016x", rand.Uint64()))
	var violations []error
	for _, c := range []struct {
		name  string
		check func(*storageCheck)
	}{
		{"missing paths", (*storageCheck).missing},
		{"stat and list", (*storageCheck).listing},
		{"names", (*storageCheck).names},
		{"read", (*storageCheck).ranges},
		{"changed files", (*storageCheck).changes},
		{"failed create", (*storageCheck).failedCreate},
		{"exclusive create", (*storageCheck).exclusive},
		{"rename a file", (*storageCheck).renameFile},
		{"rename a folder", (*storageCheck).renameFolder},
		{"exchange", (*storageCheck).exchange},
		{"delete", (*storageCheck).deletion},
	} {
		s := &storageCheck{ctx: ctx, Storage: storage, root: path.Join(root, strings.ReplaceAll(c.name, " ", "-"))}
		c.check(s)
		for _, err := range s.violations {
			violations = append(violations, fmt.Errorf("%s: %w", c.name, err))
		}
	}
	return errors.Join(append(violations, storage.Delete(ctx, root, true))...)
}

// A storageCheck is one group of checks, in a folder of its own.
type storageCheck struct {
	sdk.Storage
	ctx        context.Context
	root       string
	violations []error
}

func (s *storageCheck) at(name string) string { return path.Join(s.root, name) }

func (s *storageCheck) violate(format string, args ...any) {
	s.violations = append(s.violations, fmt.Errorf(format, args...))
}

// expect reports whether err is want, which may be nil.
func (s *storageCheck) expect(call string, err, want error) bool {
	if !errors.Is(err, want) {
		s.violate("%s gave the error %s, want %s", call, fmt.Sprint(err), fmt.Sprint(want))
	}
	return errors.Is(err, want)
}

// put makes files that hold their own names.
func (s *storageCheck) put(names ...string) {
	for _, name := range names {
		s.write(name, name)
	}
}

func (s *storageCheck) write(name, content string) sdk.FileInfo {
	s.expect("Create "+name, s.Create(s.ctx, s.at(name), strings.NewReader(content), false), nil)
	info, err := s.Stat(s.ctx, s.at(name))
	s.expect("Stat "+name, err, nil)
	return info
}

func (s *storageCheck) read(file sdk.FileInfo, offset, length int64) ([]byte, error) {
	r, err := s.Read(s.ctx, file, offset, length)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(r)
	return data, errors.Join(err, r.Close())
}

func (s *storageCheck) holds(name, want string) {
	info, err := s.Stat(s.ctx, s.at(name))
	if !s.expect("Stat "+name, err, nil) {
		return
	}
	if got, err := s.read(info, 0, info.Size); s.expect("Read "+name, err, nil) && string(got) != want {
		s.violate("%s holds %.40q, want %.40q", name, got, want)
	}
}

func (s *storageCheck) lacks(name string) {
	_, err := s.Stat(s.ctx, s.at(name))
	s.expect("Stat "+name, err, fs.ErrNotExist)
}

// lists checks a folder's entries, of which folders end with a slash.
func (s *storageCheck) lists(folder string, want ...string) []sdk.FileInfo {
	entries, err := s.List(s.ctx, s.at(folder))
	var got []string
	for _, e := range entries {
		name := strings.TrimPrefix(e.Path, s.at(folder)+"/")
		if e.IsDir {
			name += "/"
		}
		got = append(got, name)
	}
	if s.expect("List "+folder, err, nil) && !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		s.violate("List %s gave %q, want %q", folder, got, want)
	}
	return entries
}

func (s *storageCheck) missing() {
	s.put("abc")
	s.lacks("a")
	s.lacks("a/b")
	s.lacks("abc/d")
	_, err := s.List(s.ctx, s.at("a"))
	s.expect("List of a missing folder", err, fs.ErrNotExist)
	s.expect("Rename of a missing file", s.Rename(s.ctx, s.at("a"), s.at("b")), fs.ErrNotExist)
	s.expect("Delete of a missing file", s.Delete(s.ctx, s.at("a"), false), nil)
	s.expect("Delete of a missing folder", s.Delete(s.ctx, s.at("a"), true), nil)
	s.lists(".", "abc")
}

func (s *storageCheck) listing() {
	s.put("a", "b/c", "b/d/e", "bb", "_f", ".g")
	s.write("empty", "")
	s.holds("empty", "")
	s.lists("b", "c", "d/")
	for _, entry := range s.lists(".", "a", "b/", "bb", "_f", ".g", "empty") {
		info, err := s.Stat(s.ctx, entry.Path)
		if s.expect("Stat "+entry.Path, err, nil) && (info.Path != entry.Path || info.IsDir != entry.IsDir || !info.IsDir && info != entry) {
			s.violate("Stat gave %+v, but List %+v", info, entry)
		}
		if entry.LocalPath != "" && !entry.IsDir {
			if local, err := os.Stat(entry.LocalPath); err != nil || sdk.LocalVersion(local) != entry.Version {
				s.violate("the Version of %s is not the LocalVersion of its LocalPath", entry.Path)
			}
		}
	}
}

func (s *storageCheck) names() {
	names := []string{"a b", "a+b", "a%20b", "k=2024-01-01 00%3A00", "a*", "[a]", "{a,b}", "a?#&", "日本語"}
	for _, name := range names {
		s.put("files/"+name, "folders/"+name+"/f")
		s.holds("files/"+name, "files/"+name)
		s.lists("folders/"+name, "f")
		s.expect("Rename "+name, s.Rename(s.ctx, s.at("files/"+name), s.at("moved/"+name)), nil)
	}
	s.lists("moved", names...)
}

func (s *storageCheck) ranges() {
	const block, size = 1 << 20, 3<<20 + 17
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	s.expect("Create", s.Create(s.ctx, s.at("f"), iotest.HalfReader(bytes.NewReader(content)), false), nil)
	info, err := s.Stat(s.ctx, s.at("f"))
	if !s.expect("Stat", err, nil) || info.Size != size {
		s.violate("a file of %d bytes has the Size %d", size, info.Size)
		return
	}
	ranges := [][2]int64{{0, size}, {block + 1000, 100}, {10_000, 100}, {block - 1, 2}, {size - 1, 1}, {0, 1}, {5, 0}, {size, 0}, {block, 2 * block}}
	errs := make([]error, len(ranges))
	var readers sync.WaitGroup
	for i, r := range ranges {
		readers.Go(func() {
			var got []byte
			if got, errs[i] = s.read(info, r[0], r[1]); errs[i] == nil && !bytes.Equal(got, content[r[0]:r[0]+r[1]]) {
				errs[i] = fmt.Errorf("got %d bytes that are not those written", len(got))
			}
		})
	}
	readers.Wait()
	for i, r := range ranges {
		s.expect(fmt.Sprintf("Read of %d bytes at %d", r[1], r[0]), errs[i], nil)
	}
	s.blocks(info)
}

func (s *storageCheck) blocks(file sdk.FileInfo) {
	locator, ok := s.Storage.(sdk.BlockLocator)
	if !ok {
		return
	}
	blocks, err := locator.BlockLocations(s.ctx, file)
	if errors.Is(err, errors.ErrUnsupported) || !s.expect("BlockLocations", err, nil) || len(blocks) == 0 {
		return
	}
	var end int64
	for _, b := range blocks {
		if b.Offset != end {
			s.violate("a block starts at %d, but the one before it ends at %d", b.Offset, end)
		}
		end = b.Offset + b.Length
	}
	if end != file.Size {
		s.violate("the blocks end at %d in a file of %d bytes", end, file.Size)
	}
}

func (s *storageCheck) changes() {
	old := s.write("f", "before")
	if now := s.write("f", "after!"); now.Version == old.Version {
		s.violate("the Version stayed %q when the content changed", now.Version)
	}
	s.holds("f", "after!")
	_, err := s.read(old, 0, old.Size)
	s.expect("Read of a replaced file", err, sdk.ErrChanged)
	s.expect("Delete", s.Delete(s.ctx, s.at("f"), false), nil)
	if _, err := s.read(old, 0, old.Size); !errors.Is(err, sdk.ErrChanged) {
		s.expect("Read of a deleted file", err, fs.ErrNotExist)
	}
}

func (s *storageCheck) failedCreate() {
	s.put("other")
	for _, exclusive := range []bool{false, true} {
		// A client may take this error for the end of a short last part.
		content := io.MultiReader(bytes.NewReader(make([]byte, 100_000)), iotest.ErrReader(io.ErrUnexpectedEOF))
		if s.Create(s.ctx, s.at("f"), content, exclusive) == nil {
			s.violate("Create succeeded although its content failed")
		}
		s.lists(".", "other")
	}
}

func (s *storageCheck) exclusive() {
	errs := make([]error, 8)
	var racers sync.WaitGroup
	for i := range errs {
		racers.Go(func() { errs[i] = s.Create(s.ctx, s.at("new/f"), strings.NewReader(fmt.Sprint(i)), true) })
	}
	racers.Wait()
	winner := slices.Index(errs, nil)
	for i, err := range errs {
		if i != winner {
			s.expect("a Create that lost the race", err, fs.ErrExist)
		}
	}
	s.expect("Create of an existing file", s.Create(s.ctx, s.at("new/f"), strings.NewReader("late"), true), fs.ErrExist)
	s.holds("new/f", fmt.Sprint(winner))
	s.lists("new", "f")
}

func (s *storageCheck) renameFile() {
	s.put("a", "b")
	s.expect("Rename onto a file", s.Rename(s.ctx, s.at("a"), s.at("b")), fs.ErrExist)
	s.holds("b", "b")
	s.expect("Rename into new folders", s.Rename(s.ctx, s.at("a"), s.at("x/y/a")), nil)
	s.holds("x/y/a", "a")
	s.lacks("a")
}

func (s *storageCheck) renameFolder() {
	s.put("a/f", "a/b/g", "taken/h")
	if err := s.Rename(s.ctx, s.at("a"), s.at("taken")); !errors.Is(err, errors.ErrUnsupported) {
		s.expect("Rename onto a folder", err, fs.ErrExist)
	}
	s.lists("taken", "h")
	now := "x/a"
	if err := s.Rename(s.ctx, s.at("a"), s.at(now)); errors.Is(err, errors.ErrUnsupported) {
		s.lacks(now)
		now = "a"
	} else if s.expect("Rename", err, nil) {
		s.lacks("a")
	}
	s.lists(now, "f", "b/")
	s.holds(now+"/b/g", "a/b/g")
}

func (s *storageCheck) exchange() {
	e, ok := s.Storage.(sdk.Exchanger)
	if !ok {
		return
	}
	s.put("a/f", "b/g")
	inA, inB := "f", "g"
	if err := e.Exchange(s.ctx, s.at("a"), s.at("b")); !errors.Is(err, errors.ErrUnsupported) && s.expect("Exchange", err, nil) {
		inA, inB = inB, inA
	}
	s.lists("a", inA)
	s.lists("b", inB)
}

func (s *storageCheck) deletion() {
	s.put("a/f", "a/b/g", "a/c/h", "ab")
	s.expect("Delete of a folder that holds files", s.Delete(s.ctx, s.at("a"), false), fs.ErrExist)
	s.expect("Delete of a file", s.Delete(s.ctx, s.at("a/c/h"), false), nil)
	s.expect("Delete of an empty folder", s.Delete(s.ctx, s.at("a/c"), false), nil)
	s.lists("a", "f", "b/")
	s.expect("recursive Delete", s.Delete(s.ctx, s.at("a"), true), nil)
	s.lists(".", "ab")
}

package files

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/seal"
	"github.com/headwater/headwater/sdk"
)

// A witness is a Storage that holds one journal, and every other file that it
// is asked about. It changes nothing, and fails the test if asked to change what is not the table's.
type witness struct {
	t       *testing.T
	journal []byte
	mu      sync.Mutex
	changes int
}

var (
	tableFile   = regexp.MustCompile(`^(?s)p/t/([^./=][^/]*=[^/]*/)*(part-[^/]*|[._][^/]*)$`)
	tableFolder = regexp.MustCompile(`^(?s)p/t(/[^./=][^/]*=[^/]*)+$`)
	stagedFile  = regexp.MustCompile(`^(?s)p/(t/)?\.headwater-[^/]*/.+$`)
)

func (w *witness) change(p string, allowed ...*regexp.Regexp) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.changes++
	for _, pattern := range allowed {
		if p == path.Clean(p) && pattern.MatchString(p) {
			return nil
		}
	}
	w.t.Errorf("%q would be changed", p)
	return nil
}

func (w *witness) Stat(_ context.Context, p string) (sdk.FileInfo, error) {
	return sdk.FileInfo{Path: p, Size: int64(len(w.journal))}, nil
}

func (w *witness) List(context.Context, string) ([]sdk.FileInfo, error) { return nil, fs.ErrNotExist }

func (w *witness) Read(context.Context, sdk.FileInfo, int64, int64) (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(w.journal)), nil
}

func (w *witness) Create(_ context.Context, p string, _ io.Reader, _ bool) error {
	return w.change(p, tableFile)
}

func (w *witness) Rename(_ context.Context, from, to string) error {
	_ = w.change(from, stagedFile)
	return w.change(to, tableFile)
}

func (w *witness) Delete(_ context.Context, p string, recursive bool) error {
	if recursive {
		return w.change(p)
	}
	return w.change(p, tableFile, tableFolder)
}

// adopt has a run take over content as the journal of p/t, and returns how many changes that made.
func adopt(t *testing.T, content []byte) int {
	w := &witness{t: t, journal: content}
	j := &job{Output: sdk.Output{Target: sdk.Target{URL: "p/t", Storage: w}}, target: "p/t"}
	c, err := j.readClaim(t.Context(), j.journalPath())
	if err != nil {
		t.Fatal(err)
	}
	if !c.isDamaged() {
		_ = j.adoptJournal(t.Context(), c)
	}
	return w.changes
}

func soundJournal() *claim {
	return &claim{
		Owner: owner{"m", 1, "r"}, Time: time.Unix(1, 0), Staging: "../.headwater-t.m-1-r",
		Moves: []part{{"attempt-0-0-0", "k=a/part-1", 2}}, Deletes: []string{"k=b/part-0", "._SUCCESS.crc"},
	}
}

// FuzzClaim covers locks too, which are journals without steps. Each input is
// also sealed, or the checksum would turn nearly all away.
func FuzzClaim(f *testing.F) {
	sound := string(encode(soundJournal()))
	f.Add([]byte(sound))
	for _, old := range []string{"../.headwater-t.m-1-r", "attempt-0-0-0", `"k=a/part-1`, "k=b/part-0"} {
		for _, bad := range []string{"", ".", "..", "../../part-0", "/part-0", "k=a/../../part-0", ".git/part-0", "notes/part-0", "k=a/sums.crc", "../.headwater-x/../../m-1-r"} {
			f.Add([]byte(strings.Replace(sound, old, old[:strings.Count(old, `"`)]+bad, 1)))
		}
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		adopt(t, line)
		adopt(t, seal.Line(line))
	})
}

func TestOnlyAnIntactJournalIsFollowed(t *testing.T) {
	content := seal.Line(encode(soundJournal()))
	if adopt(t, content) == 0 {
		t.Error("a sound journal changed nothing")
	}
	for i := range content {
		flipped := bytes.Clone(content)
		flipped[i] ^= 1
		if adopt(t, flipped)+adopt(t, content[:i]) > 0 {
			t.Errorf("a journal that is damaged at byte %d was followed", i)
		}
	}
	another := soundJournal()
	another.Staging = "../.headwater-u.m-2-s"
	if adopt(t, seal.Line(encode(another))) > 0 {
		t.Error("a journal took the files of another run")
	}
}

package files_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/headwater/headwater/plugins/local"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/files"
	"github.com/headwater/headwater/sdk/files/internal/filetest"
)

// A hooked storage calls before ahead of each List and Delete.
type hooked struct {
	sdk.Storage
	before func(call, p string)
}

func (h hooked) List(ctx context.Context, p string) ([]sdk.FileInfo, error) {
	h.before("List", p)
	return h.Storage.List(ctx, p)
}

func (h hooked) Delete(ctx context.Context, p string, recursive bool) error {
	h.before("Delete", p)
	return h.Storage.Delete(ctx, p, recursive)
}

// abandon leaves the lock and the journal of an ended run that appends 3 and 4 to t.
func abandon(t *testing.T, storage sdk.Storage) {
	o := output(storage, "t", sdk.ModeAppend, "k")
	receipts, err := filetest.Stage(sink, &o, 0, rows("3:a"), rows("4:b"))
	must(t, err)
	o.Storage = newFaulty(storage, "local", 2)
	_ = sink.Commit(t.Context(), o, receipts)
	end(o)
	for _, claim := range []string{"t/_headwater_lock", "t/_headwater_journal"} {
		_, err := storage.Stat(t.Context(), claim)
		must(t, err)
	}
}

func oldTable(t *testing.T) (sdk.Storage, string) {
	return filetest.Folder(t, local.Plugin().Driver, map[string]string{"t/k=a/part-0.csv": "v\n1\n", "t/k=b/part-0.csv": "v\n2\n"})
}

func TestOnlyOneRunEvictsAnAbandonedLock(t *testing.T) {
	storage, dir := oldTable(t)
	abandon(t, storage)
	// The second run comes when the first has seen the lock to be abandoned, and is about to delete it.
	second := sync.OnceFunc(func() {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		o := output(storage, "t", sdk.ModeAppend, "k")
		defer end(o)
		o.Schema = rows().Schema
		if _, err := sink.Begin(ctx, o); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the second run did not wait, but gave %v", err)
		}
	})
	must(t, write(output(hooked{storage, func(call, p string) {
		if call == "Delete" && p == "t/_headwater_lock" {
			second()
		}
	}}, "t", sdk.ModeAppend, "k"), rows("9:z")))
	if got := values(storage, "t"); got != "1 2 3 4 9" || len(leftovers(dir)) > 0 {
		t.Errorf("got %q in %q", got, tree(dir))
	}
}

func TestRecoveryCanItselfBeStopped(t *testing.T) {
	for steps, more := int64(1), true; more; steps++ {
		storage, dir := scratch(t)
		must(t, write(output(storage, "t", sdk.ModeError, "k"), rows("1:a", "2:b")))
		abandon(t, storage)
		stopping := newFaulty(storage, "local", steps)
		_ = write(output(stopping, "t", sdk.ModeError, "k"), rows("8:y")) // which is refused at best
		more = stopping.steps.Load() <= 0
		must(t, write(output(storage, "t", sdk.ModeAppend, "k"), rows("9:z")))
		if got := values(storage, "t"); got != "1 2 3 4 9" || len(leftovers(dir)) > 0 {
			t.Fatalf("after %d steps: got %q in %q", steps, got, tree(dir))
		}
	}
}

func TestARunThatLostItsLockCommitsNothing(t *testing.T) {
	storage, dir := oldTable(t)
	o := output(storage, "t", sdk.ModeOverwritePartitions, "k")
	receipts, err := filetest.Stage(sink, &o, 0, rows("3:a"))
	must(t, err)
	o.Storage = hooked{storage, func(_, p string) {
		if p == "t/k=a" {
			_ = os.Remove(filepath.Join(dir, "t/_headwater_lock"))
		}
	}}
	if err := sink.Commit(t.Context(), o, receipts); err == nil || values(storage, "t") != "1 2" {
		t.Errorf("got %v, and the rows %q", err, values(storage, "t"))
	}
}

func TestAJournalWhoseFilesAreGoneIsDropped(t *testing.T) {
	storage, dir := oldTable(t)
	abandon(t, storage)
	staged, _ := filepath.Glob(filepath.Join(dir, "t/.headwater-*/attempt-*"))
	must(t, os.Remove(staged[0]))
	must(t, write(output(storage, "t", sdk.ModeAppend, "k"), rows("9:z")))
	if got := values(storage, "t"); got != "1 2 9" || len(leftovers(dir)) > 0 {
		t.Errorf("got %q in %q", got, tree(dir))
	}
}

func TestADamagedJournalIsNotFollowed(t *testing.T) {
	t.Parallel()
	storage, dir := oldTable(t)
	abandon(t, storage)
	journal := filepath.Join(dir, "t/_headwater_journal")
	content, err := os.ReadFile(journal)
	must(t, errors.Join(err, os.WriteFile(journal, []byte(strings.Replace(string(content), "Moves", "Mover", 1)), 0o600)))
	err = write(output(storage, "t", sdk.ModeAppend, "k"), rows("9:z"))
	if staged, _ := filepath.Glob(filepath.Join(dir, "t/.headwater-*/attempt-*")); len(staged) != 2 || err == nil || !strings.Contains(err.Error(), "is damaged") {
		t.Errorf("got %v, and %q", err, tree(dir))
	}
}

// A commit that was given up on may still be under way while the staging is removed.
func TestALateExchangePublishesNoHalfOfAnOutput(t *testing.T) {
	storage, dir := oldTable(t)
	o := output(storage, "t", sdk.ModeOverwriteAll, "k")
	receipts, err := filetest.Stage(sink, &o, 0, rows("3:a"), rows("4:b"))
	must(t, err)
	aborting := o
	o.Storage = lateExchange{storage, func(exchange func()) {
		aborting.Storage = hooked{storage, func(call, p string) {
			if half, _ := filepath.Glob(filepath.Join(dir, p, "output/k=a")); call == "Delete" && len(half) > 0 {
				must(t, os.RemoveAll(half[0]))
				exchange()
			}
		}}
		must(t, sink.Abort(t.Context(), aborting))
	}}
	if err := sink.Commit(t.Context(), o, receipts); err == nil || values(storage, "t") != "1 2" {
		t.Errorf("got %v, and the rows %q", err, values(storage, "t"))
	}
}

type lateExchange struct {
	sdk.Storage
	delay func(exchange func())
}

func (l lateExchange) Exchange(ctx context.Context, a, b string) (err error) {
	l.delay(func() { err = l.Storage.(sdk.Exchanger).Exchange(ctx, a, b) })
	return err
}

func TestLinksToFoldersOutliveCleaningUp(t *testing.T) {
	storage, dir := filetest.Folder(t, local.Plugin().Driver, map[string]string{"real/k=b/part-0.csv": "v\n2\n", "far/part-0.csv": "v\n1\n"})
	must(t, errors.Join(os.Symlink("real", filepath.Join(dir, "t")), os.Symlink("../far", filepath.Join(dir, "real/k=a"))))
	abandon(t, storage)
	must(t, write(output(storage, "t", sdk.ModeOverwritePartitions, "k"), rows("9:a")))
	if got := values(storage, "t") + ", " + values(storage, "real"); got != "2 4 9, 2 4 9" {
		t.Errorf("got %q in %q", got, tree(dir))
	}
}

func TestACommitWithinAListingIsNoticed(t *testing.T) {
	// The table has no _SUCCESS yet, and the second URL is below it.
	for _, url := range []string{"t", "t/p=1"} {
		storage, _ := filetest.Folder(t, local.Plugin().Driver, map[string]string{"t/p=1/k=a/part-0.csv": "v\n1\n", "t/p=1/k=b/part-0.csv": "v\n2\n"})
		commit := sync.OnceFunc(func() {
			b := rows("3:a", "4:b", "5:c")
			must(t, write(output(storage, "t/p=1", sdk.ModeOverwritePartitions, "k"), b))
			must(t, storage.Rename(t.Context(), "t/p=1/_SUCCESS", "t/_SUCCESS"))
		})
		listed, err := files.List(t.Context(), sdk.Target{URL: url, Storage: hooked{storage, func(_, p string) {
			if strings.Contains(p, "k=") {
				commit()
			}
		}}})
		if err != nil || len(listed) != 3 {
			t.Errorf("%s: got %d of the 3 new files, and the error %v", url, len(listed), err)
		}
	}
}

func TestANameThatAJournalCannotHoldIsRefused(t *testing.T) {
	storage, dir := oldTable(t)
	if err := os.WriteFile(filepath.Join(dir, "t/k=a/part-\xe9.csv"), []byte("v\n0\n"), 0o600); err != nil {
		t.Skip("this file system takes only UTF-8")
	}
	err := write(output(storage, "t", sdk.ModeOverwritePartitions, "k"), rows("3:a"))
	if !sdk.IsPermanent(err) || values(storage, "t") != "0 1 2" {
		t.Errorf("got %v, and the rows %q", err, values(storage, "t"))
	}
}

func TestRowsAreStagedAsPrivatelyAsTheirTarget(t *testing.T) {
	for _, mode := range sdk.Modes[1:] {
		storage, dir := oldTable(t)
		o := output(storage, "t", mode, "k")
		_, err := filetest.Stage(sink, &o, 0, rows("3:a", "4:b"))
		if staged, _ := filepath.Glob(filepath.Join(dir, "t/*/attempt-*")); err != nil || len(staged) != 2 {
			t.Errorf("%s: got %v, and %q", mode, err, tree(dir))
		}
	}
}

func TestAnExchangeSparesTheRowsOfARunThatHasJustBegun(t *testing.T) {
	storage, dir := oldTable(t)
	var appending sync.WaitGroup
	staged := make(chan struct{})
	must(t, write(output(lateExchange{storage, func(exchange func()) {
		o := output(storage, "t", sdk.ModeAppend, "k")
		// The lock is hidden from its first look, as if taken just after.
		o.Storage = lockless{storage}
		appending.Go(func() {
			defer end(o)
			receipts, err := filetest.Stage(sink, &o, 0, rows("9:z"))
			close(staged)
			if err := errors.Join(err, sink.Commit(t.Context(), o, receipts)); err != nil {
				t.Error(err)
			}
		})
		select {
		case <-staged:
		case <-time.After(100 * time.Millisecond):
		}
		exchange()
	}}, "t", sdk.ModeOverwriteAll, "k"), rows("3:a")))
	if appending.Wait(); values(storage, "t") != "3 9" || len(leftovers(dir)) > 0 {
		t.Errorf("got %q in %q", values(storage, "t"), tree(dir))
	}
}

type lockless struct{ sdk.Storage }

func (l lockless) List(ctx context.Context, folder string) ([]sdk.FileInfo, error) {
	entries, err := l.Storage.List(ctx, folder)
	return slices.DeleteFunc(entries, func(e sdk.FileInfo) bool { return strings.HasSuffix(e.Path, "_lock") }), err
}

package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/sdk"
)

// A part is a file of the output: From in the staging, To in the target.
type part struct {
	From, To string
	Size     int64
}

// commit publishes the parts. Wherever it stops, another call carries on.
func (j *job) commit(ctx context.Context, parts []part) error {
	done, err := j.resume(ctx)
	if err != nil {
		return err
	}
	if !done {
		if len(parts) == 0 {
			placeholder, err := j.writePlaceholder(ctx)
			if err != nil {
				return err
			}
			parts = []part{placeholder}
		}
		// The name holds the run's ID, and with no journal left the rest have arrived too.
		if _, err := j.Storage.Stat(ctx, path.Join(j.target, parts[0].To)); errors.Is(err, fs.ErrNotExist) {
			if err := j.publish(ctx, parts); err != nil {
				return errors.Join(err, j.unlock(context.WithoutCancel(ctx)))
			}
		} else if err != nil {
			return err
		}
	}
	// The output is in place, so the run has succeeded. A later run sweeps what is left.
	j.Made = nil
	_ = j.discard(context.WithoutCancel(ctx))
	return nil
}

func (j *job) publish(ctx context.Context, parts []part) error {
	gathered := path.Join(j.Folder, gatheredName)
	if j.Movable {
		if err := j.moveAll(ctx, parts, j.Folder, gathered); err != nil {
			return err
		}
		for i, p := range parts {
			parts[i].From = path.Join(gatheredName, p.To)
		}
		if err := j.Storage.Rename(ctx, gathered, j.target); !errors.Is(err, fs.ErrExist) {
			return err
		} else if j.Mode == sdk.ModeError {
			return errExists
		}
	} else if err := j.verify(ctx, parts); err != nil {
		return err
	}

	if err := j.lock(ctx); err != nil {
		return err
	}
	old, err := j.survey(ctx)
	if err == nil {
		err = j.admit(ctx, old)
	}
	if err != nil {
		return err
	}
	replaced, err := j.replaced(old, parts)
	if err != nil {
		return err
	}
	if e, ok := j.Storage.(sdk.Exchanger); ok && j.Movable && j.replacesAll() && !old.keepsakes {
		if err := e.Exchange(ctx, gathered, j.target); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	if isPlaceholder(parts[0].To) && len(replaced) < len(old.parts) {
		parts = nil // other files keep the schema
	}
	return j.commitByJournal(ctx, parts, replaced, old)
}

// verify checks that the staging holds the parts, which a journal will promise.
func (j *job) verify(ctx context.Context, parts []part) error {
	entries, err := j.Storage.List(ctx, j.Folder)
	if err != nil {
		return fmt.Errorf("the staged files are gone: %w", err)
	}
	sizes := map[string]int64{}
	for _, entry := range entries {
		sizes[path.Base(entry.Path)] = entry.Size
	}
	for _, p := range parts {
		if size, ok := sizes[p.From]; !ok || size != p.Size {
			return missing(fmt.Sprintf("the staged file %s is gone, or not of the size that was written", path.Join(j.Folder, p.From)))
		}
	}
	return nil
}

// replaced returns the old files that the parts take the place of.
func (j *job) replaced(old *survey, parts []part) (files []string, err error) {
	written := map[string]bool{}
	for _, p := range parts {
		if !isPlaceholder(p.To) {
			written[j.keyOf(folderOf(p.To))] = true
		}
	}
	folder, gets := "/", false
	for _, file := range old.parts {
		if folderOf(file) != folder {
			folder = folderOf(file)
			gets = written[j.keyOf(folder)]
		}
		switch {
		case isPlaceholder(file), j.Mode == sdk.ModeOverwriteAll, j.Mode == sdk.ModeOverwritePartitions && gets:
		case j.Mode != sdk.ModeOverwrite:
			continue
		case folder != "" && !gets:
			return nil, refusal(fmt.Sprintf("overwrite would drop the partition %s, which gets no rows from this run: "+
				"use the mode overwrite_partitions to keep it, or overwrite_all to drop it", folder))
		}
		files = append(files, file)
	}
	return files, nil
}

func folderOf(file string) string {
	folder, _ := path.Split(file)
	return strings.TrimSuffix(folder, "/")
}

func (j *job) moveAll(ctx context.Context, parts []part, from, to string) error {
	return inParallel(ctx, parts, func(ctx context.Context, p part) error {
		target := path.Join(to, p.To)
		err := j.Storage.Rename(ctx, path.Join(from, p.From), target)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) {
			if info, statErr := j.Storage.Stat(ctx, target); statErr == nil && info.Size == p.Size {
				return nil // an earlier call moved it
			} else if statErr != nil && !errors.Is(statErr, fs.ErrNotExist) {
				return statErr
			}
		}
		return err
	})
}

func inParallel[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requests)
	for _, item := range items {
		group.Go(func() error { return do(ctx, item) })
	}
	return group.Wait()
}

// A survey is what a target holds, by paths relative to it.
type survey struct {
	entries int      // directly in it, apart from what runs keep there while they write
	parts   []string // in order
	markers []string
	// foreign is the full path of a visible entry that is no part of a table.
	foreign string
	// keepsakes says that it holds hidden entries that must outlive an overwrite.
	keepsakes bool
}

func (j *job) survey(ctx context.Context) (*survey, error) {
	s := &survey{}
	for level := []string{""}; len(level) > 0; {
		listed := make([][]sdk.FileInfo, len(level))
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(requests)
		for i, folder := range level {
			group.Go(func() (err error) {
				if listed[i], err = j.Storage.List(ctx, path.Join(j.target, folder)); errors.Is(err, fs.ErrNotExist) {
					return nil
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		var next []string
		for i, folder := range level {
			for _, entry := range listed[i] {
				if name := path.Base(entry.Path); entry.IsDir && isKeyFolder(name) && !isHidden(entry) {
					next, s.entries = append(next, path.Join(folder, name)), s.entries+1
				} else if name != lockName && name != stagingPrefix+j.Owner.String() {
					s.add(entry, path.Join(folder, name))
				}
			}
		}
		level = next
	}
	slices.Sort(s.parts)
	return s, nil
}

func (s *survey) add(entry sdk.FileInfo, relative string) {
	name := path.Base(relative)
	switch {
	case strings.HasPrefix(name, stagingPrefix):
		s.keepsakes = true
		return
	case !entry.IsDir && strings.HasPrefix(name, partPrefix):
		s.parts = append(s.parts, relative)
	case !entry.IsDir && isHidden(entry) && isMarker(name):
		s.markers = append(s.markers, relative)
	case isHidden(entry) && (!entry.IsDir || name == "_temporary" || strings.HasPrefix(name, ".spark-staging")):
		s.keepsakes = true
	case s.foreign == "":
		// That includes a hidden folder such as _delta_log, which the files must agree with.
		s.foreign = entry.Path
	}
	s.entries++
}

// isMarker reports whether a hidden file is one that writers of tables leave.
func isMarker(name string) bool {
	return name == successName || name == "_metadata" || name == "_common_metadata" || name == ".DS_Store" ||
		strings.HasSuffix(name, ".crc") || strings.HasPrefix(name, "_started_") || strings.HasPrefix(name, "_committed_")
}

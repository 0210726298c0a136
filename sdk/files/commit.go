package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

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
		if done, err = j.exists(ctx, path.Join(j.target, parts[0].To)); err != nil {
			return err
		}
	}
	if !done {
		if err := j.publish(ctx, parts); err != nil {
			return errors.Join(err, j.unlock(ctx))
		}
	}
	// The output is in place, so the run has succeeded. A later run sweeps what is left.
	j.Made = nil
	_ = j.discard(context.WithoutCancel(ctx), j.removeAll)
	return nil
}

func (j *job) publish(ctx context.Context, parts []part) error {
	if isNew := j.Gathered == path.Join(j.Folder, gatheredName); isNew {
		if err := j.moveAll(ctx, parts, j.Folder, j.Gathered); err != nil {
			return err
		}
		if err := j.Storage.Rename(ctx, j.Gathered, j.target); !errors.Is(err, fs.ErrExist) {
			return err
		} else if j.Mode == sdk.ModeError {
			return errExists
		}
	}

	if err := j.lock(ctx); err != nil {
		return err
	}
	old, err := j.admitted(ctx)
	if err != nil {
		return err
	}
	replaced, err := j.replaced(old, parts)
	if err != nil {
		return err
	}
	if e, ok := j.Storage.(sdk.Exchanger); ok && j.Gathered != "" && j.replacesAll() && !old.keepsakes {
		if err := j.moveAll(ctx, parts, j.Folder, j.Gathered); err != nil {
			return err
		}
		if err := e.Exchange(ctx, j.Gathered, j.target); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	if err := j.verify(ctx, parts); err != nil {
		return err
	}
	if isPlaceholder(parts[0].To) && len(replaced) < len(old.parts) {
		parts = nil // other files keep the schema
	}
	return j.commitByJournal(ctx, parts, replaced, old)
}

// verify checks that the staging holds the parts, which a journal will promise.
// It takes back any that were gathered.
func (j *job) verify(ctx context.Context, parts []part) error {
	if j.Gathered != "" {
		back := make([]part, len(parts))
		for i, p := range parts {
			back[i] = part{From: p.To, To: p.From, Size: p.Size}
		}
		return j.moveAll(ctx, back, j.Gathered, j.Folder)
	}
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

package files

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/sdk"
)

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
				if name := path.Base(entry.Path); entry.IsDir && isTableFolder(name) {
					next, s.entries = append(next, path.Join(folder, name)), s.entries+1
				} else if !isLock(name) && !isDraft(entry) && name != stagingPrefix+j.Owner.String() {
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
	case !entry.IsDir && isPart(name):
		s.parts = append(s.parts, relative)
	case !entry.IsDir && isMarker(name):
		s.markers = append(s.markers, relative)
	case isHidden(entry) && (!entry.IsDir || name == "_temporary" || strings.HasPrefix(name, ".spark-staging")):
		s.keepsakes = true
	case s.foreign == "":
		// That includes a hidden folder such as _delta_log, which the files must agree with.
		s.foreign = entry.Path
	}
	s.entries++
}

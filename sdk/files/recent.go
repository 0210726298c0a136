package files

import (
	"context"
	"sync"
	"time"

	"github.com/headwater/headwater/sdk"
)

const (
	// A listing is kept only if it is long enough to be worth it, and only for
	// the moment between Schema and GetPartitions.
	recentFiles = 500
	recentLife  = time.Second
)

// recent spares GetPartitions from listing what Schema just has. It serves
// local folders alone, whose versions show whether their entries changed.
type recent struct {
	listings sync.Map // by URL
}

func (r *recent) keep(l *listing) {
	if len(l.files) >= recentFiles {
		r.listings.Store(l.target.URL, l)
		time.AfterFunc(recentLife, func() { r.listings.CompareAndDelete(l.target.URL, l) })
	}
}

func (r *recent) list(ctx context.Context, target sdk.Target) ([]*File, error) {
	kept, ok := r.listings.LoadAndDelete(target.URL)
	if !ok {
		return List(ctx, target)
	}
	l := kept.(*listing)
	for _, folder := range l.folders {
		if folder.LocalPath == "" {
			return List(ctx, target)
		}
		if now, err := target.Storage.Stat(ctx, folder.Path); err != nil || now != folder {
			return List(ctx, target)
		}
	}
	return l.files, nil
}

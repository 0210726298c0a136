package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/headwater/headwater/plugins/parquet/internal/meta"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/files"
)

const (
	// footerCacheSize bounds each of the cache's two generations.
	footerCacheSize = 32 << 20
	// The bytes first read from a file's end, in the hope that they hold its footer.
	localTail, remoteTail = 4 << 10, 64 << 10
	trailerSize           = 8 // the footer's length, and the magic number
)

// A footerCache keeps the footers last used, so that planning and reading a
// file parse its footer once.
type footerCache struct {
	mu            sync.Mutex
	recent, older map[footerKey]*meta.Footer
	size          int64 // of recent
}

type footerKey struct {
	url, version string
	size         int64
}

func (c *footerCache) get(ctx context.Context, file *files.File) (*meta.Footer, error) {
	if file.Version == "" {
		return readFooter(ctx, file)
	}
	key := footerKey{file.URL, file.Version, file.Size}
	c.mu.Lock()
	footer, older := c.recent[key], c.older[key]
	c.mu.Unlock()
	if footer != nil {
		return footer, nil
	}
	if footer = older; footer == nil {
		var err error
		if footer, err = readFooter(ctx, file); err != nil {
			return nil, err
		}
	}
	const growth = 3 // a parsed footer beside its bytes
	size := growth * (file.Size - footer.End)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.size += size; c.recent == nil || c.size > footerCacheSize {
		c.recent, c.older, c.size = map[footerKey]*meta.Footer{}, c.recent, size
	}
	c.recent[key] = footer
	return footer, nil
}

func readFooter(ctx context.Context, file *files.File) (*meta.Footer, error) {
	if file.Size == 0 {
		return nil, sdk.Permanent(errors.New("the file is empty, so it is not Parquet; its write may have failed"))
	}
	guess := int64(localTail)
	if file.Remote() {
		guess = remoteTail
	}
	tail := make([]byte, min(guess, file.Size))
	if err := file.ReadAt(ctx, tail, file.Size-int64(len(tail))); err != nil {
		return nil, err
	}
	if !bytes.HasSuffix(tail, []byte(meta.Magic)) || len(tail) < len(meta.Magic)+trailerSize {
		return nil, explainEnding(ctx, file, tail)
	}
	tail, trailer := tail[:len(tail)-trailerSize], tail[len(tail)-trailerSize:]
	size := int64(binary.LittleEndian.Uint32(trailer))
	start := file.Size - trailerSize - size
	switch {
	case start < int64(len(meta.Magic)):
		return nil, meta.Corrupt("it declares a footer of %d bytes, but has %d in all", size, file.Size)
	case size > meta.MaxFooterSize:
		return nil, meta.PastLimit("the size of the footer", size, meta.MaxFooterSize)
	}
	data, missing := make([]byte, size), max(size-int64(len(tail)), 0)
	copy(data[missing:], tail[int64(len(tail))-size+missing:])
	if missing > 0 {
		if err := file.ReadAt(ctx, data[:missing], start); err != nil {
			return nil, err
		}
	}
	return meta.ParseFooter(data, start)
}

// explainEnding says why a file does not end as Parquet does.
func explainEnding(ctx context.Context, file *files.File, tail []byte) error {
	head := make([]byte, min(16, file.Size))
	switch err := file.ReadAt(ctx, head, 0); {
	case err != nil:
		return err
	case bytes.HasSuffix(tail, []byte("PARE")):
		return meta.ErrEncrypted
	case bytes.HasPrefix(head, []byte(meta.Magic)):
		return sdk.Permanent(errors.New("the Parquet file has no footer at its end: it is cut off, or still being written"))
	}
	return sdk.Permanent(fmt.Errorf("not a Parquet file: it starts with %q, not %q; if it has another format, name that", head, meta.Magic))
}

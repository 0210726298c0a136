package sdk

import (
	"context"
	"io"
	"os"
	"sync"
)

// FillFile writes the content of [Storage.Create] to an empty file on this host,
// for the caller to sync. If the content comes from another process, that process
// opens the file by name and writes it, which is several times faster than io.Copy.
func FillFile(ctx context.Context, f *os.File, content io.Reader) error {
	if offered, ok := content.(*offeredContent); ok && !offered.answered {
		return offered.fill(f)
	}
	buffer := copyBuffers.Get().(*[256 << 10]byte)
	defer copyBuffers.Put(buffer)
	_, err := io.CopyBuffer(&eagerWriter{ctx: ctx, file: f}, content, buffer[:])
	return err
}

var copyBuffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

// An eagerWriter has the disk work while more is being encoded, which leaves
// little for the final sync.
type eagerWriter struct {
	ctx              context.Context
	file             *os.File
	written, started int64
}

func (w *eagerWriter) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := w.file.Write(p)
	if w.written += int64(n); w.written-w.started >= 4<<20 {
		startWriteback(w.file, w.started, w.written-w.started)
		w.started = w.written
	}
	return n, err
}

package filetest

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/headwater/headwater/sdk"
)

// Memory is a remote Storage of one folder that can only be read: contents by name.
type Memory map[string]string

// Scan returns a scan of all the files.
func Scan(m Memory, options sdk.Options, minPartitions int) sdk.Scan {
	return sdk.Scan{Target: sdk.Target{URL: ".", Storage: m, Options: options}, MinPartitions: minPartitions}
}

// Stat implements [sdk.Storage].
func (m Memory) Stat(_ context.Context, path string) (sdk.FileInfo, error) {
	content, ok := m[path]
	if !ok && path != "." {
		return sdk.FileInfo{}, fs.ErrNotExist
	}
	return sdk.FileInfo{Path: path, IsDir: !ok, Size: int64(len(content))}, nil
}

// List implements [sdk.Storage].
func (m Memory) List(context.Context, string) (entries []sdk.FileInfo, _ error) {
	for name, content := range m {
		entries = append(entries, sdk.FileInfo{Path: name, Size: int64(len(content))})
	}
	return entries, nil
}

// Read implements [sdk.Storage].
func (m Memory) Read(_ context.Context, file sdk.FileInfo, offset, length int64) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader(m[file.Path][offset : offset+length])), nil
}

// Create is not supported.
func (Memory) Create(context.Context, string, io.Reader, bool) error { return errors.ErrUnsupported }

// Rename is not supported.
func (Memory) Rename(context.Context, string, string) error { return errors.ErrUnsupported }

// Delete is not supported.
func (Memory) Delete(context.Context, string, bool) error { return errors.ErrUnsupported }

package sdk

import (
	"context"
	"io"
	"strings"
)

// A Driver opens the [Storage] behind a URL scheme. It may be [Configurable].
type Driver interface {
	// Open is called once for each distinct Root in a process, so it is the
	// place to connect and log in.
	Open(ctx context.Context, root Root) (Storage, error)
}

// A Root is the part of a URL that picks a file system.
type Root struct {
	// Scheme and Authority are both empty for a bare path.
	Scheme, Authority string
	// WorkDir is the engine's working directory, where a bare path starts.
	WorkDir string
	Options Options
}

// A Storage is a file system. Offering one gives users every format, sinks and
// checkpoints on it.
//
// Paths are separated by slashes and are never escaped or globs. Methods are
// called concurrently. They report conditions by wrapping [io/fs.ErrNotExist],
// [io/fs.ErrExist], [io/fs.ErrPermission], [errors.ErrUnsupported] and
// [ErrChanged]. A Storage may also be a [BlockLocator] and an [Exchanger].
type Storage interface {
	// Stat describes a file or a folder.
	Stat(ctx context.Context, path string) (FileInfo, error)
	// List describes what is directly in a folder, in any order.
	List(ctx context.Context, folder string) ([]FileInfo, error)
	// Read streams exactly length bytes from offset, a range within file.Size.
	// It fails with ErrChanged if the file is no longer the one described.
	Read(ctx context.Context, file FileInfo, offset, length int64) (io.ReadCloser, error)
	// Create writes all of content to a file, making its parent folders. The
	// file is durable once Create returns nil, and absent if it fails. If
	// exclusive, an existing file is ErrExist, and of several racing calls one
	// succeeds; otherwise an existing file is replaced.
	Create(ctx context.Context, path string, content io.Reader, exclusive bool) error
	// Rename moves a file or a folder, making the parents of to. It replaces
	// nothing: an existing target is ErrExist. A folder moves in one atomic
	// step or, with ErrUnsupported, not at all.
	Rename(ctx context.Context, from, to string) error
	// Delete removes a file or an empty folder; a folder that holds anything
	// is ErrExist. If recursive, it removes a folder with all that it holds.
	// A missing path is no error.
	Delete(ctx context.Context, path string, recursive bool) error
}

// A BlockLocator is a [Storage] that knows which hosts hold a file's bytes.
// A Storage in another process always has the method, and may return
// [errors.ErrUnsupported].
type BlockLocator interface {
	// BlockLocations returns the blocks of a file, in order.
	BlockLocations(ctx context.Context, file FileInfo) ([]Block, error)
}

// An Exchanger is a [Storage] that can swap two folders in one atomic step.
// A Storage in another process always has the method, and may return
// [errors.ErrUnsupported].
type Exchanger interface {
	Exchange(ctx context.Context, a, b string) error
}

// FileInfo describes a file or a folder.
type FileInfo struct {
	// Path is the path given to Stat, or the folder given to List joined with
	// the entry's name.
	Path  string
	IsDir bool
	Size  int64
	// BlockSize is the size at which the file is best split, or 0.
	BlockSize int64
	// Version changes whenever the first Size bytes do.
	Version string
	// LocalPath is set if the file is also a plain file on this host, which a
	// format then reads directly. Version must then be [LocalVersion].
	LocalPath string
}

// A Block is a range of a file and the places that hold it.
type Block struct {
	Offset, Length int64
	Locations      []Location
}

// SplitURL cuts scheme://authority/path into its parts, and lowers the case of
// the scheme. Anything else is a bare path. As in Hadoop, nothing is unescaped,
// and ? and # are part of the path.
func SplitURL(url string) (scheme, authority, path string) {
	scheme, rest, ok := strings.Cut(url, "://")
	if !ok || scheme == "" || strings.ContainsAny(scheme, `/\*?[{ `) {
		return "", "", url
	}
	authority, path, _ = strings.Cut(rest, "/")
	return strings.ToLower(scheme), authority, "/" + path
}

package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"google.golang.org/protobuf/proto"

	"github.com/headwater/headwater/sdk"
)

const (
	// locatedBlocks is how many blocks make a stretch.
	locatedBlocks = 64
	// stretchLifetime lets the many small ranges of a Parquet scan share two
	// requests. A stretch that is out of date gives the planned bytes or none,
	// since a new file has new blocks.
	stretchLifetime = time.Second
)

var errErasureCoded = condition{errors.ErrUnsupported, "erasure coding is not supported: use a folder whose files are replicated"}

// A stretch is some located blocks of a file that was found to be as planned.
// Readers share it, and do not change it.
type stretch struct {
	session *session
	file    *hdfs.FileReader
	located *hdfs.FileStatus
}

type stretchKey struct {
	file  sdk.FileInfo
	start int64
}

// stretchAt returns the stretch that holds an offset.
func (s *storage) stretchAt(ctx context.Context, file sdk.FileInfo, offset int64) (*stretch, error) {
	size := locatedBlocks * max(file.BlockSize, 512)
	start := offset - offset%size
	return s.stretches.get(stretchKey{file, start}, stretchLifetime, func() (*stretch, error) {
		return s.openStretch(context.WithoutCancel(ctx), file, start, min(size, file.Size-start))
	})
}

func (s *storage) openStretch(ctx context.Context, file sdk.FileInfo, offset, length int64) (*stretch, error) {
	st := new(stretch)
	err := s.do(ctx, func(c *session) (err error) {
		// In this order, a file that is replaced in between is noticed.
		if st.located, err = locateRange(c, file, offset, length); err == nil {
			st.file, err = c.Open(path.Clean(file.Path))
		}
		st.session = c
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: it is gone", sdk.ErrChanged)
	} else if err != nil {
		return nil, err
	}
	status := st.file.Stat().Sys().(*hdfs.FileStatus)
	switch {
	case status.GetEcPolicy() != nil:
		return nil, errErasureCoded
	case file.Version == inodeOf(status)+versionUnmeasured:
		if _, err := s.measure(ctx, file.Path); err != nil {
			return nil, fmt.Errorf("the file is open for writing, and its length cannot be learnt: %w", err)
		}
		return nil, sdk.ErrChanged
	case file.Version != closedVersion(status) && file.Version != inodeOf(status)+versionOpen:
		return nil, sdk.ErrChanged
	}
	status.Length = proto.Uint64(uint64(file.Size)) // more than the namenode knows of, if the file is open
	return st, nil
}

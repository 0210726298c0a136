package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"google.golang.org/protobuf/proto"

	"github.com/headwater/headwater/sdk"
)

const (
	// locatedBlocks is how many blocks a reader asks the namenode for at once.
	locatedBlocks = 64
	// refreshes is how often a reader asks again where a block is, when no replica gives it.
	refreshes    = 2
	refreshPause = 250 * time.Millisecond
	// suspicion is how long a datanode that failed is tried last.
	suspicion = time.Minute
)

var errErasureCoded = condition{errors.ErrUnsupported, "erasure coding is not supported: use a folder whose files are replicated"}

func (s *storage) Read(ctx context.Context, file sdk.FileInfo, offset, length int64) (io.ReadCloser, error) {
	r := &reader{storage: s, ctx: ctx, info: file, offset: offset, end: offset + length}
	if err := r.open(); err != nil {
		return nil, named("read", file.Path, err)
	}
	return r, nil
}

// A reader streams a range, one replica of one block at a time.
//
// The library's own failover hands on the unverified bytes of a packet that was
// cut off, and carries on after them. So it is told of a single replica: it then
// follows such bytes with an error, and the whole call's bytes are thrown away.
type reader struct {
	storage     *storage
	ctx         context.Context
	info        sdk.FileInfo
	offset, end int64

	session *session
	file    *hdfs.FileReader
	located *hdfs.FileStatus // the blocks ahead, each with the replicas not yet tried
	// The replica being read is on the datanode with this UUID and address, and
	// lasts up to blockEnd, which is 0 if there is none.
	datanode, address string
	blockEnd          int64

	// Since the last bytes came:
	failures  []string
	refreshed int
}

// open asks where the next blocks are, and checks that they are the planned file's.
func (r *reader) open() error {
	_ = r.Close()
	r.blockEnd = 0
	err := r.storage.do(r.ctx, func(c *session) (err error) {
		length := r.end - r.offset
		if r.info.BlockSize > 0 {
			length = min(length, locatedBlocks*r.info.BlockSize-r.offset%r.info.BlockSize)
		}
		// In this order, a file that is replaced in between is noticed.
		if r.located, err = locateRange(c, r.info, r.offset, length); err == nil {
			r.file, err = c.Open(path.Clean(r.info.Path))
		}
		r.session = c
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: it is gone", sdk.ErrChanged)
	} else if err != nil {
		return err
	}
	status := r.file.Stat().Sys().(*hdfs.FileStatus)
	switch {
	case status.GetEcPolicy() != nil:
		return errErasureCoded
	case r.info.Version == inodeOf(status)+versionUnmeasured:
		if _, err := r.storage.measure(r.ctx, r.info.Path); err != nil {
			return fmt.Errorf("the file is open for writing, and its length cannot be learnt: %w", err)
		}
		return sdk.ErrChanged
	case r.info.Version != closedVersion(status) && r.info.Version != inodeOf(status)+versionOpen:
		return sdk.ErrChanged
	}
	status.Length = proto.Uint64(uint64(r.info.Size)) // more than the namenode knows of, if the file is open
	return nil
}

func (r *reader) Read(p []byte) (int, error) {
	if r.offset == r.end {
		return 0, io.EOF
	}
	for {
		err := r.ctx.Err()
		if err == nil && r.offset >= r.blockEnd {
			err = r.nextReplica()
		}
		if err != nil {
			return 0, named("read", r.info.Path, err)
		}
		n, err := io.ReadFull(r.file, p[:min(int64(len(p)), r.blockEnd-r.offset)])
		if err == nil {
			r.offset, r.failures, r.refreshed = r.offset+int64(n), nil, 0
			return n, nil
		}
		r.storage.failures.Store(r.datanode, time.Now())
		r.failures, r.blockEnd = append(r.failures, r.address+": "+err.Error()), 0
	}
}

// nextReplica points the file at a replica, not yet tried, of the block at the offset.
func (r *reader) nextReplica() error {
	for fresh := false; ; fresh = true {
		blocks := r.located.GetLocations().GetBlocks()
		for len(blocks) > 0 && int64(blocks[0].GetOffset()+blocks[0].GetB().GetNumBytes()) <= r.offset {
			blocks = blocks[1:]
		}
		switch {
		case len(blocks) == 0 && fresh:
			return fmt.Errorf("%w: it now ends before byte %d", sdk.ErrChanged, r.offset)
		case len(blocks) == 0:
		case len(blocks[0].GetLocs()) > 0:
			r.located.Locations.Blocks = blocks
			return r.takeReplica()
		case r.refreshed == refreshes:
			b := blocks[0].GetB()
			slices.Sort(r.failures)
			if len(r.failures) == 0 {
				r.failures = []string{"no live datanode holds it"}
			}
			return fmt.Errorf("no replica of the block %s:blk_%d_%d, at byte %d, can be read: %s", b.GetPoolId(), int64(b.GetBlockId()),
				b.GetGenerationStamp(), blocks[0].GetOffset(), strings.Join(slices.Compact(r.failures), "; "))
		default:
			// The block may have moved, or its token or the session's key may have expired.
			if r.refreshed++; r.refreshed == refreshes {
				r.storage.drop(r.session)
				time.Sleep(refreshPause)
			}
		}
		if err := r.open(); err != nil {
			return err
		}
	}
}

// takeReplica starts on the first located block, at the nearest datanode that is not suspect.
func (r *reader) takeReplica() error {
	blocks := r.located.Locations.Blocks
	block, pick := blocks[0], 0
	for i, replica := range block.Locs {
		if failed, ok := r.storage.failures.Load(replica.GetId().GetDatanodeUuid()); !ok || time.Since(failed.(time.Time)) > suspicion {
			pick = i
			break
		}
	}
	only := proto.CloneOf(block)
	only.Locs = only.Locs[pick : pick+1]
	block.Locs = slices.Delete(block.Locs, pick, pick+1)
	view := &hdfs.FileStatus{Locations: emptyLike(r.located.Locations)}
	view.Locations.Blocks = append(view.Locations.Blocks, only)
	confine(r.file, view)

	id := only.Locs[0].GetId()
	r.datanode, r.address = id.GetDatanodeUuid(), fmt.Sprintf("%s:%d", id.GetHostName(), id.GetXferPort())
	r.blockEnd = int64(block.GetOffset() + block.GetB().GetNumBytes())
	// A seek may keep the old connection and skip on in the wrong block. One to the end never does.
	if _, err := r.file.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	_, err := r.file.Seek(r.offset, io.SeekStart)
	return err
}

// emptyLike makes a value of a type that cannot be named.
func emptyLike[T any](*T) *T { return new(T) }

func (r *reader) Close() error {
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}

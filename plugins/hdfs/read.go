package hdfs

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"google.golang.org/protobuf/proto"

	"github.com/headwater/headwater/sdk"
)

const (
	// maxRead is the most that one fault spoils.
	maxRead = 256 << 10
	// refreshes is how often a reader asks again where a block is, when no replica gives it.
	refreshes    = 2
	refreshPause = 250 * time.Millisecond
	// suspicion is how long a datanode that failed is tried last.
	suspicion = time.Minute
)

func (s *storage) Read(ctx context.Context, file sdk.FileInfo, offset, length int64) (io.ReadCloser, error) {
	if _, err := s.stretchAt(ctx, file, offset); err != nil {
		return nil, named("read", file.Path, err)
	}
	return &reader{storage: s, ctx: ctx, info: file, offset: offset, end: offset + length}, nil
}

// A reader streams a range, one replica of one block at a time.
//
// The library's own failover hands on the unverified bytes of a packet that was
// cut off, and carries on after them. So it is told of a single replica: it then
// follows such bytes with an error, and the whole call's bytes are thrown away.
// Its seek may skip on in the wrong block, so no reader of its seeks twice.
type reader struct {
	storage     *storage
	ctx         context.Context
	info        sdk.FileInfo
	offset, end int64

	// replica is nil, or reads up to replicaEnd from the datanode.
	replica    *hdfs.FileReader
	replicaEnd int64
	datanode   string

	// Since the last bytes came:
	tried, failures []string
	refreshed       int
}

func (r *reader) Read(p []byte) (int, error) {
	if r.offset == r.end {
		return 0, io.EOF
	}
	for {
		err := r.ctx.Err()
		if err == nil && r.replica == nil {
			err = r.nextReplica()
		}
		if err != nil {
			return 0, named("read", r.info.Path, err)
		}
		n, err := io.ReadFull(r.replica, p[:min(int64(len(p)), maxRead, r.replicaEnd-r.offset)])
		if err == nil {
			r.tried, r.failures, r.refreshed = nil, nil, 0
			if r.offset += int64(n); r.offset == r.replicaEnd {
				r.storage.recycle(connectionOf(r.replica))
				_ = r.Close()
			}
			return n, nil
		}
		_ = r.Close()
		r.storage.idle.clear() // the others may be as dead
		r.storage.failures.Store(r.datanode, time.Now())
		r.tried, r.failures = append(r.tried, r.datanode), append(r.failures, r.datanode+": "+err.Error())
	}
}

// nextReplica starts on a replica, not yet tried, of the block at the offset.
func (r *reader) nextReplica() error {
	for {
		st, err := r.storage.stretchAt(r.ctx, r.info, r.offset)
		if err != nil {
			return err
		}
		blocks := st.located.GetLocations().GetBlocks()
		for len(blocks) > 0 && int64(blocks[0].GetOffset()+blocks[0].GetB().GetNumBytes()) <= r.offset {
			blocks = blocks[1:]
		}
		if len(blocks) == 0 {
			return fmt.Errorf("%w: it now ends before byte %d", sdk.ErrChanged, r.offset)
		}
		var datanodes []string
		for _, replica := range blocks[0].GetLocs() {
			datanodes = append(datanodes, fmt.Sprintf("%s:%d", replica.GetId().GetHostName(), replica.GetId().GetXferPort()))
		}
		if at := r.choose(datanodes); at >= 0 {
			block := proto.CloneOf(blocks[0])
			r.datanode, block.Locs = datanodes[at], block.Locs[at:at+1]
			// The datanode then sends no more than is wanted.
			r.replicaEnd = min(r.end, int64(block.GetOffset()+block.GetB().GetNumBytes()))
			*block.B.NumBytes = uint64(r.replicaEnd) - block.GetOffset()
			r.replica = confined(st.file, block)
			_, err := r.replica.Seek(r.offset, io.SeekStart)
			return err
		}
		if r.refreshed == refreshes {
			return r.lost(blocks[0].GetB(), blocks[0].GetOffset())
		}
		// The block may have moved, or its token or the session's key may have expired.
		if r.tried, r.refreshed = nil, r.refreshed+1; r.refreshed == refreshes {
			r.storage.drop(st.session)
			time.Sleep(refreshPause)
		}
		r.storage.stretches.forget()
	}
}

// choose returns the place of the nearest datanode that is worth trying, or -1.
func (r *reader) choose(datanodes []string) int {
	untried := func(datanode string) bool { return !slices.Contains(r.tried, datanode) }
	if at := slices.IndexFunc(datanodes, func(datanode string) bool {
		failed, ok := r.storage.failures.Load(datanode)
		return untried(datanode) && (!ok || time.Since(failed.(time.Time)) > suspicion)
	}); at >= 0 {
		return at
	}
	return slices.IndexFunc(datanodes, untried)
}

type blockID interface {
	GetPoolId() string
	GetBlockId() uint64
	GetGenerationStamp() uint64
}

func (r *reader) lost(b blockID, offset uint64) error {
	if slices.Sort(r.failures); len(r.failures) == 0 {
		r.failures = []string{"no live datanode holds it"}
	}
	return fmt.Errorf("no replica of the block %s:blk_%d_%d, at byte %d, can be read: %s",
		b.GetPoolId(), int64(b.GetBlockId()), b.GetGenerationStamp(), offset, strings.Join(slices.Compact(r.failures), "; "))
}

func (r *reader) Close() error {
	if r.replica != nil {
		_ = r.replica.Close() // it only hangs up
		r.replica = nil
	}
	return nil
}

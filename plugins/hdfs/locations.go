package hdfs

import (
	"context"
	"path"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/headwater/headwater/sdk"
)

// locationLifetime is long enough to plan a scan, which asks once for each split.
const locationLifetime = 10 * time.Second

func (s *storage) BlockLocations(ctx context.Context, file sdk.FileInfo) ([]sdk.Block, error) {
	blocks, err := s.locations.get(file, locationLifetime, func() ([]sdk.Block, error) {
		return s.blockLocations(context.WithoutCancel(ctx), file)
	})
	return blocks, named("locate", file.Path, err)
}

func (s *storage) blockLocations(ctx context.Context, file sdk.FileInfo) (blocks []sdk.Block, err error) {
	var located *hdfs.FileStatus
	err = s.do(ctx, func(c *session) (err error) {
		located, err = locateRange(c, file, 0, file.Size)
		return err
	})
	for _, b := range located.GetLocations().GetBlocks() {
		block := sdk.Block{Offset: int64(b.GetOffset()), Length: int64(b.GetB().GetNumBytes())}
		for _, replica := range b.GetLocs() {
			block.Locations = append(block.Locations, sdk.Location{Host: replica.GetId().GetHostName(), Rack: replica.GetLocation()})
		}
		blocks = append(blocks, block)
	}
	return blocks, err
}

// locateRange returns the blocks that hold a range, of which the last is cut
// to end with it.
func locateRange(c *session, file sdk.FileInfo, offset, length int64) (*hdfs.FileStatus, error) {
	located, err := locate(c.Client, path.Clean(file.Path), offset, length)
	all := located.GetLocations()
	if all == nil {
		return located, err
	}
	end, blocks := uint64(offset+length), all.GetBlocks()
	if last := all.GetLastBlock(); last != nil && !all.GetIsLastBlockComplete() {
		// The namenode knows too little of an open block's length, or nothing.
		if n := len(blocks); n > 0 && blocks[n-1].GetOffset() == last.GetOffset() {
			blocks = blocks[:n-1]
		}
		*last.B.NumBytes = max(end, last.GetOffset()) - last.GetOffset()
		blocks = append(blocks, last)
	}
	all.Blocks = blocks[:0]
	for _, b := range blocks {
		if b.GetOffset() < end {
			*b.B.NumBytes = min(b.B.GetNumBytes(), end-b.GetOffset())
			all.Blocks = append(all.Blocks, b)
		}
	}
	return located, nil
}

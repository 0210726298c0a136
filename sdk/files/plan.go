package files

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/files/internal/codec"
)

const (
	partitionsPerCore = 4
	minPartitionSize  = 1 << 20
	maxPartitionSize  = 128 << 20
	defaultBlockSize  = 128 << 20
	// Opening a file costs about as much as reading this many bytes.
	localOpenCost  = 16 << 10
	remoteOpenCost = 512 << 10
	// Up to this many files are all asked for their chunks, however small.
	fewFiles = 64
	// expansion guesses how much larger compressed data is once decoded.
	expansion = 4
)

// A piece is a range of a file. A partition is one or more of them.
type piece struct {
	file *File
	Chunk
	cost int64
}

// A planner cuts files into partitions.
type planner struct {
	decoder Decoder
	scan    sdk.Scan
	minSize int64
}

func (p planner) plan(ctx context.Context, files []*File) ([][]piece, error) {
	chunker, chunked := p.decoder.(Chunker)
	if !chunked && p.scan.MinPartitions > 0 {
		return p.hadoopSplits(files), nil
	}
	var total int64
	for _, f := range files {
		total += p.whole(f).cost
	}
	size := max(1, total/p.partitions(total))
	cut := make([][]piece, len(files))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requests)
	for i, f := range files {
		switch {
		case !chunked:
			cut[i] = p.evenPieces(f, size)
		case len(files) > fewFiles && f.Size <= size/2:
			cut[i] = []piece{p.whole(f)}
		default:
			group.Go(func() (err error) {
				cut[i], err = p.chunks(ctx, chunker, f)
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var pieces []piece
	for _, some := range cut {
		pieces = append(pieces, some...)
	}
	return p.pack(pieces), nil
}

// partitions returns how many partitions suit some bytes.
func (p planner) partitions(total int64) int64 {
	if p.scan.MinPartitions > 0 {
		return max(int64(p.scan.MinPartitions), ceilDiv(total, maxPartitionSize))
	}
	cores := int64(max(p.scan.Parallelism, 1))
	n := min(max(cores*partitionsPerCore, ceilDiv(total, maxPartitionSize)), total/max(minPartitionSize, p.minSize))
	if n > cores {
		n -= n % cores
	}
	return max(n, 1)
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }

func (p planner) splittable(f *File) bool {
	s, ok := p.decoder.(Streamer)
	return codec.Of(f.Path) == nil && (!ok || !s.Streams(p.scan.Options))
}

func (p planner) whole(f *File) piece {
	whole := newPiece(f, Range{0, f.Size})
	if _, chunked := p.decoder.(Chunker); chunked {
		whole.Bytes *= expansion
	} else if codec.Of(f.Path) != nil {
		whole.Bytes *= expansion
		whole.cost += whole.Bytes
	}
	return whole
}

func newPiece(f *File, r Range) piece {
	p := piece{file: f, Chunk: Chunk{Range: r, Bytes: r.Length}, cost: r.Length}
	if r.Start == 0 && f.Remote() {
		p.cost += remoteOpenCost
	} else if r.Start == 0 {
		p.cost += localOpenCost
	}
	return p
}

// hadoopSplits follows FileInputFormat.getSplits.
func (p planner) hadoopSplits(files []*File) (splits [][]piece) {
	const slop = 1.1
	var total int64
	for _, f := range files {
		total += f.Size
	}
	for _, f := range files {
		if !p.splittable(f) {
			splits = append(splits, []piece{p.whole(f)})
			continue
		}
		block := f.BlockSize
		if block <= 0 {
			block = defaultBlockSize
		}
		size, start := max(1, p.minSize, min(total/int64(p.scan.MinPartitions), block)), int64(0)
		for ; float64(f.Size-start)/float64(size) > slop; start += size {
			splits = append(splits, []piece{newPiece(f, Range{start, size})})
		}
		splits = append(splits, []piece{newPiece(f, Range{start, f.Size - start})})
	}
	return splits
}

// evenPieces cuts a file into pieces of about the given size that, on a file
// system with blocks, do not straddle them.
func (p planner) evenPieces(f *File, size int64) (pieces []piece) {
	if f.Size <= size || !p.splittable(f) {
		return []piece{p.whole(f)}
	}
	if size = ceilDiv(f.Size, (f.Size+size/2)/size); f.Remote() && f.BlockSize > size {
		size = ceilDiv(f.BlockSize, ceilDiv(f.BlockSize, size))
	}
	for start := int64(0); start < f.Size; start += size {
		pieces = append(pieces, newPiece(f, Range{start, min(size, f.Size-start)}))
	}
	return pieces
}

func (p planner) chunks(ctx context.Context, chunker Chunker, f *File) ([]piece, error) {
	chunks, err := chunker.Chunks(ctx, f, p.scan)
	if err := finish(f, err); err != nil {
		return nil, err
	}
	pieces := make([]piece, len(chunks))
	for i, c := range chunks {
		pieces[i] = piece{file: f, Chunk: c, cost: c.Length + localOpenCost}
	}
	return pieces, nil
}

// pack groups neighbouring pieces into partitions of about equal cost.
func (p planner) pack(pieces []piece) (partitions [][]piece) {
	var left int64
	for _, piece := range pieces {
		left += piece.cost
	}
	for wanted := p.partitions(left); len(pieces) > 0; wanted = max(wanted-1, 1) {
		share, cost, n := left/wanted, pieces[0].cost, 1
		for ; int64(len(pieces)-n) >= wanted && cost+pieces[n].cost/2 <= share; n++ {
			cost += pieces[n].cost
		}
		partitions, pieces, left = append(partitions, joinPieces(pieces[:n])), pieces[n:], left-cost
	}
	return partitions
}

// joinPieces makes one piece of those that share a file.
func joinPieces(pieces []piece) []piece {
	joined := pieces[:1]
	for _, p := range pieces[1:] {
		if last := &joined[len(joined)-1]; last.file == p.file && p.Start >= last.End() {
			last.Length, last.Rows, last.Bytes = p.End()-last.Start, last.Rows+p.Rows, last.Bytes+p.Bytes
		} else {
			joined = append(joined, p)
		}
	}
	return joined
}

// finish closes a file that has been read, and names it in any error. That the
// file changed explains whatever else went wrong.
func finish(f *File, err error) error {
	if closeErr := f.Close(); closeErr != nil {
		err = closeErr
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.URL, err)
	}
	return nil
}

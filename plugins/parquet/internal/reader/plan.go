package reader

import (
	"cmp"
	"context"
	"iter"
	"math/bits"
	"slices"
	"sort"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/plugins/parquet/internal/meta"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/files"
)

// pieceRows is the size of the pieces into which a much larger row group is cut.
const pieceRows = 1 << 19

// Chunks returns the row groups that the scan's filters may match. A large
// local one is cut into pieces, so that several cores can share it.
func Chunks(file *files.File, footer *meta.Footer, scan sdk.Scan) (chunks []files.Chunk, err error) {
	columns, filter := sourcesOf(scan.Schema, footer.Schema), (*condition)(nil)
	if len(scan.Filters) > 0 {
		if filter, err = newCondition(sdk.Filter{Op: sdk.And, Operands: scan.Filters}, columns); err != nil {
			return nil, err
		}
	}
	var leaves []*meta.Node
	for _, name := range scan.Columns {
		leaves = appendLeaves(leaves, columns[name].node)
	}
	// The pages of a repeated column cannot be passed over unread.
	divisible := !file.Remote() && !slices.ContainsFunc(leaves, func(n *meta.Node) bool { return n.Repetition > 0 })
	for i := range footer.Groups {
		g := &footer.Groups[i]
		if filter != nil && filter.judgeGroup(footer, g) == none {
			continue
		}
		size, pieces := int64(0), int64(1)
		for _, leaf := range leaves {
			size += decodedSize(leaf, &g.Chunks[leaf.Leaf])
		}
		if divisible && g.Rows > 2*pieceRows+pieceRows/2 {
			pieces = min(g.Rows/pieceRows, (g.End-g.Start)>>20+1)
		}
		for p := range pieces {
			from, to := scale(g.End-g.Start, p, pieces), scale(g.End-g.Start, p+1, pieces)
			chunks = append(chunks, files.Chunk{Range: files.Range{Start: g.Start + from, Length: to - from}, Rows: g.Rows / pieces, Bytes: size / pieces})
		}
	}
	return chunks, nil
}

func appendLeaves(leaves []*meta.Node, n *meta.Node) []*meta.Node {
	if n == nil {
		return leaves
	}
	if n.Leaf >= 0 {
		return append(leaves, n)
	}
	for _, c := range n.Children {
		leaves = appendLeaves(leaves, c)
	}
	return leaves
}

// decodedSize estimates the bytes of a chunk's values in memory.
func decodedSize(leaf *meta.Node, c *meta.Chunk) int64 {
	values := min(c.Values, 1<<32)
	if leaf.Width > 0 {
		return values * int64(leaf.Width)
	}
	return 4*values + c.Uncompressed
}

// scale returns n*part/whole, for a part no greater than the whole.
func scale(n, part, whole int64) int64 {
	high, low := bits.Mul64(uint64(n), uint64(part))
	quotient, _ := bits.Div64(high, low, uint64(whole))
	return int64(quotient)
}

// rowsIn gives a range of the file the rows of a group in proportion to its
// part of the group's bytes, so that ranges that tile the file tile its rows.
func rowsIn(g *meta.RowGroup, r files.Range) rowRange {
	row := func(offset int64) int64 {
		return scale(g.Rows, min(max(offset, g.Start), g.End)-g.Start, g.End-g.Start)
	}
	return rowRange{row(r.Start), row(r.End())}
}

// A visit is what is left to do in one row group after pruning.
type visit struct {
	number int
	rows   []rowRange
	stages []*stage // less those that every row passes
	leaves []*leaf
	size   int64 // of the leaves' chunks
}

// A round is some visits, and the bytes fetched for them ahead of time.
type round struct {
	visits []visit
	size   int64
	spans  []span
}

const (
	// smallFile is the size up to which a local file is read in one go.
	smallFile = 256 << 10
	// roundSize is how many bytes of small row groups are fetched together.
	roundSize = 8 << 20
	// mergeGap is the most unwanted bytes that are cheaper than another request.
	mergeGap = 128 << 10
	// The sizes from which a row group's indexes repay reading them.
	localIndexFloor, remoteIndexFloor = 16 << 10, 1 << 20
	parallelRequests                  = 4
)

func (s *scanner) visit(in input, number int, rows rowRange) (v visit, err error) {
	g := &in.footer.Groups[number]
	v.number, v.leaves = number, slices.Clone(s.outputLeaves)
	var conditions []*condition
	for _, st := range s.stages {
		switch st.condition.judgeGroup(in.footer, g) {
		case none:
			return visit{}, nil
		case some:
			v.stages, conditions = append(v.stages, st), append(conditions, st.condition)
			for _, f := range st.fields {
				if f.leaf != nil && !slices.Contains(v.leaves, f.leaf) {
					v.leaves = append(v.leaves, f.leaf)
				}
			}
		}
	}
	for _, l := range v.leaves {
		v.size += g.Chunks[l.node.Leaf].Length
	}
	v.rows = []rowRange{rows}
	if len(conditions) > 0 && (v.size >= remoteIndexFloor || v.size >= localIndexFloor && !in.file.Remote()) {
		p := probe{input: in, group: g}
		v.rows = p.narrow(conditions, rows)
		err = p.err
	}
	return v, err
}

// rounds plans the reading of a range. It fetches a round's bytes if the file is
// remote or small, and they are within the allowance.
func (s *scanner) rounds(in input, r files.Range, allowance int64) iter.Seq2[round, error] {
	return func(yield func(round, error) bool) {
		var next round
		flush := func() bool {
			var err error
			if next.size <= allowance && (in.file.Remote() || in.file.Size <= smallFile) {
				next.spans, err = in.fetch(next.visits, allowance-next.size)
			}
			full := next
			next = round{}
			return yield(full, err)
		}
		for number := range in.footer.Groups {
			rows := rowsIn(&in.footer.Groups[number], r)
			if rows.from == rows.to {
				continue
			}
			v, err := s.visit(in, number, rows)
			switch {
			case err != nil:
				yield(round{}, err)
				return
			case len(v.rows) == 0:
				continue
			case next.size > 0 && next.size+v.size > min(roundSize, allowance) && !flush():
				return
			}
			next.visits, next.size = append(next.visits, v), next.size+v.size
		}
		flush()
	}
}

var spanBuffers sync.Pool

// fetch reads the chunks of some visits in few requests, which take in at most
// spare unwanted bytes.
func (in input) fetch(visits []visit, spare int64) ([]span, error) {
	var wanted, merged []meta.Extent
	for _, v := range visits {
		for _, l := range v.leaves {
			wanted = append(wanted, in.footer.Groups[v.number].Chunks[l.node.Leaf].Extent)
		}
	}
	slices.SortFunc(wanted, func(a, b meta.Extent) int { return cmp.Compare(a.Offset, b.Offset) })
	for _, e := range wanted {
		if n := len(merged) - 1; n >= 0 && e.Offset-merged[n].End() <= min(mergeGap, spare) {
			spare -= max(e.Offset-merged[n].End(), 0)
			merged[n].Length = max(merged[n].Length, e.End()-merged[n].Offset)
		} else {
			merged = append(merged, e)
		}
	}
	spans := make([]span, len(merged))
	read := func(i int) (err error) {
		var buffer []byte
		if pooled, ok := spanBuffers.Get().(*[]byte); ok && int64(cap(*pooled)) <= 2*merged[i].Length+smallFile {
			buffer = *pooled
		}
		spans[i].offset = merged[i].Offset
		spans[i].data, err = in.read(buffer, merged[i])
		return err
	}
	if len(merged) == 1 {
		return spans, read(0)
	}
	var requests errgroup.Group
	requests.SetLimit(parallelRequests)
	for i := range merged {
		requests.Go(func() error { return read(i) })
	}
	return spans, requests.Wait()
}

// spanOf returns the fetched bytes that hold an offset, if any.
func (r round) spanOf(offset int64) span {
	at := sort.Search(len(r.spans), func(i int) bool { return r.spans[i].offset > offset }) - 1
	if at >= 0 && r.spans[at].from(offset) != nil {
		return r.spans[at]
	}
	return span{}
}

func (r round) release() {
	for _, s := range r.spans {
		spanBuffers.Put(&s.data)
	}
}

// ahead runs rounds in a goroutine, one round before its consumer. It calls
// cancel to stop a request in flight.
func ahead(rounds iter.Seq2[round, error], cancel context.CancelFunc) iter.Seq2[round, error] {
	type result struct {
		round
		err error
	}
	return func(yield func(round, error) bool) {
		results, stop := make(chan result), make(chan struct{})
		var fetcher sync.WaitGroup
		fetcher.Go(func() {
			defer close(results)
			for r, err := range rounds {
				select {
				case results <- result{r, err}:
				case <-stop:
					return
				}
			}
		})
		defer fetcher.Wait()
		defer close(stop)
		defer cancel()
		for r := range results {
			if !yield(r.round, r.err) {
				return
			}
		}
	}
}

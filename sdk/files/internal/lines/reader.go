// Package lines reads a range of a text file as blocks of whole lines in UTF-8,
// and writes such files. It is what the text formats have in common.
package lines

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/files"
)

const (
	// BlockSize keeps a block, and the columns made from it, in a core's cache.
	BlockSize = 256 << 10
	// Replaced is the counter of the bytes that invalid_bytes: replace has replaced.
	Replaced = "invalid_bytes_replaced"

	byteOrderMark = "\ufeff"
	replacement   = "\ufffd"
)

var buffers = sync.Pool{New: func() any { return new([BlockSize]byte) }}

// A Reader yields the lines that start in a range of a file. LF, CRLF and a
// lone CR each end a line. Offsets count the bytes of the file or, if that is
// compressed or in another encoding, of the text that it stands for.
type Reader struct {
	ctx     context.Context
	file    *files.File
	options *Options
	input   *input

	pooled   *[BlockSize]byte
	buf      []byte // what has been read, of which buf[:used] was returned
	used     int
	offset   int64 // of buf[used]
	last     int64 // the greatest offset at which a line may start
	skip     bool  // the first line is an earlier range's
	eof      bool
	added    int // line endings that the file lacks
	replaced int64
	most     int // lines in a block, if not 0
}

// Open returns a reader of the lines that belong to r, as in Hadoop: those that
// start after its first byte and up to the byte past its end, and the file's
// first line if r starts the file.
func Open(ctx context.Context, file *files.File, r files.Range, o *Options) *Reader {
	reader := OpenAt(ctx, file, r.Start, r.End(), o)
	reader.skip = r.Start > 0
	return reader
}

// OpenAt returns a reader of the lines from start, where one starts, to that
// which holds the byte at last.
func OpenAt(ctx context.Context, file *files.File, start, last int64, o *Options) *Reader {
	r := &Reader{ctx: ctx, file: file, options: o, offset: start, last: last, pooled: buffers.Get().(*[BlockSize]byte)}
	r.buf, r.input = r.pooled[:0], newInput(ctx, file, start, last, o)
	if !o.Seekable(file) {
		r.last = math.MaxInt64
	}
	return r
}

// Close releases the reader and the blocks that it returned.
func (r *Reader) Close() {
	r.input.close()
	buffers.Put(r.pooled)
}

// Offset returns the offset of the line that follows the last block.
func (r *Reader) Offset() int64 { return r.offset }

// SetLast moves the end of the range.
func (r *Reader) SetLast(last int64) {
	if r.options.Seekable(r.file) {
		r.last, r.input.last = last, last
	}
}

// SetWidth bounds the lines of a block, each of which stands for so many cells
// however short it is.
func (r *Reader) SetWidth(cells int) {
	const maxCells = 4 << 20
	r.most = max(maxCells/max(cells, 1), 1)
}

// Next returns some whole lines, valid until the next call, or nil at the end.
// If the file's last line lacks an ending, it is given one.
func (r *Reader) Next() ([]byte, error) {
	for {
		first := r.offset == 0
		block, err := r.Raw()
		if block == nil {
			return nil, err
		}
		if first {
			block = bytes.TrimPrefix(block, []byte(byteOrderMark))
		}
		if len(block) == 0 {
			continue
		}
		if block, err = r.validate(block, first); err != nil {
			return nil, err
		}
		if last := block[len(block)-1]; last != '\n' && last != '\r' {
			block, r.added = append(block, '\n'), 1
		}
		return block, nil
	}
}

// Peek returns the first lines of the file as they are, without consuming them.
func (r *Reader) Peek() ([]byte, error) { return r.fill() }

// Skip consumes whole lines from those of [Reader.Peek], checking their encoding.
func (r *Reader) Skip(n int) error {
	r.used, r.offset = n, int64(n)
	_, err := r.validate(r.buf[:n], true)
	return err
}

// Raw is [Reader.Next] without regard to the encoding.
func (r *Reader) Raw() ([]byte, error) {
	for r.offset <= r.last {
		if err := r.ctx.Err(); err != nil {
			return nil, err
		}
		block, err := r.fill()
		if err != nil || len(block) == 0 {
			return nil, err
		}
		skip := r.skip
		if skip {
			block, r.skip = block[:End(block, 0)], false
		} else if r.last-r.offset < int64(len(block)) {
			block = block[:End(block, int(r.last-r.offset))]
		}
		if r.most > 0 && len(block) > r.most {
			block = firstLines(block, r.most)
		}
		if r.used, r.offset = r.used+len(block), r.offset+int64(len(block)); !skip {
			return block, nil
		}
	}
	return nil, nil
}

// End returns the position after the ending of the line that holds text[at].
func End(text []byte, at int) int {
	for ; at < len(text); at++ {
		if text[at] == '\n' || text[at] == '\r' && (at+1 == len(text) || text[at+1] != '\n') {
			return at + 1
		}
	}
	return len(text)
}

func firstLines(text []byte, n int) []byte {
	if bytes.Count(text, []byte("\n"))+bytes.Count(text, []byte("\r")) <= n {
		return text
	}
	end := 0
	for range n {
		end = End(text, end)
	}
	return text[:end]
}

// wholeLines returns the length of the lines of text that are surely complete.
// None ends before from.
func wholeLines(text []byte, from int) int {
	for i := len(text) - 1; i >= from; i-- {
		if text[i] == '\n' || text[i] == '\r' && i < len(text)-1 {
			return i + 1
		}
	}
	return 0
}

// fill reads until the buffer holds a whole line, and returns all that it holds.
func (r *Reader) fill() ([]byte, error) {
	limit := int(r.options.MaxLineLength)
	for searched := 0; ; {
		pending := r.buf[r.used:]
		n := len(pending)
		if !r.eof {
			n = wholeLines(pending, searched)
		}
		if len(pending) > limit && bytes.IndexByte(pending[:limit+1], '\n') < 0 && bytes.IndexByte(pending[:limit+1], '\r') < 0 {
			return nil, r.ErrorAt(nil, 0, r.options.TooLong("the line"))
		}
		if n > 0 || r.eof {
			return pending[:n], nil
		}
		searched = max(len(pending)-1, 0)
		if r.used > 0 {
			r.buf, r.used = r.buf[:copy(r.buf, pending)], 0
		}
		// A range's last lines are not worth reading a whole block for.
		have := len(r.buf)
		want := int(min(BlockSize, max(r.last-r.offset-int64(have), int64(have))+4<<10))
		if r.last == math.MaxInt64 {
			want = BlockSize
		}
		if have <= BlockSize/2 {
			want = min(want, BlockSize-have)
		}
		r.buf = column.Resize(r.buf, have+want)
		read, err := r.input.fill(r.buf[have:])
		if r.buf, r.eof = r.buf[:have+read], errors.Is(err, io.EOF); err != nil && !r.eof {
			return nil, err
		}
	}
}

// TooLong says that something is past the limit on lines.
func (o *Options) TooLong(what string) error {
	return fmt.Errorf("%s is longer than %s: if that is right, raise the option max_line_length", what, humanize.IBytes(uint64(o.MaxLineLength)))
}

// validate returns a block as valid UTF-8.
func (r *Reader) validate(block []byte, first bool) ([]byte, error) {
	replace := r.options.InvalidBytes == "replace"
	if r.options.Encoding.decodes() {
		// A decoder leaves a replacement character for whatever it cannot read.
		if at := bytes.Index(block, []byte(replacement)); at >= 0 && !replace {
			return nil, r.ErrorAt(block, at, r.options.invalid())
		} else if at >= 0 {
			r.replaced += int64(bytes.Count(block, []byte(replacement)))
		}
		return block, nil
	}
	if utf8.Valid(block) {
		return block, nil
	}
	if !replace {
		at := 0
		for c, n := utf8.DecodeRune(block); c != utf8.RuneError || n > 1; c, n = utf8.DecodeRune(block[at:]) {
			at += n
		}
		if first && at == 0 && (block[0] == 0xff || block[0] == 0xfe) {
			return nil, r.ErrorAt(block, at, errors.New("the file starts as UTF-16 does, not as UTF-8: set the option encoding to utf-16"))
		}
		return nil, r.ErrorAt(block, at, r.options.invalid())
	}
	mended, err := unicode.UTF8.NewDecoder().Bytes(block)
	r.replaced += int64(bytes.Count(mended, []byte(replacement)) - bytes.Count(block, []byte(replacement)))
	return mended, err
}

// Finish closes the reader and reports what it counted.
func (r *Reader) Finish(out *sdk.Emitter) {
	if r.replaced > 0 {
		out.Count(Replaced, r.replaced)
	}
	r.Close()
}

// ErrorAt returns err as a permanent error with the number of the line that
// holds text[at], where text ends as the last block does. Since a range does
// not know its line numbers, it reads the file again from its start.
func (r *Reader) ErrorAt(text []byte, at int, err error) error {
	in := newInput(r.ctx, r.file, 0, r.offset, r.options)
	defer in.close()
	var counter lineCounter
	if _, readErr := io.CopyN(&counter, in, r.offset); readErr != nil {
		return sdk.Permanent(fmt.Errorf("before byte %d: %w", r.offset, err))
	}
	var after lineCounter
	_, _ = after.Write(text[at:])
	return sdk.Permanent(fmt.Errorf("line %d: %w", counter.lines+r.added-after.lines+1, err))
}

type lineCounter struct {
	lines   int
	afterCR bool
}

func (c *lineCounter) Write(p []byte) (int, error) {
	if len(p) > 0 {
		c.lines += bytes.Count(p, []byte("\n"))
		if returns := bytes.Count(p, []byte("\r")); returns > 0 {
			c.lines += returns - bytes.Count(p, []byte("\r\n"))
		}
		if c.afterCR && p[0] == '\n' {
			c.lines--
		}
		c.afterCR = p[len(p)-1] == '\r'
	}
	return len(p), nil
}

package lines

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/files"
	"github.com/headwater/headwater/sdk/files/internal/codec"
)

// Options are those of every text format.
type Options struct {
	Encoding      Encoding `option:"encoding" default:"utf-8" help:"the character encoding, such as windows-1252, shift_jis or utf-16"`
	InvalidBytes  string   `option:"invalid_bytes" default:"error" oneof:"error,replace" help:"what to do with bytes that are not valid in the encoding"`
	MaxLineLength Limit    `option:"max_line_length" default:"16MiB" help:"the longest line or record, up to 512MiB"`
}

// A Limit is a size that leaves a block within 32-bit offsets.
type Limit int64

// UnmarshalText parses a size.
func (l *Limit) UnmarshalText(text []byte) error {
	err := (*sdk.Size)(l).UnmarshalText(text)
	if err == nil && (*l < 1 || *l > 512<<20) {
		return errors.New("want a size from 1 to 512MiB")
	}
	return err
}

// An Encoding is a character encoding, by the names that browsers know.
type Encoding struct {
	name  string
	other encoding.Encoding // nil for UTF-8
}

// UnmarshalText looks up an encoding.
func (e *Encoding) UnmarshalText(text []byte) error {
	found, err := htmlindex.Get(string(text))
	if err != nil {
		return errors.New("want an encoding such as utf-8, utf-16, latin1, windows-1252 or shift_jis")
	}
	if *e = (Encoding{name: string(text)}); found != unicode.UTF8 {
		e.other = found
	}
	return nil
}

func (e Encoding) decodes() bool { return e.other != nil }

func (o *Options) invalid() error {
	return fmt.Errorf("some bytes are not valid %s: set the option encoding to the file's, such as windows-1252, or invalid_bytes to replace", o.Encoding.name)
}

// Seekable reports whether a file can be read from anywhere but its start.
func (o *Options) Seekable(file *files.File) bool {
	return !o.Encoding.decodes() && codec.Of(file.Path) == nil
}

// Splitter makes a decoder of text a [files.Streamer].
type Splitter struct{}

// Streams reports whether the options name an encoding other than UTF-8.
func (Splitter) Streams(options sdk.Options) bool {
	var o Options
	return options.Decode(&o) == nil && o.Encoding.decodes()
}

// An input is the text of a file from some offset to its end.
type input struct {
	stored
	options *Options
	text    io.Reader
	inflate io.ReadCloser
}

func newInput(ctx context.Context, file *files.File, start, last int64, o *Options) *input {
	if !o.Seekable(file) {
		last = file.Size
	}
	return &input{stored: stored{ctx: ctx, file: file, at: start, last: last}, options: o}
}

func (in *input) open() (err error) {
	in.text = &in.stored
	if c := codec.Of(in.file.Path); c != nil {
		if c.NewReader == nil {
			return sdk.Permanent(fmt.Errorf("files compressed with %s cannot be read: use gzip, zstd or bzip2", c.Name))
		}
		inflate, err := c.NewReader(bufio.NewReaderSize(in.text, int(min(in.file.Size, 64<<10))))
		if err != nil {
			return in.blame(err)
		}
		in.text, in.inflate = inflate, inflate
	}
	if e := in.options.Encoding.other; e != nil {
		in.text = transform.NewReader(in.text, unicode.BOMOverride(e.NewDecoder()))
	}
	return nil
}

func (in *input) Read(p []byte) (int, error) {
	if in.text == nil {
		if err := in.open(); err != nil {
			return 0, err
		}
	}
	n, err := in.text.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // only a bare EOF is the end
		err = in.blame(err)
	}
	return n, err
}

// fill reads until p is full or the text ends.
func (in *input) fill(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var read int
		read, err = in.Read(p[n:])
		n += read
	}
	return n, err
}

// blame tells a failure of the storage, which may pass, from damage to the file.
func (in *input) blame(err error) error {
	switch c := codec.Of(in.file.Path); {
	case in.err != nil:
		return in.err
	case c == nil:
		return sdk.Permanent(err)
	case codec.IsPastWindow(err):
		return sdk.Permanent(fmt.Errorf("the %s window is above the limit of %s: the file is damaged, or must be compressed again without --long", c.Name, humanize.IBytes(codec.MaxWindow)))
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return sdk.Permanent(fmt.Errorf("the %s data is cut off: copy the file again", c.Name))
	default:
		return sdk.Permanent(fmt.Errorf("the file is damaged, or not compressed with %s as its name says: %w", c.Name, err))
	}
}

func (in *input) close() {
	if in.inflate != nil {
		in.inflate.Close()
	}
	if in.stream != nil {
		in.stream.Close()
	}
}

// stored reads a file's own bytes: one request up to a little past last, then
// as many as a long line needs.
type stored struct {
	ctx      context.Context
	file     *files.File
	at, last int64
	stream   io.ReadCloser
	err      error
}

func (s *stored) Read(p []byte) (n int, err error) {
	if s.stream == nil {
		if s.at >= s.file.Size {
			return 0, io.EOF
		}
		length := min(s.file.Size-s.at, max(min(s.last, s.file.Size)-s.at, s.at-s.last)+64<<10)
		if s.stream, s.err = s.file.Open(s.ctx, files.Range{Start: s.at, Length: length}); s.err != nil {
			return 0, s.err
		}
	}
	n, s.err = s.stream.Read(p)
	if s.at += int64(n); errors.Is(s.err, io.EOF) {
		s.stream, s.err = nil, s.stream.Close()
	}
	return n, s.err
}

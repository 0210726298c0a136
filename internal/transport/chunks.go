package transport

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"sync"

	pb "github.com/headwater/headwater/sdk/proto/headwater/plugin/v1"
)

// chunkSize is the most bytes that one message of a stream carries. With its
// envelope, it fits one of gRPC's pooled buffers.
const chunkSize = 1<<20 - 1024

// errNoEnd is not io.ErrUnexpectedEOF, which parsers take for a fault of the data.
var errNoEnd = errors.New("the stream stopped before its end")

// A Reader joins the bytes of a call's messages. It returns io.EOF only after
// the message that ends the stream.
type Reader struct {
	Recv func() (Message, error)

	data     []byte
	counters map[string]int64
	end      *pb.End
	err      error
}

// Wait blocks until there are bytes to read, or returns what Read would.
func (r *Reader) Wait() error {
	for len(r.data) == 0 {
		if r.err != nil {
			return r.err
		}
		r.take(r.Recv())
	}
	return nil
}

func (r *Reader) take(m Message, err error) {
	r.data, r.end, r.err = m.Data, m.End, err
	if len(m.Counters) > 0 {
		r.counters = m.Counters
	}
	if errors.Is(err, io.EOF) {
		r.err = errNoEnd
	} else if m.End != nil {
		r.err = io.EOF
	}
}

func (r *Reader) Read(p []byte) (int, error) {
	if err := r.Wait(); err != nil {
		return 0, err
	}
	n := copy(p, r.data)
	r.data = r.data[n:]
	return n, nil
}

// WriteTo spares io.Copy a buffer, and its many small writes.
func (r *Reader) WriteTo(w io.Writer) (total int64, err error) {
	for r.Wait() == nil {
		n, err := w.Write(r.data)
		r.data, total = r.data[n:], total+int64(n)
		if err != nil {
			return total, err
		}
	}
	if errors.Is(r.err, io.EOF) {
		return total, nil
	}
	return total, r.err
}

var chunkBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, chunkSize) }}

// Copy hands send all of content, in large chunks that it must not keep.
func Copy(content io.Reader, send func(chunk []byte) error) (int64, error) {
	buffer := chunkBuffers.Get().(*bufio.Writer)
	defer chunkBuffers.Put(buffer)
	buffer.Reset(chunker(send))
	n, err := io.Copy(buffer, content)
	if err != nil {
		return n, err
	}
	return n, buffer.Flush()
}

// A chunker cuts bytes into pieces of chunkSize at most, for its function to send.
type chunker func(chunk []byte) error

func (w chunker) Write(p []byte) (n int, err error) {
	for chunk := range slices.Chunk(p, chunkSize) {
		if err := w(chunk); err != nil {
			return n, err
		}
		n += len(chunk)
	}
	return n, nil
}

package checkpoint

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/ipc"

	"github.com/headwater/headwater/sdk/column"
)

const (
	spanSize = 4 << 20 // the bytes that one checksum covers
	// magicSize is the bytes of an IPC file before its stream of batches.
	magicSize = 8
)

// Write stores the batches that produce emits, under a name no other attempt has.
func (f Folder) Write(ctx context.Context, partition int, schema *arrow.Schema, produce func(emit func(*column.Batch) error) error) (File, error) {
	content, pipe := io.Pipe()
	sums := &summingWriter{to: pipe, file: File{Name: fmt.Sprintf("%s%05d-%s.arrow", partPrefix, partition, strings.ToLower(rand.Text()[:10]))}}
	created, target := make(chan error, 1), path.Join(f.Path, sums.file.Name)
	go func() {
		err := f.Storage.Create(ctx, target, content, false)
		content.CloseWithError(err)
		created <- err
	}()
	err := errors.New("the task stopped") // what the storage sees if produce panics
	defer func() { pipe.CloseWithError(err) }()
	err = sums.encode(schema, produce)
	pipe.CloseWithError(err)
	if createErr := <-created; err == nil {
		err = createErr
	}
	return sums.file, err
}

// A summingWriter records the size and checksums of what passes through it.
type summingWriter struct {
	to   io.Writer
	file File
}

func (s *summingWriter) encode(schema *arrow.Schema, produce func(emit func(*column.Batch) error) error) error {
	buffered := bufio.NewWriterSize(s.to, 64<<10) // large buffers go past it
	s.to = buffered
	w, err := ipc.NewFileWriter(s, ipc.WithSchema(schema))
	if err != nil {
		return err
	}
	scratch, plain := column.NewBatch(schema), column.NewBatch(schema)
	err = produce(func(b *column.Batch) error {
		for i, v := range b.Columns {
			plain.Columns[i] = v.Plain(scratch.Columns[i])
		}
		plain.Len, s.file.Rows = b.Len, s.file.Rows+int64(b.Len)
		return w.Write(plain.Record())
	})
	if err != nil {
		return err
	}
	if err := w.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

func (s *summingWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		used := int(s.file.Size % spanSize)
		if used == 0 {
			s.file.Checksums = append(s.file.Checksums, 0)
		}
		n, last := min(len(rest), spanSize-used), &s.file.Checksums[len(s.file.Checksums)-1]
		*last = checksum(*last, rest[:n])
		s.file.Size += int64(n)
		rest = rest[n:]
	}
	return s.to.Write(p)
}

// Seek tells the position, which is all that Arrow's file writer asks of it.
func (s *summingWriter) Seek(int64, int) (int64, error) { return s.file.Size, nil }

// Read emits the rows of one file.
func (f Folder) Read(ctx context.Context, file File, emit func(*column.Batch) error) error {
	info, err := f.Storage.Stat(ctx, path.Join(f.Path, file.Name))
	if err != nil {
		return err
	}
	if info.Size != file.Size {
		return damaged(file.Name)
	}
	raw, err := f.Storage.Read(ctx, info, 0, info.Size)
	if err != nil {
		return err
	}
	defer raw.Close()
	verified := &verifyingReader{from: raw, left: file, span: make([]byte, min(spanSize, file.Size))}
	err = decode(verified, file, emit)
	return cmp.Or(verified.err, err)
}

// decode reads the batches in order, and stops by their count, before the footer.
func decode(content io.Reader, file File, emit func(*column.Batch) error) error {
	if _, err := io.CopyN(io.Discard, content, magicSize); err != nil {
		return err
	}
	r, err := ipc.NewReader(content)
	if err != nil {
		return err
	}
	defer r.Release()
	for left := file.Rows; left > 0; {
		if !r.Next() {
			return cmp.Or(r.Err(), damaged(file.Name))
		}
		b, err := column.FromArrow(r.Record())
		if err != nil {
			return err
		}
		if err := emit(b); err != nil {
			return err
		}
		left -= int64(b.Len)
	}
	return nil
}

// A verifyingReader hands on only bytes whose checksum it has seen to be right.
type verifyingReader struct {
	from  io.Reader
	left  File // the size and checksums of what is yet to be read
	span  []byte
	ready []byte
	err   error
}

func (v *verifyingReader) Read(p []byte) (int, error) {
	if len(v.ready) == 0 && v.err == nil {
		if len(v.left.Checksums) == 0 {
			return 0, io.EOF
		}
		v.ready = v.span[:min(spanSize, v.left.Size)]
		if _, v.err = io.ReadFull(v.from, v.ready); v.err == nil && checksum(0, v.ready) != v.left.Checksums[0] {
			v.err = damaged(v.left.Name)
		}
		v.left.Size, v.left.Checksums = v.left.Size-int64(len(v.ready)), v.left.Checksums[1:]
	}
	if v.err != nil {
		return 0, v.err
	}
	n := copy(p, v.ready)
	v.ready = v.ready[n:]
	return n, nil
}

package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"strconv"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// defaultMemory serves an attempt that is given no allowance.
const defaultMemory = 256 << 20

func (s *sink) Write(ctx context.Context, a sdk.Attempt, batches iter.Seq2[*column.Batch, error]) ([]byte, error) {
	j, err := s.newJob(a.Output)
	if err != nil {
		return nil, err
	}
	w := &attempt{job: j, partition: a.Partition, number: a.Number, memory: cmp.Or(a.Memory, defaultMemory)}
	defer w.abandon()
	write, end := w.oneFile(ctx)
	if len(j.keys) > 0 {
		f := newFanOut(ctx, w)
		write, end = f.write, f.close
	}
	for b, err := range batches {
		if err != nil {
			return nil, err
		}
		if b.Len > 0 {
			if err := write(b); err != nil {
				return nil, j.failure(err)
			}
		}
	}
	if err := end(); err != nil {
		return nil, j.failure(err)
	}
	return encode(w.parts()), nil
}

// An attempt writes the files of one try at a partition.
type attempt struct {
	*job
	partition, number int
	memory            int64
	files             []*partFile
}

// oneFile writes all rows to one file, or none if there are none.
func (a *attempt) oneFile(ctx context.Context) (write func(*column.Batch) error, end func() error) {
	var f *partFile
	write = func(b *column.Batch) (err error) {
		if f == nil {
			if f, err = a.create(ctx, a.partName(""), a.memory); err != nil {
				return err
			}
		}
		return f.encoder.Write(b)
	}
	return write, func() error {
		if f == nil {
			return nil
		}
		return f.close()
	}
}

// partName returns a name that sorts by partition, and that no other run uses.
func (a *attempt) partName(extra string) string {
	digits := max(5, len(strconv.Itoa(a.Partitions-1)))
	return fmt.Sprintf("%s%0*d-%s%s%s", partPrefix, digits, a.partition, a.Run.ID, extra, a.suffix)
}

func (a *attempt) parts() []part {
	parts := make([]part, len(a.files))
	for i, f := range a.files {
		parts[i] = f.part
	}
	return parts
}

// abandon stops the files that are still open.
func (a *attempt) abandon() {
	for _, f := range a.files {
		_ = f.end(errors.New("the attempt was given up"))
	}
}

// writePlaceholder writes the file that keeps the schema of an empty result.
// In a partitioned table it lies among the nulls, so that the keys survive too.
func (j *job) writePlaceholder(ctx context.Context) (part, error) {
	a := &attempt{job: j, number: -1}
	defer a.abandon()
	var folder []byte
	for _, name := range j.PartitionBy {
		folder = append(append(appendKeyName(folder, name), nullValue...), '/')
	}
	f, err := a.create(ctx, string(folder)+a.partName(placeholderMark), defaultMemory)
	if err != nil {
		return part{}, err
	}
	err = f.close()
	return f.part, err
}

// A partFile joins an encoder, which pushes bytes, to Storage.Create, which pulls them.
type partFile struct {
	part
	encoder Writer
	pipe    *io.PipeWriter
	created chan struct{}
	err     error // of Create, once created is closed
}

func (a *attempt) create(ctx context.Context, name string, memory int64) (f *partFile, err error) {
	content, pipe := io.Pipe()
	f = &partFile{pipe: pipe, created: make(chan struct{})}
	f.From, f.To = fmt.Sprintf("%s%d-%d-%d", attemptPrefix, a.partition, a.number, len(a.files)), name
	a.files = append(a.files, f)
	go func() {
		defer close(f.created)
		f.err = a.Storage.Create(ctx, path.Join(a.Folder, f.From), content, false)
		content.CloseWithError(f.err)
	}()
	f.encoder, err = a.encoder.NewWriter(f, a.schema, a.Target.Options, memory)
	return f, err
}

func (f *partFile) Write(p []byte) (int, error) {
	n, err := f.pipe.Write(p)
	f.Size += int64(n)
	return n, err
}

func (f *partFile) close() error { return f.end(f.finish()) }

// finish ends the encoding, and leaves the storage to complete the file.
func (f *partFile) finish() error {
	err := f.encoder.Close()
	f.pipe.CloseWithError(err)
	f.encoder = nil
	return err
}

// end completes the file or, given an error, leaves it absent.
func (f *partFile) end(err error) error {
	f.pipe.CloseWithError(err)
	<-f.created
	return cmp.Or(err, f.err)
}

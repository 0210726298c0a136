package block

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/klauspost/compress/s2"

	"github.com/headwater/headwater/engine/internal/scratch"
	"github.com/headwater/headwater/internal/frame"
	"github.com/headwater/headwater/sdk/column"
)

// A run is segments encoded bucket by bucket, in a file or in memory:
//
//	run    = record*
//	record = length:u32 crc32c:u32 payload
//
// A payload is a frame, compressed with S2 if the run is. Runs live only as
// long as their process, so the layout has no version.
type run struct {
	path       string
	data       []byte
	offsets    []int64 // where each bucket starts, and the last ends
	compressed bool
}

const recordHeader = 8

func checksum(payload []byte) uint32 {
	return crc32.Checksum(payload, crc32.MakeTable(crc32.Castagnoli))
}

type runBuffers struct{ record, frame []byte }

// encode writes the segments of b to w.
func (r *run) encode(w io.Writer, b *Block) error {
	var (
		buffers runBuffers
		encoder frame.Encoder
		written int64
		reader  Reader
	)
	plain := column.NewBatch(b.Schema)
	write := func(batch *column.Batch) error {
		if b.Buckets > 1 {
			// A bucket can be read alone, and should not repeat a whole dictionary.
			encoder, batch = frame.Encoder{}, withoutDictionaries(batch, plain)
		}
		buffers.frame = encoder.Append(buffers.frame[:0], batch)
		payload := buffers.frame
		if r.compressed {
			buffers.record = s2.Encode(buffers.record[:cap(buffers.record)], payload) //nolint:staticcheck // its successor is one more module
			payload = buffers.record
		}
		var header [recordHeader]byte
		binary.LittleEndian.PutUint32(header[:], uint32(len(payload)))
		binary.LittleEndian.PutUint32(header[4:], checksum(payload))
		written += int64(recordHeader + len(payload))
		_, headerErr := w.Write(header[:])
		_, err := w.Write(payload)
		return errors.Join(headerErr, err)
	}
	fresh := &Block{Schema: b.Schema, segments: b.segments}
	r.offsets = make([]int64, b.Buckets+1)
	for bucket := range b.Buckets {
		if err := reader.Read(fresh, bucket, bucket+1, write); err != nil {
			return err
		}
		if err := reader.Flush(write); err != nil {
			return err
		}
		r.offsets[bucket+1] = written
	}
	return nil
}

func withoutDictionaries(b, scratch *column.Batch) *column.Batch {
	out := &column.Batch{Schema: b.Schema, Len: b.Len, Columns: make([]*column.Vector, len(b.Columns))}
	for i, v := range b.Columns {
		if out.Columns[i] = v; v.Dict != nil {
			out.Columns[i] = v.Plain(scratch.Columns[i])
		}
	}
	return out
}

// spill returns b with its segments, and its runs in memory, moved to files in a folder.
func (b *Block) spill(folder *scratch.Folder, compressed bool) (*Block, error) {
	spilled := &Block{Schema: b.Schema, Buckets: b.Buckets, Rows: b.Rows}
	created := new(Block)
	toFile := func(r *run, write func(io.Writer) error) error {
		f, err := folder.Create("block-")
		if err != nil {
			return err
		}
		r.path = f.Name()
		spilled.runs, created.runs = append(spilled.runs, r), append(created.runs, r)
		w := bufio.NewWriterSize(f, 1<<16)
		if err = write(w); err == nil {
			err = w.Flush()
		}
		return errors.Join(err, f.Close())
	}
	var err error
	for _, r := range b.runs {
		if r.path != "" {
			spilled.runs = append(spilled.runs, r)
		} else if err == nil {
			err = toFile(&run{offsets: r.offsets, compressed: r.compressed}, func(w io.Writer) error {
				_, err := w.Write(r.data)
				return err
			})
		}
	}
	if r := (&run{compressed: compressed}); err == nil && len(b.segments) > 0 {
		err = toFile(r, func(w io.Writer) error { return r.encode(w, b) })
	}
	if err != nil {
		created.removeFiles()
		return nil, fmt.Errorf("spilling to disk (TMPDIR chooses the folder): %w", err)
	}
	return spilled, nil
}

// check reads the files of b, and returns [ErrDamaged] if one is not as it was written.
func (b *Block) check(ctx context.Context) error {
	var buffers runBuffers
	for _, r := range b.runs {
		if err := r.records(0, b.Buckets, &buffers, func([]byte) error { return ctx.Err() }); err != nil {
			return err
		}
	}
	return nil
}

// read emits buckets [from, to).
func (r *run) read(schema *arrow.Schema, from, to int, buffers *runBuffers, emit Emit) error {
	if r.offsets[from] == r.offsets[to] {
		return nil
	}
	decoder := frame.NewDecoder(schema)
	return r.records(from, to, buffers, func(payload []byte) (err error) {
		if r.compressed {
			if payload, err = s2.Decode(buffers.frame[:cap(buffers.frame)], payload); err != nil {
				return r.damaged(err)
			}
			buffers.frame = payload
		}
		b, err := decoder.Decode(payload)
		if err != nil {
			return r.damaged(err)
		}
		return emit(b)
	})
}

func (r *run) damaged(cause error) error { return fmt.Errorf("%w: %s: %w", ErrDamaged, r.path, cause) }

// records hands take the payloads of buckets [from, to), each once its checksum is verified.
func (r *run) records(from, to int, buffers *runBuffers, take func(payload []byte) error) error {
	var source io.ReaderAt = bytes.NewReader(r.data)
	if r.path != "" {
		f, err := os.Open(r.path)
		if errors.Is(err, fs.ErrNotExist) {
			return r.damaged(errors.New("it has been deleted")) // unlike fs.ErrNotExist, this is not permanent
		} else if err != nil {
			return err
		}
		defer f.Close()
		source = f
	}
	for at, end := r.offsets[from], r.offsets[to]; at < end; {
		payload, err := readRecord(io.NewSectionReader(source, at, end-at), buffers)
		if err != nil {
			return r.damaged(err)
		}
		if err := take(payload); err != nil {
			return err
		}
		at += int64(recordHeader + len(payload))
	}
	return nil
}

// readRecord returns the first payload of source.
func readRecord(source *io.SectionReader, buffers *runBuffers) ([]byte, error) {
	var header [recordHeader]byte
	if _, err := io.ReadFull(source, header[:]); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(header[:]))
	if length == 0 || length > source.Size()-recordHeader { // zeros would have the right checksum
		return nil, errors.New("a record has an impossible length")
	}
	buffers.record = column.Resize(buffers.record[:0], int(length))
	if _, err := io.ReadFull(source, buffers.record); err != nil {
		return nil, err
	}
	if checksum(buffers.record) != binary.LittleEndian.Uint32(header[4:]) {
		return nil, errors.New("wrong checksum")
	}
	return buffers.record, nil
}

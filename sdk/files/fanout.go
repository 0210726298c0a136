package files

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/sqltext"
)

const (
	maxOpenFiles = 8
	// maxFolderName is the longest name that common file systems take.
	maxFolderName = 255
	// streamSize is how many bytes of a folder's rows are worth encoding at once.
	streamSize = 2 << 20
)

// A fanOut sends rows to the files of their key=value folders. Half of its
// memory goes to a few open files. In the other half rows wait, so that
// unsorted input still makes few and large files.
type fanOut struct {
	*attempt
	ctx     context.Context
	byName  map[string]*bucket
	buckets []*bucket   // in order of appearance
	open    []*bucket   // least recently used first
	closing []*partFile // encoded, and being made durable side by side
	waiting int64       // bytes

	touched []*bucket
	name    []byte
}

// A bucket is one folder's rows.
type bucket struct {
	folder string
	picked []int32 // from the current batch
	rows   *column.Batch
	size   int64
	file   *partFile
}

func newFanOut(ctx context.Context, a *attempt) *fanOut {
	return &fanOut{attempt: a, ctx: ctx, byName: map[string]*bucket{}}
}

func (f *fanOut) write(b *column.Batch) error {
	if err := f.route(b); err != nil {
		return err
	}
	data := &column.Batch{Schema: f.schema, Len: b.Len}
	for _, i := range f.data {
		data.Columns = append(data.Columns, b.Columns[i])
	}
	for _, to := range f.touched {
		if to.rows == nil {
			to.rows = column.NewBatch(f.schema)
		}
		to.rows.AppendRows(data, to.picked)
		size := decodedSize(to.rows)
		f.waiting, to.size, to.picked = f.waiting+size-to.size, size, to.picked[:0]
		if to.size >= streamSize && (to.file != nil || len(f.open) < maxOpenFiles) {
			if err := f.drain(to); err != nil {
				return err
			}
		}
	}
	// A buffer that grows by doubling may take twice the size of its rows.
	if f.waiting <= f.memory/4 {
		return nil
	}
	for _, to := range slices.SortedStableFunc(slices.Values(f.buckets), func(a, b *bucket) int { return cmp.Compare(b.size, a.size) }) {
		if f.waiting <= f.memory/8 {
			break
		}
		if err := f.drain(to); err != nil {
			return err
		}
	}
	return nil
}

// decodedSize counts a dictionary's rows at their average length, which they
// take once rows with another dictionary join them.
func decodedSize(b *column.Batch) int64 {
	size := b.Size()
	for _, v := range b.Columns {
		if v.Dict != nil {
			size += v.Len * (v.Dict.Size() / v.Dict.Len)
		}
	}
	return int64(size)
}

// route notes each row of b in its bucket.
func (f *fanOut) route(b *column.Batch) error {
	formats := make([]func([]byte, int) []byte, len(f.keys))
	for k, i := range f.keys {
		formats[k] = sqltext.Formatter(b.Columns[i])
	}
	f.touched = f.touched[:0]
	for row := range b.Len {
		// Rows are matched by their values as stored, which are cheaper than their text.
		f.name = f.name[:0]
		for _, i := range f.keys {
			f.name = appendStored(f.name, b.Columns[i], row)
		}
		to := f.byName[string(f.name)]
		if to == nil {
			var folder []byte
			for k, i := range f.keys {
				from, value := len(folder), []byte(nullValue)
				if !b.Columns[i].IsNull(row) {
					value = appendEscaped(nil, formats[k](nil, row))
				}
				if len(value) == 0 {
					// Spark refuses a table with the folder "key=", and the folder of nulls would change the value.
					return sdk.Permanent(fmt.Errorf("partition_by: the empty string in %[1]s cannot name a folder: derive nullif(%[1]s, '') AS %[1]s to write it as null, or give it another value", sqltext.QuoteName(f.PartitionBy[k])))
				}
				folder = append(appendKeyName(folder, f.PartitionBy[k]), value...)
				if len(folder)-from > maxFolderName || !utf8.Valid(value) {
					return sdk.Permanent(fmt.Errorf("partition_by: the value %.40q of %s cannot name a folder, which takes %d bytes of UTF-8 at most", value, f.PartitionBy[k], maxFolderName))
				}
				folder = append(folder, '/')
			}
			to = &bucket{folder: string(folder)}
			f.byName[string(f.name)], f.buckets = to, append(f.buckets, to)
		}
		if len(to.picked) == 0 {
			f.touched = append(f.touched, to)
		}
		to.picked = append(to.picked, int32(row))
	}
	return nil
}

func appendStored(dst []byte, v *column.Vector, row int) []byte {
	switch {
	case v.IsNull(row):
		return append(dst, 0)
	case v.Dict != nil || len(v.Offsets) > 0:
		value := v.Bytes(row)
		return append(append(dst, 1, byte(len(value)), byte(len(value)>>8), byte(len(value)>>16), byte(len(value)>>24)), value...)
	case v.Layout() == column.Bits:
		return append(dst, 1+column.Bitmap(v.Data).Bit(row))
	case v.Narrow:
		x := v.Decimal(row)
		return append(append(dst, 1), column.Cast[byte]([]uint64{x.LowBits(), uint64(x.HighBits())})...)
	}
	return append(append(dst, 1), v.Raw(row)...)
}

// appendKeyName appends "name=", in a form that does not hide the folder.
func appendKeyName(dst []byte, name string) []byte {
	rest, hidden := bytes.CutPrefix([]byte(name), []byte("."))
	if hidden {
		dst = append(dst, "%2E"...)
	}
	return append(appendEscaped(dst, rest), '=')
}

// drain moves a bucket's waiting rows into its file.
func (f *fanOut) drain(to *bucket) (err error) {
	if to.rows == nil || to.rows.Len == 0 {
		return nil
	}
	if to.file == nil {
		if len(f.open) == maxOpenFiles {
			if err := f.closeFile(f.open[0]); err != nil {
				return err
			}
		}
		if err := f.awaitClosing(maxOpenFiles - len(f.open) - 1); err != nil {
			return err
		}
		name := to.folder + f.partName(fmt.Sprintf("-%06d", len(f.files)))
		if to.file, err = f.create(f.ctx, name, f.memory/2/maxOpenFiles); err != nil {
			return err
		}
	}
	f.open = append(slices.DeleteFunc(f.open, func(b *bucket) bool { return b == to }), to)
	err = to.file.encoder.Write(to.rows)
	f.waiting, to.size = f.waiting-to.size, 0
	to.rows.Reset()
	return err
}

func (f *fanOut) closeFile(to *bucket) error {
	file := to.file
	if to.file = nil; to.size == 0 {
		to.rows = nil
	}
	f.open = slices.DeleteFunc(f.open, func(b *bucket) bool { return b == to })
	f.closing = append(f.closing, file)
	return file.finish()
}

// awaitClosing waits until the storage is completing no more than n files.
func (f *fanOut) awaitClosing(n int) error {
	for ; len(f.closing) > n; f.closing = f.closing[1:] {
		if err := f.closing[0].end(nil); err != nil {
			return err
		}
	}
	return nil
}

func (f *fanOut) close() error {
	// Those with an open file go first, so that none needs a second.
	for _, to := range slices.Concat(f.open, f.buckets) {
		if err := f.drain(to); err != nil {
			return err
		}
		if to.file != nil {
			if err := f.closeFile(to); err != nil {
				return err
			}
		}
	}
	return f.awaitClosing(0)
}

package reader

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/format"

	"github.com/headwater/headwater/plugins/parquet/internal/codec"
	"github.com/headwater/headwater/plugins/parquet/internal/meta"
	"github.com/headwater/headwater/plugins/parquet/internal/simd"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// A form is the way that the current page's values wait to be read.
type form uint8

const (
	decoded  form = iota // in the vector leaf.values
	prefixed             // in leaf.rest, each after its length
	indexed              // as indices into the dictionary
)

var (
	errValues = meta.Corrupt("a page's values are malformed or cut off")
	errIndex  = meta.Corrupt("a value lies outside its dictionary")
)

// recycle empties a flat vector and gives it a type, keeping its buffers.
func recycle(v *column.Vector, t arrow.DataType) *column.Vector {
	v.Type = t
	v.Reset()
	return v
}

// startValues prepares to read the n values of a data page.
func (l *leaf) startValues(p page, data []byte, n int) error {
	physical, width := l.node.Physical, l.node.Width
	switch {
	case n == 0 || p.Encoding == format.Plain:
		return l.startPlain(data, n)
	case p.indexed() && len(data) > 0:
		l.form = indexed
		l.indices.Reset(data[1:], uint(data[0]))
		return nil
	case len(data) == 0:
		return errValues
	}
	// The rarer encodings are decoded a page at a time.
	v, err := recycle(&l.unpacked, l.conversion.stored.Type), error(nil)
	switch {
	case p.Encoding == format.RLE && physical == format.Boolean:
		runs, _ := cutLevels(data, format.RLE, 1, n)
		l.indices.Reset(runs, 1)
		v.Data, err = l.indices.ReadBits(v.Data, n)
	case p.Encoding == format.DeltaBinaryPacked && physical == format.Int32:
		_, err = decodeDeltas[int32](&v.Data, data, n)
	case p.Encoding == format.DeltaBinaryPacked && physical == format.Int64:
		_, err = decodeDeltas[int64](&v.Data, data, n)
	case p.Encoding == format.DeltaLengthByteArray && physical == format.ByteArray:
		err = l.decodeDeltaStrings(v, data, n, false)
	case p.Encoding == format.DeltaByteArray && (physical == format.ByteArray || physical == format.FixedLenByteArray):
		err = l.decodeDeltaStrings(v, data, n, true)
	case p.Encoding == format.ByteStreamSplit && width > 0:
		err = decodeSplit(v, data, n, width)
	default:
		return sdk.Permanent(fmt.Errorf("the encoding %s (%d) is not supported for %s", p.Encoding, p.Encoding, physical))
	}
	if err != nil || width > 0 && len(v.Data) != n*width {
		return errValues
	}
	v.Len, v.Narrow = n, l.conversion.stored.Narrow
	l.form, l.values, l.valueAt = decoded, *v, 0
	return nil
}

func decodeSplit(v *column.Vector, data []byte, n, width int) (err error) {
	if len(data) != n*width {
		return errValues
	}
	var split bytestreamsplit.Encoding
	switch v.Data = codec.Sized(v.Data, len(data)); width {
	case 4:
		_, err = split.DecodeInt32(column.Values[int32](v), data)
	case 8:
		_, err = split.DecodeInt64(column.Values[int64](v), data)
	default:
		v.Data, err = split.DecodeFixedLenByteArray(v.Data, data, width)
	}
	return err
}

func (l *leaf) startPlain(data []byte, n int) error {
	size := n * l.node.Width
	switch l.node.Physical {
	case format.ByteArray:
		if l.form, l.rest = prefixed, data; 4*n > len(data) {
			return errValues
		}
		return nil
	case format.Boolean:
		size = (n + 7) / 8
	}
	if size > len(data) {
		return errValues
	}
	l.form, l.values, l.valueAt = decoded, l.conversion.stored, 0
	l.values.Len, l.values.Data = n, data[:size]
	return nil
}

// skipValues passes over the next n values of the page.
func (l *leaf) skipValues(n int) error {
	switch {
	case l.form == decoded:
		l.valueAt += n
	case l.form == indexed && l.indices.Skip(n) != nil:
		return errValues
	case l.form == prefixed:
		return l.readPrefixed(nil, n, []int32{})
	}
	return nil
}

// decode consumes the next n values of the page, and appends to dst those at
// the rising positions picks, or all if picks is nil.
func (l *leaf) decode(dst *column.Vector, n int, picks []int32) error {
	if n == 0 || picks != nil && len(picks) == 0 {
		return l.skipValues(n)
	}
	if l.form == indexed {
		return l.decodeIndices(dst, n, picks)
	}
	l.dropDictionary(dst)
	out := dst
	if len(l.conversion.steps) > 0 {
		out = recycle(&l.picked, l.conversion.stored.Type)
	}
	if l.form == prefixed {
		if err := l.readPrefixed(out, n, picks); err != nil || out == dst {
			return err
		}
		return l.conversion.run(dst, out)
	}
	values := l.values.Slice(l.valueAt, l.valueAt+n)
	if l.valueAt += n; picks == nil {
		return l.conversion.run(dst, values)
	}
	if out.AppendRows(values, picks); out == dst {
		return nil
	}
	return l.conversion.run(dst, out)
}

func (l *leaf) decodeIndices(dst *column.Vector, n int, picks []int32) error {
	if dst.Len == 0 && l.keepDictionary {
		dst.Dict, dst.Narrow = l.dictionary, false
	}
	var indices []int32
	if dst.Dict != nil && picks == nil {
		indices = column.Extend[int32](dst, n)
	} else {
		l.scratch.indices = column.Resize(l.scratch.indices[:0], n)
		indices = l.scratch.indices
	}
	greatest, err := l.indices.Read(indices)
	switch {
	case err != nil:
		return errValues
	case int64(greatest) >= int64(l.dictionary.Len):
		return errIndex
	case dst.Dict != nil && picks != nil:
		column.Gather(column.Cast[byte](column.Extend[int32](dst, len(picks))), column.Cast[byte](indices), 4, picks)
	case dst.Dict == nil:
		dst.AppendRows(l.dictionary, l.scratch.pick(indices, picks))
	}
	return nil
}

// dropDictionary makes dst plain, for a chunk that gives up its dictionary midway.
func (l *leaf) dropDictionary(dst *column.Vector) {
	if dst.Dict != nil {
		plain := recycle(&l.picked, dst.Type).Take(dst.Dict, column.Values[int32](dst))
		plain.Valid, dst.Valid = dst.Valid, plain.Valid
		*dst, *plain = *plain, *dst
	}
}

// readPrefixed is decode for plain byte arrays.
func (l *leaf) readPrefixed(dst *column.Vector, n int, picks []int32) error {
	if picks == nil {
		return l.readAllPrefixed(dst, n)
	}
	rest := l.rest
	for i := range int32(n) {
		if len(rest) < 4 || int(binary.LittleEndian.Uint32(rest)) > len(rest)-4 {
			return errValues
		}
		end := 4 + int(binary.LittleEndian.Uint32(rest))
		if len(picks) > 0 && picks[0] == i {
			dst.AppendBytes(rest[4:end])
			picks = picks[1:]
		}
		rest = rest[end:]
	}
	l.rest = rest
	return nil
}

func (l *leaf) readAllPrefixed(dst *column.Vector, n int) error {
	dst.Offsets = column.Resize(dst.Offsets, dst.Len+n+1)
	for ends := dst.Offsets[dst.Len+1:]; len(ends) > 0; {
		at := len(dst.Data)
		done, read := simd.CopyPrefixed(dst.Data[:min(cap(dst.Data), math.MaxInt32)], at, l.rest, ends)
		if ends, l.rest = ends[done:], l.rest[read:]; done > 0 {
			dst.Data = dst.Data[:at+read-4*done]
			continue
		}
		if len(l.rest) < 4 || int(binary.LittleEndian.Uint32(l.rest)) > len(l.rest)-4 {
			return errValues
		}
		need := at + int(binary.LittleEndian.Uint32(l.rest)) + simd.Padding
		if need > math.MaxInt32 {
			return sdk.Permanent(column.ErrTooLarge)
		}
		dst.Data = column.Resize(dst.Data, need)[:at]
	}
	dst.AddRows(n)
	return nil
}

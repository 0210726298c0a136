// Package meta parses what a Parquet file says about itself: its footer, its
// schema, its page headers and its indexes.
//
// It keeps only the fields that the reader uses, tells an absent field from a
// zero, and allocates nothing that the size of its input does not justify.
package meta

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/headwater/headwater/sdk"
)

// The limits on what a file may declare.
const (
	MaxFooterSize = 256 << 20
	MaxPageSize   = 1 << 30
	MaxPageValues = 1 << 27
	MaxNesting    = 100
)

// Corrupt returns the permanent error for a file that breaks the format.
func Corrupt(format string, args ...any) error {
	return sdk.Permanent(fmt.Errorf("the file is damaged: "+format, args...))
}

// PastLimit returns the permanent error for a size above a stated limit.
func PastLimit(what string, size, limit int64) error {
	return sdk.Permanent(fmt.Errorf("%s is %d, above the limit of %d: the file is damaged, or must be written again in smaller pieces", what, size, limit))
}

// The types of Thrift's compact protocol.
const (
	typeTrue = iota + 1
	typeFalse
	typeByte
	typeI16
	typeI32
	typeI64
	typeDouble
	typeBinary
	typeList
	typeSet
	typeMap
	typeStruct
	typeUUID
)

const maxThriftDepth = 32

var errMalformed = errors.New("malformed Thrift data")

// A decoder reads Thrift's compact protocol. After an error it returns zeros.
type decoder struct {
	data   []byte
	at     int
	kind   byte // the type of the value that comes next
	unread bool // whether that value is a field that nothing has taken
	depth  int
	err    error
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
	d.at = len(d.data)
}

func (d *decoder) take(n uint64) []byte {
	if n > uint64(len(d.data)-d.at) {
		d.fail(io.ErrUnexpectedEOF)
		return nil
	}
	from := d.at
	d.at += int(n)
	return d.data[from:d.at:d.at]
}

func (d *decoder) byte() byte {
	if d.at == len(d.data) {
		d.fail(io.ErrUnexpectedEOF)
		return 0
	}
	d.at++
	return d.data[d.at-1]
}

func (d *decoder) uvarint() uint64 {
	x, n := binary.Uvarint(d.data[d.at:])
	switch {
	case n == 0:
		d.fail(io.ErrUnexpectedEOF)
	case n < 0:
		d.fail(errMalformed)
	default:
		d.at += n
	}
	return x
}

func (d *decoder) varint() int64 {
	x := d.uvarint()
	return int64(x>>1) ^ -int64(x&1)
}

// is claims the next value if it has one of the types from first to last, and
// skips it otherwise, as Thrift does.
func (d *decoder) is(first, last byte) bool {
	d.unread = false
	if d.kind < first || d.kind > last {
		d.skip()
		return false
	}
	return true
}

func (d *decoder) int() int64 {
	switch {
	case !d.is(typeByte, typeI64):
		return 0
	case d.kind == typeByte:
		return int64(int8(d.byte()))
	}
	return d.varint()
}

func (d *decoder) bool() bool { return d.is(typeTrue, typeFalse) && d.kind == typeTrue }

func (d *decoder) bytes() []byte {
	if !d.is(typeBinary, typeBinary) {
		return nil
	}
	return d.take(d.uvarint())
}

// fields yields the id of each field of a struct, and skips those left unread.
func (d *decoder) fields(yield func(id int) bool) {
	if !d.is(typeStruct, typeStruct) || !d.enter() {
		return
	}
	for id := 0; ; {
		header := d.byte()
		if header == 0 {
			break
		}
		if id += int(header >> 4); header < 16 {
			id = int(d.varint())
		}
		d.kind, d.unread = header&15, true
		if !yield(id) {
			return
		}
		if d.unread {
			d.skip()
		}
	}
	d.depth--
}

// elements yields before each element of a list, and skips those left unread.
func (d *decoder) elements(yield func() bool) {
	if !d.is(typeList, typeSet) || !d.enter() {
		return
	}
	header := d.byte()
	n := uint64(header >> 4)
	if n == 15 {
		n = d.uvarint()
	}
	if n > uint64(len(d.data)-d.at) {
		d.fail(io.ErrUnexpectedEOF)
	}
	for i := uint64(0); i < n && d.err == nil; i++ {
		d.startElement(header & 15)
		if !yield() {
			return
		}
		if d.unread {
			d.skip()
		}
	}
	d.depth--
}

// startElement reads a boolean's byte, which in a field is part of its type.
func (d *decoder) startElement(kind byte) {
	d.kind, d.unread = kind, true
	if kind == typeTrue || kind == typeFalse {
		if d.kind = typeFalse; d.byte() == 1 {
			d.kind = typeTrue
		}
	}
}

func (d *decoder) enter() bool {
	if d.depth++; d.depth > maxThriftDepth {
		d.fail(errMalformed)
	}
	return d.err == nil
}

func (d *decoder) skip() {
	d.unread = false
	switch d.kind {
	case typeTrue, typeFalse:
	case typeByte, typeI16, typeI32, typeI64:
		d.int()
	case typeDouble:
		d.take(8)
	case typeUUID:
		d.take(16)
	case typeBinary:
		d.bytes()
	case typeList, typeSet:
		d.elements(func() bool { return true })
	case typeStruct:
		d.fields(func(int) bool { return true })
	default: // Parquet has no Thrift maps
		d.fail(errMalformed)
	}
}

func newDecoder(data []byte) decoder { return decoder{data: data, kind: typeStruct} }

package codec

import (
	"encoding/binary"

	"github.com/klauspost/compress/s2"

	"github.com/headwater/headwater/plugins/parquet/internal/simd"
)

// decodeSnappy fills dst, which has padding. Columns of numbers compress into
// elements of a few bytes each, which a vector kernel takes 16 at a time.
func decodeSnappy(dst, src []byte) error {
	size, read := binary.Uvarint(src)
	if read <= 0 || size != uint64(len(dst)) {
		return errSize
	}
	if !simd.Enabled {
		_, err := s2.Decode(dst, src)
		return err
	}
	for written := 0; ; {
		if written, read = simd.Snappy(dst, src, written, read); read == len(src) {
			return sized(written, len(dst), nil)
		}
		n, length := snappyElement(dst, written, src[read:])
		if n == 0 {
			return s2.ErrCorrupt
		}
		read, written = read+n, written+length
	}
}

// snappyElement decodes to dst[at:] the element that src starts with. It returns
// the bytes read, which are none if the element is invalid, and those written.
func snappyElement(dst []byte, at int, src []byte) (read, length int) {
	var header [5]byte
	copy(header[:], src)
	tag, operand, offset := int(header[0]), int(binary.LittleEndian.Uint32(header[1:])), 0
	switch length = tag>>2 + 1; tag & 3 {
	case 0:
		extra := max(length-60, 0)
		if extra > 0 {
			length = operand&(1<<(8*extra)-1) + 1
		}
		if read = 1 + extra + length; read > len(src) || length > len(dst)-at {
			return 0, 0
		}
		return read, copy(dst[at:], src[1+extra:read])
	case 1:
		read, length, offset = 2, tag>>2&7+4, tag>>5<<8|operand&0xff
	case 2:
		read, offset = 3, operand&0xffff
	case 3:
		read, offset = 5, operand
	}
	if read > len(src) || length > len(dst)-at || offset == 0 || offset > at {
		return 0, 0
	}
	for done := 0; done < length; { // the copy may overlap its source
		done += copy(dst[at+done:at+length], dst[at-offset:at+done])
	}
	return read, length
}

// Package seal guards a stored line of text against damage. A sealed line is
// followed by another, with its CRC-32C in hexadecimal.
package seal

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"slices"
)

// Line seals a line that has no line break.
func Line(line []byte) []byte {
	return fmt.Appendf(slices.Clip(line), "\n%08x\n", crc32.Checksum(line, crc32.MakeTable(crc32.Castagnoli)))
}

// Open returns the first line of content, and whether all is as [Line] made it.
func Open(content []byte) (line []byte, intact bool) {
	line, _, _ = bytes.Cut(content, []byte("\n"))
	return line, bytes.Equal(Line(line), content)
}

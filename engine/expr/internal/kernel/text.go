package kernel

import (
	"bytes"
	"encoding/binary"
	"unicode/utf8"

	"github.com/apache/arrow/go/v15/arrow"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/transform"

	"github.com/headwater/headwater/sdk/column"
)

const (
	// maxText is the longest string that a function may grow its argument to.
	maxText = 256 << 20
	tooLong = "a result longer than 256 MiB"

	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

func isASCII(s []byte) bool {
	var seen uint64
	for ; len(s) >= 32 && seen&highBits == 0; s = s[32:] {
		seen |= binary.LittleEndian.Uint64(s) | binary.LittleEndian.Uint64(s[8:]) |
			binary.LittleEndian.Uint64(s[16:]) | binary.LittleEndian.Uint64(s[24:])
	}
	for ; len(s) >= 8 && seen&highBits == 0; s = s[8:] {
		seen |= binary.LittleEndian.Uint64(s)
	}
	for _, c := range s[:len(s)&7] {
		seen |= uint64(c)
	}
	return seen&highBits == 0
}

// bytewise reports whether each byte of v is known to be a character.
func bytewise(v *column.Vector) bool {
	return v.Type.ID() == arrow.BINARY || v.Dict == nil && isASCII(contents(v))
}

func characters(s []byte) int {
	if isASCII(s) {
		return len(s)
	}
	return utf8.RuneCount(s)
}

// skip returns the bytes that the first n characters of s take.
func skip(s []byte, n int) (at int) {
	for ; n > 0 && at < len(s); n-- {
		_, size := utf8.DecodeRune(s[at:])
		at += size
	}
	return at
}

// Length counts the characters of a string, or the bytes of a binary value.
func Length(c *Call) {
	if bytewise(c.args[0]) {
		Size(c)
		return
	}
	in := textsOf(c.args[0])
	eachValue(c, "", func(i int) (int32, bool) { return int32(characters(in.at(i))), true })
}

// flipCaseGo is the portable twin of flipCase, which changes the case of the 26
// letters from first. Its result is right only if it reports that src is ASCII.
func flipCaseGo(dst, src []byte, first byte) (ascii bool) {
	var seen uint64
	from, past := uint64(0x80-first)*eachByte, uint64(0x80-first-26)*eachByte
	for ; len(src) >= 8 && len(dst) >= 8; dst, src = dst[8:], src[8:] {
		w := binary.LittleEndian.Uint64(src)
		seen |= w
		binary.LittleEndian.PutUint64(dst, w^((w+from)&^(w+past)&highBits)>>2)
	}
	for i, c := range src {
		seen |= uint64(c)
		dst[i] = c ^ bit(c-first < 26)<<5
	}
	return seen&highBits == 0
}

// ChangeCase gives strings in upper or lower case, by Unicode's full mappings.
func ChangeCase(upper bool) Func {
	first, newCaser := byte('A'), cases.Lower
	if upper {
		first, newCaser = 'a', cases.Upper
	}
	var caser transform.Transformer
	return func(c *Call) {
		v := c.args[0]
		if v.Dict == nil {
			all := contents(v)
			if c.out.Data = column.Resize(c.out.Data, len(all)); flipCase(c.out.Data, all, first) {
				c.out.Offsets = rebased(c.out.Offsets, v)
				return
			}
			c.out.Data = c.out.Data[:0]
		}
		in := textsOf(v)
		eachText(c, func(dst []byte, i int) []byte {
			s, at := in.at(i), len(dst)
			if dst = column.Resize(dst, at+len(s)); flipCase(dst[at:], s, first) {
				return dst
			}
			if caser == nil {
				caser = newCaser(language.Und)
			}
			dst, _, _ = transform.Append(caser, dst[:at], s) // a caser takes any bytes
			return dst
		})
	}
}

func trimmed(s, cut []byte, left, right bool) []byte {
	if left {
		s = bytes.TrimLeft(s, string(cut))
	}
	if right {
		s = bytes.TrimRight(s, string(cut))
	}
	return s
}

// Trim drops spaces, or the characters of a first argument, from the ends of the last.
func Trim(left, right bool) Func {
	return func(c *Call) {
		in, cut := textsOf(c.args[len(c.args)-1]), textsOf(c.args[0])
		if len(c.args) == 2 {
			eachText(c, func(dst []byte, i int) []byte { return append(dst, trimmed(in.at(i), cut.at(i), left, right)...) })
			return
		}
		eachText(c, func(dst []byte, i int) []byte {
			s := in.at(i)
			for left && len(s) > 0 && s[0] == ' ' {
				s = s[1:]
			}
			for right && len(s) > 0 && s[len(s)-1] == ' ' {
				s = s[:len(s)-1]
			}
			return append(dst, s...)
		})
	}
}

// Substring takes a string, a position from 1 (from the end if negative) and a length.
func Substring() Func {
	var (
		cut    column.Vector // the argument's bytes, cut before and after each result
		wanted []int32
	)
	return func(c *Call) {
		v, positions, lengths := c.args[0], operandOf[int32](c.args[1]), operandOf[int32](c.args[2])
		if allBytes := bytewise(v); v.Dict != nil || v.Len != c.n || !allBytes {
			substringOfEach(c, textsOf(v), allBytes, positions, lengths)
			return
		}
		cut = column.Vector{Type: v.Type, Len: 2*c.n - 1, Data: v.Data, Offsets: column.Resize(cut.Offsets[:0], 2*c.n)}
		for len(wanted) < c.n {
			wanted = append(wanted, int32(2*len(wanted)))
		}
		for i, start := range v.Offsets[:c.n] {
			from, to := substringBounds(int(v.Offsets[i+1]-start), positions.at(i), lengths.at(i))
			cut.Offsets[2*i], cut.Offsets[2*i+1] = start+int32(from), start+int32(to)
		}
		c.out.AppendRows(&cut, wanted[:c.n])
	}
}

// substringBounds returns which of count characters a substring has.
func substringBounds(count int, position, length int32) (from, to int) {
	if from = int(position); from > 0 {
		from--
	} else if from < 0 {
		from += count
	}
	to = min(max(from+int(length), 0), count)
	return min(max(from, 0), to), to
}

func substringOfEach(c *Call, in *texts, allBytes bool, positions, lengths operand[int32]) {
	eachText(c, func(dst []byte, i int) []byte {
		s := in.at(i)
		count := len(s)
		if !allBytes {
			count = characters(s)
		}
		from, to := substringBounds(count, positions.at(i), lengths.at(i))
		if count == len(s) {
			return append(dst, s[from:to]...)
		}
		s = s[skip(s, from):]
		return append(dst, s[:skip(s, to-from)]...)
	})
}

// Concat puts strings end to end.
func Concat() Func {
	var parts []texts
	return func(c *Call) {
		parts = parts[:0]
		for _, arg := range c.args {
			parts = append(parts, *textsOf(arg))
		}
		eachText(c, func(dst []byte, i int) []byte {
			for k := range parts {
				dst = append(dst, parts[k].at(i)...)
			}
			return dst
		})
	}
}

// Join takes a separator, then strings and lists of strings. It leaves out nulls.
func Join(c *Call) {
	separators := textsOf(c.args[0])
	eachText(c, func(dst []byte, i int) []byte {
		if c.args[0].IsNull(i & separators.mask) {
			c.setNull(i)
			return dst
		}
		var separator []byte
		for _, v := range c.args[1:] {
			from := int32(i & spread(v.Len))
			to := from + 1
			if v.Layout() == column.List && !v.IsNull(int(from)) {
				from, to = span(v, i)
				v = v.Children[0]
			}
			for ; from < to; from++ {
				if !v.IsNull(int(from)) {
					dst, separator = append(append(dst, separator...), v.Bytes(int(from))...), separators.at(i)
				}
			}
		}
		return dst
	})
}

// Replace takes a string, what to look for, and what to put in its place.
func Replace(c *Call) {
	in, olds, news := textsOf(c.args[0]), textsOf(c.args[1]), textsOf(c.args[2])
	if v := c.args[0]; v.Dict == nil && in.mask != 0 && olds.mask|news.mask == 0 {
		if old, with := olds.at(0), news.at(0); len(old) > 0 && len(contents(v))*max(len(with)-len(old), 1) <= maxText {
			replaceThroughout(c.out, v, old, with)
			return
		}
	}
	eachText(c, func(dst []byte, i int) []byte {
		s, old, with := in.at(i), olds.at(i), news.at(i)
		if len(old) == 0 {
			return append(dst, s...)
		}
		if growth := len(with) - len(old); len(s)*growth > maxText && bytes.Count(s, old)*growth > maxText {
			c.fail(i, tooLong)
			return dst
		}
		for at := bytes.Index(s, old); at >= 0; at = bytes.Index(s, old) {
			dst, s = append(append(dst, s[:at]...), with...), s[at+len(old):]
		}
		return append(dst, s...)
	})
}

// replaceThroughout copies what lies between two matches at once, however many rows that is.
func replaceThroughout(out, v *column.Vector, old, with []byte) {
	data, offsets := out.Data, column.Resize(out.Offsets, v.Len+1)
	copied, ended := int(v.Offsets[0]), 0
	endRows := func(upTo int) {
		for ; ended < upTo; ended++ {
			offsets[ended+1] = v.Offsets[ended+1] + int32(len(data)-copied)
		}
	}
	for row, at := range v.Occurrences(old) {
		endRows(row)
		if data, copied = append(data, v.Data[copied:at]...), at+len(old); len(with) > 0 {
			data = append(data, with...)
		}
	}
	endRows(v.Len)
	data = append(data, v.Data[copied:v.Offsets[v.Len]]...)
	out.Data, out.Offsets = data, offsets
}

// Position gives the character, from 1, at which the second string starts in the first, or 0.
func Position(c *Call) {
	in, wanted := textsOf(c.args[0]), textsOf(c.args[1])
	eachValue(c, "", func(i int) (int32, bool) {
		at := bytes.Index(in.at(i), wanted.at(i))
		if at < 0 {
			return 0, true
		}
		return int32(characters(in.at(i)[:at]) + 1), true
	})
}

// Pad takes a string, the length to cut or fill it to, and the filler.
func Pad(left bool) Func {
	return func(c *Call) {
		in, lengths, fillers := textsOf(c.args[0]), operandOf[int32](c.args[1]), textsOf(c.args[2])
		eachText(c, func(dst []byte, i int) []byte {
			s, filler := in.at(i), fillers.at(i)
			missing, each := int(lengths.at(i))-characters(s), characters(filler)
			switch {
			case missing <= 0 || each == 0:
				return append(dst, s[:skip(s, int(lengths.at(i)))]...)
			case missing/each*len(filler) > maxText:
				c.fail(i, tooLong)
				return dst
			case !left:
				dst, s = append(dst, s...), nil
			}
			for ; missing >= each; missing -= each {
				dst = append(dst, filler...)
			}
			return append(append(dst, filler[:skip(filler, missing)]...), s...)
		})
	}
}

// SplitPart takes a string, a literal separator, and which part to give: from
// 1, or from the end if negative.
func SplitPart(c *Call) {
	in, separators, positions := textsOf(c.args[0]), textsOf(c.args[1]), operandOf[int32](c.args[2])
	eachText(c, func(dst []byte, i int) []byte {
		s, separator, at := in.at(i), separators.at(i), int(positions.at(i))
		switch {
		case at == 0:
			c.fail(i, "part 0, though parts count from 1,")
		case len(separator) == 0 && (at == 1 || at == -1):
			return append(dst, s...)
		case len(separator) == 0:
			return dst
		case at < 0:
			at += bytes.Count(s, separator) + 2
		}
		for more := true; more && at > 0; at-- {
			var part []byte
			if part, s, more = bytes.Cut(s, separator); at == 1 {
				return append(dst, part...)
			}
		}
		return dst
	})
}

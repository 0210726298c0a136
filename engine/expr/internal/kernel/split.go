package kernel

import (
	"math/bits"
	"slices"

	"github.com/headwater/headwater/sdk/column"
)

// An asciiSet has bit c>>4 of entry c&15 set for each member c.
type asciiSet [16]byte

func (s *asciiSet) bit(c byte) byte { return s[c&15] >> (c >> 4) & 1 }

// classifyGo is the portable twin of classify, which sets a bit for each byte in the class.
func classifyGo(out column.Bitmap, data []byte, class *asciiSet) {
	for i := 0; len(data) > 0; i++ {
		var found byte
		group := data[:min(8, len(data))]
		for k, c := range group {
			found |= class.bit(c) << k
		}
		out[i], data = found, data[len(group):]
	}
}

// compactGo is the portable twin of compact, which copies the bytes whose bit
// is clear and counts them. There is room in dst for all of src.
func compactGo(dst, src []byte, drop column.Bitmap) (kept int) {
	for i, c := range src {
		dst[kept] = c
		kept += int(drop.Bit(i) ^ 1)
	}
	return kept
}

// Split takes a string, a regular expression and the most parts to make, which
// is no limit unless it is positive.
func Split() Func {
	var (
		patterns = pattern[*finder]{compile: newFinder}
		whole    columnSplitter
		decoded  = column.New(text)
		matches  []int
	)
	return func(c *Call) {
		in, given, limits := textsOf(c.args[0]), textsOf(c.args[1]), operandOf[int32](c.args[2])
		if f, err := patterns.of(given.at(0)); err == nil && given.mask|limits.mask == 0 && limits.at(0) <= 0 &&
			f.class != nil && (f.class.runs || !f.class.inverted) {
			whole.split(c.out, c.args[0].Plain(decoded), f.class)
			return
		}
		parts := c.out.Children[0]
		for i := range c.n {
			if f, ok := patterns.at(c, given, i); ok && !c.isNull(i) {
				s, done, left := in.at(i), 0, limits.at(i)
				matches = f.all(matches[:0], s)
				for match := range slices.Chunk(matches, f.width()) {
					if left == 1 || match[0] == len(s) && f.re.String() == "" {
						break
					}
					if match[1] > 0 { // an empty match at the start makes no part
						parts.AppendBytes(s[done:match[0]])
						done, left = match[1], max(left-1, 0)
					}
				}
				parts.AppendBytes(s[done:])
			}
			c.out.EndRow()
		}
	}
}

// A columnSplitter splits all rows in a few passes over their bytes, with
// hardly a branch that depends on them.
type columnSplitter struct {
	drop, cuts []uint64 // a bit a byte: separators, and those that end a part
	before     []counts // for each word of those
	ends       []int32  // for each cut, in the bytes that are kept
}

type counts struct{ kept, cuts int32 }

// endsGroup is how many ends are found or copied at a time, needed or not.
const endsGroup = 16

func (p *columnSplitter) split(out, v *column.Vector, class *byteClass) {
	data, parts := contents(v), out.Children[0]
	p.drop = column.Resize(p.drop[:0], len(data)/64+1)
	last, drop := len(p.drop)-1, column.Bitmap(column.Cast[byte](p.drop))
	if classify(drop, data, &class.set); class.inverted {
		drop.Not()
	}
	p.drop[last] &= 1<<(len(data)%64) - 1
	parts.Data = column.Resize(parts.Data, len(data))
	parts.Data = parts.Data[:compact(parts.Data, data, drop)]

	cuts := p.drop
	if class.runs {
		cuts = p.firstOfRuns(v)
	}
	total := p.findEnds(cuts)
	parts.Len = total + v.Len
	offsets := column.Resize(parts.Offsets, parts.Len+1+endsGroup)
	rows, ends, base, done := column.Resize(out.Offsets, v.Len+1), p.ends, v.Offsets[0], 0
	for i, end := range v.Offsets[1 : v.Len+1] {
		word, within := uint(end-base)/64, uint(end-base)%64
		below := uint64(1)<<within - 1
		upTo := int(p.before[word].cuts) + bits.OnesCount64(cuts[word]&below)
		for {
			group := [endsGroup]int32(ends[done:])
			*(*[endsGroup]int32)(offsets[done+i+1:]) = group
			if done += endsGroup; done >= upTo {
				break
			}
		}
		done = upTo
		offsets[done+i+1] = p.before[word].kept + int32(bits.OnesCount64(below&^p.drop[word]))
		rows[i+1] = int32(done + i + 1)
	}
	parts.Offsets, out.Offsets = offsets[:parts.Len+1], rows
}

// firstOfRuns returns the separators that follow no other in their row.
func (p *columnSplitter) firstOfRuns(v *column.Vector) []uint64 {
	p.cuts = column.Resize(p.cuts[:0], len(p.drop))
	var carry uint64
	for i, w := range p.drop {
		p.cuts[i], carry = w&^(w<<1|carry), w>>63
	}
	for _, start := range v.Offsets[:v.Len] {
		at := uint(start - v.Offsets[0])
		p.cuts[at/64] |= p.drop[at/64] & (1 << (at % 64))
	}
	return p.cuts
}

// findEnds fills in before and ends, and counts the cuts.
func (p *columnSplitter) findEnds(cuts []uint64) int {
	p.before = column.Resize(p.before[:0], len(cuts))
	var sum counts
	for i, w := range cuts {
		p.before[i] = sum
		sum.kept += int32(bits.OnesCount64(^p.drop[i]))
		sum.cuts += int32(bits.OnesCount64(w))
	}
	p.ends = column.Resize(p.ends[:0], int(sum.cuts)+endsGroup)
	rank(p.ends, cuts, p.drop)
	return int(sum.cuts)
}

// rankGo is the portable twin of rank, which lists for each cut how many bits
// of drop before it are clear. There is room in out for endsGroup more.
func rankGo(out []int32, cuts, drop []uint64) {
	kept, k := 0, 0
	for i, w := range cuts {
		keep := ^drop[i]
		for ; w != 0; w &= w - 1 {
			out[k] = int32(kept + bits.OnesCount64(keep&(w-1)&^w))
			k++
		}
		kept += bits.OnesCount64(keep)
	}
}

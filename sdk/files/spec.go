package files

import (
	"encoding/binary"
	"errors"

	"github.com/headwater/headwater/sdk"
)

// fields lists what the Spec of a partition holds for each piece: each number
// as a varint, then each text after its length.
func (p *piece) fields() ([4]*int64, [4]*string) {
	f := p.file
	return [...]*int64{&p.Start, &p.Length, &f.Size, &f.BlockSize}, [...]*string{&f.Path, &f.Version, &f.LocalPath, &f.keys}
}

func partitionOf(pieces []piece) sdk.Partition {
	var out sdk.Partition
	counted := true
	for i := range pieces {
		p := &pieces[i]
		numbers, texts := p.fields()
		for _, n := range numbers {
			out.Spec = binary.AppendUvarint(out.Spec, uint64(*n))
		}
		for _, s := range texts {
			out.Spec = append(binary.AppendUvarint(out.Spec, uint64(len(*s))), *s...)
		}
		out.Rows, out.Bytes, counted = out.Rows+p.Rows, out.Bytes+p.Bytes, counted && p.Rows > 0
	}
	if !counted {
		out.Rows = 0
	}
	if len(pieces) == 1 {
		out.Path, out.Start, out.Length = pieces[0].file.URL, pieces[0].Start, pieces[0].Length
	}
	return out
}

func piecesOf(target sdk.Target, partition sdk.Partition) (pieces []piece, err error) {
	spec, damaged := partition.Spec, false
	number := func() uint64 {
		value, n := binary.Uvarint(spec)
		spec, damaged = spec[max(n, 0):], damaged || n <= 0
		return value
	}
	for len(spec) > 0 && !damaged {
		p := piece{file: &File{storage: target.Storage}}
		numbers, texts := p.fields()
		for _, n := range numbers {
			*n = int64(number())
		}
		for _, s := range texts {
			n := number()
			if damaged = damaged || n > uint64(len(spec)); !damaged {
				*s, spec = string(spec[:n]), spec[n:]
			}
		}
		p.file.URL = urlOf(target.URL, p.file.Path)
		pieces = append(pieces, p)
	}
	if damaged {
		return nil, sdk.Permanent(errors.New("the description of the partition is damaged"))
	}
	return pieces, nil
}

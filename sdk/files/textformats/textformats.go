// Package textformats lists the formats that a plugin with a Storage offers
// itself, so that their bytes make no extra hop.
package textformats

import (
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/files"
	"github.com/headwater/headwater/sdk/files/csv"
	"github.com/headwater/headwater/sdk/files/internal/codec"
	"github.com/headwater/headwater/sdk/files/jsonl"
	"github.com/headwater/headwater/sdk/files/text"
)

// All returns the formats text, csv, tsv and jsonl.
func All() []sdk.Format {
	return []sdk.Format{
		format("text", text.Decoder{}, text.Encoder{}, ".txt", ".log", ".text"),
		format("csv", csv.Decoder{Delimiter: ','}, csv.Encoder{Delimiter: ','}, ".csv"),
		format("tsv", csv.Decoder{Delimiter: '\t'}, csv.Encoder{Delimiter: '\t'}, ".tsv", ".tab"),
		format("jsonl", jsonl.Decoder{}, jsonl.Encoder{}, ".jsonl", ".ndjson", ".json"),
	}
}

func format(name string, d files.Decoder, e files.Encoder, suffixes ...string) sdk.Format {
	f := sdk.Format{Name: name, Source: files.NewSource(d), Sink: files.NewSink(e, d)}
	for _, suffix := range suffixes {
		f.Suffixes = append(f.Suffixes, suffix)
		for _, c := range codec.All {
			if c.NewReader != nil {
				f.Suffixes = append(f.Suffixes, suffix+c.Suffix)
			}
		}
	}
	return f
}

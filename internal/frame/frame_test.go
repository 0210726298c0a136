package frame

import (
	"math"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"pgregory.net/rapid"

	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/column/columntest"
)

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var fields []arrow.Field
		for range rapid.IntRange(0, 4).Draw(t, "columns") {
			fields = append(fields, column.Field("c", columntest.DrawType(t, 2)))
		}
		metadata := arrow.NewMetadata([]string{"k"}, []string{"v"})
		schema := arrow.NewSchema(fields, &metadata)
		got, err := UnmarshalSchema(MarshalSchema(schema))
		if err != nil || !got.Equal(schema) || !got.Metadata().Equal(metadata) {
			t.Fatalf("schema %v came back as %v, %v", schema, got, err)
		}
		var encoder Encoder
		decoder := NewDecoder(schema)
		for range 2 {
			whole := columntest.DrawBatch(t, schema, rapid.SampledFrom([]int{0, 1, 9, 140}).Draw(t, "rows"))
			cut := rapid.IntRange(0, whole.Len).Draw(t, "cut")
			for _, b := range []*column.Batch{whole.Slice(0, cut), whole.Slice(cut, whole.Len)} {
				skew := rapid.SampledFrom([]int{0, 8, 3}).Draw(t, "skew")
				back, err := decoder.Decode(encoder.Append(make([]byte, skew), b)[skew:])
				if err != nil || !columntest.EqualBatches(b, back) {
					t.Fatalf("the batch came back changed: %v", err)
				}
			}
		}
	})
}

func sample() *column.Batch {
	words := columntest.Vector(arrow.BinaryTypes.String, `["x", "yy"]`)
	none := column.New(arrow.Null)
	none.AppendNulls(3)
	b := &column.Batch{Len: 3, Columns: []*column.Vector{
		{Type: words.Type, Len: 3, Data: column.Cast[byte]([]int32{1, 0, 1}), Dict: words},
		{Type: &arrow.Decimal128Type{Precision: 9}, Len: 3, Data: column.Cast[byte]([]int64{1, 2, 3}), Narrow: true},
		columntest.Vector(arrow.ListOf(arrow.BinaryTypes.String), `[["a", null], null, ["bc"]]`),
		columntest.Vector(arrow.StructOf(column.Field("a", arrow.FixedWidthTypes.Boolean)), `[{"a": true}, null, {}]`),
		none,
	}}
	var fields []arrow.Field
	for _, c := range b.Columns {
		fields = append(fields, column.Field("c", c.Type))
	}
	b.Schema = arrow.NewSchema(fields, nil)
	return b
}

func TestDictionaryIsSentOnceAndMayBeKept(t *testing.T) {
	b := sample()
	var encoder Encoder
	first := encoder.Append(nil, b)
	second := encoder.Append(nil, b)
	decoder := NewDecoder(b.Schema)
	if _, err := decoder.Decode(second); err == nil || len(second) >= len(first) {
		t.Fatalf("the second frame stands alone, in %d bytes against %d", len(second), len(first))
	}
	back, _ := decoder.Decode(first)
	kept := back.Columns[0].Dict
	clear(first)
	back, err := decoder.Decode(second)
	if err != nil || back.Columns[0].Dict != kept || !back.Columns[1].Narrow || !columntest.EqualBatches(b, back) {
		t.Fatalf("the encodings were not kept: %v", err)
	}
}

// decodeAndUse panics if Decode passes a batch that is unsafe to read.
func decodeAndUse(schema *arrow.Schema, frame []byte) error {
	b, err := NewDecoder(schema).Decode(frame)
	if err == nil && !columntest.EqualBatches(b, b.Clone()) {
		panic("a batch differs from its copy")
	}
	return err
}

func TestDamageIsRefusedOrHarmless(t *testing.T) {
	b := sample()
	frame := new(Encoder).Append(nil, b)
	for at := range frame {
		if decodeAndUse(b.Schema, frame[:at]) == nil {
			t.Errorf("a frame cut at %d was taken", at)
		}
		for bit := range 8 {
			damaged := slices.Clone(frame)
			damaged[at] ^= 1 << bit
			_ = decodeAndUse(b.Schema, damaged)
		}
	}
}

func FuzzDecode(f *testing.F) {
	b := sample()
	f.Add(new(Encoder).Append(nil, b))
	f.Fuzz(func(_ *testing.T, frame []byte) { _ = decodeAndUse(b.Schema, frame) })
}

func TestChecksFindOneBadValueAnywhere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := make([]int32, rapid.IntRange(1, 70).Draw(t, "length"))
		for i := range values {
			values[i] = int32(i)
		}
		limit := int32(len(values))
		values[rapid.IntRange(0, len(values)-1).Draw(t, "at")] += rapid.SampledFrom([]int32{0, 1, -1, 2, -2, limit, math.MinInt32, math.MaxInt32}).Draw(t, "change")
		if want := values[0] >= 0 && slices.IsSorted(values); Ascending(values) != want || (ascendingSigns(values) >= 0) != want {
			t.Fatalf("Ascending(%v) is not %v", values, want)
		}
		if want := slices.Min(values) >= 0 && slices.Max(values) < limit; below(values, limit) != want || (belowSigns(values, limit) >= 0) != want {
			t.Fatalf("below(%v) is not %v", values, want)
		}
	})
}

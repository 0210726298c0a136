package frame

import (
	"math"
	"runtime"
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
	if err != nil || b.Len > 1<<16 { // which takes no bytes if there are no columns
		return err
	}
	back, err := NewDecoder(schema).Decode(new(Encoder).Append(nil, b))
	if err != nil || !columntest.EqualBatches(back, b.Clone()) {
		panic("a batch differs from its copy")
	}
	return nil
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

// Arrow's own reader runs out of memory on some of these.
func TestADamagedSchemaIsRefusedOrHarmless(t *testing.T) {
	metadata := arrow.NewMetadata([]string{"k"}, []string{"v"})
	message := MarshalSchema(arrow.NewSchema(sample().Schema.Fields(), &metadata))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for at := range message {
		for _, value := range []byte{0, 0x7f, 0xff} {
			damaged := slices.Clone(message)
			damaged[at] = value
			_, _ = UnmarshalSchema(damaged)
		}
	}
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 100<<20 {
		t.Errorf("reading schemas of %d bytes took %d in all", len(message), after.TotalAlloc-before.TotalAlloc)
	}
}

// A schema that is taken can be sent on, and so can a frame.
func FuzzDecode(f *testing.F) {
	b := sample()
	f.Add(MarshalSchema(b.Schema), new(Encoder).Append(nil, b))
	for _, v := range b.Columns {
		one := &column.Batch{Schema: arrow.NewSchema([]arrow.Field{column.Field("c", v.Type)}, nil), Len: b.Len, Columns: []*column.Vector{v}}
		f.Add(MarshalSchema(one.Schema), new(Encoder).Append(nil, one))
	}
	f.Fuzz(func(t *testing.T, message, frame []byte) {
		schema, err := UnmarshalSchema(message)
		if err == nil {
			schema, err = column.LogicalSchema(schema)
		}
		if err != nil {
			return
		}
		if back, err := UnmarshalSchema(MarshalSchema(schema)); err != nil || !back.Equal(schema) {
			t.Fatalf("schema %v came back as %v, %v", schema, back, err)
		}
		_ = decodeAndUse(schema, frame)
	})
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

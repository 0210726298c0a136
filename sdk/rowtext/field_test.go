package rowtext_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/rowtext"
)

// A kind appends a value to a vector, and returns its CSV and its JSON.
type kind struct {
	arrow.DataType
	add func(r *rand.Rand, v *column.Vector, longest int) (csv, json string)
}

var kinds = []kind{
	{arrow.PrimitiveTypes.Int64, func(r *rand.Rand, v *column.Vector, _ int) (_, _ string) {
		x := int64(r.Uint64()) >> r.IntN(64)
		column.Extend[int64](v, 1)[0] = x
		return fmt.Sprint(x), fmt.Sprint(x)
	}},
	{arrow.PrimitiveTypes.Float64, func(r *rand.Rand, v *column.Vector, _ int) (_, _ string) {
		x := float64(r.IntN(1<<20)) + 1/float64(2+r.IntN(9))
		column.Extend[float64](v, 1)[0] = x
		return strconv.FormatFloat(x, 'f', -1, 64), strconv.FormatFloat(x, 'f', -1, 64)
	}},
	{arrow.FixedWidthTypes.Timestamp_us, func(r *rand.Rand, v *column.Vector, _ int) (_, _ string) {
		x := r.Int64N(1 << 52)
		column.Extend[int64](v, 1)[0] = x
		s := time.UnixMicro(x).UTC().Format("2006-01-02 15:04:05.999999")
		return s, `"` + s + `"`
	}},
	{arrow.BinaryTypes.String, func(r *rand.Rand, v *column.Vector, longest int) (_, _ string) {
		s := strings.Repeat(string(rune('a'+r.IntN(26))), 1+r.IntN(longest))
		if r.IntN(50) == 0 {
			v.AppendString(s + `"`)
			return `"` + s + `"""`, `"` + s + `\""`
		}
		v.AppendString(s)
		return s, `"` + s + `"`
	}},
}

// Names and values of about a slot's size come at every place in a block, and across flushes.
func TestLinesAreTheirValuesInTurn(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 0))
		var (
			fields            []arrow.Field
			chosen            []kind
			csv, json         strings.Builder
			wantCSV, wantJSON strings.Builder
		)
		for i := range 1 + r.IntN(4) {
			chosen = append(chosen, kinds[r.IntN(len(kinds))])
			fields = append(fields, column.Field(strings.Repeat("n", r.IntN(50))+fmt.Sprint(i), chosen[i].DataType))
		}
		b, null := column.NewBatch(arrow.NewSchema(fields, nil)), strings.Repeat("?", r.IntN(2)*r.IntN(60))
		writers := []*rowtext.Writer{rowtext.NewCSVWriter(&csv, b.Schema, rowtext.CSVOptions{NoHeader: true, Null: null}), rowtext.NewJSONLWriter(&json, b.Schema)}
		for range 3 {
			b.Reset()
			n, usual := []int{0, 1, 63, 64, 65, 300}[r.IntN(6)], []int{5, 50, 3000}[r.IntN(3)]
			for ; b.Len < n; b.Len++ {
				var cells, members []string
				for i, v := range b.Columns {
					cell, value := chosen[i].add(r, v, usual+r.IntN(100)/99*100)
					if r.IntN(20) == 0 {
						v.SetNull(b.Len)
						cell, value = null, "null"
					}
					cells, members = append(cells, cell), append(members, `"`+fields[i].Name+`":`+value)
				}
				wantCSV.WriteString(strings.Join(cells, ",") + "\n")
				wantJSON.WriteString("{" + strings.Join(members, ",") + "}\n")
			}
			for _, w := range writers {
				if err := w.Write(b); err != nil {
					t.Fatal(err)
				}
			}
		}
		if csv.String() != wantCSV.String() || json.String() != wantJSON.String() {
			t.Fatalf("seed %d: CSV is right: %t; JSON is right: %t", seed, csv.String() == wantCSV.String(), json.String() == wantJSON.String())
		}
	}
}

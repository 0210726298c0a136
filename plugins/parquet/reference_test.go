package parquet_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"github.com/headwater/headwater/internal/prereq"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

func referenceFiles(t testing.TB) []string {
	paths, _ := filepath.Glob(filepath.Join(prereq.Reference(t, "parquet"), "*.parquet"))
	if len(paths) == 0 {
		t.Fatal("there are no reference files")
	}
	return paths
}

func TestReferenceFiles(t *testing.T) {
	for _, path := range referenceFiles(t) {
		name := strings.TrimSuffix(filepath.Base(path), ".parquet")
		t.Run(name, func(t *testing.T) {
			expected, err := os.ReadFile(filepath.Join(filepath.Dir(path), "expected", name+".jsonl"))
			must(t, err)
			lines := json.NewDecoder(bytes.NewReader(expected))
			lines.UseNumber()
			var schema []struct{ Name string }
			must(t, lines.Decode(&schema))
			got := read(t, sdk.Task{Scan: sdk.Scan{Target: sdk.Target{Options: sdk.Options{"int96": "nanoseconds"}}}}, local(t, path))
			rows := 0
			for ; lines.More(); rows++ {
				var want []any
				must(t, lines.Decode(&want))
				for c, v := range got.Columns {
					if value := plain(v, rows); got.Schema.Field(c).Name != schema[c].Name || !reflect.DeepEqual(value, canonical(want[c])) {
						t.Fatalf("row %d, column %s: got %v, want %v", rows, schema[c].Name, value, want[c])
					}
				}
			}
			if got.Len != rows || len(got.Columns) != len(schema) {
				t.Fatalf("got %d rows of %d columns, want %d of %d", got.Len, len(got.Columns), rows, len(schema))
			}
			same(t, read(t, sdk.Task{}, remote(encode(t, nil, got))), got)
			read(t, sdk.Task{}, local(t, path))
		})
	}
}

// canonical spells the numbers in decoded JSON as plain does.
func canonical(value any) any {
	switch value := value.(type) {
	case json.Number:
		if f, _ := value.Float64(); strings.ContainsAny(value.String(), ".eE") {
			return spell(f)
		}
		return value.String()
	case []any:
		for i := range value {
			value[i] = canonical(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = canonical(value[key])
		}
	}
	return value
}

func spell(f float64) string {
	if math.IsInf(f, 0) {
		return map[bool]string{true: "Infinity", false: "-Infinity"}[f > 0]
	}
	return strconv.FormatFloat(f, 'g', -1, 64)
}

// plain returns a row in the shape that the expected contents give it.
func plain(v *column.Vector, i int) any {
	if v.IsNull(i) {
		return nil
	}
	switch t := v.Type.(type) {
	case *arrow.StructType:
		object := map[string]any{}
		for c, child := range v.Children {
			object[t.Field(c).Name] = plain(child, i)
		}
		return object
	case *arrow.ListType, *arrow.MapType:
		elements, child := []any{}, v.Children[0]
		for e := int(v.Offsets[i]); e < int(v.Offsets[i+1]); e++ {
			if t.ID() == arrow.MAP {
				elements = append(elements, []any{plain(child.Children[0], e), plain(child.Children[1], e)})
			} else {
				elements = append(elements, plain(child, e))
			}
		}
		return elements
	case *arrow.Decimal128Type:
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Scale)), nil)
		return new(big.Rat).SetFrac(v.Decimal(i).BigInt(), unit).FloatString(int(t.Scale))
	case *arrow.BooleanType:
		return v.Bool(i)
	case *arrow.StringType:
		return string(v.Bytes(i))
	case *arrow.BinaryType:
		return hex.EncodeToString(v.Bytes(i))
	case *arrow.FixedSizeBinaryType:
		return hex.EncodeToString(v.Raw(i))
	case *arrow.TimestampType:
		return fmt.Sprint(column.Values[int64](v)[i])
	case *arrow.Float32Type:
		return spell(float64(column.Values[float32](v)[i]))
	case *arrow.Float64Type:
		return spell(column.Values[float64](v)[i])
	}
	a := table("v", v.Slice(i, i+1)).Record().Column(0)
	if halves, ok := a.(*array.Float16); ok {
		return spell(float64(halves.Value(0).Float32()))
	}
	return a.ValueStr(0)
}

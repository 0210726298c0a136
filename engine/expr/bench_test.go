package expr_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/sdk/column"
)

const benchRows = 8192

func benchBatch(b testing.TB) *column.Batch {
	batch := column.NewBatch(schemaOf(b, "price decimal(15,2), discount decimal(15,2), tax decimal(15,2), i int, x double, d date, ts timestamp, line string, mode string"))
	random, c := rand.New(rand.NewPCG(1, 2)), batch.Columns
	words := strings.Fields("the Quick brown fox jumps over a lazy dog with special packages and regular requests")
	c[0].Narrow, c[1].Narrow, c[2].Narrow, c[8].Dict = true, true, true, column.New(c[8].Type)
	for _, word := range words {
		c[8].Dict.AppendString(word)
	}
	for batch.Len = 0; batch.Len < benchRows; batch.Len++ {
		for k, limit := range map[int]int64{0: 1e7, 1: 11, 2: 9, 6: 2e15} {
			column.Extend[int64](c[k], 1)[0] = random.Int64N(limit)
		}
		for k, limit := range map[int]int{3: 1000, 5: 20000, 8: len(words)} {
			column.Extend[int32](c[k], 1)[0] = int32(random.IntN(limit))
		}
		column.Extend[float64](c[4], 1)[0] = random.Float64() * 1000
		for range 4 + random.IntN(12) {
			c[7].Data = append(append(c[7].Data, words[random.IntN(len(words))]...), ' ')
		}
		c[7].AppendString("end")
	}
	return batch
}

func BenchmarkEval(b *testing.B) {
	batch := benchBatch(b)
	for _, text := range []string{
		"price * (1 - discount) * (1 + tax)", "price / (1 + tax)", "round(price * discount, 2)", "price * x", "i * 2 + 1", "i % 7", "i / 3", "x * 2 + x", "round(x, 2)",
		"CASE WHEN mode = 'fox' THEN price ELSE 0 END", "CASE WHEN i < 500 THEN 1 ELSE 0 END", "year(d)", "year(ts)", "hour(ts)", "date_trunc('month', ts)", "date_format(ts, 'yyyy-MM-dd')",
		"split(line, ' ')", `split(lower(line), '\s+')`, "lower(line)", "upper(mode)", "length(line)", "substr(line, 1, 2)", "mode || '-' || line",
		"line LIKE '%special%requests%'", "line LIKE 'the%'", `regexp_extract(line, '(\w+) fox')`,
	} {
		b.Run(text, func(b *testing.B) {
			program := expr.Compile([]*expr.Expr{check(b, text, batch.Schema)}, batch.Schema)
			for b.Loop() {
				if _, err := program.Eval(batch); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*benchRows), "ns/row")
		})
	}
}

func BenchmarkParseAndCheck(b *testing.B) {
	schema := benchBatch(b).Schema
	for b.Loop() {
		check(b, "d >= DATE '1994-01-01' AND d < DATE '1994-01-01' + INTERVAL 1 YEAR AND discount BETWEEN 0.05 AND 0.07 AND price < 24", schema)
	}
}

package sqltext_test

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"pgregory.net/rapid"

	"github.com/headwater/headwater/sdk/column/columntest"
	"github.com/headwater/headwater/sdk/sqltext"
)

func TestDatesAgreeWithTheStandardLibraryAndReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		days := rapid.OneOf(rapid.Int32(), rapid.Int32Range(-40000, 60000)).Draw(t, "days")
		y, m, d := sqltext.Civil(days)
		if want := time.Unix(int64(days)*86400, 0).UTC(); y != want.Year() || m != int(want.Month()) || d != want.Day() {
			t.Fatalf("got %d-%d-%d, want %v", y, m, d, want)
		}
		text := sqltext.AppendDate(nil, days)
		if back, ok := sqltext.ParseDate(text); !ok || back != days {
			t.Fatalf("%s reads as %d, %v", text, back, ok)
		}
	})
}

func TestTimestampsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value, unit := rapid.Int64().Draw(t, "value"), rapid.SampledFrom([]arrow.TimeUnit{arrow.Microsecond, arrow.Nanosecond}).Draw(t, "unit")
		text := sqltext.AppendTimestamp(nil, value, unit)
		if back, ok := sqltext.ParseTimestamp(text, unit); !ok || back != value {
			t.Fatalf("%s reads as %d, %v", text, back, ok)
		}
	})
}

func TestFloatsReadAsStrconvReadsThem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := rapid.Float64().Draw(t, "x")
		for _, text := range []string{string(sqltext.AppendFloat(nil, x, 64)), rapid.StringMatching(`-?\d{0,12}\.?\d{0,9}`).Draw(t, "text")} {
			want, err := strconv.ParseFloat(text, 64)
			if got, ok := sqltext.ParseFloat([]byte(text), 64); ok != (err == nil) || math.Float64bits(got) != math.Float64bits(want) {
				t.Fatalf("%s reads as %v, %v", text, got, ok)
			}
		}
	})
}

func TestDecimalsAgreeWithBigRationals(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`-?\d{1,30}(\.\d{1,20})?(e-?\d)?`).Draw(t, "text")
		precision := rapid.Int32Range(1, 38).Draw(t, "precision")
		scale := rapid.Int32Range(0, precision).Draw(t, "scale")
		exact, _ := new(big.Rat).SetString(text)
		want, _ := new(big.Rat).SetString(exact.FloatString(int(scale)))
		digits := strings.TrimLeft(strings.ReplaceAll(want.FloatString(int(scale)), ".", ""), "-0")
		x, rounded, ok := sqltext.ParseDecimal([]byte(text), precision, scale)
		if ok != (len(digits) <= int(precision)) {
			t.Fatalf("ok is %v", ok)
		}
		if got := string(sqltext.AppendDecimal(nil, x, scale)); ok && (got != want.FloatString(int(scale)) || rounded != (want.Cmp(exact) != 0)) {
			t.Fatalf("got %s, rounded %v", got, rounded)
		}
	})
}

func TestTypeNamesReadBack(t *testing.T) {
	for _, name := range []string{"timestamp_ntz(9)", "time(3)", "interval day to second(0)", "interval", "decimal(50,2)", "float16", "void", "struct<`a ``b`:struct<>>"} {
		if of, err := sqltext.ParseType(name); err != nil || sqltext.TypeName(of) != name {
			t.Errorf("%s reads as %v, %v", name, of, err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		of := columntest.DrawType(t, 2)
		if back, err := sqltext.ParseType(strings.ToUpper(sqltext.TypeName(of))); err != nil || !strings.EqualFold(back.String(), of.String()) {
			t.Fatalf("%s reads as %v, %v", sqltext.TypeName(of), back, err)
		}
	})
}

func TestSchemaErrorsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"a INT, b STRNG":                        "did you mean string?",
		"a INT b STRING":                        "expected a comma",
		"a INT, a INT":                          "given twice",
		"a":                                     "expected a type",
		"a DECIMAL(3,4)":                        "scale",
		"a " + strings.Repeat("array<", 100000): "levels deep",
	} {
		if _, err := sqltext.ParseSchema(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30s: got %v, want %s", text, err, want)
		}
	}
}

func TestValuesDoNotAllocate(t *testing.T) {
	buffer, number, stamp := make([]byte, 0, 256), []byte("12345678901234567890.125"), []byte("2024-02-29T13:05:00.25+02:00")
	if n := testing.AllocsPerRun(10, func() {
		x, _, _ := sqltext.ParseDecimal(number, 38, 2)
		f, _ := sqltext.ParseFloat(number, 64)
		at, _ := sqltext.ParseTimestamp(stamp, arrow.Microsecond)
		sqltext.AppendTimestamp(sqltext.AppendFloat(sqltext.AppendDecimal(buffer, x, 2), f, 64), at, arrow.Microsecond)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestNumbersAreSpelledAsByTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 100 {
			n, scale := rapid.Int64().Draw(t, "n"), rapid.IntRange(0, 12).Draw(t, "scale")
			power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
			exact := new(big.Rat).SetFrac(big.NewInt(n), power)
			if got, want := sqltext.AppendDecimal64([]byte("="), n, int32(scale)), "="+exact.FloatString(scale); string(got) != want {
				t.Fatalf("got %s, want %s", got, want)
			}
			if got, want := sqltext.AppendPadded(nil, uint64(n), 2*scale), fmt.Sprintf("%0*d", max(2*scale, 1), uint64(n)); string(got) != want {
				t.Fatalf("got %s, want %s", got, want)
			}
			x, _ := exact.Float64()
			for _, x := range []float64{x, math.Nextafter(x, 0)} {
				got, want := string(sqltext.AppendFloat(nil, x, 64)), strconv.FormatFloat(x, 'f', -1, 64)
				if !strings.Contains(got, "E") && strings.TrimSuffix(got, ".0") != want {
					t.Fatalf("got %s, want %s", got, want)
				}
			}
		}
	})
}

func TestFarTimestampsKeepTheirYear(t *testing.T) {
	for _, millis := range []int64{math.MaxInt64, math.MinInt64, 1 << 58, -1 << 58} {
		at := time.UnixMilli(millis).UTC()
		got, want := sqltext.AppendTimestamp(nil, millis, arrow.Millisecond), fmt.Sprintf("%+d%s", at.Year(), at.Format("-01-02 15:04:05.999"))
		if string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

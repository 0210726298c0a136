package rows_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/decimal128"

	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/column/columntest"
	"github.com/headwater/headwater/sdk/rows"
	"github.com/headwater/headwater/sdk/sqltext"
)

type audit struct{ UserIDs []int }

type point struct{ X, Y float32 }

type order struct {
	audit
	HTTPStatus int16
	Note       *string        `column:"comment"`
	Placed     time.Time      `type:"date"`
	Price      decimal128.Num `type:"decimal(15,2)"`
	Seen       time.Time
	Stops      [][]*point
	Tags       map[string]bool
	Hash       [2]byte
	Box        [2]point
	raw        []byte
	Cache      func() `column:"-"`
}

func TestRoundTrip(t *testing.T) {
	codec, err := rows.For[order]()
	if err != nil {
		t.Fatal(err)
	}
	want := "struct<user_ids:array<bigint>,http_status:smallint,comment:string,placed:date,price:decimal(15,2),seen:timestamp," +
		"stops:array<array<struct<x:float,y:float>>>,tags:map<string,boolean>,hash:binary(2),box:array<struct<x:float,y:float>>,raw:binary>"
	if got := sqltext.TypeName(codec.Type); got != want {
		t.Errorf("the type is\n%s, want\n%s", got, want)
	}
	orders := []order{
		{audit: audit{[]int{}}, Stops: [][]*point{}, Tags: map[string]bool{}, raw: []byte{}},
		{
			audit{[]int{1, 2}}, 404, new("late"), time.Date(1960, 2, 29, 0, 0, 0, 0, time.UTC), decimal128.FromI64(-150), time.UnixMicro(7).UTC(),
			[][]*point{{nil, {1, 2}}, {}}, map[string]bool{"b": true, "a": false}, [2]byte{8, 9}, [2]point{{3, 4}}, []byte("x"), nil,
		},
	}
	b := column.NewBatch(codec.Schema)
	codec.Append(b, orders[1:])
	codec.Append(b, orders)
	got, err := codec.Rows(nil, b.Slice(1, 3))
	b.Reset()
	codec.Append(b, make([]order, 3)) // which must not disturb what was decoded
	if err != nil || !reflect.DeepEqual(got, orders) {
		t.Errorf("got %+v (error %v), want %+v", got, err, orders)
	}
}

func TestNullIsNeverZero(t *testing.T) {
	codec, _ := rows.For[point]()
	b := &column.Batch{Len: 1, Columns: []*column.Vector{
		columntest.Vector(arrow.PrimitiveTypes.Float32, "[1]"), columntest.Vector(arrow.PrimitiveTypes.Float32, "[null]"),
	}}
	if _, err := codec.Rows(nil, b); err == nil || !strings.Contains(err.Error(), "y: a null cannot go in a Go float32") {
		t.Errorf("got %v", err)
	}
}

func TestUnsuitableTypes(t *testing.T) {
	type tree struct{ Left *tree }
	_, recursive := rows.For[tree]()
	_, dynamic := rows.For[struct{ A any }]()
	for want, err := range map[string]error{"contains itself": recursive, "field A: no column holds": dynamic} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestColumnsOfOtherTypesAreRefused(t *testing.T) {
	points, _ := rows.For[point]()
	pointers, _ := rows.For[*int64]()
	float, double := columntest.Vector(arrow.PrimitiveTypes.Float32, "[1, 2]"), columntest.Vector(arrow.PrimitiveTypes.Float64, "[1, 2]")
	_, wider := points.Rows(nil, &column.Batch{Len: 2, Columns: []*column.Vector{float, double}})
	_, fewer := points.Rows(nil, &column.Batch{Len: 2, Columns: []*column.Vector{float}})
	_, narrower := pointers.Values(nil, float)
	_, more := pointers.Rows(nil, &column.Batch{Len: 2, Columns: []*column.Vector{float, float}})
	for want, err := range map[string]error{"y: a Go float32 takes values of float": wider, "struct<x:float,y:float>": fewer, "bigint": narrower, "one column, not 2": more} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

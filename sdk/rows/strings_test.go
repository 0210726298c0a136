package rows_test

import (
	"slices"
	"testing"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/headwater/headwater/internal/fenced"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/rows"
)

func TestStringsOfEveryLengthAreCopiedWhole(t *testing.T) {
	codec, err := rows.For[string]()
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOf(rapid.StringN(0, 100, -1)).Draw(t, "strings")
		for i, s := range want {
			want[i] = unsafe.String(unsafe.SliceData(fenced.Copy(t, []byte(s))), len(s))
		}
		v := column.New(codec.Type)
		codec.AppendValues(v, want[:len(want)/2])
		codec.AppendValues(v, want[len(want)/2:])
		if got, err := codec.Values(nil, v); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

package sdktest_test

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/headwater/headwater/plugins/local"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/sdktest"
)

// careless ignores exclusive, and replaces the target of a rename.
type careless struct{ sdk.Storage }

func (s careless) Create(ctx context.Context, p string, content io.Reader, _ bool) error {
	return s.Storage.Create(ctx, p, content, false)
}

func (s careless) Rename(ctx context.Context, from, to string) error {
	_ = s.Delete(ctx, to, true)
	return s.Storage.Rename(ctx, from, to)
}

func TestStorageReportsEveryViolation(t *testing.T) {
	storage, err := local.Plugin().Driver.Open(t.Context(), sdk.Root{WorkDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	err = sdktest.TestStorage(t.Context(), careless{storage}, ".")
	for _, want := range []string{"exclusive create: ", "rename a file: ", "rename a folder: "} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("no violation under %q in: %v", want, err)
		}
	}
}

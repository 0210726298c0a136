package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/plugins"
)

func TestMain(m *testing.M) {
	engine.Init(plugins.Bundled()...)
	os.Exit(m.Run())
}

func TestCommonestWordsComeFirst(t *testing.T) {
	file := filepath.Join(t.TempDir(), "notes")
	if err := os.WriteFile(file, []byte("b  a\tc\r\n\nc b c d"), 0o600); err != nil {
		t.Fatal(err)
	}
	for url, want := range map[string]string{
		"":   "word,count\nthe,10\nbrook,2\nrain,2\n",
		file: "word,count\nc,3\nb,2\na,1\n",
	} {
		var got strings.Builder
		if err := run(t.Context(), engine.Options{}, url, 3, &got); err != nil || got.String() != want {
			t.Errorf("counting %q: got %q, %v; want %q", url, got.String(), err, want)
		}
	}
}

package hdfs

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// replacedParquet checks that an outside plugin named parquet takes the place of the reader that this plugin carries.
func (l *live) replacedParquet(t *testing.T) {
	const url = "/swap/copy/parquet"
	args := []string{"cat", l.url + url, "--limit", "1", "--output", "csv"}
	carried := l.runner.Run(t, args...)

	plugins := t.TempDir()
	if out, err := exec.Command("go", "build", "-o", filepath.Join(plugins, "headwater-plugin-parquet"), "./testdata/parquet").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	t.Setenv("HEADWATER_PLUGIN_PATH", plugins)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	for _, when := range []string{"at first", "once its description is cached"} {
		if got := l.runner.Run(t, args...); !strings.HasPrefix(carried, "id,note,city\n") || !strings.HasPrefix(got, "outside,city\nPAR1,") {
			t.Errorf("%s: got %q with the outside plugin, and %q without", when, got, carried)
		}
	}
}

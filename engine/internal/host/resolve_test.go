package host

import (
	"bufio"
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

func writeFile(t *testing.T, path, content string) string {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o700)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFormatsAreToldByName(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"one/a.RAW", "one/_SUCCESS", "one/.a.crc", "deep/_tmp/x", "deep/k=1/m=2/a.tar.gz", "mixed/a.raw", "mixed/b.tar.gz", "odd/notes", "empty/_SUCCESS"} {
		writeFile(t, name, "x")
	}
	h := newHost(t, Config{})
	for url, want := range map[string]string{
		"absent.gz": "raw", "absent.Tar.GZ": "tar", "one": "raw", "./one/": "raw", "deep": "tar", "empty": "",
		"deep/k=*": "tar", "d*/*/m=2": "tar", "**/m=?/*": "tar", "mixed/a*": "raw", "{one,nothing}": "raw",
		"mixed": "holds both raw (a.raw) and tar (b.tar.gz)", "odd": "notes does not tell its format; set the format to one of raw, tar",
		"odd/notes": "does not tell", "absent": "absent: no such file", "one/z*": "no such file",
	} {
		e, err := h.ResolveSource(t.Context(), Request{URL: url})
		if err == nil && (e.Format != want || e.Empty != (want == "")) || err != nil && (len(want) < 4 || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %q and %v, want %q", url, e.Format, err, want)
		}
	}
	empty := sourceAt(h, "empty", nil)
	if plan := must(empty.GetPartitions(t.Context(), sdk.Scan{Schema: must(empty.Schema(t.Context()))})); len(plan.Partitions) > 0 {
		t.Errorf("an empty folder has partitions: %v", plan)
	}
}

func TestRequestMistakes(t *testing.T) {
	h := newHost(t, Config{})
	for want, request := range map[string]Request{
		"the scheme cont; did you mean count?":         {URL: "cont://x"},
		"the format rew; did you mean raw?":            {URL: "x", Format: "rew"},
		"leave out the format":                         {URL: "count://", Format: "raw"},
		"unknown option batchs; did you mean batches?": {URL: "count://", Options: sdk.Options{"batchs": "1"}},
		`level is "high": want a whole number`:         {URL: "x.raw", Options: sdk.Options{"level": "high"}},
		"settings of plugin disk; did you mean die?":   {URL: "x.raw", Settings: map[string]sdk.Options{"disk": {"dye": "1"}}},
	} {
		_, err := h.ResolveSource(t.Context(), request)
		if wantError(t, err, want); !errors.As(err, new(*RequestError)) {
			t.Errorf("%v is no RequestError", err)
		}
	}
	_, err := h.ResolveSink(t.Context(), Request{URL: "x", Format: "raw"})
	wantError(t, err, "to write the format raw")
}

func TestOptionsGoToTheirOwnPart(t *testing.T) {
	e := must(newHost(t, Config{}).ResolveSource(t.Context(), Request{
		URL: "DISK://here/x.raw", Options: sdk.Options{"level": "1"},
		Settings: map[string]sdk.Options{"bytes": {"level": "2"}, "disk": {"die": "d"}, "unused": {"a": "b"}},
	}))
	var (
		wire    bytes.Buffer
		shipped Endpoint
	)
	if err := errors.Join(gob.NewEncoder(&wire).Encode(e), gob.NewDecoder(&wire).Decode(&shipped)); err != nil {
		t.Fatal(err)
	}
	want := Endpoint{
		URL: e.URL, Plugin: "bytes", Options: sdk.Options{"level": "1"}, Format: "raw", Storage: "disk",
		Root: sdk.Root{Scheme: "disk", Authority: "here", WorkDir: must(os.Getwd()), Options: sdk.Options{"die": "d"}},
	}
	if !reflect.DeepEqual(shipped, want) {
		t.Errorf("got %v and %v", shipped.Options, shipped.Root)
	}
}

func TestAFormatOutlivesItsStorage(t *testing.T) {
	dir, h := t.TempDir(), newHost(t, Config{})
	const size = 5 << 20
	source := sourceAt(h, writeFile(t, dir+"/a.raw", strings.Repeat("x", size)), sdk.Options{"die": dir + "/died"})
	var read int64
	emit := func(b *column.Batch) error {
		read = column.Values[int64](b.Columns[0])[0]
		return nil
	}
	_, err := source.Compute(t.Context(), numbersTask, emit)
	if wantError(t, err, "plugin disk stopped (exit status 3)"); sdk.IsPermanent(err) {
		t.Error("the crash is permanent")
	}
	if must(source.Compute(t.Context(), numbersTask, emit)); read != size {
		t.Errorf("read %d bytes after the restart", read)
	}
}

func TestStorage(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	storage, path, err := newHost(t, Config{}).Storage(ctx, "disk://"+dir+"/a\xff", map[string]sdk.Options{"disk": {"die": dir + "/died"}})
	if err != nil {
		t.Fatal(err)
	}
	content, broken := bytes.Repeat([]byte("0123456"), 1<<20), errors.New("the content broke")
	if err := storage.Create(ctx, path, io.MultiReader(bytes.NewReader(content), iotest.ErrReader(broken)), false); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
	if _, err := storage.Stat(ctx, path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a failed Create left its file: %v", err)
	}
	if err := storage.Create(ctx, path, bytes.NewReader(content), true); err != nil {
		t.Fatal(err)
	}
	if err := storage.Create(ctx, path, bytes.NewReader(content), true); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v", err)
	}
	file := must(storage.List(ctx, dir))[0]
	for _, length := range []int64{file.Size - 3, 5, 0} { // the first read meets the plugin's death
		r := must(storage.Read(ctx, file, 3, length))
		if got := must(io.ReadAll(r)); !bytes.Equal(got, content[3:3+length]) || r.Close() != nil {
			t.Errorf("read %d bytes of %d", len(got), length)
		}
	}
	_, err = storage.(sdk.BlockLocator).BlockLocations(ctx, file)
	if !errors.Is(err, errors.ErrUnsupported) || !errors.Is(storage.(sdk.Exchanger).Exchange(ctx, "a", "b"), errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
	if err := errors.Join(storage.Rename(ctx, path, dir+"/b"), storage.Delete(ctx, dir+"/b", false)); err != nil {
		t.Error(err)
	}
}

// install puts a script that runs body on the plugin path.
func install(t *testing.T, dir, name, body string) string {
	return writeFile(t, filepath.Join(dir, executablePrefix+name), "#!/bin/sh\n"+body+"\n")
}

func serving(name, scheme string) string {
	return fmt.Sprintf("%s=%s:%s exec '%s'", roleVariable, name, scheme, must(os.Executable()))
}

func TestOutsidePlugins(t *testing.T) {
	dir := t.TempDir()
	install(t, dir, "count", serving("count", "count"))
	install(t, dir, "rival", serving("rival", "echo"))
	install(t, dir, "alias", serving("other", "other"))
	install(t, dir, "dud", "echo no such module >&2; exit 4")
	install(t, dir, "newer", "echo '1|2|unix|/nowhere|grpc'; sleep 60")
	install(t, dir, "older", "echo '1|0|unix|/nowhere|grpc'; sleep 60")
	h := newHost(t, Config{Path: []string{dir, dir + "/absent"}})
	must(countRows(t.Context(), sourceAt(h, "count://", nil)))
	infos := must(h.Plugins(t.Context()))
	info := func(name string) Info {
		return infos[slices.IndexFunc(infos, func(i Info) bool { return i.Name == name })]
	}
	if got := info("count"); got.Version != "outside" || got.Sink != nil || !got.Source.Options[3].Secret || info("disk").Origin != "bundled" {
		t.Errorf("got %+v", got)
	}
	wantError(t, info("alias").Err, `calls itself "other"`)
	wantError(t, info("newer").Err, "upgrade Headwater")
	wantError(t, info("older").Err, "upgrade the plugin")
	_, err := h.ResolveSource(t.Context(), Request{URL: "dud://"})
	wantError(t, err, "exit status 4", "no such module")
	_, err = h.ResolveSource(t.Context(), Request{URL: "echo://"})
	wantError(t, err, "echo (bundled)", executablePrefix+"rival", "both claim")
}

func TestAPluginThatCouldNotStartIsTriedAgain(t *testing.T) {
	dir := t.TempDir()
	script := writeFile(t, dir+"/script", "exit 4")
	install(t, dir, "late", ". "+script)
	h := newHost(t, Config{Path: []string{dir}})
	_, err := h.ResolveSource(t.Context(), Request{URL: "late://"})
	wantError(t, err, "exit status 4")
	writeFile(t, script, serving("late", "late"))
	must(countRows(t.Context(), sourceAt(h, "late://", nil)))
}

func TestAHungExecutableHoldsUpNoOne(t *testing.T) {
	dir := t.TempDir()
	install(t, dir, "hung", "sleep 60")
	must(sourceAt(newHost(t, Config{Path: []string{dir}, Patience: time.Second}), "count://", nil).Schema(t.Context()))
}

func TestTheWorkingDirectoryIsNotSearched(t *testing.T) {
	t.Chdir(t.TempDir())
	install(t, ".", "here", "exit 1")
	t.Setenv("HEADWATER_PLUGIN_PATH", ":")
	h := New(Config{})
	defer h.Close()
	if infos := must(h.Plugins(t.Context())); len(infos) > 0 {
		t.Errorf("found %v", infos)
	}
}

func TestUnusedPluginsStartOnlyOnce(t *testing.T) {
	dir := t.TempDir()
	script := writeFile(t, dir+"/script", serving("extra", "before"))
	install(t, dir, "extra", "echo >> "+dir+"/starts; . "+script)
	config := Config{Path: []string{dir}, CacheDir: t.TempDir()}
	for range 3 {
		sourceAt(newHost(t, config), "count://", nil)
	}
	if starts := len(must(os.ReadFile(dir + "/starts"))); starts != 1 {
		t.Errorf("it started %d times", starts)
	}
	writeFile(t, script, serving("extra", "after"))
	must(sourceAt(newHost(t, config), "after://", nil).Schema(t.Context()))
}

func TestLock(t *testing.T) {
	dir := t.TempDir()
	path := install(t, dir, "extra", serving("extra", "extra"))
	install(t, dir, "stranger", "touch "+dir+"/ran")
	config := Config{Path: []string{dir}, Lock: map[string]string{"extra": must(Info{Path: path}.SHA256())}}
	must(sourceAt(newHost(t, config), "extra://", nil).Schema(t.Context()))
	install(t, dir, "extra", "touch "+dir+"/ran")
	_, err := newHost(t, config).ResolveSource(t.Context(), Request{URL: "extra://"})
	wantError(t, err, "but the lock has")
	if _, err := os.Stat(dir + "/ran"); err == nil {
		t.Error("a plugin ran against the lock")
	}
}

func TestPluginsRunByHand(t *testing.T) {
	byHand := func(args ...string) *exec.Cmd {
		cmd := exec.Command(must(os.Executable()), args...)
		cmd.Env = append(os.Environ(), roleVariable+"=mine:mine")
		return cmd
	}
	if printed, err := byHand().CombinedOutput(); err == nil || !bytes.Contains(printed, []byte("name it headwater-plugin-mine")) {
		t.Errorf("got %v and %s", err, printed)
	}
	cmd := byHand("--debug")
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	stop := func() { _, _ = cmd.Process.Signal(os.Interrupt), cmd.Wait() }
	defer stop()
	for lines.Scan() {
		if name, value, ok := strings.Cut(strings.TrimSpace(lines.Text()), "="); ok {
			t.Setenv(name, value)
			break
		}
	}
	for range 2 { // it outlives each host
		h := newHost(t, Config{})
		must(countRows(t.Context(), sourceAt(h, "mine://", nil)))
		_ = h.Close()
	}
	stop()
	_, err := newHost(t, Config{}).ResolveSource(t.Context(), Request{URL: "mine://"})
	wantError(t, err, "start it again")
}

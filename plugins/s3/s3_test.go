package s3

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/headwater/headwater/internal/crashtest"
	"github.com/headwater/headwater/internal/prereq"
	"github.com/headwater/headwater/plugins/internal/swaptest"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/sdktest"
)

const identities = `{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
	"credentials": [{"accessKey": "dummy", "secretKey": "dummy-secret"}]}]}`

func TestMain(m *testing.M) {
	crashtest.Serve(Plugin())
	os.Exit(m.Run())
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func says(t testing.TB, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got the error %v, want one that says %q", err, phrase)
	}
}

// isolate hides this machine's AWS settings, and keeps the client from asking the instance metadata service.
func isolate(t *testing.T) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(t.TempDir(), "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(t.TempDir(), "credentials"))
}

func open(t *testing.T, name string, options sdk.Options) *bucket {
	t.Helper()
	storage, err := driver{}.Open(t.Context(), sdk.Root{Scheme: "s3", Authority: name, Options: options})
	check(t, err)
	return storage.(*bucket)
}

// startStore runs SeaweedFS with the bucket "test", and points the environment at it.
func startStore(t *testing.T) *bucket {
	weed := prereq.Env(t, "HEADWATER_WEED", "SeaweedFS as a live S3 store: run .ci/s3.sh")
	dir, err := os.MkdirTemp("", "weed") // short enough for its sockets
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	check(t, os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600))
	cmd := exec.CommandContext(t.Context(), weed, "-logdir="+dir, "server", "-dir="+dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=32", "-volume.minFreeSpace=100MiB",
		"-filer.localSocket="+dir+"/filer", "-s3", "-s3.localSocket="+dir+"/s3", "-s3.config=s3.json", "-s3.port.iceberg=0")
	cmd.Dir = dir
	var taken []net.Listener
	for _, flag := range []string{"s3.port", "s3.port.grpc", "master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc"} {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		taken, cmd.Args = append(taken, free), append(cmd.Args, fmt.Sprintf("-%s=%d", flag, free.Addr().(*net.TCPAddr).Port))
	}
	for _, free := range taken {
		check(t, free.Close())
	}
	isolate(t)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	t.Setenv("AWS_ENDPOINT_URL", "http://"+taken[0].Addr().String())
	t.Setenv("AWS_ACCESS_KEY_ID", "dummy")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "dummy-secret")

	b := open(t, "test", nil)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		_, err := b.client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: b.name}, func(o *s3.Options) { o.Retryer = aws.NopRetryer{} })
		if err == nil {
			return b
		} else if time.Now().After(deadline) {
			t.Fatalf("SeaweedFS did not start: %v", err)
		}
	}
}

// unreliable points the environment at the store by way of fault, which may
// spoil a response after the store has acted on its request.
func unreliable(t *testing.T, fault func(*http.Response) error) {
	store, err := url.Parse(os.Getenv("AWS_ENDPOINT_URL"))
	check(t, err)
	proxy := httputil.NewSingleHostReverseProxy(store)
	proxy.ModifyResponse = fault
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
}

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

func holds(t *testing.T, b *bucket, path string, want []byte) {
	t.Helper()
	file, err := b.Stat(t.Context(), path)
	check(t, err)
	r, err := b.Read(t.Context(), file, 0, file.Size)
	check(t, err)
	defer r.Close()
	if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s gave %d bytes and the error %v, want the %d that were written", path, len(got), err, len(want))
	}
}

func TestLiveStore(t *testing.T) {
	b := startStore(t)
	runner, err := swaptest.Build(t.TempDir())
	check(t, err)
	plugins := t.TempDir()
	t.Setenv("HEADWATER_PLUGIN_PATH", plugins)
	_, err = runner.Try(t, "cat", "s3://test/x.csv")
	says(t, err, "s3") // the runner knows nothing of it until the executable is there
	if out, err := exec.Command("go", "build", "-o", plugins, "./cmd/headwater-plugin-s3").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}

	t.Run("conformance", func(t *testing.T) { check(t, sdktest.TestStorage(t.Context(), b, "/")) })
	t.Run("only the URL changes", func(t *testing.T) {
		swaptest.Check(t, runner, "s3://test/swap")
		swaptest.Conforms(t, runner, "s3", "s3://test/swap")
	})
	t.Run("failed attempts leave no duplicates", func(t *testing.T) {
		var uploads atomic.Int32
		unreliable(t, func(r *http.Response) error {
			if r.Request.Method == http.MethodPut && strings.Contains(r.Request.URL.Path, "/attempt-") && uploads.Add(1)%20 == 1 {
				return errors.New("the reply to an upload is lost")
			}
			return nil
		})
		t.Setenv("AWS_MAX_ATTEMPTS", "1") // so that the task fails
		swaptest.Check(t, runner, "s3a://test/retried")
		if uploads.Load() == 0 {
			t.Error("no attempt failed")
		}
	})
	t.Run("stopped runs", crashtest.Suite{Runner: string(runner), Plugin: "s3", URL: "s3://test/stopped-runs", Storage: b, Stride: 5}.Run)
	t.Run("large files", func(t *testing.T) { largeFiles(t, b) })
	t.Run("broken responses", brokenResponses)
	t.Run("folders", func(t *testing.T) { folders(t, b) })
	t.Run("credentials", refusals)
}

func largeFiles(t *testing.T, b *bucket) {
	defer func(size int64) { copyPartSize = size }(copyPartSize)
	copyPartSize = 6 << 20
	for _, size := range []int{firstPartSize, 2*firstPartSize + 1} {
		name := fmt.Sprint("/large/", size)
		check(t, b.Create(t.Context(), name, bytes.NewReader(noise(size)), true))
		if err := b.Create(t.Context(), name, bytes.NewReader(make([]byte, size)), true); !errors.Is(err, fs.ErrExist) {
			t.Errorf("an exclusive upload onto a file gave %v", err)
		}
		check(t, b.Rename(t.Context(), name, name+" moved+"))
		holds(t, b, name+" moved+", noise(size))
	}
	failing := io.MultiReader(bytes.NewReader(noise(firstPartSize+1)), iotest.ErrReader(io.ErrUnexpectedEOF))
	says(t, b.Create(t.Context(), "/large/failed", failing, false), "unexpected EOF")
	uploads, err := b.client.ListMultipartUploads(t.Context(), &s3.ListMultipartUploadsInput{Bucket: b.name})
	check(t, err)
	if _, err := b.Stat(t.Context(), "/large/failed"); !errors.Is(err, fs.ErrNotExist) || len(uploads.Uploads) > 0 {
		t.Errorf("a failed upload left a file (%v), or %d unfinished uploads", err, len(uploads.Uploads))
	}
}

func brokenResponses(t *testing.T) {
	var lost atomic.Bool
	unreliable(t, func(r *http.Response) error {
		if r.Request.Method == http.MethodPut && !lost.Swap(true) {
			return errors.New("the reply is lost")
		}
		if r.StatusCode == http.StatusPartialContent {
			r.Body = struct {
				io.Reader
				io.Closer
			}{io.LimitReader(r.Body, 100_000), r.Body}
		}
		return nil
	})
	b := open(t, "test", nil)
	check(t, b.Create(t.Context(), "/broken", bytes.NewReader(noise(1<<20)), true))
	holds(t, b, "/broken", noise(1<<20))
}

func folders(t *testing.T, b *bucket) {
	_, err := b.client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: b.name, Key: aws.String("marked/")})
	check(t, err)
	if entries, err := b.List(t.Context(), "/marked"); err != nil || len(entries) > 0 {
		t.Errorf("a marked folder lists as %v, %v", entries, err)
	}
	var want []string
	for i := range 1010 { // more than a page
		want = append(want, fmt.Sprintf("/many/%04d", i))
		check(t, b.Create(t.Context(), want[i], http.NoBody, false))
	}
	entries, err := b.List(t.Context(), "/many/")
	if err != nil || !slices.EqualFunc(entries, want, func(f sdk.FileInfo, path string) bool { return f.Path == path }) {
		t.Errorf("got %d of %d entries, and the error %v", len(entries), len(want), err)
	}
	check(t, b.Delete(t.Context(), "/many", true))
	if _, err := b.Stat(t.Context(), "/many"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a deleted folder gave %v", err)
	}
	says(t, b.Delete(t.Context(), "/", true), "never deleted")
}

func refusals(t *testing.T) {
	for _, options := range []sdk.Options{{"access_key_id": "dummy", "secret_access_key": "mistyped"}, {"anonymous": "true"}} {
		if _, err := open(t, "test", options).Stat(t.Context(), "/x"); !errors.Is(err, fs.ErrPermission) {
			t.Errorf("%v gave %v, want permission to be denied", options, err)
		}
	}
	_, err := open(t, "absent", nil).Stat(t.Context(), "/x")
	says(t, err, "the bucket does not exist")

	t.Setenv("AWS_ACCESS_KEY_ID", "")
	check(t, os.WriteFile(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), []byte("[etl]\naws_access_key_id=dummy\naws_secret_access_key=dummy-secret\n"), 0o600))
	_, err = open(t, "test", sdk.Options{"profile": "etl"}).Stat(t.Context(), "/")
	check(t, err)
}

func TestBadSettingsAreRefused(t *testing.T) {
	isolate(t)
	for _, c := range []struct {
		bucket  string
		options sdk.Options
		want    string
	}{
		{"", nil, "s3://bucket/key"},
		{"localhost:9000", nil, "s3://bucket/key"},
		{"b", sdk.Options{"endpoint": "localhost:9000"}, "starts with https://"},
		{"b", sdk.Options{"access_key_id": "dummy"}, "go together"},
		{"b", nil, "no AWS credentials"},
	} {
		_, err := driver{}.Open(t.Context(), sdk.Root{Scheme: "s3", Authority: c.bucket, Options: c.options})
		says(t, err, c.want)
	}
}

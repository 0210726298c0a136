package hdfs

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/headwater/headwater/internal/prereq"
	"github.com/headwater/headwater/plugins/internal/swaptest"
	"github.com/headwater/headwater/sdk"
)

const mib = 1 << 20

func must[T any](t testing.TB) func(T, error) T {
	return func(value T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func says(t testing.TB, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got the error %v, want one that says %q", err, phrase)
		}
	}
}

// isolate hides whatever Hadoop and Kerberos this machine is set up for.
func isolate(t *testing.T) (confDir string) {
	for _, name := range []string{"HADOOP_HOME", "HADOOP_USER_NAME", "HADOOP_TOKEN_FILE_LOCATION"} {
		t.Setenv(name, "")
		check(t, os.Unsetenv(name))
	}
	confDir = t.TempDir()
	t.Setenv("HADOOP_CONF_DIR", confDir)
	return confDir
}

func clusterScript() string { return filepath.Join(prereq.Root(), "examples", "hdfs", "cluster.sh") }

// classpath skips the test unless it was asked for, since Maven fetches 100 MB.
func classpath(t *testing.T) string {
	prereq.Env(t, "HEADWATER_HDFS", "a live HDFS, which takes Java, Maven and MIT Kerberos: run .ci/hdfs.sh")
	return strings.TrimSpace(output(t, clusterScript(), "--classpath"))
}

func output(t *testing.T, name string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", name, err, out, &stderr)
	}
	return string(out)
}

// serve starts a cluster, which stop ends with the test, and waits for its URL.
func serve(t *testing.T, cmd *exec.Cmd, stop func() error) (url string, replies *bufio.Scanner) {
	t.Helper()
	var log bytes.Buffer
	cmd.Stderr = &log
	replies = bufio.NewScanner(must[io.ReadCloser](t)(cmd.StdoutPipe()))
	replies.Buffer(nil, mib)
	check(t, cmd.Start())
	t.Cleanup(func() {
		_, _ = stop(), cmd.Wait()
		if t.Failed() {
			t.Logf("the end of the cluster's log:\n%s", log.Bytes()[max(0, log.Len()-1500):])
		}
	})
	if !replies.Scan() {
		t.Fatal("the cluster did not start")
	}
	return replies.Text(), replies
}

// A live cluster has two namenodes, and takes the commands of testdata/Console.java.
type live struct {
	url      string
	runner   swaptest.Runner
	commands io.Writer
	replies  *bufio.Scanner
}

func startLive(t *testing.T) *live {
	cmd := exec.Command("java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
		"-cp", classpath(t), "testdata/Console.java", "--ha", "--conf-dir", isolate(t),
		"-D", "dfs.ls.limit=4", "-D", "dfs.ha.tail-edits.period=1", "-D", "dfs.namenode.fs-limits.min-block-size=512",
		// A small buffer keeps a datanode in the middle of a block while its reader pauses.
		"-D", "dfs.datanode.transfer.socket.send.buffer.size=16384")
	commands := must[io.WriteCloser](t)(cmd.StdinPipe())
	l := &live{commands: commands, runner: must[swaptest.Runner](t)(swaptest.Build(t.TempDir()))}
	l.url, l.replies = serve(t, cmd, commands.Close)
	return l
}

func (l *live) hadoop(t *testing.T, words ...any) string {
	t.Helper()
	_, err := fmt.Fprintf(l.commands, strings.Repeat("%v\t", len(words))+"\n", words...)
	check(t, err)
	l.replies.Scan()
	reply, ok := strings.CutPrefix(l.replies.Text(), "ok ")
	if !ok {
		t.Errorf("%v: %s", words, reply)
	}
	return reply
}

// put has Hadoop write a file with three replicas of each block of 1 MiB.
func (l *live) put(t *testing.T, path string, content []byte) []byte {
	l.hadoop(t, "put", path, localFile(t, content), mib, 3)
	return content
}

// get has Hadoop read the files that a glob matches.
func (l *live) get(t *testing.T, glob string) []byte {
	file := localFile(t, nil)
	l.hadoop(t, "get", glob, file)
	return must[[]byte](t)(os.ReadFile(file))
}

func localFile(t *testing.T, content []byte) string {
	file := filepath.Join(t.TempDir(), "content")
	check(t, os.WriteFile(file, content, 0o600))
	return file
}

// noise returns lines of text, of which no two stretches are alike.
func noise(size int) []byte {
	random := rand.New(rand.NewPCG(uint64(size), 0))
	var text []byte
	for len(text) < size {
		text = fmt.Appendf(text, "%x %x\n", random.Uint64(), random.Uint32())
	}
	return append(text[:size-2], ".\n"...)
}

func open(t *testing.T, url string, options sdk.Options) *storage {
	t.Helper()
	scheme, authority, _ := sdk.SplitURL(url)
	s := must[sdk.Storage](t)(driver{}.Open(t.Context(), sdk.Root{Scheme: scheme, Authority: authority, Options: options})).(*storage)
	t.Cleanup(func() { s.drop(s.session) })
	return s
}

func stat(t *testing.T, s *storage, path string) sdk.FileInfo {
	t.Helper()
	return must[sdk.FileInfo](t)(s.Stat(t.Context(), path))
}

func readRange(t *testing.T, s *storage, file sdk.FileInfo, offset, length int64) ([]byte, error) {
	r, err := s.Read(t.Context(), file, offset, length)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	var content bytes.Buffer
	content.Grow(int(length) + bytes.MinRead)
	_, err = content.ReadFrom(r)
	return content.Bytes(), err
}

func holds(t *testing.T, s *storage, file sdk.FileInfo, want []byte) {
	t.Helper()
	if got, err := readRange(t, s, file, 0, file.Size); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s gave %d bytes and the error %v, want the %d that were written", file.Path, len(got), err, len(want))
	}
}

package hdfs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/colinmarc/hdfs/v2"
	"pgregory.net/rapid"

	"github.com/headwater/headwater/internal/crashtest"
	"github.com/headwater/headwater/plugins/internal/swaptest"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/sdktest"
)

func TestMain(m *testing.M) {
	crashtest.Serve(Plugin())
	os.Exit(m.Run())
}

func TestLiveCluster(t *testing.T) {
	l := startLive(t)
	t.Run("conformance", func(t *testing.T) { check(t, sdktest.TestStorage(t.Context(), open(t, l.url, nil), "/")) })
	t.Run("only the URL changes", l.swap)
	t.Run("stopped runs", l.stoppedRuns)
	t.Run("an outside Parquet reader", l.replacedParquet)
	t.Run("splits and hosts are Hadoop's", l.splits)
	t.Run("blocks have hosts and racks", l.racks)
	t.Run("any range", l.ranges)
	t.Run("new files follow the configuration", l.layout)
	t.Run("open files", l.openFiles)
	t.Run("erasure coding", l.erasureCoding)
	t.Run("permissions", l.permissions)
	t.Run("broken connections", l.brokenConnections)
	t.Run("lost replies", l.lostReplies)
	t.Run("corrupt replicas", l.corruptReplicas)
	// These leave the cluster with fewer servers.
	t.Run("namenode failover", l.failover)
	t.Run("stopped datanodes", l.stoppedDatanodes)
}

func (l *live) swap(t *testing.T) {
	want := swaptest.Check(t, l.runner, "hdfs:///swap")
	swaptest.Conforms(t, l.runner, "hdfs", "hdfs:///swap")
	got := strings.Split(strings.TrimSuffix(string(l.get(t, "/swap/copy/text/part-*")), "\n"), "\n")
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("Hadoop read %d lines that are not the %d written", len(got), len(want))
	}
}

func (l *live) stoppedRuns(t *testing.T) {
	crashtest.Suite{
		Runner: string(l.runner), Plugin: "hdfs", URL: l.url + "/stopped-runs", Storage: open(t, l.url, nil), Stride: 5,
		Atomic: []sdk.Mode{sdk.ModeError},
	}.Run(t)
}

type split struct {
	Path          string
	Start, Length int64
	Hosts         []string
}

func (l *live) partitions(t *testing.T, url string, minPartitions int) (splits []split) {
	for line := range strings.Lines(l.runner.Run(t, "partitions", url, "--min-partitions", fmt.Sprint(minPartitions), "--output", "jsonl")) {
		var s split
		check(t, json.Unmarshal([]byte(line), &s))
		slices.Sort(s.Hosts)
		splits = append(splits, s)
	}
	return splits
}

func (l *live) splits(t *testing.T) {
	for name, f := range map[string]struct{ size, blockSize, replicas int }{
		"a.txt": {5*mib + 70_001, mib, 1}, "b.txt": {3*mib + 300_007, mib, 2}, "c.txt": {4*mib + 11, 2 * mib, 1},
		"d.txt": {1000, mib, 3}, "e.txt": {700_001, 256 << 10, 1}, "_hidden.txt": {mib, mib, 1},
	} {
		l.hadoop(t, "put", "/splits/"+name, localFile(t, noise(f.size)), f.blockSize, f.replicas)
	}
	for _, n := range []int{1, 2, 9, 17, 40} {
		var got []string
		for _, s := range l.partitions(t, l.url+"/splits", n) {
			got = append(got, fmt.Sprint(path.Base(s.Path), " ", s.Start, " ", s.Length, " ", strings.Join(s.Hosts, ",")))
		}
		if want := strings.Split(l.hadoop(t, "splits", "/splits", n), ";"); !slices.Equal(got, want) {
			t.Errorf("min_partitions %d:\n got %q\nwant %q", n, got, want)
		}
	}
	parquet := l.partitions(t, l.url+"/swap/copy/parquet", 3)
	if len(parquet) == 0 || slices.ContainsFunc(parquet, func(s split) bool { return len(s.Hosts) != 3 }) {
		t.Errorf("Parquet partitions lack hosts: %v", parquet)
	}
}

func (l *live) racks(t *testing.T) {
	l.put(t, "/racks", noise(mib+1))
	s := open(t, l.url, nil)
	blocks := must[[]sdk.Block](t)(s.BlockLocations(t.Context(), stat(t, s, "/racks")))
	for _, b := range blocks {
		slices.SortFunc(b.Locations, func(a, b sdk.Location) int { return strings.Compare(a.Host, b.Host) })
	}
	const everywhere = "[{127.0.0.2 /rack1} {127.0.0.3 /rack2} {127.0.0.4 /rack3}]"
	if got, want := fmt.Sprint(blocks), "[{0 1048576 "+everywhere+"} {1048576 1 "+everywhere+"}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// Tiny blocks put every change of block within reach of the library's seek,
// which then skips on in the wrong block. They also outnumber locatedBlocks.
func (l *live) ranges(t *testing.T) {
	const blockSize = 2048
	content := noise((locatedBlocks+6)*blockSize + 77)
	l.hadoop(t, "put", "/ranges", localFile(t, content), blockSize, 1)
	s := open(t, l.url, nil)
	dials := 0
	intercept(s, false, func(c net.Conn) net.Conn {
		dials++
		return c
	})
	file := stat(t, s, "/ranges")
	if holds(t, s, file, content); dials > locatedBlocks/2 {
		t.Errorf("%d connections were made, where one for each datanode would do", dials)
	}
	// In small steps the library reads past a reply's last bytes before it hands them on.
	r := must[io.ReadCloser](t)(s.Read(t.Context(), file, 100, 430))
	if got, err := io.ReadAll(iotest.OneByteReader(r)); err != nil || !bytes.Equal(got, content[100:530]) {
		t.Errorf("byte by byte, got %d other bytes and the error %v", len(got), err)
	}
	s.failures.Range(func(datanode, _ any) bool {
		t.Errorf("the healthy datanode %s was given up on", datanode)
		return true
	})
	rapid.Check(t, func(r *rapid.T) {
		offset := rapid.Int64Range(0, file.Size).Draw(r, "offset")
		length := rapid.Int64Range(0, min(4*blockSize, file.Size-offset)).Draw(r, "length")
		if got, err := readRange(t, s, file, offset, length); err != nil || !bytes.Equal(got, content[offset:offset+length]) {
			r.Fatalf("got %d other bytes, and the error %v", len(got), err)
		}
	})
}

func (l *live) layout(t *testing.T) {
	s := open(t, l.url, nil)
	s.conf["dfs.blocksize"], s.conf["dfs.replication"], s.conf["fs.permissions.umask-mode"] = "128k", "2", "077"
	for _, size := range []int{2, 128 << 10, 256 << 10, 300_000} {
		check(t, s.Create(t.Context(), "/layout/f", bytes.NewReader(noise(size)), false))
		if !bytes.Equal(l.get(t, "/layout/f"), noise(size)) {
			t.Errorf("Hadoop reads other bytes than the %d written", size)
		}
	}
	got := l.hadoop(t, "describe", "/layout") + ", " + l.hadoop(t, "describe", "/layout/f")
	if want := fmt.Sprintf("rwx------ %s 0 0, rw------- %[1]s 2 131072", loginName()); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func (l *live) openFiles(t *testing.T) {
	s, content := open(t, l.url, nil), noise(3*mib)
	var planned []sdk.FileInfo
	written := 0
	for _, size := range []int{100, 5000, mib, mib + 10, mib + 70_000, 3 * mib} {
		l.hadoop(t, "flush", "/open/log.txt", localFile(t, content[written:size]))
		listed := must[[]sdk.FileInfo](t)(s.List(t.Context(), "/open"))
		if written = size; listed[0].Size != int64(size) || listed[0] != stat(t, s, "/open/log.txt") {
			t.Fatalf("with %d bytes flushed, List gave %v and Stat %v", size, listed, stat(t, s, "/open/log.txt"))
		}
		planned = append(planned, listed[0])
		holds(t, s, planned[0], content[:100])
		holds(t, s, listed[0], content[:size])
	}
	if got := l.runner.Run(t, "cat", l.url+"/open", "--output", "csv"); got != "line\n"+string(content) {
		t.Errorf("cat printed %d bytes", len(got))
	}
	l.hadoop(t, "close", "/open/log.txt")
	for _, file := range planned {
		holds(t, s, file, content[:file.Size])
	}

	// This writer tells the namenode no length at all.
	var writer *hdfs.FileWriter
	check(t, s.do(t.Context(), func(c *session) (err error) {
		writer, err = c.Create("/open/quiet.txt")
		return err
	}))
	defer writer.Close()
	holds(t, s, stat(t, s, "/open/quiet.txt"), nil)
	for _, part := range [][2]int{{0, 10}, {10, mib + 10}} {
		must[int](t)(writer.Write(content[part[0]:part[1]]))
		check(t, writer.Sync())
		holds(t, s, stat(t, s, "/open/quiet.txt"), content[:part[1]])
	}
}

func (l *live) erasureCoding(t *testing.T) {
	l.hadoop(t, "erasure-code", "/striped", "XOR-2-1-1024k")
	l.put(t, "/striped/f.txt", noise(3*mib))
	_, err := l.runner.Try(t, "cat", l.url+"/striped")
	says(t, err, "/striped/f.txt", "erasure coding is not supported")
	s := open(t, l.url, nil)
	says(t, s.Create(t.Context(), "/striped/new/f", strings.NewReader("x"), false), "erasure coding")
}

func (l *live) permissions(t *testing.T) {
	l.put(t, "/private/f.txt", noise(10))
	l.hadoop(t, "chmod", "/private/f.txt", "600")
	l.hadoop(t, "flush", "/private/open.txt", localFile(t, noise(10)))
	l.hadoop(t, "chmod", "/private/open.txt", "600")
	defer l.hadoop(t, "close", "/private/open.txt")
	t.Setenv("HADOOP_USER_NAME", "guest")
	for _, name := range []string{"/private/f.txt", "/private/open.txt"} {
		_, err := l.runner.Try(t, "cat", l.url+name)
		says(t, err, name, "Permission denied: user=guest")
	}
	err := open(t, l.url, sdk.Options{"user": "etl"}).Create(t.Context(), "/private/g", strings.NewReader(""), false)
	if !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v, want permission to be denied", err)
	}
}

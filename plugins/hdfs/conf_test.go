package hdfs

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/headwater/headwater/sdk"
)

func writeSite(t *testing.T, dir string, settings ...string) {
	site := "<configuration>"
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		site += fmt.Sprintf("<property><name>%s</name><value>%s</value></property>", name, value)
	}
	check(t, os.MkdirAll(dir, 0o700))
	check(t, os.WriteFile(filepath.Join(dir, "core-site.xml"), []byte(site+"</configuration>"), 0o600))
}

func TestTheLibraryIsLaidOutAsExpected(t *testing.T) { check(t, checkLibrary()) }

func TestURLsResolveAsInHadoop(t *testing.T) {
	ha := []string{"dfs.nameservices=one, two", "dfs.ha.namenodes.two=a,b", "dfs.namenode.rpc-address.one=c.test:1",
		"dfs.namenode.rpc-address.two.a=hdfs://a.test:1", "dfs.namenode.rpc-address.two.b=b.test"}
	for _, c := range []struct {
		url  string
		site []string
		want string
	}{
		{"hdfs://nn.test:9000/x", nil, "[nn.test:9000]"},
		{"hdfs://nn.test/x", nil, "[nn.test:8020]"},
		{"hdfs://[::1]/x", nil, "[[::1]:8020]"},
		{"hdfs://one/x", ha, "[c.test:1]"},
		{"hdfs://two/x", ha, "[b.test:8020 a.test:1]"},
		{"hdfs:///x", append(ha, "fs.defaultFS=\n  hdfs://two/\n"), "[b.test:8020 a.test:1]"},
		{"hdfs:///x", []string{"fs.default.name=hdfs://${host}:${env.UNSET_PORT:-7}", "host=${env.NAMENODE}"}, "[nn.test:7]"},
		{"hdfs:///x", nil, "fs.defaultFS is not set"},
		{"hdfs:///x", []string{"fs.defaultFS=file:///"}, "fs.defaultFS is file:///"},
		{"hdfs:///x", []string{"fs.defaultFS=${fs.defaultFS}"}, "names no namenode"},
		{"hdfs:///x", []string{"fs.defaultFS=viewfs://table"}, "viewfs mount tables are not supported"},
		{"viewfs://table/x", nil, "viewfs mount tables are not supported"},
		{"hdfs://one/x", []string{"fs.hdfs.impl=org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme"}, "viewfs"},
	} {
		writeSite(t, isolate(t), c.site...)
		t.Setenv("NAMENODE", "nn.test")
		scheme, authority, _ := sdk.SplitURL(c.url)
		cluster, err := newCluster(sdk.Root{Scheme: scheme, Authority: authority}, options{})
		if err != nil {
			says(t, err, c.want)
		} else if got := fmt.Sprint(cluster.namenodes); got != c.want {
			t.Errorf("%s with %q leads to %s, want %s", c.url, c.site, got, c.want)
		}
	}
}

func TestWhereTheConfigurationIsFound(t *testing.T) {
	writeSite(t, isolate(t), "from=HADOOP_CONF_DIR")
	home, given := t.TempDir(), t.TempDir()
	writeSite(t, filepath.Join(home, "etc", "hadoop"), "from=HADOOP_HOME")
	writeSite(t, given, "from=conf_dir")
	t.Setenv("HADOOP_HOME", home)
	finds := func(dir, want string) {
		t.Helper()
		if conf, err := loadConf(dir); err != nil || conf["from"] != want {
			t.Errorf("got %v and %v, want that of %s", conf, err, want)
		}
	}
	finds(given, "conf_dir")
	finds("", "HADOOP_CONF_DIR")
	t.Setenv("HADOOP_CONF_DIR", "")
	finds("", "HADOOP_HOME")
	_, err := loadConf(filepath.Join(given, "mistyped"))
	says(t, err, "mistyped")
}

// A caller that asks whether an output exists must not take these for a no.
func TestFailuresToConnectAreNotMissingFiles(t *testing.T) {
	free := must[net.Listener](t)(net.Listen("tcp", "127.0.0.1:0"))
	address := free.Addr().String()
	check(t, free.Close())
	kerberos := []string{"hadoop.security.authentication=kerberos", "dfs.namenode.kerberos.principal=hdfs/localhost"}
	for _, c := range []struct {
		site                   []string
		keytab, variable, want string
	}{
		{nil, "", "HADOOP_USER_NAME=etl", "no active namenode at " + address},
		{nil, "", "HADOOP_TOKEN_FILE_LOCATION=absent", "HADOOP_TOKEN_FILE_LOCATION"},
		{nil, "absent", "KRB5CCNAME=absent", "dfs.namenode.kerberos.principal"},
		{kerberos, "absent", "KRB5CCNAME=absent", "open absent"},
		{kerberos, localFile(t, []byte("text")), "KRB5CCNAME=absent", "is not a keytab"},
		{kerberos, "", "KRB5CCNAME=absent", "run kinit"},
		{kerberos, "", "KRB5CCNAME=" + localFile(t, nil), "is damaged"},
		{kerberos, "", "KRB5CCNAME=KEYRING:persistent:1", "KRB5CCNAME=FILE:"},
	} {
		writeSite(t, isolate(t), c.site...)
		t.Setenv("KRB5_CONFIG", localFile(t, []byte("[libdefaults]\n")))
		name, value, _ := strings.Cut(c.variable, "=")
		t.Setenv(name, value)
		_, err := open(t, "hdfs://"+address, sdk.Options{"keytab": c.keytab}).Stat(t.Context(), "/")
		if says(t, err, c.want); errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%v passes for a missing file", err)
		}
	}
}

package hdfs

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/headwater/headwater/plugins/internal/swaptest"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/sdktest"
)

const (
	krb5Conf = `[libdefaults]
default_realm = HEADWATER.TEST
dns_lookup_kdc = false
dns_lookup_realm = false
udp_preference_limit = 1
[realms]
HEADWATER.TEST = {
  kdc = %s
}
`
	kdcConf = `[kdcdefaults]
kdc_listen = %[1]s
kdc_tcp_listen = %[1]s
[realms]
HEADWATER.TEST = {
  database_name = %[2]s/principals
  key_stash_file = %[2]s/stash
}
`
)

// startKDC returns a folder with the keytabs hdfs, for the servers, and alice.
func startKDC(t *testing.T) (dir string) {
	dir = t.TempDir()
	free := must[net.Listener](t)(net.Listen("tcp", "127.0.0.1:0"))
	address := free.Addr().String()
	check(t, free.Close())
	t.Setenv("KRB5_CONFIG", localFile(t, fmt.Appendf(nil, krb5Conf, address)))
	t.Setenv("KRB5_KDC_PROFILE", localFile(t, fmt.Appendf(nil, kdcConf, address, dir)))
	t.Setenv("KRB5CCNAME", filepath.Join(dir, "no-tickets"))
	t.Setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -Djava.security.krb5.conf="+os.Getenv("KRB5_CONFIG"))
	output(t, "kdb5_util", "create", "-s", "-P", "only for this test")
	for principal, keytab := range map[string]string{"hdfs/localhost": "hdfs", "HTTP/localhost": "hdfs", "alice": "alice"} {
		output(t, "kadmin.local", "addprinc", "-randkey", principal)
		output(t, "kadmin.local", "ktadd", "-k", filepath.Join(dir, keytab), principal)
	}
	output(t, "kadmin.local", "modprinc", "+requires_preauth", "alice")
	kdc := exec.CommandContext(t.Context(), "krb5kdc", "-n")
	check(t, kdc.Start())
	t.Cleanup(func() { _ = kdc.Wait() })
	return dir
}

func TestKerberos(t *testing.T) {
	jars, confDir := classpath(t), isolate(t)
	keytabs := startKDC(t)
	runner := must[swaptest.Runner](t)(swaptest.Build(t.TempDir()))
	cmd := exec.Command(clusterScript(), "--conf-dir", confDir)
	for _, setting := range []string{
		"hadoop.security.authentication=kerberos", "dfs.block.access.token.enable=true", "ignore.secure.ports.for.testing=true",
		"dfs.data.transfer.protection=privacy", "dfs.encrypt.data.transfer.cipher.suites=AES/CTR/NoPadding",
		"dfs.namenode.kerberos.principal=hdfs/localhost@HEADWATER.TEST", "dfs.namenode.keytab.file=" + keytabs + "/hdfs",
		"dfs.datanode.kerberos.principal=hdfs/localhost@HEADWATER.TEST", "dfs.datanode.keytab.file=" + keytabs + "/hdfs",
		"dfs.web.authentication.kerberos.principal=HTTP/localhost@HEADWATER.TEST",
	} {
		cmd.Args = append(cmd.Args, "-D", setting)
	}
	url, _ := serve(t, cmd, func() error { return cmd.Process.Signal(syscall.SIGTERM) })

	admin := open(t, url, sdk.Options{"keytab": keytabs + "/hdfs", "principal": "hdfs/localhost"})
	check(t, admin.do(t.Context(), func(c *session) error { return errors.Join(c.Mkdir("/shared", 0o777), c.Chmod("/shared", 0o777)) }))
	content := noise(2*mib + 5)
	check(t, admin.Create(t.Context(), "/shared/f.txt", bytes.NewReader(content), true))
	reads := func(t *testing.T, flags ...string) {
		t.Helper()
		if got := runner.Run(t, append([]string{"cat", url + "/shared/f.txt", "--output", "csv"}, flags...)...); got != "line\n"+string(content) {
			t.Errorf("cat printed %d bytes that are not those written", len(got))
		}
	}
	refused := func(t *testing.T, phrases ...string) {
		t.Helper()
		_, err := runner.Try(t, "cat", url+"/shared/f.txt")
		says(t, err, phrases...)
	}
	kinit := func(t *testing.T, lifetime string) {
		t.Setenv("KRB5CCNAME", "FILE:"+filepath.Join(t.TempDir(), "tickets"))
		output(t, "kinit", "-l", lifetime, "-kt", keytabs+"/alice", "alice")
	}

	t.Run("keytab", func(t *testing.T) {
		check(t, sdktest.TestStorage(t.Context(), admin, "/"))
		reads(t, "--opt", "keytab="+keytabs+"/alice")
		_, err := open(t, url, sdk.Options{"keytab": keytabs + "/alice", "principal": "hdfs/localhost"}).Stat(t.Context(), "/")
		says(t, err, "log in to HDFS", keytabs+"/alice")
	})
	t.Run("ticket cache", func(t *testing.T) {
		kinit(t, "1h")
		reads(t)
		err := open(t, url, nil).Create(t.Context(), "/new/f", strings.NewReader(""), true)
		if !errors.Is(err, fs.ErrPermission) {
			t.Errorf("alice could write in the root, or got %v", err)
		}
	})
	t.Run("no ticket", func(t *testing.T) { refused(t, "no Kerberos ticket", "kinit") })
	t.Run("expired ticket", func(t *testing.T) {
		kinit(t, "1s")
		time.Sleep(2 * time.Second)
		refused(t, "the Kerberos ticket of alice", "expired", "kinit")
	})
	t.Run("no configuration", func(t *testing.T) {
		isolate(t)
		refused(t, "Kerberos", "HADOOP_CONF_DIR")
	})
	t.Run("delegation token", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "token")
		kinit(t, "1h")
		output(t, "java", "-cp", confDir+":"+jars, "org.apache.hadoop.hdfs.tools.DelegationTokenFetcher", "--renewer", "hdfs", file)
		t.Setenv("KRB5CCNAME", filepath.Join(keytabs, "no-tickets"))
		t.Setenv("HADOOP_TOKEN_FILE_LOCATION", file)
		reads(t)
		check(t, sdktest.TestStorage(t.Context(), open(t, url, nil), "/shared"))
		token := must[*hdfs.Token](t)(hdfs.LoadDelegationTokenFile(file))
		check(t, admin.do(t.Context(), func(c *session) error { return c.CancelDelegationToken(token) }))
		refused(t, "the delegation token has expired or was cancelled")
	})
}

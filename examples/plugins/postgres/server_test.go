package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/headwater/headwater/internal/prereq"
)

const password = "pg-pa55word"

// startServer runs a PostgreSQL of its own on loopback, and returns its URL
// without the password, and a connection.
func startServer(t *testing.T) (string, *pgx.Conn) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		prereq.Missing(t, "PostgreSQL, as Debian's package postgresql installs it")
	}
	dir, err := os.MkdirTemp("", "postgres") // unlike t.TempDir, open to the server's user
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	attributes := new(syscall.SysProcAttr)
	if os.Getuid() == 0 { // as which the server refuses to run
		owner, err := user.Lookup("postgres")
		check(t, err)
		uid, _ := strconv.Atoi(owner.Uid)
		gid, _ := strconv.Atoi(owner.Gid)
		attributes.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		check(t, os.Chown(dir, uid, gid))
	}
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(filepath.Dir(found[0]), name), append(args, "-D", "data")...)
		cmd.Dir, cmd.SysProcAttr = dir, attributes
		return cmd
	}
	check(t, os.WriteFile(filepath.Join(dir, "password"), []byte(password), 0o644))
	// English orders text unlike the engine. A plain password is quick to check.
	initdb := command("initdb", "--no-sync", "-U", "etl", "--pwfile=password", "-A", "password", "-E", "UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en")
	if out, err := initdb.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	port := free.Addr().(*net.TCPAddr).Port
	check(t, free.Close())
	server := command("postgres", "-F", "-h", "127.0.0.1", "-p", strconv.Itoa(port), "-k", "", "-c", "password_encryption=md5", "-c", "timezone=Asia/Tokyo")
	check(t, server.Start())
	t.Cleanup(func() {
		check(t, server.Process.Signal(syscall.SIGINT))
		check(t, server.Wait())
	})
	url := fmt.Sprintf("postgres://etl@127.0.0.1:%d/postgres?sslmode=disable", port)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		conn, err := pgx.Connect(t.Context(), url+"&password="+password)
		if err == nil || time.Now().After(deadline) {
			check(t, err)
			_, err = conn.Exec(t.Context(), "ALTER USER etl PASSWORD '"+password+"'") // hashed anew, with the quick MD5
			check(t, err)
			return url, conn
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

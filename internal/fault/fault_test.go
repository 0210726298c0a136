package fault

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/headwater/headwater/internal/handshake"
)

func TestAConnectionThatIsNotServedSaysSo(t *testing.T) {
	dir, err := os.MkdirTemp(handshake.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	listener, err := net.Listen("unix", filepath.Join(dir, "plugin"))
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_ = conn.(*net.UnixConn).CloseWrite() // which spares the client its timeout
			<-t.Context().Done()
			_ = conn.Close()
		}
	}()
	conn, err := handshake.Dial(listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_, err = grpc_health_v1.NewHealthClient(conn).Check(t.Context(), new(grpc_health_v1.HealthCheckRequest))
	if err = FromStatus(err); err == nil || !strings.Contains(err.Error(), "did not accept a connection") || IsPermanent(err) {
		t.Errorf("got %v", err)
	}
}

// Package handshake holds what a plugin and its host agree on before the first call.
package handshake

import (
	"context"
	"math"
	"net"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
)

const (
	// Version is the protocol's. It changes only when old plugins cannot work.
	Version = 1
	// CookieKey is set to CookieValue in the environment of a process that a host started.
	CookieKey = "HEADWATER_PLUGIN"
	// CookieValue is no secret: it only tells a start by a host from one by hand.
	CookieValue = "headwater"
	// AttachVariable lists plugins that are already running, as NAME=SOCKET,...
	AttachVariable = "HEADWATER_ATTACH"
	// Lifeline is the plugin's descriptor of a socket that closes with its host.
	Lifeline = 3
)

const (
	// A fixed window spares each stream gRPC's probing, and bounds what it holds.
	streamWindow     = 2 << 20
	connectionWindow = 16 << 20
	socketBuffer     = 128 << 10
)

// ServerOptions suit a gRPC server to a Unix socket.
func ServerOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.MaxRecvMsgSize(math.MaxInt32),
		grpc.StaticStreamWindowSize(streamWindow), grpc.StaticConnWindowSize(connectionWindow),
		grpc.WriteBufferSize(socketBuffer), grpc.ReadBufferSize(socketBuffer),
	}
}

// Dial returns a connection to the plugin at a Unix socket. It connects on first use.
func Dial(socket string) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///localhost",
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		}),
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDisableRetry(),
		// Every call fails between a failed dial and the next, which by default is up to two minutes.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{BaseDelay: 10 * time.Millisecond, Multiplier: 1.5, MaxDelay: 100 * time.Millisecond}, MinConnectTimeout: 20 * time.Second,
		}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		grpc.WithStaticStreamWindowSize(streamWindow), grpc.WithStaticConnWindowSize(connectionWindow),
		grpc.WithWriteBufferSize(socketBuffer), grpc.WithReadBufferSize(socketBuffer),
	)
}

// TempDir returns where to make a private folder for a socket, whose whole path
// must be under 104 bytes.
func TempDir() string {
	if dir := os.TempDir(); len(dir) <= 60 {
		return dir
	}
	return "/tmp"
}

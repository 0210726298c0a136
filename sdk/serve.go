package sdk

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/headwater/headwater/internal/fault"
	"github.com/headwater/headwater/internal/handshake"
	"github.com/headwater/headwater/internal/heap"
	"github.com/headwater/headwater/internal/transport"
	"github.com/headwater/headwater/sdk/column"
	pb "github.com/headwater/headwater/sdk/proto/headwater/plugin/v1"
)

// Serve runs the plugin until the engine is done with it, and never returns.
// What the plugin prints goes to the engine's log, under the plugin's name.
//
// Run by hand, the program says what it is. With the argument --debug it waits
// for an engine to attach, so that it can run under a debugger.
func Serve(p Plugin) {
	s := &server{plugin: p}
	var err error
	switch {
	case os.Getenv(handshake.CookieKey) == handshake.CookieValue:
		err = s.serveHost()
	case slices.Contains(os.Args[1:], "--debug"):
		err = s.serveByHand()
	default:
		err = fmt.Errorf("this is a Headwater plugin, which runner starts when a pipeline needs it.\n"+
			"To install it, name it headwater-plugin-%s and put it in a folder of HEADWATER_PLUGIN_PATH.\n"+
			"To debug it, run it with --debug", p.Name)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v.\n", p.Name, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// A server is the state of a plugin's process.
type server struct {
	plugin   Plugin
	lanes    transport.Registry
	storages storages
	computes atomic.Int64
}

func (s *server) serveHost() error {
	lifeline, err := transport.OpenSocket(handshake.Lifeline)
	if err != nil {
		return fmt.Errorf("the engine's socket is missing; a script that starts a plugin must leave descriptor 3 open: %w", err)
	}
	// The host's death brings these too, and they would pre-empt the clean-up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)
	listening := make(chan struct{})
	go func() {
		s.lanes.Serve(lifeline)
		<-listening
		exitWithHost()
	}()

	heap.Pace()

	// go-plugin swaps these for pipes, which lose a crashing plugin's last words.
	stdout, stderr := os.Stdout, os.Stderr
	// The pipes stay open, or the collector would close them at a moment of its choosing.
	var pipes [2]*os.File
	defer runtime.KeepAlive(&pipes)
	restore := sync.OnceFunc(func() { pipes, os.Stdout, os.Stderr = [2]*os.File{os.Stdout, os.Stderr}, stdout, stderr })
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: plugin.HandshakeConfig{
			ProtocolVersion: handshake.Version, MagicCookieKey: handshake.CookieKey, MagicCookieValue: handshake.CookieValue,
		},
		Plugins: plugin.PluginSet{"headwater": registered{}},
		Logger:  hclog.New(&hclog.LoggerOptions{Level: hclog.Error, Output: stderr}),
		GRPCServer: func([]grpc.ServerOption) *grpc.Server {
			_ = os.Unsetenv(handshake.CookieKey) // the plugin's own children are no plugins
			close(listening)
			return s.newGRPCServer(restore)
		},
	})
	return errors.New("the plugin stopped serving")
}

// exitWithHost removes the socket's folder, then ends the process and any that it started.
func exitWithHost() {
	if dir := os.Getenv(plugin.EnvUnixSocketDir); dir != "" {
		_ = os.RemoveAll(dir)
	}
	// The host gave the plugin a process group of its own.
	_ = syscall.Kill(-os.Getpid(), syscall.SIGKILL)
	os.Exit(0)
}

// registered tells go-plugin to speak gRPC. The services are already on the server.
type registered struct{ plugin.NetRPCUnsupportedPlugin }

func (registered) GRPCServer(*plugin.GRPCBroker, *grpc.Server) error { return nil }

func (registered) GRPCClient(context.Context, *plugin.GRPCBroker, *grpc.ClientConn) (any, error) {
	return nil, errors.ErrUnsupported
}

func (s *server) serveByHand() error {
	dir, err := os.MkdirTemp(handshake.TempDir(), "plugin-dir")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	listener, err := net.Listen("unix", filepath.Join(dir, "plugin"))
	if err != nil {
		return err
	}
	g := s.newGRPCServer(func() {})
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(interrupted, g.Stop)
	fmt.Printf("To use this process, run runner with\n\n\t%s=%s=%s\n", handshake.AttachVariable, s.plugin.Name, listener.Addr())
	return g.Serve(listener)
}

func (s *server) newGRPCServer(beforeCall func()) *grpc.Server {
	g := grpc.NewServer(append(handshake.ServerOptions(),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (response any, err error) {
			beforeCall()
			defer finishCall(&err)
			return handle(ctx, request)
		}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) (err error) {
			beforeCall()
			defer finishCall(&err)
			return handle(service, stream)
		}),
	)...)
	pb.RegisterPluginServiceServer(g, pluginServer{server: s})
	pb.RegisterSourceServiceServer(g, sourceServer{server: s})
	pb.RegisterSinkServiceServer(g, sinkServer{server: s})
	pb.RegisterStorageServiceServer(g, storageServer{server: s})
	return g
}

// finishCall, deferred, turns a call's error or panic into its status.
func finishCall(err *error) {
	if p := recover(); p != nil {
		if cause, _ := p.(error); errors.Is(cause, column.ErrTooLarge) {
			*err = Permanent(cause)
		} else {
			*err = Permanent(fmt.Errorf("the plugin panicked at %s: %v", panicSite(), p))
		}
	}
	*err = fault.ToStatus(*err)
}

// panicSite returns the innermost line of a panicking stack that is the author's.
func panicSite() string {
	const module = "github.com/headwater/headwater/"
	libraries := []string{"runtime.", "internal/", "slices.", "strings.", "bytes.", "reflect.", "github.com/apache/arrow/", module + "sdk.", module + "sdk/column.", module + "internal/"}
	stack := make([]uintptr, 64)
	frames := runtime.CallersFrames(stack[:runtime.Callers(1, stack)])
	for {
		frame, more := frames.Next()
		if !more || !slices.ContainsFunc(libraries, func(prefix string) bool { return strings.HasPrefix(frame.Function, prefix) }) {
			return fmt.Sprintf("%s:%d", frame.File, frame.Line)
		}
	}
}

// resolve returns a target, and the source and sink that its format names.
func (s *server) resolve(ctx context.Context, t *pb.Target) (Target, Format, error) {
	target := Target{URL: t.GetUrl(), Options: t.GetOptions()}
	if t.GetFormat() == "" {
		return target, Format{Source: s.plugin.Source, Sink: s.plugin.Sink}, nil
	}
	at := slices.IndexFunc(s.plugin.Formats, func(f Format) bool { return f.Name == t.Format })
	if at < 0 {
		return target, Format{}, s.lacks("the format " + t.Format)
	}
	var err error
	if t.StorageSocket == "" {
		target.Storage, err = s.open(ctx, t.Root)
	} else {
		target.Storage, err = s.storages.dial(t.StorageSocket, t.Root)
	}
	return target, s.plugin.Formats[at], err
}

func (s *server) lacks(what string) error {
	return fault.Reword(errors.ErrUnsupported, fmt.Sprintf("plugin %s does not offer %s", s.plugin.Name, what))
}

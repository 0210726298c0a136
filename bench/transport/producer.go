package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/apache/arrow/go/v15/arrow/flight"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/headwater/headwater/internal/handshake"
	"github.com/headwater/headwater/internal/transport"
	"github.com/headwater/headwater/sdk"
)

const roleVariable = "HEADWATER_BENCH_PRODUCER"

// A producer is this program run again, as a plugin or as a Flight server. Both
// get the same gRPC settings.
type producer struct {
	cmd      *exec.Cmd
	dir      string
	lifeline *net.UnixConn
	conn     *grpc.ClientConn
	lanes    *transport.Pool
}

func startProducer(role string) (*producer, error) {
	self, selfErr := os.Executable()
	dir, dirErr := os.MkdirTemp(handshake.TempDir(), "bench")
	lifeline, theirs, pairErr := transport.SocketPair()
	if err := errors.Join(selfErr, dirErr, pairErr); err != nil {
		return nil, err
	}
	defer theirs.Close()
	p := &producer{cmd: exec.Command(self), dir: dir, lifeline: lifeline, lanes: transport.NewPool(lifeline)}
	p.cmd.Env = append(os.Environ(), roleVariable+"="+role, handshake.CookieKey+"="+handshake.CookieValue, plugin.EnvUnixSocketDir+"="+dir)
	p.cmd.ExtraFiles, p.cmd.Stderr = []*os.File{theirs}, os.Stderr
	printed, err := p.cmd.StdoutPipe()
	if err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	line, err := bufio.NewReader(printed).ReadString('\n')
	if err != nil {
		return nil, fmt.Errorf("the producer did not start: %w", err)
	}
	p.conn, err = handshake.Dial(strings.Split(line, "|")[3])
	return p, err
}

func (p *producer) stop() {
	p.lanes.Close()
	_ = errors.Join(p.conn.Close(), p.lifeline.Close(), p.cmd.Wait(), os.RemoveAll(p.dir))
}

func serveIfProducer() {
	switch os.Getenv(roleVariable) {
	case "plugin":
		sdk.Serve(sdk.Plugin{Name: "ones", Source: onesSource{}})
	case "flight":
		serveFlight()
	}
}

// onesSource is only ever asked to Compute.
type onesSource struct{ sdk.Source }

func (onesSource) Compute(_ context.Context, _ sdk.Task, out *sdk.Emitter) error {
	b := newBatch()
	for range batches {
		if err := out.Emit(b); err != nil {
			return err
		}
	}
	return nil
}

type onesFlight struct{ flight.BaseFlightServer }

func (*onesFlight) DoGet(_ *flight.Ticket, stream flight.FlightService_DoGetServer) error {
	record := newBatch().Record()
	w := flight.NewRecordWriter(stream, ipc.WithSchema(record.Schema()))
	for range batches {
		if err := w.Write(record); err != nil {
			return err
		}
	}
	return w.Close()
}

func serveFlight() {
	listener, err := net.Listen("unix", filepath.Join(os.Getenv(plugin.EnvUnixSocketDir), "flight"))
	if err != nil {
		log.Fatal(err)
	}
	server := grpc.NewServer(handshake.ServerOptions()...)
	flight.RegisterFlightServiceServer(server, new(onesFlight))
	go func() { log.Fatal(server.Serve(listener)) }()
	fmt.Printf("1|1|unix|%s|grpc\n", listener.Addr())
	_, _ = io.Copy(io.Discard, os.NewFile(handshake.Lifeline, "lifeline"))
	os.Exit(0)
}

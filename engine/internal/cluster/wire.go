// Package cluster runs tasks in worker processes on other hosts.
//
// A cluster manager, the [Placer], starts the workers and decides where and when
// each attempt runs. It sees only numbers: it tells a worker that it has a slot
// for some task, the worker offers that slot to the [Driver], and the driver
// sends the stage, takes the result and answers whether the task is settled.
// Stages, secrets, errors and rows go from Go to Go, over Arrow Flight:
//
//	worker -> driver  DoAction  join, offer, turn
//	driver -> worker  DoAction  load, run, unload, inspect
//	anyone -> worker  DoGet     some buckets of some blocks
//	worker -> worker  DoPut     a replica
//
// Both ends run the same executable, so messages are gob and have no version.
package cluster

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/gob"
	"fmt"
	"math"
	"math/big"
	"net"
	"time"

	"github.com/apache/arrow/go/v15/arrow/flight"
	service "github.com/apache/arrow/go/v15/arrow/flight/gen/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
)

// A network is the processes that know one secret.
type network struct {
	credentials credentials.TransportCredentials
}

// newNetwork derives from a secret the one certificate that every process of a
// run presents and trusts, as a client and as a server.
func newNetwork(secret string) (network, error) {
	const name = "headwater"
	seed := sha256.Sum256([]byte(secret))
	key := ed25519.NewKeyFromSeed(seed[:])
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), DNSNames: []string{name},
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return network{}, err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return network{}, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	return network{credentials.NewTLS(&tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}},
		RootCAs:      trusted, ServerName: name,
		ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
		MinVersion: tls.VersionTLS13,
	})}, nil
}

const (
	// A process that is silent for a ping and then a timeout is taken for dead.
	ping    = 10 * time.Second
	timeout = 60 * time.Second
	// window is how many bytes of a block may be in flight.
	window = 4 << 20
)

func (n network) serve(listener net.Listener, handler flight.FlightServer) *grpc.Server {
	server := grpc.NewServer(
		grpc.Creds(n.credentials), grpc.MaxRecvMsgSize(math.MaxInt32), grpc.InitialWindowSize(window), grpc.InitialConnWindowSize(window),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: ping, Timeout: timeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: ping / 2, PermitWithoutStream: true}),
	)
	flight.RegisterFlightServiceServer(server, handler)
	go func() { _ = server.Serve(listener) }() // until Stop
	return server
}

// A link is a connection to another process, made on first use.
type link struct {
	service.FlightServiceClient
	*grpc.ClientConn
}

func (n network) dial(address string) (link, error) {
	conn, err := grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(n.credentials), grpc.WithNoProxy(),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)), grpc.WithInitialWindowSize(window), grpc.WithInitialConnWindowSize(window),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: ping, Timeout: timeout}),
	)
	return link{service.NewFlightServiceClient(conn), conn}, err
}

// unreachable tells the failure of a connection from an error that a handler returned.
func unreachable(err error) bool {
	s, ok := status.FromError(err)
	return ok && err != nil && s.Code() != codes.Unknown && s.Code() != codes.ResourceExhausted
}

func encode(message any) ([]byte, error) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(message)
	return data.Bytes(), err
}

func decode[T any](data []byte) (message T, err error) {
	err = gob.NewDecoder(bytes.NewReader(data)).Decode(&message)
	return message, err
}

// An action is a Flight action, typed by its request and its replies.
type action[Request, Reply any] string

// open starts the action, and returns a function that waits for its next reply.
func (a action[Request, Reply]) open(ctx context.Context, l link, request Request) (next func() (Reply, error)) {
	var stream service.FlightService_DoActionClient
	body, err := encode(request)
	if err == nil {
		stream, err = l.DoAction(ctx, &flight.Action{Type: string(a), Body: body})
	}
	return func() (reply Reply, _ error) {
		if err != nil {
			return reply, err
		}
		result, err := stream.Recv()
		if err != nil {
			return reply, err
		}
		return decode[Reply](result.Body)
	}
}

// call returns the action's only reply.
func (a action[Request, Reply]) call(ctx context.Context, l link, request Request) (Reply, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return a.open(ctx, l, request)()
}

// stream has f serve the action, with any number of replies.
func (a action[Request, Reply]) stream(s *actions, f func(context.Context, Request, func(Reply) error) error) {
	if s.handlers == nil {
		s.handlers = map[string]handler{}
	}
	s.handlers[string(a)] = func(body []byte, out flight.FlightService_DoActionServer) error {
		request, err := decode[Request](body)
		if err != nil {
			return err
		}
		return f(out.Context(), request, func(reply Reply) error {
			body, err := encode(reply)
			if err != nil {
				return err
			}
			return out.Send(&flight.Result{Body: body})
		})
	}
}

// answer has f serve the action, with one reply.
func (a action[Request, Reply]) answer(s *actions, f func(context.Context, Request) (Reply, error)) {
	a.stream(s, func(ctx context.Context, request Request, send func(Reply) error) error {
		reply, err := f(ctx, request)
		if err != nil {
			return err
		}
		return send(reply)
	})
}

type handler func(body []byte, out flight.FlightService_DoActionServer) error

// actions is a Flight server that dispatches on the type of an action.
type actions struct {
	flight.BaseFlightServer
	handlers map[string]handler
}

func (s *actions) DoAction(a *flight.Action, out flight.FlightService_DoActionServer) error {
	if handle := s.handlers[a.Type]; handle != nil {
		return handle(a.Body, out)
	}
	return fmt.Errorf("unknown action %q", a.Type)
}

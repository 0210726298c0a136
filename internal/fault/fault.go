// Package fault carries errors between processes as gRPC statuses, so that each
// keeps its kind and reads as its author wrote it.
package fault

import (
	"errors"
	"io/fs"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/headwater/headwater/sdk/proto/headwater/plugin/v1"
)

// The kinds of error that the standard library lacks.
var (
	ErrChanged   = errors.New("the file changed after the read was planned")
	ErrPermanent = errors.New("trying again cannot help")
)

// kinds are all permanent. The most telling come first.
var kinds = [...]struct {
	code codes.Code
	err  error
}{
	{codes.FailedPrecondition, ErrChanged},
	{codes.NotFound, fs.ErrNotExist},
	{codes.AlreadyExists, fs.ErrExist},
	{codes.PermissionDenied, fs.ErrPermission},
	{codes.Unimplemented, errors.ErrUnsupported},
	{codes.InvalidArgument, ErrPermanent},
}

func codeOf(err error) codes.Code {
	for _, kind := range kinds {
		if errors.Is(err, kind.err) {
			return kind.code
		}
	}
	return codes.Unknown
}

// IsPermanent reports whether err is of a kind that trying again cannot mend.
func IsPermanent(err error) bool { return codeOf(err) != codes.Unknown }

// Delayed is an error that will pass after a known time.
type Delayed struct {
	Err   error
	Delay time.Duration
}

func (d *Delayed) Error() string { return d.Err.Error() }
func (d *Delayed) Unwrap() error { return d.Err }

// ToStatus returns err as a server sends it. ToStatus(nil) is nil.
func ToStatus(err error) error {
	if err == nil {
		return nil
	}
	s := status.New(codeOf(err), strings.ToValidUTF8(err.Error(), "\uFFFD"))
	if delayed, ok := errors.AsType[*Delayed](err); ok {
		if detailed, err := s.WithDetails(&pb.RetryAfter{Milliseconds: delayed.Delay.Milliseconds()}); err == nil {
			s = detailed
		}
	}
	return s.Err()
}

// FromStatus undoes [ToStatus]. It returns any other error as it is.
func FromStatus(err error) error {
	sent, ok := err.(interface{ GRPCStatus() *status.Status }) // a wrapped status is part of some other message
	if !ok {
		return err
	}
	s := sent.GRPCStatus()
	received := &reworded{message: s.Message()}
	if s.Code() == codes.Unavailable && strings.Contains(s.Message(), "server preface") { // gRPC's words for it
		received.message = "a plugin did not accept a connection, as happens when it has too many open files: " + s.Message()
	}
	for _, kind := range kinds {
		if kind.code == s.Code() {
			received.cause = kind.err
		}
	}
	for _, detail := range s.Details() {
		if after, ok := detail.(*pb.RetryAfter); ok {
			return &Delayed{received, time.Duration(after.Milliseconds) * time.Millisecond}
		}
	}
	return received
}

// Reword returns an error of err's kind with another message.
func Reword(err error, message string) error { return &reworded{message, err} }

type reworded struct {
	message string
	cause   error
}

func (r *reworded) Error() string { return r.message }
func (r *reworded) Unwrap() error { return r.cause }

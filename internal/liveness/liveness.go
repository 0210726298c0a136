// Package liveness tells whether the run that left a file behind has ended.
//
// A process number cannot: it is used again, it outlives its process until the
// parent asks, and one process makes many runs. So each run binds a Unix socket
// of its own, which the system takes away however the process ends. Nothing is
// ever sent to it.
package liveness

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/fnv"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
)

// A State is what this process can know of a run.
type State int

// The states.
const (
	Unknown State = iota // it is on another machine
	Running
	Ended
)

// Start begins a run. Its ID is made of lower-case letters and digits.
func Start() (id string, end func(), err error) {
	id = strings.ToLower(rand.Text()[:16])
	socket, err := net.ListenUnixgram("unixgram", address(id))
	if err != nil {
		return "", nil, fmt.Errorf("mark the run as alive: %w", err)
	}
	return id, func() {
		_ = socket.Close()
		forget(id)
	}, nil
}

// MachineOf names this machine, in letters and digits, if the run can be seen
// going on here. Otherwise it returns "", under which a run is always [Unknown].
// It fails if it lacks a descriptor to find out with.
func MachineOf(id string) (string, error) {
	here, err := machine()
	if err == nil {
		err = knock(id)
	}
	switch {
	case err == nil:
		return here, nil
	case lacksDescriptor(err):
		return "", fmt.Errorf("tell whether the run is on this machine: %w", err)
	}
	return "", nil
}

func lacksDescriptor(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

func knock(id string) error {
	conn, err := net.DialUnix("unixgram", nil, address(id))
	if err == nil {
		_ = conn.Close()
	}
	return err
}

// Of returns the state of a run, given what [MachineOf] said of it.
func Of(itsMachine, id string) State {
	if here, err := machine(); err != nil || itsMachine != here {
		return Unknown
	}
	switch err := knock(id); {
	case err == nil:
		return Running
	case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, syscall.ENOENT):
		forget(id)
		return Ended
	}
	return Unknown
}

// Only Linux has sockets without a file.
const abstract = runtime.GOOS == "linux"

// address does not heed TMPDIR, since every process must find the same socket.
func address(id string) *net.UnixAddr {
	if abstract {
		return &net.UnixAddr{Name: "@headwater-run-" + Digest(id)}
	}
	return &net.UnixAddr{Name: "/tmp/headwater-run-" + Digest(id)}
}

func forget(id string) {
	if !abstract {
		_ = os.Remove(address(id).Name)
	}
}

// machine names the processes that see the same sockets. Hosts may share a
// name, and containers all else but their network namespace.
func machine() (string, error) {
	host, _ := os.Hostname()
	namespace, _ := os.Readlink("/proc/self/ns/net")
	identity, err := os.ReadFile("/etc/machine-id")
	if errors.Is(err, os.ErrNotExist) || err == nil && len(bytes.TrimSpace(identity)) == 0 {
		identity, err = os.ReadFile("/proc/sys/kernel/random/boot_id")
	}
	if lacksDescriptor(err) {
		return "", err
	}
	return Digest(host + "\x00" + namespace + "\x00" + string(identity)), nil
}

// Digest returns a short stand-in for any text, in letters and digits, to be part of a name.
func Digest(s string) string {
	h := fnv.New64a()
	h.Write([]byte(s))
	return strconv.FormatUint(h.Sum64(), 36)
}

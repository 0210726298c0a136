package transport

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// newMemory returns nameless memory, sealed so that neither process can shrink
// it under the other.
func newMemory(size int) (*os.File, error) {
	fd, err := unix.MemfdCreate("headwater-lane", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "lane")
	if err = file.Truncate(int64(size)); err == nil {
		_, err = unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK|unix.F_SEAL_GROW|unix.F_SEAL_SEAL)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func reserve(file *os.File, from, to int) error {
	for {
		if err := unix.Fallocate(int(file.Fd()), 0, int64(from), int64(to-from)); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

//go:build !linux

package transport

import (
	"errors"
	"os"
)

// newMemory returns a file that has no name, so that nothing is left of it.
func newMemory(size int) (*os.File, error) {
	file, err := os.CreateTemp("", "headwater-lane")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.Remove(file.Name()), file.Truncate(int64(size))); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// reserve overwrites the bytes, which hold no record yet.
func reserve(file *os.File, from, to int) error {
	_, err := file.WriteAt(make([]byte, to-from), int64(from))
	return err
}

// Package fenced puts a test's data right before memory that cannot be touched,
// so that a loop which strays past its end crashes. Assembly has no bounds
// checks, and a batch may end where shared memory does.
package fenced

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/headwater/headwater/sdk/column"
)

// A Test frees the memory when it ends.
type Test interface{ Cleanup(func()) }

// Copy returns a copy of pointer-free values, whose spare capacity is the fence.
func Copy[T any](t Test, values []T) []T {
	page, size := os.Getpagesize(), len(column.Cast[byte](values))
	fence := (size + page - 1) / page * page
	memory, err := unix.Mmap(-1, 0, fence+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err == nil {
		t.Cleanup(func() { _ = unix.Munmap(memory) })
		err = unix.Mprotect(memory[fence:], unix.PROT_NONE)
	}
	if err != nil {
		panic(err)
	}
	out := column.Cast[T](memory[fence-size:])[:len(values)]
	copy(out, values)
	return out
}

// Vector returns a view of a copy of v in which each buffer is fenced.
func Vector(t Test, v *column.Vector) *column.Vector {
	c := *v
	c.Valid, c.Data, c.Offsets, c.Children = Copy(t, v.Valid), Copy(t, v.Data), Copy(t, v.Offsets), nil
	for _, child := range v.Children {
		c.Children = append(c.Children, Vector(t, child))
	}
	if v.Dict != nil {
		c.Dict = Vector(t, v.Dict)
	}
	return &c
}

package local

import (
	"os"

	"golang.org/x/sys/unix"
)

func renameNoReplace(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }

func exchange(a, b string) error { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }

// startWriteback does nothing: macOS has no such call.
func startWriteback(*os.File, int64, int64) {}

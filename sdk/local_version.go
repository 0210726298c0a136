package sdk

import (
	"fmt"
	"io/fs"
	"syscall"
)

// LocalVersion returns the [FileInfo.Version] of a plain file on this host.
func LocalVersion(info fs.FileInfo) string {
	return fmt.Sprintf("%x-%x-%x", info.Sys().(*syscall.Stat_t).Ino, info.Size(), info.ModTime().UnixNano())
}

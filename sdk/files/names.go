package files

import (
	"path"
	"strings"

	"github.com/headwater/headwater/sdk"
)

// DraftPrefix should start the name under which a Storage writes a file before
// renaming it. A write then removes the drafts that a killed one left in its target.
const DraftPrefix = ".headwater-draft."

const (
	partPrefix      = "part-"
	attemptPrefix   = "attempt-"
	placeholderMark = "-norows"
	successName     = "_SUCCESS"
	lockName        = "_headwater_lock"
	journalName     = "_headwater_journal"
	stagingPrefix   = ".headwater-"
	discardedSuffix = ".discarded"
	// gatheredName is the folder in the staging that becomes the target.
	gatheredName = "output"
)

func isPart(name string) bool { return strings.HasPrefix(name, partPrefix) }
func isLock(name string) bool { return strings.HasPrefix(name, lockName) }

// isPlaceholder reports whether a file only kept the schema of an empty result.
func isPlaceholder(p string) bool {
	name := path.Base(p)
	return isPart(name) && strings.Contains(name, placeholderMark+".")
}

// isMarker reports whether a name is that of a hidden file which writers of tables leave.
func isMarker(name string) bool {
	return name == successName || name == "_metadata" || name == "_common_metadata" || name == ".DS_Store" ||
		strings.HasPrefix(name, "_started_") || strings.HasPrefix(name, "_committed_") ||
		strings.HasSuffix(name, ".crc") && (name[0] == '.' || name[0] == '_')
}

func isKeyFolder(name string) bool { return strings.IndexByte(name, '=') > 0 }

// isTableFolder reports whether a name is that of a key=value folder which readers enter.
func isTableFolder(name string) bool { return isKeyFolder(name) && name[0] != '.' }

func isHidden(entry sdk.FileInfo) bool {
	name := path.Base(entry.Path)
	return name[0] == '.' || name[0] == '_' && (!entry.IsDir || !isKeyFolder(name))
}

func folderOf(file string) string {
	folder, _ := path.Split(file)
	return strings.TrimSuffix(folder, "/")
}

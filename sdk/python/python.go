// Package python holds the helper with which a source is written in Python.
//
// To generate its protocol code again, run generate.sh.
package python

import "embed"

// Files are the Python package headwater, and the list of what it needs.
//
//go:embed headwater/*.py headwater/*.pyi requirements.txt
var Files embed.FS

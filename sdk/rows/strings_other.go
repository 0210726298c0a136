//go:build !amd64

package rows

var copyStrings = copyStringsGo

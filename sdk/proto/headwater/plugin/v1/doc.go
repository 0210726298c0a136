// Package pluginv1 is the generated code of the plugin protocol, which
// docs/protocol.md explains. Authors of Go plugins need only package sdk.
//
// To generate it again, run `buf generate` in sdk/proto, and sdk/python/generate.sh.
package pluginv1

// Package sdktest checks that a plugin keeps the SDK's contracts. Each check
// returns every violation as one error, so that it serves both go test and the
// command line.
package sdktest

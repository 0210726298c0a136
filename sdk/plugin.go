// Package sdk is all that the author of a Headwater plugin imports.
//
// A plugin is a program whose main calls [Serve]. It offers a [Source] to read
// a system, a [Sink] to write to it, a [Driver] for a file system, or a
// [Format] of files. The shortest way to a Source is a [Table] of Go structs, and
// to a Sink a [Writer] of them.
package sdk

// A Plugin is what one executable offers.
type Plugin struct {
	// Name is the NAME in headwater-plugin-NAME.
	Name    string
	Version string
	// Summary is one line for `runner plugin list`.
	Summary string
	// Schemes are the URL schemes that lead to Source and Sink, or to Driver.
	// The empty scheme stands for bare paths.
	Schemes []string

	Source Source
	Sink   Sink

	Driver  Driver
	Formats []Format
}

// A Format reads or writes one kind of file, on the Storage of each [Target].
type Format struct {
	Name string
	// Suffixes are the endings of its files' names, in lower case.
	Suffixes []string
	// AnyStorage offers the format on other plugins' Storage too, not only on
	// this plugin's own.
	AnyStorage bool

	Source Source
	Sink   Sink
}

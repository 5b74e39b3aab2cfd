// Package version holds what the build stamps into the programs.
package version

// Number is the release, as X.Y.Z. The Makefile sets it with -ldflags.
var Number = "0.1.0"

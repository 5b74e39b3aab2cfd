//go:build !cgo

package symbols

// Available reports whether this build has the parsers.
const Available = false

func parse(*file, []byte, bool, func([]byte) bool) *outline { return &outline{} }

package symbols

import (
	"cmp"
	"slices"
	"strings"
)

// A kind is the name of a capture in the queries.
type kind string

const (
	kindFunction  kind = "function"
	kindMethod    kind = "method"
	kindSignature kind = "signature" // a function with no body: a prototype, or a member of an interface
	kindType      kind = "type"
	kindModule    kind = "module"
	kindValue     kind = "value"
	kindMacro     kind = "macro"
	kindTest      kind = "test"  // a call such as it("…", …)
	kindScope     kind = "scope" // only lends its name to what it holds, as Rust's impl does
)

// An outline is what parsing a file yields.
type outline struct {
	declarations  []*declaration // by position
	imports       []imported
	goPackage     string
	defaultExport defaultExport
	// uses are in order of position, and are collected only for the questions that need them.
	uses    []use
	hasUses bool
}

// add appends the outline of a piece that starts after some bytes and lines. Only Go files have several pieces.
func (o *outline) add(piece outline, bytes, lines int) {
	for _, d := range piece.declarations {
		d.start += bytes
		d.end += bytes
		d.nameAt += bytes
		d.startLine += lines
		d.endLine += lines
	}
	for i := range piece.uses {
		piece.uses[i].at += int32(bytes)
		piece.uses[i].line += int32(lines)
	}
	o.declarations = append(o.declarations, piece.declarations...)
	o.imports = append(o.imports, piece.imports...)
	o.uses = append(o.uses, piece.uses...)
	o.goPackage = cmp.Or(o.goPackage, piece.goPackage)
	o.defaultExport = cmp.Or(o.defaultExport, piece.defaultExport)
}

type declaration struct {
	file   *file
	parent *declaration
	name   string
	scope  string // the names that qualify it, joined by dots
	self   string // the name of a Go method's receiver
	kind   kind

	start, end, nameAt int // bytes
	startLine, endLine int
	damaged            bool // the grammar could not parse all of it
	member             bool // of a type
	test               bool
	exported           bool
}

type imported struct {
	path, alias string
	// isNamespace is set if the alias stands for all that a JavaScript module exports, and not for its default.
	isNamespace bool
}

// A defaultExport is what a JavaScript module stands for: one of its own declarations, or the module that it has from another path.
type defaultExport struct{ name, from string }

// A use is one occurrence of a name.
type use struct {
	name      string
	qualifier string // the word before its dot, "?" after any other expression, or ""
	at, line  int32
	call      bool
}

func (d *declaration) qualified() string {
	if d.scope == "" {
		return d.name
	}
	return d.scope + "." + d.name
}

func (d *declaration) holds(at int) bool { return d.start <= at && at < d.end }

func (d *declaration) hasBody() bool {
	return d.kind == kindFunction || d.kind == kindMethod || d.kind == kindTest
}

// compareBools sorts false before true.
func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

func isCapitalised(name string) bool {
	for _, first := range name {
		return string(first) != strings.ToLower(string(first))
	}
	return false
}

// enclosing gives the innermost declaration round a byte, or nil.
func (o *outline) enclosing(at int) *declaration {
	after, _ := slices.BinarySearchFunc(o.declarations, at+1, func(d *declaration, at int) int { return d.start - at })
	if after == 0 {
		return nil
	}
	d := o.declarations[after-1]
	for d != nil && (!d.holds(at) || d.kind == kindScope) {
		d = d.parent
	}
	return d
}

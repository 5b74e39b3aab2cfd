package symbols

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// nest orders the declarations that a query found, drops local variables, and qualifies the rest.
func nest(found []*declaration, source []byte) (kept []*declaration) {
	// A function that is assigned to a constant is found twice.
	slices.SortStableFunc(found, func(a, b *declaration) int {
		return cmp.Or(a.nameAt-b.nameAt, compareBools(a.kind == kindValue, b.kind == kindValue))
	})
	found = slices.CompactFunc(slices.Clone(found), func(a, b *declaration) bool { return a.nameAt == b.nameAt })
	slices.SortStableFunc(found, func(a, b *declaration) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	var open []*declaration // those that surround the current one, the innermost last
	for _, d := range found {
		for len(open) > 0 && !open[len(open)-1].surrounds(d) {
			open = open[:len(open)-1]
		}
		if len(open) > 0 {
			d.parent = open[len(open)-1]
		}
		if parent := d.parent; parent != nil {
			local := parent.hasBody() || parent.kind == kindValue
			if local && (d.kind == kindValue || d.kind == kindSignature || d.kind == kindType && d.file.language.family == golang) {
				continue
			}
			if d.file.language.family != clang && parent.kind != kindTest { // C has one name space
				d.scope = parent.qualified()
				d.member = d.member || !parent.hasBody() && parent.kind != kindModule
			}
		}
		if d.member && d.kind == kindFunction {
			d.kind = kindMethod
		}
		d.classify(source[d.start:d.nameAt])
		open = append(open, d)
		if d.kind != kindScope {
			kept = append(kept, d)
		}
	}
	return kept
}

// surrounds takes a declaration that starts no earlier than d. In "a, b = 1, 2" both have one span, and neither surrounds the other.
func (d *declaration) surrounds(inner *declaration) bool {
	sameSpan := d.start == inner.start && d.end == inner.end
	return d.end >= inner.end && !sameSpan
}

// Such as #[test], #[tokio::test], #[cfg(test)] and @Test.
var testMark = regexp.MustCompile(`#\[(\w+::)*\w*test\b|#\[cfg\(test\)|@\w*Test\b`)

// classify reads the text between the start of a declaration and its name.
func (d *declaration) classify(head []byte) {
	d.test = d.kind == kindTest || d.file.rank == testCode || strings.HasSuffix(d.file.path, "_test.go") || d.parent != nil && d.parent.test
	switch family := d.file.language.family; family {
	case golang:
		d.exported = isCapitalised(d.name)
	case python:
		d.exported = !strings.HasPrefix(d.name, "_")
	case javascript:
		d.exported = bytes.Contains(head, []byte("export"))
	case rust, java:
		d.exported = bytes.Contains(head, []byte("pub"))
		d.test = d.test || testMark.Match(head)
	case clang:
		d.exported = !bytes.Contains(head, []byte("static"))
	}
}

// useAt describes the name at source[start:end] by the text on each side of it.
func useAt(source []byte, start, end int, intern func([]byte) string) use {
	u := use{name: intern(source[start:end]), at: int32(start)}
	after := bytes.TrimPrefix(bytes.TrimPrefix(source[end:], []byte("::")), []byte("?."))
	if len(after) > 0 && (after[0] == '<' || after[0] == '[') { // type arguments
		ending := []byte(">(")
		if after[0] == '[' {
			ending = []byte("](")
		}
		if closing := bytes.Index(after[:min(len(after), 120)], ending); closing > 0 && !bytes.Contains(after[:closing], []byte("\n")) {
			after = after[closing+1:]
		}
	}
	if start > 0 && source[start-1] == '#' { // a private member's mark
		start--
	}
	before := bytes.TrimRight(source[:start], " \t\r\n")
	isJSXElement := isCapitalised(u.name) && start > 1 && source[start-1] == '<' && !isWordByte[source[start-2]]
	u.call = isJSXElement || firstVisible(bytes.TrimPrefix(after, []byte("!"))) == '('
	if len(before) < start && endsInComment(before) {
		return u // the dot would be a comment's full stop
	}
	for _, separator := range []string{".", "::", "->"} {
		rest, found := bytes.CutSuffix(before, []byte(separator))
		if !found || bytes.HasSuffix(rest, []byte(".")) || separator == "->" && len(before) < start {
			continue
		}
		rest = bytes.TrimRight(rest, " \t\r\n?!")
		wordStart := len(rest)
		for wordStart > 0 && isWordByte[rest[wordStart-1]] {
			wordStart--
		}
		u.qualifier = cmp.Or(intern(rest[wordStart:]), "?")
	}
	return u
}

// endsInComment reports whether a text's last line has a comment mark in its last 200 bytes.
func endsInComment(text []byte) bool {
	tail := text[max(0, len(text)-200):]
	line := tail[bytes.LastIndexByte(tail, '\n')+1:]
	return bytes.Contains(line, []byte("//")) || bytes.Contains(line, []byte("# "))
}

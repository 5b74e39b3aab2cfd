package compress

import (
	"slices"
	"strings"
)

var (
	libraryPaths = []string{
		"node_modules/", "node:internal", "site-packages/", "dist-packages/", "/lib/python", "<frozen ", "/gems/", "/lib/ruby/", "/vendor/",
		"/go/src/", "/pkg/mod/", "/rustc/", "/.cargo/registry/",
	}
	libraryPackages = []string{
		"java.", "javax.", "jdk.", "sun.", "scala.", "kotlin.", "org.junit.", "org.testng.", "org.gradle.", "org.apache.maven.", "org.apache.catalina.",
		"org.springframework.", "System.", "Microsoft.", "Xunit.", "NUnit.",
	}
)

// A frame is one call in a stack trace, on one row or more.
type frame struct {
	from, to int
	library  bool
}

// frameAt recognises the frames of JavaScript, Java, .NET, Ruby, Python, Go and Rust.
func frameAt(rows []row, i int) (f frame, ok bool) {
	text := strings.TrimLeft(rows[i].text, " \t")
	f = frame{from: i, to: i + 1}
	place := text
	switch indented := len(text) < len(rows[i].text); {
	case rows[i].role != rolePlain:
		return f, false
	case indented && (strings.HasPrefix(text, "at ") || strings.HasPrefix(text, "from ") && strings.Contains(text, ":in ")):
	case indented && strings.HasPrefix(text, `File "`):
		for f.to < len(rows) && f.to < i+4 && indentOf(rows[f.to].text) > indentOf(rows[i].text) {
			f.to++
		}
	case i+1 < len(rows) && strings.HasPrefix(rows[i+1].text, "\t/") && strings.Contains(rows[i+1].text, ".go:"),
		i+1 < len(rows) && indented && leadingDigits(text) > 0 && strings.HasPrefix(strings.TrimLeft(rows[i+1].text, " "), "at "):
		f.to, place = i+2, rows[i+1].text
	default:
		return f, false
	}
	f.library = slices.ContainsFunc(libraryPaths, func(path string) bool { return strings.Contains(place, path) }) ||
		slices.ContainsFunc(libraryPackages, func(name string) bool { return strings.HasPrefix(strings.TrimPrefix(place, "at "), name) })
	return f, true
}

// foldLibraryFrames keeps a trace's ends, the project's own frames, and the frames next to those.
func (p *page) foldLibraryFrames() {
	const minLibraryRun = 8
	var drop []bool
	var trace []frame
	for i := 0; i <= len(p.rows); {
		if i < len(p.rows) {
			if f, ok := frameAt(p.rows, i); ok {
				trace, i = append(trace, f), f.to
				continue
			}
		}
		// A trace with no frame of the project's is all that there is to go on.
		if slices.ContainsFunc(trace, func(f frame) bool { return !f.library }) {
			for from, to := 0, 0; from < len(trace); from = to + 1 {
				for to = from; to < len(trace) && trace[to].library; {
					to++
				}
				if to-from >= minLibraryRun {
					drop = append(drop, make([]bool, len(p.rows)-len(drop))...)
					for at := trace[from].to; at < trace[to-1].from; at++ {
						drop[at] = true
					}
				}
			}
		}
		trace, i = trace[:0], i+1
	}
	if drop != nil && p.omit(func(i int) bool { return drop[i] }, func(int, int) string { return "frames in libraries" }) {
		p.used("library frames folded")
		p.found = KindLog
	}
}

// leadsToNativeFrame reports whether one of the next rows is a debugger's or a sanitizer's frame, "#3 0x…".
func leadsToNativeFrame(rows []row) bool {
	return slices.ContainsFunc(rows[:min(len(rows), 3)], func(r row) bool {
		_, rest, _ := strings.Cut(r.text[:min(len(r.text), 24)], "#")
		digits := leadingDigits(rest)
		return digits > 0 && strings.HasPrefix(strings.TrimLeft(rest[digits:], " "), "0x")
	})
}

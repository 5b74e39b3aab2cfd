package prune

import (
	"path"
	"slices"
	"strings"
)

// A fileLog has, for each file, the newest pair that did something to it.
type fileLog map[string]int

func (f fileLog) add(file string, pair int) {
	file = path.Clean(file)
	f[file] = max(f[file], pair)
}

func (f fileLog) newest(file string) (pair int, found bool) {
	file = path.Clean(file)
	for other, at := range f {
		if file == other || endsWithPath(file, other) || endsWithPath(other, file) {
			pair = max(pair, at)
			found = true
		}
	}
	return pair, found
}

// hasAll is false for no files.
func (f fileLog) hasAll(files []string) bool {
	return len(files) > 0 && !slices.ContainsFunc(files, func(file string) bool {
		_, found := f.newest(file)
		return !found
	})
}

// endsWithPath lets "src/mod.rs" stand for "/shop/src/mod.rs", since calls name one file in both ways.
func endsWithPath(absolute, relative string) bool {
	return path.IsAbs(absolute) && strings.HasSuffix(absolute, "/"+relative)
}

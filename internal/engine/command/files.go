package command

import (
	"regexp"
	"slices"
)

var (
	generatedFile = regexp.MustCompile(`(?i)(\.lock|[.-]lock\.(json|ya?ml)|(^|/)go\.sum|npm-shrinkwrap\.json|\.min\.(js|css)|\.(js|css)\.map)$`)
	dataFile      = regexp.MustCompile(`(?i)\.(log|csv|tsv|jsonl|ndjson)(\.\d+)?(\.gz)?$|^/var/log/`)
	fixtureFile   = regexp.MustCompile(`(?i)(^|/)(tests?|spec|testdata|_*fixtures?_*|_*snapshots?_*|golden|expected|examples?)[/._-]`)
)

// IsGenerated reports whether a tool writes the file, so that nobody edits it.
func IsGenerated(file string) bool { return generatedFile.MatchString(file) }

// fileStep is the step that prints files. Any file may be edited, except
// generated bulk, and logs and tables that are not a test's fixtures.
func fileStep(files []string) Step {
	editable := func(file string) bool {
		return !IsGenerated(file) && (!dataFile.MatchString(file) || fixtureFile.MatchString(file))
	}
	if len(files) == 0 || slices.ContainsFunc(files, editable) {
		return Step{Kind: Read, Files: files}
	}
	return Step{Kind: Data, Files: files}
}

// ReadOf describes a tool that prints one file without a shell.
func ReadOf(file string) Script {
	return Script{Text: "read " + file, Steps: []Step{fileStep([]string{file})}}
}

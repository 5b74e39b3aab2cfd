package command

import (
	"regexp"
	"slices"
)

var (
	generatedFile = regexp.MustCompile(`(?i)(\.lock|[.-]lock\.(json|ya?ml)|(^|/)go\.sum|npm-shrinkwrap\.json|\.min\.(js|css)|\.(js|css)\.map)$`)
	dataFile      = regexp.MustCompile(`(?i)\.(log|csv|tsv|jsonl|ndjson)(\.\d+)?(\.gz)?$|^/var/log/`)
	logFile       = regexp.MustCompile(`(?i)\.log(\.\d+)?(\.gz)?$|^/var/log/`)
	tableFile     = regexp.MustCompile(`(?i)\.[ct]sv(\.gz)?$`)
	banner        = regexp.MustCompile(`^[+ ]?\s*(//|#|/?\*|--|<!--)\s*(Code generated .* DO NOT EDIT|@generated\b)`)
	fixtureFile   = regexp.MustCompile(`(?i)(^|/)(tests?|spec|testdata|_*fixtures?_*|_*snapshots?_*|golden|expected|examples?)[/._-]`)
)

// IsGenerated reports whether a tool writes the file, so that nobody edits it.
func IsGenerated(file string) bool { return generatedFile.MatchString(file) }

// IsGeneratedBanner reports whether a line, perhaps of a diff, is the comment with which a tool opens a file that it writes.
func IsGeneratedBanner(line string) bool { return banner.MatchString(line) }

// fileStep is the step that prints files. Any file may be edited, except
// generated bulk, and logs and tables that are not a test's fixtures.
func fileStep(files []string) Step {
	editable := func(file string) bool {
		return !IsGenerated(file) && (!dataFile.MatchString(file) || fixtureFile.MatchString(file))
	}
	if len(files) == 0 || slices.ContainsFunc(files, editable) {
		return Step{Kind: Read, Files: files}
	}
	isOther := func(file string) bool { return !logFile.MatchString(file) }
	return Step{Kind: Data, Files: files, PrintsLog: !slices.ContainsFunc(files, isOther), Selects: slices.ContainsFunc(files, tableFile.MatchString)}
}

// ReadOf describes a tool that prints one file without a shell.
func ReadOf(file string) Script {
	step := fileStep([]string{file})
	step.Numbered = true
	return Script{Text: "read " + file, Steps: []Step{step}}
}

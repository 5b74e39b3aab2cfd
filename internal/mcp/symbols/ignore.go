package symbols

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/git-pkgs/gitignore"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
)

// ignoreRules are the .gitignore rules that a walk has met so far. The library parses and matches them.
// The files are read here, so that a link or a pipe is refused and a byte order mark is understood.
type ignoreRules struct {
	matcher *gitignore.Matcher
	top     string // the repository's folder, or else the project's
	project string // the project's folder, from top
}

// newIgnoreRules starts with the rules that the repository round a project has for it, if there is one.
func newIgnoreRules(root string) ignoreRules {
	alone := ignoreRules{matcher: gitignore.New(""), top: root, project: "."}
	top, found := repositoryOf(root)
	if !found {
		return alone
	}
	project, _ := filepath.Rel(top, root) // top is root, or a folder above it
	rules := ignoreRules{matcher: gitignore.New(""), top: top, project: project}
	rules.read(".git/info/exclude", ".")
	if project == "." {
		return rules
	}
	above := "."
	for name := range strings.SplitSeq(project, "/") {
		rules.read(path.Join(above, ".gitignore"), above)
		above = path.Join(above, name)
	}
	if rules.matcher.MatchPath(project, true) {
		return alone // the user chose a folder that the repository ignores, so its rules would hide everything
	}
	return rules
}

func repositoryOf(folder string) (top string, found bool) {
	for dir := folder; ; dir = filepath.Dir(dir) {
		if paths.IsRepository(dir) {
			return dir, true
		}
		if dir == filepath.Dir(dir) {
			return "", false
		}
	}
}

// read adds a file's rules, which apply below dir. Both paths are from top.
func (r ignoreRules) read(file, dir string) {
	data, err := readRegular(path.Join(r.top, file), nil)
	if err != nil {
		return
	}
	if dir == "." {
		dir = "" // the library's name for the top
	}
	r.matcher.AddPatterns([]byte(safefile.Text(data)), dir)
}

// enter adds the .gitignore of one of the project's folders.
func (r ignoreRules) enter(folder string) {
	dir := path.Join(r.project, folder)
	r.read(path.Join(dir, ".gitignore"), dir)
}

// ignores takes a path from the project's folder.
func (r ignoreRules) ignores(name string, isDir bool) bool {
	return r.matcher.MatchPath(path.Join(r.project, name), isDir)
}

package symbols

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"everestagi.com/everest/internal/host/safefile"
)

// An ignoreRule is one line of a .gitignore file.
type ignoreRule struct {
	base                       string // the file's folder, with its final slash
	segments                   []string
	negated, dirOnly, anchored bool
}

// ignoreRules are in rising order of precedence.
type ignoreRules []ignoreRule

// inheritedRules reads the rules that the repository round a folder has for it.
func inheritedRules(folder string) (rules ignoreRules) {
	var above []string
	for dir := folder; ; dir = filepath.Dir(dir) {
		if dir != folder {
			above = append(above, dir)
		}
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			rules = rules.with(filepath.Join(dir, ".git", "info", "exclude"), dir)
			break
		} else if dir == filepath.Dir(dir) {
			return nil
		}
	}
	for _, dir := range slices.Backward(above) {
		if dir != folder {
			rules = rules.with(filepath.Join(dir, ".gitignore"), dir)
		}
	}
	for _, dir := range append(above, folder) {
		if rules.ignore(dir, true) {
			return nil // the user chose a folder that the repository disowns, so its rules do not apply
		}
	}
	return rules
}

// with adds the rules of a file, which apply below dir.
func (rules ignoreRules) with(file, dir string) ignoreRules {
	data, err := readRegular(file, nil)
	if err != nil {
		return rules
	}
	rules = slices.Clip(rules)
	for line := range strings.Lines(safefile.Text(data)) {
		line = strings.TrimRight(line, "\r\n")
		pattern := strings.TrimRight(line, " ")
		if strings.HasSuffix(pattern, `\`) && pattern != line {
			pattern += " "
		}
		if pattern == "" || pattern[0] == '#' {
			continue
		}
		rule := ignoreRule{base: strings.TrimSuffix(dir, "/") + "/"}
		pattern, rule.negated = strings.CutPrefix(pattern, "!")
		pattern, rule.dirOnly = strings.CutSuffix(pattern, "/")
		rule.anchored = strings.Contains(pattern, "/")
		rule.segments = strings.Split(strings.ReplaceAll(strings.TrimPrefix(pattern, "/"), "[!", "[^"), "/")
		rules = append(rules, rule)
	}
	return rules
}

// ignore judges an absolute path whose folders are not ignored.
func (rules ignoreRules) ignore(absolute string, isDir bool) bool {
	name := path.Base(absolute)
	for _, rule := range slices.Backward(rules) {
		relative, below := strings.CutPrefix(absolute, rule.base)
		switch {
		case !below || rule.dirOnly && !isDir:
		case !rule.anchored && matchName(rule.segments[0], name),
			rule.anchored && matchSegments(rule.segments, relative):
			return !rule.negated
		}
	}
	return false
}

func matchName(pattern, name string) bool {
	matched, _ := path.Match(pattern, name) // to git, too, a broken pattern matches nothing
	return matched
}

func matchSegments(pattern []string, relative string) bool {
	if len(pattern) == 0 || relative == "" {
		return len(pattern) == 0 && relative == ""
	}
	name, rest, _ := strings.Cut(relative, "/")
	if pattern[0] == "**" {
		return len(pattern) == 1 || matchSegments(pattern[1:], relative) || matchSegments(pattern, rest)
	}
	return matchName(pattern[0], name) && matchSegments(pattern[1:], rest)
}

package shellint

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"everestagi.com/everest/internal/host/safefile"
)

var (
	zdotdirAssignment = regexp.MustCompile(`^\s*(?:export\s+)?ZDOTDIR=("[^"]*"|\S+)`)
	sourceCommand     = regexp.MustCompile(`(?:^|&&|;|\bthen|\bdo)\s*(?:source|\.)\s+("[^"]*"|[^\s;]+)`)
	loopOverFiles     = regexp.MustCompile(`^\s*for\s+\w+\s+(?:in\s+|\()([^\s;)]*\*[^\s;)]*)`)
	variable          = regexp.MustCompile(`\$\{(\w+)(?::-([^}]*))?\}|\$(\w+)`)
)

// A Conflict is a user's own alias or function.
type Conflict struct {
	Command string
	Kind    string // "alias" or "function"
	File    string
	Line    int
}

func (c *Conflict) Error() string {
	return fmt.Sprintf("%s, line %d, already defines the %s %s; remove it, or use --force to take its place", c.File, c.Line, c.Kind, c.Command)
}

// FindConflict looks for a definition of command in the shell's start-up files
// and the files that they read, except ours. It runs none of them, so it misses
// what they compute; shell.sh checks again at every start.
func (m Machine) FindConflict(shell Shell, command, ours string) *Conflict {
	name := regexp.QuoteMeta(command)
	const start = `(?:^|[;&|{]|\bthen|\belse|\bdo)\s*`
	alias := regexp.MustCompile(start + `alias\s+(?:[^#]*\s)?['"]?` + name + `['"]?=`)
	if shell == Fish {
		alias = regexp.MustCompile(start + `(?:(?:and|or)\s+)?alias\s+(?:-\S+\s+)*['"]?` + name + `['"]?[=\s]`)
	}
	function := regexp.MustCompile(start + `(?:function\s+` + name + `(?:[\s({]|$)|` + name + `\s*\(\s*\))`)

	files := m.StartupFiles(shell)
	if shell == Zsh {
		custom, _ := filepath.Glob(filepath.Join(m.Home, ".oh-my-zsh", "custom", "*.zsh"))
		files = append(files, custom...)
	}
	if shell == Fish {
		files = append(files, filepath.Join(m.fishDir(), "functions", command+".fish"))
	}
	seen := map[string]bool{ours: true}
	for i := 0; i < len(files) && i < 500; i++ {
		if seen[files[i]] {
			continue
		}
		seen[files[i]] = true
		for n, line := range readLines(files[i]) {
			switch {
			case strings.HasPrefix(strings.TrimSpace(line), "#"):
			case alias.MatchString(line):
				return &Conflict{command, "alias", files[i], n + 1}
			case function.MatchString(line):
				return &Conflict{command, "function", files[i], n + 1}
			default:
				files = append(files, m.filesReadBy(line)...)
			}
		}
	}
	return nil
}

func (m Machine) filesReadBy(line string) (files []string) {
	for _, match := range append(sourceCommand.FindAllStringSubmatch(line, -1), loopOverFiles.FindAllStringSubmatch(line, -1)...) {
		if pattern, ok := m.expand(match[1]); ok {
			found, _ := filepath.Glob(pattern)
			files = append(files, found...)
		}
	}
	return files
}

// expand resolves a path that depends on nothing but the home folder and the environment.
func (m Machine) expand(word string) (path string, ok bool) {
	path = strings.NewReplacer(`"`, "", `'`, "").Replace(word)
	for range 2 { // a default may hold another variable
		path = variable.ReplaceAllStringFunc(path, func(reference string) string {
			match := variable.FindStringSubmatch(reference)
			switch name := match[1] + match[3]; {
			case name == "HOME":
				return m.Home
			case os.Getenv(name) != "":
				return os.Getenv(name)
			case match[2] != "":
				return match[2]
			case name == "XDG_CONFIG_HOME":
				return filepath.Join(m.Home, ".config")
			}
			return reference
		})
	}
	if rest, found := strings.CutPrefix(path, "~"); found {
		path = m.Home + rest
	}
	return filepath.Clean(path), filepath.IsAbs(path) && !strings.ContainsAny(path, "$`")
}

func readLines(path string) []string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return nil
	}
	data, _ := os.ReadFile(path) // what cannot be read defines nothing
	return strings.Split(safefile.Text(data), "\n")
}

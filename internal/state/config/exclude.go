package config

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/pattern"

	"everestagi.com/everest/internal/engine/command"
)

// Exclude says whose results are always sent unchanged.
type Exclude struct {
	// Commands are shell patterns, such as "pytest *".
	Commands []string `toml:"commands"`
	// Projects are folders. Each is absolute or starts with "~", and stands for those below it too.
	Projects []string `toml:"projects"`
	// Agents are named by their commands, such as "codex".
	Agents []string `toml:"agents"`
}

// The keys of the lists, for AddTo and RemoveFrom.
const (
	ExcludedCommands = "exclude.commands"
	ExcludedProjects = "exclude.projects"
	ExcludedAgents   = "exclude.agents"
)

// HasCommand reports whether a pattern matches a shell text, or any one program that the text starts.
// So "pytest *" matches "pytest" alone, and "cd api && timeout 60 .venv/bin/pytest -v | tail".
func (e Exclude) HasCommand(text string) bool {
	if len(e.Commands) == 0 {
		return false
	}
	forms := []string{strings.TrimSpace(text)}
	for _, written := range command.Invocations(text) {
		bare := written.Unwrapped()
		withoutFolder := slices.Concat([]string{bare.Program()}, bare[1:])
		forms = append(forms, strings.Join(written, " "), strings.Join(bare, " "), strings.Join(withoutFolder, " "), bare.Name())
	}
	return slices.ContainsFunc(e.Commands, func(glob string) bool {
		matcher, err := compileCommand(glob)
		return err == nil && slices.ContainsFunc(forms, func(form string) bool { return matcher.MatchString(form) || matcher.MatchString(form+" ") })
	})
}

func compileCommand(glob string) (*regexp.Regexp, error) {
	expression, err := pattern.Regexp(strings.TrimSpace(glob), pattern.EntireString)
	if err != nil {
		return nil, err
	}
	return regexp.Compile(expression)
}

// CommandPattern gives a pattern for commands like this one: "cargo test *" for "cd api && cargo test --all".
// It is empty if the text starts no program.
func CommandPattern(text string) string {
	for _, invocation := range command.Invocations(text) {
		if !invocation.IsIncidental() {
			return pattern.QuoteMeta(invocation.Name(), 0) + " *"
		}
	}
	return ""
}

// InHome gives the same lists with each "~" spelt out.
func (e Exclude) InHome(home string) Exclude {
	e.Projects = slices.Clone(e.Projects)
	for i, folder := range e.Projects {
		e.Projects[i] = ExpandHome(folder, home)
	}
	return e
}

// ExpandHome spells out the "~" with which a folder may start.
func ExpandHome(folder, home string) string {
	if isInHome(folder) {
		return home + folder[1:]
	}
	return folder
}

func isInHome(folder string) bool { return folder == "~" || strings.HasPrefix(folder, "~/") }

// HasProject reports whether a folder is, or lies in, one of the projects. Links are followed. Call InHome first.
func (e Exclude) HasProject(folder string) bool {
	if folder == "" {
		return false
	}
	return slices.ContainsFunc(e.Projects, func(project string) bool {
		return isWithin(folder, project) || isWithin(resolved(folder), resolved(project))
	})
}

func isWithin(folder, root string) bool {
	relative, err := filepath.Rel(root, folder)
	return err == nil && filepath.IsLocal(relative)
}

func resolved(folder string) string {
	if target, err := filepath.EvalSymlinks(folder); err == nil {
		return target
	}
	return folder
}

func checkCommands(globs []string) error {
	for _, glob := range globs {
		if _, err := compileCommand(glob); err != nil || strings.TrimSpace(glob) == "" {
			return fmt.Errorf(`must hold patterns such as "pytest *", not %q`, glob)
		}
	}
	return nil
}

func checkProjects(folders []string) error {
	for _, folder := range folders {
		if !filepath.IsAbs(folder) && !isInHome(folder) {
			return fmt.Errorf(`must hold folders that start with "/" or "~/", not %q`, folder)
		}
	}
	return nil
}

// The APIs allow a tool's name only letters, digits, "_", "-" and ".". The rest is the syntax of a pattern.
var toolPattern = regexp.MustCompile(`^[\w.*?\[\]^-]+$`)

// checkTools fails for a pattern that could match no tool's name.
func checkTools(patterns []string) error {
	for _, tool := range patterns {
		if _, err := path.Match(tool, ""); errors.Is(err, path.ErrBadPattern) || !toolPattern.MatchString(tool) {
			return fmt.Errorf("takes tools' names, such as WebFetch or mcp__db__*, and %q can match none; "+
				"to leave a command alone, run: everest config set --add exclude.commands 'pytest *'", tool)
		}
	}
	return nil
}

package claude

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"
	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
)

// A result may have a gap only if Claude Code can read its original. A rule that might prevent that counts as one that does.

// mayRead reports whether Claude Code can read a file outside its project, once it has Everest's rule for that.
func (c config) mayRead(file string) bool {
	if isRestricted(c.line) || !hasReadingTool(c.line) {
		return false
	}
	return !slices.ContainsFunc(settings.Spellings(file), func(spelling string) bool { return !c.rulesAllow(spelling) })
}

var readingTool = regexp.MustCompile(`^(Read|Bash|default)$`)

func hasReadingTool(line agent.CommandLine) bool {
	return !line.Has("--tools") || slices.ContainsFunc(rulesNamed(line, "--tools"), readingTool.MatchString)
}

// A comma or a space parts two rules, except in brackets: "Edit,Read(~/My Files/**)".
var ruleInList = regexp.MustCompile(`[^, (]+(?:\([^)]*\))?`)

// rulesNamed reads "--tools A,B" and "--tools A B".
func rulesNamed(line agent.CommandLine, names ...string) (rules []string) {
	for _, flag := range line.Flags {
		if slices.Contains(names, flag.Name) {
			rules = append(rules, ruleInList.FindAllString(flag.Value, -1)...)
		}
	}
	return rules
}

func (c config) rulesAllow(file string) bool {
	confines := func(layer gjson.Result) bool {
		return layer.Get("permissions.blockReadsOutsideWorkingDirectories").Bool()
	}
	refuses := func(rule string) bool { return c.mayCover(rule, file) }
	if slices.ContainsFunc(c.layers, confines) || slices.ContainsFunc(c.refusals(), refuses) {
		return false
	}
	if !c.policy.has("allowManagedPermissionRulesOnly") {
		return true
	}
	covers := func(rule gjson.Result) bool { return c.covers(rule.Str, file) }
	return slices.ContainsFunc(c.policy.sources, func(source policySource) bool {
		return slices.ContainsFunc(source.settings.Get("permissions.allow").Array(), covers)
	})
}

// refusals gives the deny rules, and the ask rules too where nobody is asked. Both beat Everest's rule.
func (c config) refusals() []string {
	lists := []string{"permissions.deny"}
	if !c.asks() {
		lists = append(lists, "permissions.ask")
	}
	rules := rulesNamed(c.line, "--disallowedTools", "--disallowed-tools")
	for _, layer := range c.layers {
		for _, list := range lists {
			for _, rule := range layer.Get(list).Array() {
				rules = append(rules, rule.Str)
			}
		}
	}
	return rules
}

func (c config) asks() bool {
	const neverAsks = "dontAsk"
	setsMode := func(layer gjson.Result) bool { return layer.Get("permissions.defaultMode").Str == neverAsks }
	if c.line.Value("--permission-mode") == neverAsks || slices.ContainsFunc(c.layers, setsMode) {
		return false
	}
	return launcher{}.Purpose(c.line).Interactive
}

// covers understands the rules that mean the same in every file: "Read", "Read(//from/the/root/**)" and "Read(~/from/home/**)".
func (c config) covers(rule, file string) bool {
	pattern, isRead := readPattern(rule)
	switch {
	case rule == "Read" || rule == "Read(*)":
		return true
	case isRead && strings.HasPrefix(pattern, "//"):
		return matches(pattern[1:], "/", file)
	case isRead && strings.HasPrefix(pattern, "~/"):
		return matches(c.home+pattern[1:], "/", file)
	}
	return false
}

// mayCover also understands "Re*", "Read(./from/the/project/**)" and "Read(/from/the/settings/**)".
// The last depends on where the rule stands, so each such place is tried.
// A ".." in it is followed, though Claude Code does so only where that place is behind a symlink.
func (c config) mayCover(rule, file string) bool {
	if namesRead, _ := path.Match(rule, "Read"); namesRead || c.covers(rule, file) {
		return true
	}
	pattern, isRead := readPattern(rule)
	if !isRead {
		return false
	}
	if !strings.HasPrefix(pattern, "/") {
		return matches(strings.TrimPrefix(pattern, "./"), c.project, file)
	}
	return slices.ContainsFunc([]string{c.project, c.flagDir, folder(c.home)}, func(base string) bool {
		return matches(filepath.Join(base, pattern), "/", file)
	})
}

func readPattern(rule string) (pattern string, isRead bool) {
	return strings.CutPrefix(strings.TrimSuffix(rule, ")"), "Read(")
}

// matches applies a pattern as a .gitignore in a folder would.
func matches(pattern, dir, file string) bool {
	relative, err := filepath.Rel(dir, file)
	if err != nil || !filepath.IsLocal(relative) {
		return false
	}
	matcher := gitignore.New("")
	matcher.AddPatterns([]byte(pattern), "")
	return matcher.Match(relative)
}

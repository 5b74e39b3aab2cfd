package hooks

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"everestagi.com/everest/internal/host/safefile"
)

// The ending makes the hook harmless once the program has gone: exit code 2 would block a compaction.
const claudeCall = " hooks answer claude 2>/dev/null || true"

var readRule = regexp.MustCompile(`^Read\(//.*/everest/ctx/\*\*\)$`)

// ClaudeReadRules are the permissions with which Claude Code reads an original without a prompt.
func ClaudeReadRules(originals string) []string {
	var rules []string
	for _, folder := range Spellings(originals) {
		rules = append(rules, "Read(/"+folder+"/**)")
	}
	return rules
}

// Spellings gives a folder as it is written and, if that differs, without its
// symlinks. Agents check both. The folder need not exist yet.
func Spellings(folder string) []string {
	for head, tail := folder, ""; head != filepath.Dir(head); head, tail = filepath.Dir(head), filepath.Join(filepath.Base(head), tail) {
		if resolved, err := filepath.EvalSymlinks(head); err == nil {
			return slices.Compact([]string{folder, filepath.Join(resolved, tail)})
		}
	}
	return []string{folder}
}

// A place is a list in Claude Code's settings that wiring adds to.
type place struct{ section, name string }

func (p place) String() string { return p.section + "." + p.name }

var (
	postToolUse = place{"hooks", "PostToolUse"}
	preCompact  = place{"hooks", "PreCompact"}
	allowed     = place{"permissions", "allow"}
	places      = []place{postToolUse, preCompact, allowed}
)

type hookGroup struct {
	Matcher string        `json:"matcher,omitempty"`
	Hooks   []commandHook `json:"hooks"`
}

type commandHook struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	Timeout int    `json:"timeout"`
}

// hasClaudeHooks needs no parser, so that a broken file without them is no failure.
func hasClaudeHooks(settings []byte) bool {
	text := safefile.Text(settings)
	return strings.Contains(text, " hooks answer claude") || strings.Contains(text, "/everest/ctx/**)")
}

// wireClaude gives the settings with the hooks, and the places that were there before.
func wireClaude(settings []byte, target Target) (wired []byte, found []string, err error) {
	f, err := parseJSONFile(settings)
	if err != nil {
		return nil, nil, err
	}
	for _, p := range places {
		if section := member(f.root.Value, p.section); member(section, p.name) != nil {
			found = append(found, p.section, p.String())
		} else if section != nil {
			found = append(found, p.section)
		}
	}
	removeOurs(f, found)
	hook := []commandHook{{Type: "command", Command: shellQuote(target.Program) + claudeCall, Timeout: hookSeconds}}
	add := func(p place, value any) {
		if err == nil {
			err = f.add(p.section, p.name, value)
		}
	}
	// Not Read: Claude Code numbers a replaced file's lines afresh, which would falsify them.
	add(postToolUse, hookGroup{Matcher: "^(Bash|Grep|mcp__.*)$", Hooks: hook})
	add(preCompact, hookGroup{Hooks: hook})
	for _, rule := range ClaudeReadRules(target.Originals) {
		add(allowed, rule)
	}
	return f.bytes(), found, err
}

func unwireClaude(settings []byte, found []string) ([]byte, error) {
	f, err := parseJSONFile(settings)
	if err != nil {
		return nil, err
	}
	removeOurs(f, found)
	return f.bytes(), nil
}

// removeOurs also removes each list and object that this empties, unless it is one to keep.
func removeOurs(f *jsonFile, keep []string) {
	for _, p := range places {
		section := member(f.root.Value, p.section)
		if dropElements(member(section, p.name), isOurs) && !slices.Contains(keep, p.String()) &&
			dropMember(section, p.name) && !slices.Contains(keep, p.section) {
			dropMember(f.root.Value, p.section)
		}
	}
}

// isOurs judges a permission, or a group of hooks. From a group that the user has added to, it takes only our hook.
func isOurs(entry hujson.ValueTrimmed) bool {
	if rule, ok := entry.(hujson.Literal); ok {
		return readRule.MatchString(rule.String())
	}
	return dropElements(member(entry, "hooks"), func(hook hujson.ValueTrimmed) bool {
		command, ok := member(hook, "command").(hujson.Literal)
		return ok && strings.HasSuffix(command.String(), claudeCall)
	})
}

func shellQuote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

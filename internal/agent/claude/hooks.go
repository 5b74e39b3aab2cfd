package claude

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/text/shellword"
)

// hooks are entries in the user's settings.json.
type hooks struct{}

func (hooks) Folder(home string) string { return folder(home) }

func (hooks) File(home string) string { return filepath.Join(folder(home), "settings.json") }

// hookCall follows the program's path. Its ending makes the hook harmless once the program
// has gone: exit code 2 would block a compaction.
const hookCall = " hooks answer claude 2>/dev/null || true"

var readRule = regexp.MustCompile(`^Read\(//.*/everest/ctx/\*\*\)$`)

// readRules are the permissions with which Claude Code reads an original without a prompt.
func readRules(originals string) []string {
	var rules []string
	for _, dir := range settings.Spellings(originals) {
		rules = append(rules, "Read(/"+dir+"/**)")
	}
	return rules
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

func hookCalling(program string) []commandHook {
	return []commandHook{{Type: "command", Command: shellword.Quote(program) + hookCall, Timeout: agent.HookSeconds}}
}

func allHooks(program string) map[place]hookGroup {
	return map[place]hookGroup{
		// Not Read: Claude Code numbers a replaced file's lines afresh, which would falsify them.
		postToolUse: {Matcher: "^(Bash|Grep|mcp__.*)$", Hooks: hookCalling(program)},
		preCompact:  {Hooks: hookCalling(program)},
	}
}

// IsWired needs no parser, so that a broken file without them is no failure.
func (hooks) IsWired(data []byte) bool {
	text := safefile.Text(data)
	return strings.Contains(text, " hooks answer claude") || strings.Contains(text, "/everest/ctx/**)")
}

func (hooks) Wire(text []byte, _ bool, target agent.HookTarget) (wired []byte, found []string, err error) {
	f, err := parseJSONFile(text)
	if err != nil {
		return nil, nil, err
	}
	for _, p := range places {
		section := member(f.root.Value, p.section)
		if section != nil {
			found = append(found, p.section)
		}
		if member(section, p.name) != nil {
			found = append(found, p.String())
		}
	}
	removeOurs(f, found)
	add := func(p place, value any) {
		if err == nil {
			err = f.add(p.section, p.name, value)
		}
	}
	groups := allHooks(target.Program)
	add(postToolUse, groups[postToolUse])
	add(preCompact, groups[preCompact])
	for _, rule := range readRules(target.Originals) {
		add(allowed, rule)
	}
	return f.bytes(), found, err
}

func (hooks) Unwire(file string, text []byte, before agent.Before) (changed bool, err error) {
	f, err := parseJSONFile(text)
	if err != nil {
		return false, err
	}
	removeOurs(f, before.Parts)
	rest := f.bytes()
	if bytes.Equal(text, rest) {
		return false, nil
	}
	if string(bytes.TrimSpace(rest)) == "{}" && !before.FileExisted && !isLink(file) {
		err = os.Remove(file)
	} else {
		err = safefile.Edit(file, rest, safefile.PrivateFile)
	}
	return err == nil, err
}

func isLink(file string) bool {
	_, err := os.Readlink(file)
	return err == nil
}

// removeOurs also removes each list and object that this empties, unless it is one to keep.
func removeOurs(f *jsonFile, keep []string) {
	for _, p := range places {
		section := member(f.root.Value, p.section)
		listEmptied := dropElements(member(section, p.name), isOurs)
		if !listEmptied || slices.Contains(keep, p.String()) {
			continue
		}
		sectionEmptied := dropMember(section, p.name)
		if sectionEmptied && !slices.Contains(keep, p.section) {
			dropMember(f.root.Value, p.section)
		}
	}
}

// isOurs reports whether a permission, or a group of hooks, is wholly Everest's.
// It takes our hook out of a group, so one that the user has added to stays without it.
func isOurs(entry hujson.ValueTrimmed) bool {
	if rule, ok := entry.(hujson.Literal); ok {
		return readRule.MatchString(rule.String())
	}
	return dropElements(member(entry, "hooks"), func(hook hujson.ValueTrimmed) bool {
		command, ok := member(hook, "command").(hujson.Literal)
		return ok && strings.HasSuffix(command.String(), hookCall)
	})
}

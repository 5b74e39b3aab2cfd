package claude

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/sjson"

	"everestagi.com/everest/internal/agent"
)

// Only the last --settings counts, so Everest's holds the user's too, and takes its place.

// additions are Everest's part of that file.
type additions struct {
	variables  map[string]string
	hooks      map[place]hookGroup
	allowed    []string       // rules
	statusLine map[string]any // the whole setting
}

// checkSettingsFlag fails if Everest cannot pass a --settings of its own.
func (l launch) checkSettingsFlag() error {
	switch sandbox := l.config.flag.Get("sandbox"); {
	case !takesFlags(l.line) && !isAgentView(l.line):
		return fmt.Errorf("%q may be a subcommand, which takes no such flag", l.line.Args[0])
	case sandbox.Get("filesystem").Exists() || sandbox.Get("credentials").Exists():
		return errors.New("yours has sandbox rules, whose paths might mean something else in a copy")
	}
	return nil
}

// argsWith gives the user's arguments with that file. It is a file because it may hold a key,
// which other users could read on a command line.
func (l launch) argsWith(added additions, site agent.Site) ([]string, error) {
	text, err := l.config.flagWith(added)
	if err != nil {
		return nil, err
	}
	value, err := site.Keep(text)
	if err != nil {
		// A full disk must not cost a resumed conversation its proxy. This text holds nothing from a file of the user's.
		if !isInline(l.line.Value("--settings")) {
			return nil, err
		}
		value = text
	}
	users, found := l.line.Last("--settings") // if there is none, ours comes first
	if !found && isAgentView(l.line) {
		users = agent.Flag{From: 1, To: 1}
	}
	return slices.Replace(slices.Clone(l.line.Args), users.From, users.To, "--settings="+value), nil
}

// A rule's path that starts with one slash is relative to its settings file.
var fileRelativeRule = regexp.MustCompile(`^((?:Read|Edit|Write|Glob|NotebookEdit)\()(/[^/].*)$`)

// flagWith gives the user's --settings with additions, for a file in another folder.
func (c config) flagWith(added additions) (merged string, err error) {
	text := c.flag.Raw
	set := func(path string, value any) {
		if err == nil {
			text, err = sjson.Set(text, path, value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(added.variables)) {
		set("env."+name, added.variables[name])
	}
	for _, p := range places {
		if group, isAdded := added.hooks[p]; isAdded {
			set(p.String()+".-1", group)
		}
	}
	for _, rule := range added.allowed {
		set(allowed.String()+".-1", rule)
	}
	if added.statusLine != nil {
		set("statusLine", added.statusLine)
	}
	for _, list := range []string{"allow", "ask", "deny"} {
		for i, rule := range c.flag.Get("permissions." + list).Array() {
			if parts := fileRelativeRule.FindStringSubmatch(rule.Str); parts != nil {
				set(fmt.Sprintf("permissions.%s.%d", list, i), parts[1]+"/"+strings.TrimSuffix(c.flagDir, "/")+parts[2])
			}
		}
	}
	return text, err
}

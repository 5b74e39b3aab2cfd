package claude

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"everestagi.com/everest/internal/agent"
)

// offer is for a user who has added Everest's MCP server by hand.
func offer(client agent.ServerClient) agent.Offer {
	return agent.Offer{CodeTools: loadConfig(client.Home, client.Project, client.Line).readsFreely(client.Line), Directive: agent.ShellDirective}
}

// A comma or a space parts two rules, except in brackets: "Edit,Read(~/My Files/**)".
var ruleInList = regexp.MustCompile(`[^, (]+(?:\([^)]*\))?`)

// readsFreely is false if any rule or hook might keep Claude Code from reading some file.
func (c config) readsFreely(line agent.CommandLine) bool {
	var refusals []string
	for _, flag := range line.Flags {
		if flag.Name == "--disallowedTools" || flag.Name == "--disallowed-tools" {
			refusals = append(refusals, ruleInList.FindAllString(flag.Value, -1)...)
		}
	}
	for _, each := range c.all() {
		for _, rule := range slices.Concat(each.Get("permissions.deny").Array(), each.Get("permissions.ask").Array()) {
			refusals = append(refusals, rule.Str)
		}
	}
	isUnknown := c.userErr != nil || c.policyErr != nil || line.Has("--tools", "--agent")
	return !isUnknown && !slices.ContainsFunc(refusals, isAboutRead) && !c.hasHook("PreToolUse", "Read")
}

// isAboutRead is true of "Read", "Read(./secrets/**)" and "Re*".
func isAboutRead(rule string) bool {
	tool, _, _ := strings.Cut(rule, "(")
	matches, _ := path.Match(tool, "Read")
	return matches
}

// hasHook reports whether a hook that is not Everest's may be called for a tool.
func (c config) hasHook(event, tool string) bool {
	for _, each := range c.all() {
		for _, group := range each.Get("hooks." + event).Array() {
			isOurs := group.Get("hooks.#").Int() == 1 && strings.Contains(group.Raw, hookCall)
			if matches, err := regexp.MatchString(group.Get("matcher").Str, tool); (matches || err != nil) && !isOurs {
				return true
			}
		}
	}
	return false
}

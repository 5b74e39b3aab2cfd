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
	var refusals, matchers []string
	for _, flag := range line.Flags {
		if flag.Name == "--disallowedTools" || flag.Name == "--disallowed-tools" {
			refusals = append(refusals, ruleInList.FindAllString(flag.Value, -1)...)
		}
	}
	for _, each := range c.all() {
		for _, rule := range slices.Concat(each.Get("permissions.deny").Array(), each.Get("permissions.ask").Array()) {
			refusals = append(refusals, rule.Str)
		}
		for _, group := range each.Get("hooks.PreToolUse").Array() {
			matchers = append(matchers, group.Get("matcher").Str)
		}
	}
	isUnknown := c.userErr != nil || c.policyErr != nil || line.Has("--tools", "--agent")
	return !isUnknown && !slices.ContainsFunc(refusals, isAboutRead) && !slices.ContainsFunc(matchers, mayMatchRead)
}

// isAboutRead is true of "Read", "Read(./secrets/**)" and "Re*".
func isAboutRead(rule string) bool {
	tool, _, _ := strings.Cut(rule, "(")
	matches, _ := path.Match(tool, "Read")
	return matches
}

func mayMatchRead(matcher string) bool {
	matches, err := regexp.MatchString(matcher, "Read")
	return matches || err != nil
}

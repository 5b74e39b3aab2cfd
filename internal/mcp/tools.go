package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/text/tokens"
)

// Every word here and in the tools below is paid for on each request. Codex
// shows only the first 250 characters of the instructions.
func instructionsFor(offer agent.Offer) string {
	if !offer.CodeTools {
		return offer.Directive
	}
	return strings.TrimSpace(offer.Directive + " Prefer code_snippet to reading a whole file.")
}

type tool struct {
	name, description  string
	required, optional []string // parameters
	run                toolFunc
}

type toolFunc func(*server, context.Context, arguments) (string, error)

// codeTools read the project's files.
var codeTools = []tool{
	{"code_snippet", "Source of [file:][Type.]name", []string{"symbol"}, []string{"max_lines"}, bounded((*server).snippet, codeTimeLimit)},
	{"trace_path", "Call chain", []string{"from", "to"}, nil, bounded((*server).trace, codeTimeLimit)},
	{"impact", "Users and tests", []string{"symbol"}, nil, bounded((*server).impact, codeTimeLimit)},
	{"architecture", "Package map", nil, []string{"path"}, bounded((*server).architecture, codeTimeLimit)},
}

func isCodeTool(name string) bool {
	return slices.ContainsFunc(codeTools, func(t tool) bool { return t.name == name })
}

func listed(cfg config.Config) []tool {
	if !cfg.Context.Guidance.MCPTools {
		return codeTools
	}
	return append(slices.Clone(codeTools),
		tool{"context_crush", "Fold repetition", []string{"text"}, nil, (*server).crush},
		tool{"context_externalize", "Store text, get id", []string{"text"}, nil, (*server).externalize},
		tool{"context_retrieve", "Read original", []string{"id"}, []string{"lines", "grep"}, (*server).retrieve},
		tool{"context_search", "Search originals", []string{"query"}, []string{"limit"}, (*server).search},
	)
}

// ToolNames lists the tools that a server with these settings offers.
func ToolNames(cfg config.Config) (names []string) {
	for _, t := range listed(cfg) {
		names = append(names, t.name)
	}
	return names
}

// AddedTokens gives the o200k tokens that the instructions and the tools add to
// a request, with each tool declared up front as JSON under its prefixed name.
func AddedTokens(cfg config.Config) int {
	count := tokens.Count(instructionsFor(agent.Offer{CodeTools: true, Directive: agent.ShellDirective}))
	for _, t := range listed(cfg) {
		count += tokens.Count(fmt.Sprintf(`{"name":"mcp__everest__%s","description":%q,"parameters":%s}`, t.name, t.description, t.schema()))
	}
	return count
}

func isCount(parameter string) bool { return parameter == "limit" || parameter == "max_lines" }

// schema leaves out "required", which costs five tokens a tool; read names what is missing.
func (t tool) schema() json.RawMessage {
	var properties []string
	for _, name := range slices.Concat(t.required, t.optional) {
		kind := "string"
		if isCount(name) {
			kind = "integer"
		}
		properties = append(properties, fmt.Sprintf(`%q:{"type":%q}`, name, kind))
	}
	return json.RawMessage(`{"type":"object","properties":{` + strings.Join(properties, ",") + `}}`)
}

// arguments holds a call's values by name. One that was not given is empty.
type arguments map[string]string

// count gives a whole-number parameter, or fallback if it was left out or is 0.
func (a arguments) count(name string, fallback int) int {
	if n, _ := strconv.Atoi(a[name]); n > 0 {
		return n
	}
	return fallback
}

// read checks a call. Models quote numbers, and leave ids unquoted, so either form is taken.
func (t tool) read(raw json.RawMessage) (arguments, error) {
	known := slices.Concat(t.required, t.optional)
	var given map[string]json.RawMessage
	if len(raw) > 0 && json.Unmarshal(raw, &given) != nil {
		return nil, fmt.Errorf("%s takes an object with: %s", t.name, strings.Join(known, ", "))
	}
	args := arguments{}
	for name, value := range given {
		var text string
		var number json.Number
		switch {
		case !slices.Contains(known, name):
			return nil, fmt.Errorf("%s has no %q; it takes: %s", t.name, name, strings.Join(known, ", "))
		case json.Unmarshal(value, &text) == nil:
		case json.Unmarshal(value, &number) == nil:
			text = number.String()
		case !isCount(name):
			return nil, fmt.Errorf("%s must be a string", name)
		default:
			text = string(value)
		}
		if n, err := strconv.Atoi(text); isCount(name) && text != "" && (err != nil || n < 0) {
			return nil, fmt.Errorf("%s must be a whole number above 0", name)
		}
		args[name] = text
	}
	for _, name := range t.required {
		if args[name] == "" {
			return nil, fmt.Errorf("%s needs %q", t.name, name)
		}
	}
	return args, nil
}

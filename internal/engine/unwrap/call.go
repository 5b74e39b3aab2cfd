// Package unwrap takes a tool call and its result apart: which commands ran, and
// which text is their output rather than the agent's wrapping.
package unwrap

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/engine/dialect"
)

// A Source is one thing that a call runs: a command, or more of an earlier one.
type Source struct {
	Script command.Script
	// Session or Cell names the running command or script that is continued.
	// Script then holds only what was typed into it.
	Session, Cell string
	// Types is set if it sends that command a key, or ends that script.
	Types bool
}

// An Action is what one tool call does.
type Action struct {
	Sources []Source
	// Tools are the names of the tool, and of those that its script calls.
	Tools []string
	// InOrder is set when each source prints one wrapped result, in their order.
	InOrder bool
	// Bare is set when the result holds the commands' output with no JSON around it.
	Bare bool
}

// Script describes the action's output as a whole.
func (a Action) Script() command.Script {
	scripts := make([]command.Script, len(a.Sources))
	for i, source := range a.Sources {
		scripts[i] = source.Script
	}
	return command.Merge(scripts...)
}

// Subject tells which files and commands the action's output is of.
func (a Action) Subject() check.Subject {
	scripts := []command.Script{a.Script()}
	for _, source := range a.Sources {
		scripts = append(scripts, source.Script)
	}
	return compress.SubjectOf(scripts...)
}

// Continues reports whether the action waits on something that is running.
func (a Action) Continues() bool {
	for _, source := range a.Sources {
		if source.Session != "" || source.Cell != "" {
			return true
		}
	}
	return false
}

// ParseCall reads a tool call. What it cannot tell gives an empty script.
func ParseCall(call command.Call) Action {
	action := parseArguments(call)
	action.Tools = append(action.Tools, call.Name)
	return action
}

func parseArguments(call command.Call) Action {
	role := dialect.RoleOf(call.Name)
	if role == dialect.RunsScript && !gjson.Valid(call.Arguments) {
		return parseJavaScript(call.Arguments)
	}
	args := gjson.Parse(call.Arguments)
	text := args.Get("cmd")
	if !text.Exists() {
		text = args.Get("command")
	}
	switch {
	case role == dialect.WaitsForScript:
		return Action{Sources: []Source{{Cell: args.Get("cell_id").String(), Types: args.Get("terminate").Bool()}}}
	case role == dialect.TypesIntoCommand:
		return Action{Sources: []Source{typedInto(args.Get("session_id").String(), args.Get("chars").Str)}, Bare: true}
	case args.Get("commands").IsArray():
		action := Action{Bare: true}
		for _, each := range args.Get("commands").ForEach {
			script := command.Parse(cmp.Or(each.Str, each.Get("command").Str))
			script.Unordered = true // each part of the result may be any command's
			action.Sources = append(action.Sources, Source{Script: script})
		}
		return action
	case text.IsArray():
		var words []string
		for _, word := range text.ForEach {
			words = append(words, word.String())
		}
		return Action{Sources: []Source{{Script: command.Parse(command.Join(words))}}, Bare: true}
	case text.Type == gjson.String && !args.Get("path").Exists(): // an editor tool also has a "command"
		return Action{Sources: []Source{{Script: command.Parse(text.Str)}}, Bare: true}
	}
	script := toolScript(call.Name, func(key string) string { return args.Get(key).Str })
	// The start of a log is still a log, but a range from its middle was chosen, perhaps because a gap named it.
	if script.Only(command.Data) && firstLineAskedFor(args) > 1 {
		script.Steps[0].Selects = true
	}
	return Action{Sources: []Source{{Script: script}}, Bare: !strings.HasPrefix(call.Name, "mcp__")}
}

// firstLineAskedFor gives 0 for a read tool's call that names none.
func firstLineAskedFor(args gjson.Result) (line int64) {
	for _, key := range []string{"offset", "start_line", "startLine", "view_range.0"} {
		line = max(line, args.Get(key).Int())
	}
	return line
}

func typedInto(session, typed string) Source {
	source := Source{Session: cmp.Or(session, "?"), Types: typed != ""}
	if strings.TrimSpace(typed) != "" {
		source.Script = command.Parse(typed)
	}
	return source
}

// toolScript describes a tool that is no shell, from its name and arguments.
func toolScript(name string, argument func(key string) string) command.Script {
	file := cmp.Or(argument("file_path"), argument("filePath"), argument("path"), argument("file"))
	pattern := cmp.Or(argument("pattern"), argument("query"))
	script := command.Script{Text: strings.TrimSpace(name + " " + cmp.Or(pattern, file, argument("url"), argument("skill")))}
	switch role := dialect.RoleOf(name); {
	case role == dialect.Searches:
		script.Steps = []command.Step{{Kind: command.Search, Patterns: []string{pattern}}}
	case role == dialect.Lists:
		script.Steps = []command.Step{{Kind: command.List}}
	case role == dialect.Reports:
		script.Steps = []command.Step{{Kind: command.Read}} // it was written to be read, and may quote source
	case role == dialect.Fetches:
		script.Steps = []command.Step{{Kind: command.Fetch}}
	case file != "" || role == dialect.Reads:
		script = command.ReadOf(cmp.Or(file, name))
		// An editing tool's result may quote the file too, but a person should see it under the tool's own name.
		if dialect.ChangesFiles(name) {
			script.Text = strings.ToLower(name) + " " + file
		}
	}
	return script
}

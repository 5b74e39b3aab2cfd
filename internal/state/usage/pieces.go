// Package usage says where the tokens went. A server reports only how many a request had, so those are shared
// out among the pieces of the request by our own count of each. The parts always add up to the server's figures.
package usage

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/text/brief"
	"everestagi.com/everest/internal/text/jsonspan"
	"everestagi.com/everest/internal/text/redact"
	"everestagi.com/everest/internal/text/tokens"
)

// A Part is one of the things that tokens go on. The history stores these names, so they must never change.
type Part string

// The parts.
const (
	Instructions Part = "instructions"
	Tools        Part = "tool_definitions"
	// Opening stands for both of those where they cannot be told apart, as in a transcript.
	Opening    Part = "instructions_and_tools"
	Messages   Part = "messages"
	Reads      Part = "reads"
	Searches   Part = "searches"
	Logs       Part = "logs"
	Diffs      Part = "diffs"
	MCPResults Part = "mcp_results"
	Others     Part = "other_results"
	Output     Part = "output"
	Rewritten  Part = "cache_written_again"
	ServerWork Part = "server_work"
	// Unsplit is what was recorded before Everest split usage up.
	Unsplit Part = "not_broken_down"
)

var titles = map[Part]string{
	Instructions: "the agent's instructions",
	Tools:        "tool definitions",
	Opening:      "the agent's instructions and tool definitions",
	Messages:     "your messages and the model's earlier replies",
	Reads:        "reads of files",
	Searches:     "searches and listings",
	Logs:         "logs and commands' output",
	Diffs:        "diffs",
	MCPResults:   "results of MCP tools",
	Others:       "other results",
	Output:       "the model's output",
	Rewritten:    "caches written again after pauses",
	ServerWork:   "compactions and advisors on the server",
	Unsplit:      "not broken down (from an earlier version)",
}

// A Piece is a stretch of a request's input that goes on one thing.
type Piece struct {
	Part Part
	// Server is the MCP server of a tool or its result.
	Server string
	// Command and File say what a result came from, without any of its operands or text.
	Command, File string
	Tokens        float64
	// IsExact is set if Tokens is the server's count, and not ours.
	IsExact bool
	// IsNew is set if the model has not been sent it before.
	IsNew bool
	// IsFirst marks one piece of each result, so that results can be counted.
	IsFirst bool
}

var stepParts = map[command.Kind]Part{
	command.Run: Logs, command.Data: Logs, command.Read: Reads, command.Search: Searches, command.List: Searches,
	command.Diff: Diffs, command.Fetch: Others,
}

// The result of such a tool names a file, but is no read of it.
var changingTool = regexp.MustCompile(`(?i)edit|patch|^write$`)

// OfResult gives the pieces of one result. Nothing says how much each command of a compound one printed, so they share alike.
func OfResult(action unwrap.Action, count int) []Piece {
	script := action.Script()
	steps := slices.DeleteFunc(slices.Clone(script.Steps), func(step command.Step) bool { return step.Kind == command.Echo })
	whole := Piece{Part: Others, Tokens: float64(count), IsFirst: true}
	for _, tool := range action.Tools {
		if server := serverOf(tool); server != "" {
			whole.Part = MCPResults
			whole.Server = server
			whole.Command = label(tool)
			return []Piece{whole}
		}
	}
	if len(steps) == 0 || len(action.Tools) == 1 && changingTool.MatchString(action.Tools[0]) {
		return []Piece{whole}
	}
	var pieces []Piece
	name := commandName(action)
	for _, step := range steps {
		piece := Piece{Part: stepParts[step.Kind], Tokens: float64(count) / float64(len(steps))}
		if step.Kind != command.Read && step.Kind != command.Data || len(step.Files) == 0 {
			piece.Command = name
			pieces = append(pieces, piece)
			continue
		}
		piece.Tokens /= float64(len(step.Files))
		for _, file := range step.Files {
			piece.File = fileName(file)
			pieces = append(pieces, piece)
		}
	}
	pieces[0].IsFirst = true
	return pieces
}

// commandName picks the first program that does work of its own, or else the first that does more than print a file.
func commandName(action unwrap.Action) string {
	text := action.Script().Text
	// The text of a tool that is no shell is its name, and then a pattern or an address.
	for _, tool := range action.Tools {
		if strings.HasPrefix(text+" ", tool+" ") {
			return label(tool)
		}
	}
	var fallback string
	for _, invocation := range command.Invocations(text) {
		if invocation.IsIncidental() {
			continue
		}
		alone := command.Parse(command.Join(invocation))
		if alone.Has(command.Run) {
			return label(invocation.Name())
		}
		if fallback == "" && !alone.Only(command.Read, command.Data, command.Echo) {
			fallback = label(invocation.Name())
		}
	}
	return fallback
}

// fileName is empty for a name that the shell worked out.
func fileName(file string) string {
	if file == "" || strings.Contains(file, "$") {
		return ""
	}
	return label(path.Clean(file))
}

func label(name string) string {
	const characters = 200
	return strings.Clone(brief.OneLine(redact.Mask(name), characters))
}

// serverOf gives "db" for "mcp__db__query" and for the namespace "mcp__db". It is empty for one of the agent's own tools.
func serverOf(tool string) string {
	rest, isMCP := strings.CutPrefix(tool, "mcp__")
	if !isMCP {
		return ""
	}
	server, _, _ := strings.Cut(rest, "__")
	return label(server)
}

// OfTools gives a piece for each server in a request's JSON list of tools. One that is deferred is not shown to the model.
func OfTools(list string) (pieces []Piece) {
	for _, tool := range gjson.Parse(list).ForEach {
		if tool.Get("defer_loading").Bool() {
			continue
		}
		server := serverOf(cmp.Or(tool.Get("name").Str, tool.Get("function.name").Str))
		count := float64(tokens.Count(jsonspan.Unescape(tool.Raw)))
		if at := slices.IndexFunc(pieces, func(piece Piece) bool { return piece.Server == server }); at >= 0 {
			pieces[at].Tokens += count
			continue
		}
		pieces = append(pieces, Piece{Part: Tools, Server: server, Tokens: count})
	}
	return pieces
}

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
	"everestagi.com/everest/internal/engine/dialect"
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
	Compound   Part = "compound_commands"
	Others     Part = "other_results"
	Output     Part = "output"
	Rewritten  Part = "cache_written_again"
	Broken     Part = "cache_broken_by_a_change"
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
	Compound:     "commands of several kinds in one call",
	Others:       "other results",
	Broken:       "caches lost to a change of model, effort or tools",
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
	// Skill and Tool are set for the offer of one to the model, and on the first piece of a result that used it.
	Skill, Tool string
	Tokens      float64
	// IsExact is set if Tokens is the server's count, and not ours.
	IsExact bool
	// IsNew is set if the model has not been sent it before.
	IsNew    bool
	IsResult bool
}

var stepParts = map[command.Kind]Part{
	command.Run: Logs, command.Data: Logs, command.Read: Reads, command.Search: Searches, command.List: Searches,
	command.Diff: Diffs, command.Fetch: Others,
}

// OfResult gives the piece of one result. Nothing says how much each command of a compound one printed, so none is named for it.
func OfResult(action unwrap.Action, count int) Piece {
	script := action.Script()
	steps := slices.DeleteFunc(slices.Clone(script.Steps), func(step command.Step) bool { return step.Kind == command.Echo })
	piece := Piece{Part: Others, Tokens: float64(count), IsResult: true, Skill: skillUsedBy(action)}
	for _, tool := range action.Tools {
		namespace, _, _ := strings.Cut(tool, "__")
		piece.Tool = cmp.Or(piece.Tool, label(namespace))
		if server := serverOf(tool); server != "" {
			return Piece{Part: MCPResults, Server: server, Command: label(tool), Tokens: piece.Tokens, IsResult: true}
		}
	}
	if len(steps) == 0 || len(action.Tools) == 1 && dialect.ChangesFiles(action.Tools[0]) {
		return piece
	}
	piece.Part = stepParts[steps[0].Kind]
	isOtherPart := func(step command.Step) bool { return stepParts[step.Kind] != piece.Part }
	switch step := steps[0]; {
	case slices.ContainsFunc(steps, isOtherPart):
		piece.Part = Compound
	case len(steps) > 1:
	case step.Kind != command.Read && step.Kind != command.Data || len(step.Files) == 0:
		piece.Command = commandName(action)
	case len(step.Files) == 1:
		piece.File = fileName(step.Files[0])
	}
	return piece
}

// skillUsedBy finds a call of a tool for skills, or a read of a skill's file.
func skillUsedBy(action unwrap.Action) string {
	script := action.Script()
	if name, isTool := strings.CutPrefix(script.Text, "Skill "); isTool {
		return label(name)
	}
	for _, file := range script.Files(command.Read) {
		if path.Base(file) == "SKILL.md" {
			return label(path.Base(path.Dir(file)))
		}
	}
	return ""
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

// OfTools gives a piece for each server and each other tool in a request's JSON list. One that is deferred is not shown to the model.
func OfTools(list string) (pieces []Piece) {
	for _, tool := range gjson.Parse(list).ForEach {
		if declarations := tool.Get("functionDeclarations"); declarations.IsArray() { // as Google's API groups them
			pieces = append(pieces, OfTools(declarations.Raw)...)
		} else if !tool.Get("defer_loading").Bool() {
			pieces = withTool(pieces, cmp.Or(tool.Get("name").Str, tool.Get("function.name").Str), jsonspan.Unescape(tool.Raw))
		}
	}
	return pieces
}

// OfToolNames is for the tools that load on demand, of which the model is shown only the names.
func OfToolNames(names []string) (pieces []Piece) {
	for _, name := range names {
		if serverOf(name) != "" {
			pieces = withTool(pieces, name, name+"\n")
		}
	}
	return pieces
}

func withTool(pieces []Piece, name, definition string) []Piece {
	piece := Piece{Part: Tools, Server: serverOf(name), Tokens: float64(tokens.Count(definition))}
	if piece.Server == "" {
		piece.Tool = label(name)
	}
	if at := slices.IndexFunc(pieces, func(other Piece) bool { return other.Server == piece.Server && other.Tool == piece.Tool }); at >= 0 {
		pieces[at].Tokens += piece.Tokens
		return pieces
	}
	return append(pieces, piece)
}

// OfInstructions gives the pieces of a text of the agent's own, with each skill apart if it lists some.
func OfInstructions(text string) []Piece {
	list := SkillList(text)
	return append(OfSkills(list), Piece{Part: Instructions, Tokens: float64(tokens.Count(text) - tokens.Count(list))})
}

// SkillList gives the list of skills in Codex's instructions, or "".
func SkillList(text string) string {
	if !strings.HasPrefix(text, "<skills_instructions>") {
		return ""
	}
	_, list, _ := strings.Cut(text, "### Available skills\n")
	list, _, _ = strings.Cut(list, "\n#")
	return list
}

var skillEntry = regexp.MustCompile(`(?m)^- (\S+?)(?:: |$)`)

// OfSkills gives a piece for each entry in a list of the form "- name: description".
func OfSkills(list string) (pieces []Piece) {
	entries := skillEntry.FindAllStringSubmatchIndex(list, -1)
	for i, entry := range entries {
		end := len(list)
		if i+1 < len(entries) {
			end = entries[i+1][0]
		}
		pieces = append(pieces, Piece{Part: Instructions, Skill: label(list[entry[2]:entry[3]]), Tokens: float64(tokens.Count(list[entry[0]:end]))})
	}
	return pieces
}

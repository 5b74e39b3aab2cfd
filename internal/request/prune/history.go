package prune

import (
	"regexp"
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/engine/logfold"
	"everestagi.com/everest/internal/engine/unwrap"
)

// A Pair is one tool call and its result.
type Pair struct {
	Call   command.Call
	Action unwrap.Action // for a call that polls a running command, that command's action
	Result string        // as the model has it
	// IsError is set where the API itself marks the result as a failure.
	IsError bool
	// MessagesAfter counts the messages that follow the result, and TurnsAfter the model's replies with a call.
	MessagesAfter, TurnsAfter int
	// Unseen is set if the model has yet to read the result, and First if the call opens the conversation.
	Unseen, First bool
	// PointsAt lists the earlier pairs that its pointers need.
	PointsAt []int
	// Standalone is nil if it cannot do without them. Otherwise it is the most bytes that it would have with no pointers.
	Standalone *int
	// Exempt is set if the user wants the result whole.
	Exempt bool
	// MayDrop is set if the pair can be taken out without harm to what surrounds it.
	MayDrop bool
	// Pruned is set if the result is a stub already.
	Pruned bool
}

// A History is a conversation, as far as pruning needs it.
type History struct {
	Pairs []Pair
	// Goal is the user's last message.
	Goal string
	// OtherBytes is the size of the messages.
	OtherBytes int
	// CutsBodies is set where the model's own calls can be changed.
	CutsBodies bool
	// AsideBytes go with any pruning there: the model's thinking, which cannot outlast a change, and the agent's old notes.
	AsideBytes int
}

// Bytes is the size of the whole history.
func (h History) Bytes() int {
	bytes := h.OtherBytes + h.AsideBytes
	for _, p := range h.Pairs {
		bytes += len(p.Call.Arguments) + len(p.Result)
	}
	return bytes
}

// Command says in a line what the pair ran.
func (p Pair) Command() string {
	text := strings.Join(strings.Fields(p.Action.Script().Text), " ")
	if text == "" {
		return p.Call.Name
	}
	return text
}

var (
	exitCode    = regexp.MustCompile(`(?m)^(?:(?:Process|Command) exited with code|Exit [cC]ode:?) (\d+)|"exit_code": ?(\d+)`)
	toolFailure = regexp.MustCompile(`^(Script failed|Error|<tool_use_error>|apply_patch verification failed|failed to )|\nSignal: \d`)
	sideEffect  = regexp.MustCompile(`(?i)\b(git (commit|push|merge|rebase|reset|checkout|switch|stash|cherry-pick|apply|tag -|rm|mv)|` +
		`gh \w+ (create|merge|close|edit|comment|delete|rerun)|rm|mv|cp|chmod|chown|kill|sed -i|` +
		`(npm|pnpm|yarn|pip3?|uv|cargo|go|brew|apt(-get)?) (install|add|remove|uninstall|publish|get)|` +
		`(kubectl|terraform|helm|docker) (apply|delete|destroy|install|upgrade|push|rm)|migrate|deploy)\s|` +
		`(-X|--method) ?(POST|PUT|PATCH|DELETE)\b|\bmutation\b`)
	actingTool = regexp.MustCompile(`(?i)create|update|delete|send|post|merge|resolve|reply`)
)

// exitStatus gives the last exit code other than 0 that the result states, else "0", or "" if it states none.
func (p Pair) exitStatus() (code string) {
	for _, match := range exitCode.FindAllStringSubmatch(p.Result, 32) {
		if found := match[1] + match[2]; code == "" || found != "0" {
			code = found
		}
	}
	return code
}

// failed goes by the exit code, and by the text too, since a pipe or a script hides the code.
func (p Pair) failed() bool {
	script := p.Action.Script()
	code := p.exitStatus()
	// grep and diff also exit with 1 when nothing went wrong, and so does a row of reads that ends with one.
	onlyLooks := script.Only(command.Read, command.List, command.Search, command.Diff)
	mayFindNothing := onlyLooks && (script.Has(command.Search) || script.Has(command.Diff))
	badExit := code != "" && code != "0" && !mayFindNothing
	if p.IsError || toolFailure.MatchString(p.Result) || badExit {
		return true
	}
	return (len(script.Steps) == 0 || script.Has(command.Run) || script.Has(command.Data)) && logfold.ReportsFailure(p.Result)
}

func (p Pair) hasSideEffects() bool {
	changes := func(tool string) bool {
		return dialect.ChangesFiles(tool) || actingTool.MatchString(tool) && tool != "update_plan"
	}
	if slices.ContainsFunc(p.Action.Tools, changes) {
		return true
	}
	// A search for "rm -rf" removes nothing.
	script := p.Action.Script()
	return !p.Action.Continues() && !script.Only(command.Read, command.Search) && sideEffect.MatchString(script.Text+" ")
}

var (
	// These tools bring the user's answers, an approved plan or a skill's instructions.
	instructingTool = regexp.MustCompile(`(?i)user|question|plan_?mode|(^|_)skill$`)
	// Such as CLAUDE.local.md, .github/copilot-instructions.md, .cursor/rules/style.mdc, and what the user has attached.
	instructingFile = regexp.MustCompile(
		`(?i)(AGENTS?|CLAUDE|GEMINI|SKILL|CONTRIBUTING|instructions)(\.\w+)?\.md$|(^|/)\.\w+(/rules/|rules$)|/attachments/`)
)

func (p Pair) givesInstructions() bool {
	return instructingTool.MatchString(p.Call.Name) || slices.ContainsFunc(p.Action.Script().Files(command.Read), instructingFile.MatchString)
}

// unfixedFailures marks the failures of each command's last whole run. An earlier run's have been fixed, or are shown again.
func (h History) unfixedFailures() []bool {
	unfixed := make([]bool, len(h.Pairs))
	// A long command's output comes in several pairs, and going backwards its start comes last.
	runSince := map[string]bool{}
	for i, p := range slices.Backward(h.Pairs) {
		name := p.Command()
		unfixed[i] = !runSince[name] && p.failed()
		if !p.Action.Continues() && !runSince[name] {
			runSince[name] = p.ended(h.Pairs[i+1:])
		}
	}
	return unfixed
}

var stillRunning = regexp.MustCompile(`^Script running with cell|(?m)^Process running with session|"session_id": ?\d`)

func (p Pair) isRunning() bool { return stillRunning.MatchString(p.Result) }

// ended reports whether a command is known to have come to its end. One that was left running fixes nothing.
func (p Pair) ended(later []Pair) bool {
	if !p.isRunning() {
		return true
	}
	for _, chunk := range later {
		if chunk.Action.Continues() && !chunk.isRunning() && chunk.Command() == p.Command() {
			return true
		}
	}
	return false
}

package prune

import (
	"context"
	"math"
	"regexp"
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/compress"
)

// Local is the default scorer. It gives up what has been superseded, and otherwise goes by age. It uses no
// network. Its probabilities are rankings on a scale of 0 to 1, not measured frequencies.
type Local struct{}

// later is what the pairs after the one being scored have shown.
type later struct {
	lines    map[string]bool // of their results
	commands map[string]bool
	calls    map[command.Call]bool // without their ids

	rewritten, read, readWhole fileLog
	// outdated has the files that were edited, and read again after that.
	outdated fileLog
}

var editedFile = regexp.MustCompile(`\*\*\* (Update|Add|Delete) File: ([^\s\\"]+)|"file_?[pP]ath": ?"([^"]+)"`)

// Score implements Scorer.
func (Local) Score(_ context.Context, history History, open []bool) ([]Score, error) {
	scores := make([]Score, len(history.Pairs))
	after := later{
		lines: map[string]bool{}, commands: map[string]bool{}, calls: map[command.Call]bool{},
		rewritten: fileLog{}, read: fileLog{}, readWhole: fileLog{}, outdated: fileLog{},
	}
	for i, p := range slices.Backward(history.Pairs) {
		if open[i] {
			scores[i] = after.score(p)
		}
		after.note(p, i)
	}
	return scores, nil
}

// recency is 1 for the newest pair, and a half for one that is just stale.
func (p Pair) recency() float64 { return math.Exp2(-float64(p.TurnsAfter) / staleAfterTurns) }

// After this many more replies a result is stale. A longer life for source saves less in every project measured.
const staleAfterTurns = 3

func (l *later) score(p Pair) Score {
	script := p.Action.Script()
	files := script.Files(command.Read)
	// A call that only looks at files changes nothing, so it alone can score low enough to be dropped.
	call := 0.9
	if script.Only(command.Read, command.Search, command.List, command.Diff) {
		call = 0.55
	}
	repeated := l.shareRepeated(p.Result)
	// Another range of an edited file is no new version of this one.
	hasNewVersion := l.outdated.hasAll(files) && (repeated >= 0.5 || l.readWhole.hasAll(files))
	switch {
	case repeated >= 0.95:
		return Score{call - 0.4, 0.05, "its lines are in later results"}
	case script.Only(command.Read) && l.rewritten.hasAll(files):
		return Score{call - 0.4, 0.1, "the file was rewritten since"}
	case script.Only(command.Read) && (l.readsAgain(p) || hasNewVersion):
		return Score{call - 0.4, 0.1, "an old version of a file that was read again"}
	case !script.Has(command.Read) && l.commands[p.Command()]:
		return Score{call - 0.3, 0.15, "it was run again since"}
	case strings.Contains(p.Call.Arguments, "ALL_TOOLS"):
		return Score{1, 0.9, "it holds the tools' declarations"}
	case p.recency() < 0.5:
		return Score{call, p.recency(), "old"}
	}
	return Score{max(call, p.recency()), p.recency(), "fairly recent"}
}

// readsAgain goes by the whole call, since a read tool's script does not say which lines it asks for.
func (l *later) readsAgain(p Pair) bool { return l.calls[withoutID(p.Call)] }

func withoutID(call command.Call) command.Call {
	call.ID = ""
	return call
}

// shareRepeated gives the share of a result's text that later results hold.
func (l *later) shareRepeated(result string) float64 {
	all, repeated := 0, 0
	for line := range compress.ContentLines(result) {
		all += len(line)
		if l.lines[line] {
			repeated += len(line)
		}
	}
	return float64(repeated) / float64(max(1, all))
}

// note adds a pair to what the earlier ones are scored against.
func (l *later) note(p Pair, index int) {
	if p.Pruned {
		return
	}
	for line := range compress.ContentLines(p.Result) {
		l.lines[line] = true
	}
	if !p.Action.Continues() {
		l.commands[p.Command()] = true
	}
	if p.failed() {
		return
	}
	if !p.Action.Continues() {
		l.calls[withoutID(p.Call)] = true
	}
	l.noteReads(p, index)
	if p.hasSideEffects() {
		l.noteEdits(p, index)
	}
}

func (l *later) noteReads(p Pair, index int) {
	script := p.Action.Script()
	files := script.Files(command.Read)
	isWhole := len(files) > 0 && readsWholeFiles(script)
	for _, file := range files {
		l.read.add(file, index)
		if isWhole {
			l.readWhole.add(file, index)
		}
	}
}

func readsWholeFiles(script command.Script) bool {
	return script.InShell && !slices.ContainsFunc(command.Invocations(script.Text), func(invocation command.Invocation) bool {
		return !invocation.IsIncidental() && invocation.Name() != "cat" && invocation.Name() != "nl"
	})
}

func (l *later) noteEdits(p Pair, index int) {
	for _, match := range editedFile.FindAllStringSubmatch(p.Call.Arguments, -1) {
		file := match[2] + match[3]
		if at, _ := l.read.newest(file); at > index {
			l.outdated.add(file, index)
		}
		if match[1] == "Add" || match[1] == "Delete" || strings.EqualFold(p.Call.Name, "write") {
			l.rewritten.add(file, index)
		}
	}
}

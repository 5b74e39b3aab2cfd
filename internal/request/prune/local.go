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

// Local is the default scorer. It reads the results, and uses no network. Its
// probabilities are rankings on a scale of 0 to 1, not measured frequencies.
type Local struct{}

// later is what the pairs after the one being scored have shown.
type later struct {
	lines    map[string]bool // of their results
	names    map[string]int  // written in their calls, with the newest pair that did
	commands map[string]bool
	calls    map[command.Call]bool // without their ids

	edited, rewritten, read, readWhole fileLog
	// outdated has the files that were edited, and read again after that.
	outdated fileLog
	// room is what is left of the working set: the newest reads, up to half of the history's bytes.
	room int
}

var (
	identifier    = regexp.MustCompile(`[A-Za-z_][\w-]*(\.[a-z]{1,4}\b)?`)
	editedFile    = regexp.MustCompile(`\*\*\* (Update|Add|Delete) File: ([^\s\\"]+)|"file_?[pP]ath": ?"([^"]+)"`)
	instructional = regexp.MustCompile(`(?i)(AGENTS|CLAUDE|SKILL|CONTRIBUTING)\.md$|/attachments/`)
)

// Score implements Scorer.
func (Local) Score(_ context.Context, history History, open []bool) ([]Score, error) {
	scores := make([]Score, len(history.Pairs))
	after := later{
		lines: map[string]bool{}, names: map[string]int{}, commands: map[string]bool{}, calls: map[command.Call]bool{},
		edited: fileLog{}, rewritten: fileLog{}, read: fileLog{}, readWhole: fileLog{}, outdated: fileLog{},
		room: history.Bytes() / 2,
	}
	task := map[string]bool{}
	for _, name := range namesIn(history.Goal) {
		task[name] = true
	}
	// A name that many results hold says little about any of them.
	names := make([][]string, len(history.Pairs))
	holders := map[string]int{}
	for i, p := range history.Pairs {
		names[i] = namesIn(p.Result)
		for _, name := range names[i] {
			holders[name]++
		}
	}
	for i, p := range slices.Backward(history.Pairs) {
		if open[i] {
			var signs nameSigns
			for _, name := range names[i] {
				if _, used := after.names[name]; holders[name] == 1 && !used {
					signs.unique++
				}
				if at, used := after.names[name]; used {
					signs.use += recency(len(history.Pairs)-at) / float64(holders[name])
				}
				if task[name] {
					signs.relevance += 1 / float64(holders[name])
				}
			}
			scores[i] = after.score(p, signs, len(history.Pairs)-i, len(history.Pairs))
		}
		after.note(p, i)
	}
	return scores, nil
}

// recency halves every ten pairs.
func recency(age int) float64 { return math.Exp2(-float64(age) / 10) }

// nameSigns sum up what the names in one result say about its worth.
type nameSigns struct {
	use       float64 // later calls wrote them
	relevance float64 // the user's last message has them
	unique    float64 // no other result has them, and no later call wrote them
}

func (l *later) score(p Pair, signs nameSigns, age, pairs int) Score {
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
	case slices.ContainsFunc(files, instructional.MatchString) || strings.Contains(p.Call.Arguments, "ALL_TOOLS"):
		return Score{1, 0.9, "it holds instructions, or the tools' declarations"}
	}

	// Evidence adds up in log-odds. Source is quoted long after it was read; a log seldom is.
	odds := -4.3
	reason := "several small signs of use"
	strongest := 0.5 // the weight that a sign must pass to become the reason
	weigh := func(weight float64, why string) {
		odds += weight
		if weight > strongest {
			reason, strongest = why, weight
		}
	}
	if script.Has(command.Read) {
		odds += 2.4
		reason = "source that may be edited"
	}
	isInWorkingSet := script.Has(command.Read) && l.room > 0
	if isInWorkingSet && p.InTask {
		weigh(3, "it was read for the task in hand")
	}
	// An agent often reads, makes a plan, and then waits for the user's word to carry it out.
	if isInWorkingSet && len(l.edited) == 0 {
		weigh(3, "nothing has been edited since it was read")
	}
	editing := 0.0
	for _, file := range files {
		if at, edited := l.edited.newest(file); edited {
			editing = max(editing, 1.5*recency(pairs-at))
		}
	}
	// Signs are divided by size, so that a long result needs more of them to be kept.
	length := float64(len(p.Result))/4000 + 0.25 // 1 for a result of 3,000 bytes
	size := math.Sqrt(length)
	weigh(editing, "its file is being edited")
	weigh(min(2.6, 2*signs.use/size), "later turns use it")
	weigh(min(2.6, 2*signs.relevance/size), "it bears on the task")
	weigh(min(1.2, 150*signs.unique/float64(len(p.Result))), "it alone holds some names")
	weigh(2.5*recency(age), "fairly recent")
	if len(p.Result) < 2000 {
		weigh(2, "cutting it would save little")
	}
	// Reading an original costs one more request, however long it is, and a stub saves in step with the length.
	// So a result twice as long needs twice the odds to stay. Source needs less, since the longer it is, the likelier it is quoted.
	if script.Has(command.Read) {
		odds -= max(0, math.Log(size))
	} else {
		odds -= max(0, math.Log(length))
	}
	if odds < 0 {
		reason = "old, with too little sign of use for its size"
	}
	return Score{max(call, sigmoid(odds)), sigmoid(odds), reason}
}

// readsAgain goes by the whole call, since a read tool's script does not say which lines it asks for.
func (l *later) readsAgain(p Pair) bool { return l.calls[withoutID(p.Call)] }

func withoutID(call command.Call) command.Call {
	call.ID = ""
	return call
}

func sigmoid(odds float64) float64 { return 1 / (1 + math.Exp(-odds)) }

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
	for line := range compress.ContentLines(p.Result) {
		l.lines[line] = true
	}
	for _, name := range namesIn(p.Call.Arguments) {
		l.names[name] = max(l.names[name], index)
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
	if script.Has(command.Read) {
		l.room -= len(p.Result)
	}
	for _, file := range script.Files(command.Read) {
		l.read.add(file, index)
	}
	if !readsWholeFiles(script) {
		return
	}
	for _, file := range script.Files(command.Read) {
		l.readWhole.add(file, index)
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
		l.edited.add(file, index)
		if at, _ := l.read.newest(file); at > index {
			l.outdated.add(file, index)
		}
		if match[1] == "Add" || match[1] == "Delete" || strings.EqualFold(p.Call.Name, "write") {
			l.rewritten.add(file, index)
		}
	}
}

// namesIn gives the distinct words of a text that look like names in code.
func namesIn(text string) []string {
	names := slices.DeleteFunc(identifier.FindAllString(strings.NewReplacer(`\n`, " ", `\t`, " ").Replace(text), -1), func(word string) bool {
		return len(word) < 6 || !strings.ContainsAny(word, "_.") && strings.ToLower(word[1:]) == word[1:]
	})
	slices.Sort(names)
	return slices.Compact(names)
}

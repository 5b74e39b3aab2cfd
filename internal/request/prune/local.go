package prune

import (
	"context"
	"math"
	"path"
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
	lines     map[string]bool // of their results
	names     map[string]int  // written in their calls, with the newest pair that did
	commands  map[string]bool
	edited    map[string]int // files, by their base name
	rewritten map[string]bool
	read      map[string]int // files, by their base name, with the newest pair that read them
	// outdated has the files that were edited, and read again after that.
	outdated map[string]bool
	calls    map[command.Call]bool // without their ids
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
		lines: map[string]bool{}, names: map[string]int{}, commands: map[string]bool{}, edited: map[string]int{}, rewritten: map[string]bool{},
		read: map[string]int{}, outdated: map[string]bool{}, calls: map[command.Call]bool{},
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

func (l later) score(p Pair, signs nameSigns, age, pairs int) Score {
	script := p.Action.Script()
	files := script.Files(command.Read)
	// A call that only looks at files changes nothing, so it alone can score low enough to be dropped.
	call := 0.9
	if script.Only(command.Read, command.Search, command.List, command.Diff) {
		call = 0.55
	}
	switch {
	case l.repeats(p.Result):
		return Score{call - 0.4, 0.05, "its lines are in later results"}
	case script.Only(command.Read) && allIn(l.rewritten, files):
		return Score{call - 0.4, 0.1, "the file was rewritten since"}
	case script.Only(command.Read) && (l.readsAgain(p) || allIn(l.outdated, files)):
		return Score{call - 0.4, 0.1, "an old version of a file that was read again"}
	case !script.Has(command.Read) && l.commands[p.Command()]:
		return Score{call - 0.3, 0.15, "it was run again since"}
	case slices.ContainsFunc(files, instructional.MatchString) || strings.Contains(p.Call.Arguments, "ALL_TOOLS"):
		return Score{1, 0.9, "it holds instructions, or the tools' declarations"}
	}

	// Evidence adds up in log-odds. Source is quoted long after it was read; a log seldom is.
	odds := -3.3
	reason := "several small signs of use"
	strongest := 0.5 // the weight that a sign must pass to become the reason
	weigh := func(weight float64, why string) {
		odds += weight
		if weight > strongest {
			reason, strongest = why, weight
		}
	}
	if script.Has(command.Read) {
		odds += 1.4
		reason = "source that may be edited"
	}
	editing := 0.0
	for _, file := range files {
		if at, edited := l.edited[path.Base(file)]; edited {
			editing = max(editing, 1.5*recency(pairs-at))
		}
	}
	// Signs are divided by size, so that a long result needs more of them to be kept.
	size := math.Sqrt(float64(len(p.Result))/4000 + 0.25)
	weigh(editing, "its file is being edited")
	weigh(min(2.6, 2*signs.use/size), "later turns use it")
	weigh(min(2.6, 2*signs.relevance/size), "it bears on the task")
	weigh(min(1.2, 150*signs.unique/float64(len(p.Result))), "it alone holds some names")
	weigh(2.5*recency(age), "fairly recent")
	if len(p.Result) < 2000 {
		weigh(2, "cutting it would save little")
	}
	// Reading an original costs one more request, however long it is. So the longer a result, the more a stub is worth that risk.
	odds -= max(0, math.Log(size))
	if odds < 0 {
		reason = "old, with too little sign of use for its size"
	}
	return Score{max(call, sigmoid(odds)), sigmoid(odds), reason}
}

// allIn reports whether there are files, and a set has the base name of each.
func allIn(set map[string]bool, files []string) bool {
	return len(files) > 0 && !slices.ContainsFunc(files, func(file string) bool { return !set[path.Base(file)] })
}

// readsAgain goes by the whole call, since a read tool's script does not say which lines it asks for.
func (l later) readsAgain(p Pair) bool { return l.calls[withoutID(p.Call)] }

func withoutID(call command.Call) command.Call {
	call.ID = ""
	return call
}

func sigmoid(odds float64) float64 { return 1 / (1 + math.Exp(-odds)) }

// repeats reports whether later results hold at least 95% of a result's text.
func (l later) repeats(result string) bool {
	all, repeated := 0, 0
	for line := range compress.ContentLines(result) {
		all += len(line)
		if l.lines[line] {
			repeated += len(line)
		}
	}
	return all > 0 && repeated*100 >= all*95
}

// note adds a pair to what the earlier ones are scored against.
func (l later) note(p Pair, index int) {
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
	for _, file := range p.Action.Script().Files(command.Read) {
		l.read[path.Base(file)] = max(l.read[path.Base(file)], index)
	}
	if !p.hasSideEffects() {
		return
	}
	for _, match := range editedFile.FindAllStringSubmatch(p.Call.Arguments, -1) {
		file := path.Base(match[2] + match[3])
		l.edited[file] = max(l.edited[file], index)
		l.outdated[file] = l.outdated[file] || l.read[file] > index
		l.rewritten[file] = l.rewritten[file] || match[1] == "Add" || match[1] == "Delete" || strings.EqualFold(p.Call.Name, "write")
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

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
}

var (
	identifier    = regexp.MustCompile(`[A-Za-z_][\w-]*(\.[a-z]{1,4}\b)?`)
	editedFile    = regexp.MustCompile(`\*\*\* (Update|Add|Delete) File: ([^\s\\"]+)|"file_?[pP]ath": ?"([^"]+)"`)
	instructional = regexp.MustCompile(`(?i)(AGENTS|CLAUDE|SKILL|CONTRIBUTING)\.md$|/attachments/`)
)

// Score implements Scorer.
func (Local) Score(_ context.Context, history History, open []bool) ([]Score, error) {
	scores := make([]Score, len(history.Pairs))
	after := later{map[string]bool{}, map[string]int{}, map[string]bool{}, map[string]int{}, map[string]bool{}}
	task := map[string]bool{}
	for _, name := range namesIn(history.Goal) {
		task[name] = true
	}
	// A name that many results hold says little about any of them.
	names, holders := make([][]string, len(history.Pairs)), map[string]int{}
	for i, p := range history.Pairs {
		names[i] = namesIn(p.Result)
		for _, name := range names[i] {
			holders[name]++
		}
	}
	for i, p := range slices.Backward(history.Pairs) {
		if open[i] {
			var use, relevance, unique float64
			for _, name := range names[i] {
				if _, used := after.names[name]; holders[name] == 1 && !used {
					unique++
				}
				if at, used := after.names[name]; used {
					use += recency(len(history.Pairs)-at) / float64(holders[name])
				}
				if task[name] {
					relevance += 1 / float64(holders[name])
				}
			}
			scores[i] = after.score(p, use, relevance, unique, len(history.Pairs)-i, len(history.Pairs))
		}
		after.note(p, i)
	}
	return scores, nil
}

// recency halves every thirty pairs.
func recency(age int) float64 { return math.Exp2(-float64(age) / 30) }

func (l later) score(p Pair, use, relevance, unique float64, age, pairs int) Score {
	script := p.Action.Script()
	files := script.Files(command.Read)
	// Only a look leaves no trace, so only a look may lose its call.
	call := 0.9
	if script.Only(command.Read, command.Search, command.List, command.Diff) {
		call = 0.55
	}
	switch {
	case l.repeats(p.Result):
		return Score{call - 0.4, 0.05, "its lines are in later results"}
	case script.Only(command.Read) && len(files) > 0 && !slices.ContainsFunc(files, func(file string) bool { return !l.rewritten[path.Base(file)] }):
		return Score{call - 0.4, 0.1, "the file was rewritten since"}
	case !script.Has(command.Read) && l.commands[p.Command()]:
		return Score{call - 0.3, 0.15, "it was run again since"}
	case slices.ContainsFunc(files, instructional.MatchString) || strings.Contains(p.Call.Arguments, "ALL_TOOLS"):
		return Score{1, 0.9, "it holds instructions, or the tools' declarations"}
	}

	// Evidence adds up in log-odds. Source is quoted long after it was read; a log seldom is.
	odds, reason, strongest := -2.9, "several small signs of use", 0.5
	weigh := func(weight float64, why string) {
		if odds += weight; weight > strongest {
			reason, strongest = why, weight
		}
	}
	if script.Has(command.Read) {
		odds, reason = odds+2, "source that may be edited"
	}
	editing := 0.0
	for _, file := range files {
		if at, edited := l.edited[path.Base(file)]; edited {
			editing = max(editing, 0.8+recency(pairs-at))
		}
	}
	// By size, so that a long result must do more to keep its place.
	size := math.Sqrt(float64(len(p.Result))/4000 + 0.25)
	weigh(editing, "its file is being edited")
	weigh(min(1.5, use/size), "later turns use it")
	weigh(min(1.5, 2*relevance/size), "it bears on the task")
	weigh(min(1.2, 150*unique/float64(len(p.Result))), "it alone holds some names")
	weigh(2.5*recency(age), "fairly recent")
	if len(p.Result) < 2000 {
		weigh(1.2, "cutting it would save little")
	}
	if odds < 0 {
		reason = "old, with too little sign of use for its size"
	}
	return Score{max(call, sigmoid(odds)), sigmoid(odds), reason}
}

func sigmoid(odds float64) float64 { return 1 / (1 + math.Exp(-odds)) }

func (l later) repeats(result string) bool {
	all, repeated := 0, 0
	for line := range compress.ContentLines(result) {
		if all += len(line); l.lines[line] {
			repeated += len(line)
		}
	}
	return all > 0 && repeated*100 >= all*95
}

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
	if !p.hasSideEffects() || p.failed() {
		return
	}
	for _, match := range editedFile.FindAllStringSubmatch(p.Call.Arguments, -1) {
		file := path.Base(match[2] + match[3])
		l.edited[file] = max(l.edited[file], index)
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

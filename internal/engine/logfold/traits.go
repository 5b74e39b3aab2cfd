package logfold

import (
	"strings"

	"everestagi.com/everest/internal/engine/check"
)

// traits tell a shape that is a log's routine from one that is the rows of an answer.
type traits struct {
	words     int // that all the lines have
	freeWords int // columns of words that differ
	names     int // columns of names, words included, that differ
	figures   int // columns of numbers that differ
	durations int // those of the figures that are times taken
	// opensWithOption is set for lines such as a firewall's "-A INPUT …".
	opensWithOption bool
	// overLimit is set if the lines come to more than agents let through.
	overLimit bool
	// freeText is set if a column differs in a script with no spaces. A state could hide anywhere inside it.
	freeText bool
	// stamped is set if the lines start with a time, or have a logger's level.
	stamped bool
	// narrates is set if a verb comes before anything that differs, as in "Compiling serde".
	narrates bool
	// plans is set if the lines say what would be done.
	plans bool
	// labelled is set if all the lines have one name, as in "duration_ms: 12".
	labelled    bool
	tabular     bool
	overwritten bool
	identical   bool
}

func (l *Log) traitsOf(p part) traits {
	first := p.rows[0]
	text := l.textOf(first)
	middle := p.rows[len(p.rows)/2]
	t := traits{
		stamped:         l.rows[first].signals&saysLevel != 0,
		tabular:         l.rows[first].aligned || l.rows[middle].aligned || strings.Count(text, ",") > strings.Count(text, " ")+1,
		overwritten:     l.lines[first].Overwritten() || l.lines[middle].Overwritten(),
		identical:       true,
		opensWithOption: len(text) > 1 && text[0] == '-' && classOf[text[1]] == letters,
		overLimit:       len(text)*len(p.rows) > check.AgentLimit,
	}
	t.stamped = t.stamped || l.runsOnInTime(p.rows)
	for index, f := range l.fieldsOf(first) {
		t.identical = t.identical && p.columns[index] == constant
		switch {
		case p.columns[index] == constant && f.class == unspaced:
			t.words += 2
		case p.columns[index] == constant && f.isWord():
			word := text[f.start:f.end]
			t.words++
			t.plans = t.plans || strings.EqualFold(word, "would")
			t.narrates = t.narrates || t.names+t.figures == 0 && len(word) > 4 && (strings.HasSuffix(word, "ing") || strings.HasSuffix(word, "ed"))
		case p.columns[index] == constant:
			t.labelled = t.labelled || f.class&letters != 0
		case f.class&clock != 0, countsSteps(l.valueAt(first, index), l.valueAt(middle, index)):
		case isDigit(text[f.start]):
			t.figures++
			if isTime(f, text) {
				t.durations++
			}
		case p.columns[index] == free:
			t.names++
			t.freeText = t.freeText || f.class == unspaced
			if f.isWord() && l.fieldAt(middle, index).isWord() {
				t.freeWords++
			}
		}
	}
	return t
}

// countsSteps recognises a counter such as "3/600" by two of its values. It tells how far the work is, and is no figure of a report.
func countsSteps(early, later string) bool {
	step, total, isRatio := strings.Cut(early, "/")
	laterStep, laterTotal, _ := strings.Cut(later, "/")
	return isRatio && isDigit(early[0]) && total == laterTotal && len(total) > 1 && len(step) < len(laterStep)
}

// runsOnInTime reports whether some lines start with times in the order in which a logger writes them. A listing's are in any order.
func (l *Log) runsOnInTime(rows []int32) bool {
	// A log may pass midnight, and its threads may write a little out of turn.
	const samples, maxStepsBack = 24, 3
	stepsBack := 0
	last := ""
	for _, row := range rows[:min(samples, len(rows))] {
		stamp, found := stampOf(l.textOf(row), l.fieldsOf(row))
		if !found {
			return false
		}
		time := l.textOf(row)[stamp.start:stamp.end]
		if time < last {
			stepsBack++
		}
		last = time
	}
	return stepsBack <= maxStepsBack
}

// repeats is false for sentences that only have their length in common.
func (t traits) repeats() bool { return !t.freeText && t.freeWords <= max(2, t.words) }

func (t traits) foldsIn(nature Nature) bool {
	if !t.repeats() || t.plans {
		return false
	}
	switch nature {
	case KnownLog:
		return t.identical || t.overwritten || !t.isTableOfFigures()
	case Unknown:
		return t.foldsWhateverTheCommand()
	}
	return false
}

func (t traits) isTableOfFigures() bool {
	mostlyFigures := !t.labelled && t.words+t.names == 0 || t.figures > t.words && t.names > 0
	return t.figures > 0 && !t.narrates && !t.stamped && (t.tabular || mostlyFigures)
}

// foldsWhateverTheCommand keeps lines that may be either a log or a report, as long as an agent would let them through.
func (t traits) foldsWhateverTheCommand() bool {
	sums := t.figures - t.durations
	isLogged := t.stamped && t.words >= 2 || t.overwritten && t.words > 0 && t.names == 0
	switch {
	case t.narrates:
		return true
	case isLogged:
		tiesNameToSum := t.names > 0 && sums > 0
		return !tiesNameToSum || t.overLimit
	case t.words < 3 || t.tabular:
		return false
	case t.names > 0 && t.names+t.figures > 1:
		return false // a sentence that ties one thing to another is a row of a report
	}
	mayBeRow := sums > 1 || t.opensWithOption
	return !mayBeRow || t.overLimit
}

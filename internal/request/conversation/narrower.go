package conversation

import (
	"path"
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/command"
)

// NarrowsGap finds a result of the previous turn that left lines out, and of which the next result's call asks for a part.
// Without the gap, the agent would not have had to ask. After an edit it wants something new, so that does not count.
func (c *Conversation) NarrowsGap(next *Result) (kind string, found bool) {
	for position, earlier := range slices.Backward(c.Results) {
		if earlier.Turn < next.Turn-1 || earlier.edits() {
			break
		}
		if earlier.Turn == next.Turn || earlier.Decision == nil || !earlier.Decision.NamesOriginal() {
			continue
		}
		action := c.ActionOf(next)
		if action.Continues() || next.edits() {
			break
		}
		wide := c.ActionAt(position).Script()
		if wide.Text == "" { // a hook knows only the decision
			wide = command.Parse(earlier.Decision.Command)
		}
		if narrow := action.Script(); narrowsFile(wide, narrow) || narrowsCommand(wide, narrow) {
			return earlier.Decision.Kind, true
		}
	}
	return "", false
}

// narrowsFile reports whether a script does nothing but print parts of files that the wide one printed, as "grep ERROR x.log" after "cat x.log".
func narrowsFile(wide, narrow command.Script) bool {
	isPart := func(step command.Step) bool {
		return slices.ContainsFunc(wide.Steps, func(whole command.Step) bool { return isPartOf(step, whole) })
	}
	return narrow.Only(command.Read, command.Data, command.Search) &&
		!slices.ContainsFunc(narrow.Steps, func(step command.Step) bool { return step.Kind != command.Echo && !isPart(step) })
}

func isPartOf(part, whole command.Step) bool {
	// After a range of lines, the next range is no part of it.
	isWholeFile := (whole.Kind == command.Read || whole.Kind == command.Data) && whole.MaxLines == 0 && len(whole.Patterns) == 0
	if !isWholeFile || len(part.Files) == 0 {
		return false
	}
	for _, file := range part.Files {
		if !slices.ContainsFunc(whole.Files, func(other string) bool { return path.Clean(other) == path.Clean(file) }) {
			return false
		}
	}
	return len(part.Patterns) > 0 || part.MaxLines > 0
}

// narrowsCommand reports whether a script runs the wide one's command again with further operands or a filter,
// as "pytest tests/test_tax.py" after "pytest", and "make check | grep tax" after "make check".
func narrowsCommand(wide, narrow command.Script) bool {
	if !wide.Has(command.Run) && !wide.Has(command.Diff) && !wide.Has(command.Fetch) || wide.Polls || narrow.Polls {
		return false
	}
	before, after := working(wide), working(narrow)
	if len(before) == 0 || len(after) == 0 || before[0].Name() != after[0].Name() {
		return false
	}
	wideOperands, narrowOperands := operands(before[0]), operands(after[0])
	if slices.ContainsFunc(wideOperands, func(word string) bool { return !slices.Contains(narrowOperands, word) }) {
		return false
	}
	// One step is one pipeline, so further programs in it are filters.
	isFiltered := len(narrow.Steps) == 1 && len(after) > 1 && !slices.EqualFunc(before[1:], after[1:], slices.Equal)
	return isFiltered || len(narrowOperands) > len(wideOperands) && len(narrow.Steps) <= len(wide.Steps)
}

func working(script command.Script) (invocations []command.Invocation) {
	for _, invocation := range command.Invocations(script.Text) {
		if !invocation.IsIncidental() {
			invocations = append(invocations, invocation.Unwrapped())
		}
	}
	return invocations
}

func operands(invocation command.Invocation) []string {
	return slices.DeleteFunc(slices.Clone(invocation[1:]), func(word string) bool { return strings.HasPrefix(word, "-") })
}

// Package command works out what a shell command prints: source that the agent
// may edit, search hits, a listing or a log. It never runs or changes one.
package command

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Kind is the sort of text that one step of a command prints.
type Kind uint8

// The kinds of step.
const (
	Run    Kind = iota // a program's own output
	Read               // a file that may be edited
	Data               // a log, a table or generated bulk, read from a file
	Search             // lines that match a pattern
	Diff               // changes or history
	List               // names of files
	Fetch              // a page from the web
	Echo               // text that the command itself spells out
)

// A Step is one pipeline that prints something.
type Step struct {
	Kind  Kind
	Files []string
	// Stem is the command up to its first option, such as "gh pr view 12". It is empty where that would not tell what is printed.
	Stem string
	// Patterns are what a search or a filter looks for.
	Patterns []string
	// Builds is set for a compiler, a test runner or the like, which prints no source of its own accord.
	Builds bool
	// PrintsLog is set if it prints a log file, or its start or end.
	PrintsLog bool
	// Repeats is set if it prints how things stand, round after round.
	Repeats bool
	// Selects is set if a filter, a range or a sort has chosen its lines.
	Selects bool
	// Numbered is set if the step puts a file's own line numbers before its lines.
	Numbered bool
	// MaxLines bounds the lines printed; 0 when no bound is known.
	MaxLines int
}

// A Script is what is known about the command, or commands, behind one output.
// The zero Script is a command that cannot be told.
type Script struct {
	Text  string // without its directive
	Steps []Step
	// InShell is set for a shell's command, as against a tool such as an agent's own reader.
	InShell bool
	// Unordered is set when the steps may not print in their order.
	Unordered bool
	// Polls is set when the command waits for something else to change.
	Polls bool

	Question string // from "# compress: QUESTION"
	Raw      bool   // from "# compress: raw"
}

const (
	directive   = "# compress:"
	maxQuestion = 1000
)

// Parse reads one shell command.
func Parse(text string) Script {
	script := Script{Text: text, InShell: true}
	first, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if value, ok := strings.CutPrefix(first, directive); ok && !repeatsDirective(rest) && script.Obey(value) {
		script.Text = rest
	}
	script.Steps = script.parseSteps(script.Text, 0)
	return script
}

// Obey takes what follows "compress:" in a directive. It reports false if that is empty or too long.
func (s *Script) Obey(value string) bool {
	value = strings.TrimSpace(value)
	switch strings.ToLower(value) {
	case "raw", "verbatim", "uncompressed", "full output":
		s.Raw = true
		return true
	}
	if value == "" || utf8.RuneCountInString(value) > maxQuestion {
		return false
	}
	s.Question = value
	return true
}

func repeatsDirective(rest string) bool {
	for line := range strings.Lines(rest) {
		if strings.HasPrefix(strings.TrimSpace(line), directive) {
			return true
		}
	}
	return false
}

// Merge describes an output that any of the scripts may have printed.
func Merge(scripts ...Script) Script {
	if len(scripts) == 1 {
		return scripts[0]
	}
	merged := Script{Unordered: true}
	var texts, questions []string
	for _, script := range scripts {
		texts = append(texts, script.Text)
		merged.Steps = append(merged.Steps, script.Steps...)
		merged.InShell = merged.InShell || script.InShell
		merged.Polls = merged.Polls || script.Polls
		merged.Raw = merged.Raw || script.Raw
		if script.Question != "" {
			questions = append(questions, script.Question)
		}
	}
	// One command's question must not open another's read to shortening.
	if len(questions) == len(scripts) {
		merged.Question = strings.Join(questions, " ")
	}
	merged.Text = strings.Join(texts, "\n")
	return merged
}

// Has reports whether any step is of the kind.
func (s Script) Has(kind Kind) bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return step.Kind == kind })
}

// Only reports whether the script has such a step, and nothing else but echoes.
func (s Script) Only(kinds ...Kind) bool {
	found := false
	for _, step := range s.Steps {
		if slices.Contains(kinds, step.Kind) {
			found = true
		} else if step.Kind != Echo {
			return false
		}
	}
	return found
}

// PrintsOnlyLogs reports whether there is a step that prints a log file, and nothing else but echoes.
func (s Script) PrintsOnlyLogs() bool {
	return s.Only(Data, Run) && !slices.ContainsFunc(s.Steps, func(step Step) bool { return step.Kind != Echo && !step.PrintsLog })
}

// Rounds reports whether there is a step that repeats, and nothing else but echoes.
func (s Script) Rounds() bool {
	repeats := func(step Step) bool { return step.Repeats }
	printsOnce := func(step Step) bool { return !step.Repeats && step.Kind != Echo }
	return slices.ContainsFunc(s.Steps, repeats) && !slices.ContainsFunc(s.Steps, printsOnce)
}

// Selects reports whether the command has chosen the very lines that some step prints.
func (s Script) Selects() bool {
	return s.Only(Read, Search, Diff, List) || slices.ContainsFunc(s.Steps, func(step Step) bool { return step.Selects })
}

// Numbers reports whether any step numbers the lines of a file that it reads.
func (s Script) Numbers() bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return step.Numbered && (step.Kind == Read || step.Kind == Data) })
}

// PrintsNoSource reports whether every step is known to print something else.
func (s Script) PrintsNoSource() bool {
	return len(s.Steps) > 0 && !slices.ContainsFunc(s.Steps, func(step Step) bool {
		// A part of a lock file is read with care; the whole of it is bulk.
		return !step.Builds && step.Kind != List && (step.Kind != Data || step.MaxLines > 0 || len(step.Patterns) > 0)
	})
}

// Files lists the files that steps of the kind name.
func (s Script) Files(kind Kind) []string {
	var files []string
	for _, step := range s.Steps {
		if step.Kind == kind {
			files = append(files, step.Files...)
		}
	}
	return files
}

// Extent says which of an output's lines steps of the given kinds may have
// printed: at most the first head and the last tail.
func (s Script) Extent(lines int, kinds ...Kind) (head, tail int) {
	steps := s.Steps
	wanted := func(step Step) bool { return slices.Contains(kinds, step.Kind) }
	if !slices.ContainsFunc(steps, wanted) {
		return 0, 0
	}
	if s.Unordered {
		return lines, 0
	}
	// The agent's warnings, and messages of the shell, may push a step along.
	const slack = 6
	for sum := slack; len(steps) > 0 && steps[0].MaxLines > 0; steps = steps[1:] {
		sum += steps[0].MaxLines
		if wanted(steps[0]) {
			head = sum
		}
	}
	for sum := slack; len(steps) > 0 && steps[len(steps)-1].MaxLines > 0; steps = steps[:len(steps)-1] {
		sum += steps[len(steps)-1].MaxLines
		if wanted(steps[len(steps)-1]) {
			tail = sum
		}
	}
	if head+tail >= lines || slices.ContainsFunc(steps, wanted) {
		return lines, 0
	}
	return head, tail
}

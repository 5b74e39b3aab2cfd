package compress

import (
	"regexp"
	"strings"
)

// These words only ever add a line to what is kept.
var failureWords = map[string]verdict{}

func init() {
	for word := range setOf("error errors err fail fails failed failure failures failing fatal panic panicked exception traceback " +
		"abort aborted killed crash crashed segfault segmentation critical severe assertion") {
		failureWords[word] = verdictFailure
	}
	for word := range setOf("assert expected unexpected cannot unable denied refused rejected invalid missing undefined timeout timed conflict nan not") {
		failureWords[word] = verdictTrouble
	}
}

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

func wordVerdict(word string) verdict {
	var lower [12]byte
	if namesException(word) {
		return verdictFailure
	} else if len(word) > len(lower) || len(word) < 3 {
		return verdictNone
	}
	for i := range len(word) {
		lower[i] = word[i] | 0x20
	}
	return failureWords[string(lower[:len(word)])]
}

var failureMarks = setOf("✗ ✘ ✕ ✖ × ❌ ●")

func mentionsFailure(text string) bool {
	verdict := judge(text)
	return verdict == verdictFailure || verdict == verdictTrouble
}

// A verdict is what a line says of itself.
type verdict uint8

const (
	verdictNone    verdict = iota
	verdictPass            // one test that passed, or started
	verdictSkip            // one that was skipped
	verdictTrouble         // may be a failure
	verdictSummary         // a tool's own count of outcomes
	verdictFailure
)

var outcomeWords = setOf("passed passing failed failing failures errors warnings problems skipped pending tests examples")

// countsNone reports whether a word is followed by a zero, as in "Failures: 0".
func countsNone(rest string) bool {
	number := strings.TrimLeft(rest[:min(len(rest), 5)], ":= ")
	return rest != "" && rest[0] != ' ' && strings.HasPrefix(number, "0") && (len(number) == 1 || number[1] == ',' || number[1] == ' ' || number[1] == ')')
}

// judge reads a line's marks. A pass mark beats a failure word, which is then part of a test's name.
func judge(text string) verdict {
	var passed, skipped, failed, troubled, shouted, counted bool
	var previous string
	position := 0 // words so far, outside brackets: runners put tags in front
	depth := 0
	for kind, start, end := nextToken(text, 0); kind != tokenEnd && start < 1000; kind, start, end = nextToken(text, end) {
		token, rest := text[start:end], text[end:]
		switch {
		case token == "[":
			passed = passed || position == 0 && strings.HasPrefix(rest, "+] ")
			depth++
		case token == "]":
			depth = max(0, depth-1)
		case kind == tokenMark:
			shouted = shouted || len(token) > 1 && failureMarks[token]
			passed = passed || position <= 4 && !failed && (token == "✓" || token == "✔" || token == "√")
		case kind == tokenWord:
			switch token {
			case "FAIL", "FAILED", "ERROR", "FAILURE":
				shouted = shouted || !passed || previous == "..."
			case "ok":
				shouted = shouted || previous == "not"
				passed = passed || previous == "..." || strings.HasSuffix(text[:start], "... ") ||
					position <= 4 && !failed && len(rest) > 2 && rest[0] == ' ' && (isDigit(rest[1]) || rest[1] == '-') && !strings.Contains(rest, " # ")
			case "OK":
				passed = passed || (previous == ":" || previous == "...") && strings.HasSuffix(text[:start], "  ") && (rest == "" || strings.HasPrefix(rest, " ("))
			case "SKIP", "SKIPPED":
				skipped = skipped || position == 0
			case "Subtest":
				passed = passed || previous == "#"
			case "pass", "skip":
				marked := previous == "(" && strings.HasPrefix(rest, ") ") && !failed
				passed, skipped = passed || marked && token == "pass", skipped || marked
			case "PASSED":
				passed = true
			case "PASS", "RUN", "PAUSE", "CONT":
				passed = passed || previous == "---" || previous == "=" || token == "PASS" && position == 0 && strings.HasPrefix(rest, " [")
			case "Passed":
				passed = passed || position == 0 && strings.HasSuffix(rest, "s]")
			}
			afterNumber := previous != "" && leadingDigits(previous) == len(previous)
			counted = counted || afterNumber && outcomeWords[token]
			if previous != "0" && !countsNone(rest) {
				said := wordVerdict(token)
				failed, troubled = failed || said == verdictFailure, troubled || said == verdictTrouble
			}
			if depth == 0 {
				position++
			}
		}
		previous = token
	}
	switch {
	case passed && !shouted:
		return verdictPass
	case skipped && !shouted:
		return verdictSkip
	case shouted || failed:
		return verdictFailure
	case counted:
		return verdictSummary
	case troubled:
		return verdictTrouble
	}
	return verdictNone
}

var announcement = regexp.MustCompile(`\b(FAIL|FAILED|FAILURES?|ERRORS?|Traceback)\b|(?i:(error|failure|fatal|exception|panic)s?\]?:|[1-9]\d* (failed|failures?|errors?)\b)`)

// announcesFailure tells the report of a failure from a line that merely has such a word.
func announcesFailure(text string) bool { return announcement.MatchString(text[:min(len(text), 300)]) }

// ReportsFailure reports whether any line of an output announces a failure.
func ReportsFailure(text string) bool {
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "[everest") && judge(line) == verdictFailure && announcesFailure(line) {
			return true
		}
	}
	return false
}

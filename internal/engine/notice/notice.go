// Package notice holds every word that Everest itself says to the model. The checker
// calls it with facts that it has proved, so a pass never writes a note of its own.
package notice

import (
	"fmt"
	"regexp"
	"strings"
)

// Opening starts each note that must be understood with nothing else in sight.
const Opening = "[everest: "

// Original is the first line of a result with a gap. The file holds what the agent sent,
// so where the agent had already cut the output, the file is not complete either.
func Original(path string, truncated bool) string {
	if truncated {
		return Opening + "A-B: lines left out of the original, which the agent had already cut, " + path + "]"
	}
	return Opening + "A-B: lines left out of the original, " + path + "]"
}

// Reformatted is the first line of a result with no gap, where the agent will not keep the original itself.
func Reformatted(path string) string { return reformattedOpening + path + "]" }

const reformattedOpening = Opening + "reformatted from the original, "

var originalPath = regexp.MustCompile(`^[^\n]*?/ctx/([0-9a-f]{12})\]`)

// NamedOriginals lists the ids that Everest's notices in a text name. Anyone can
// print such a line, so a caller trusts only ids that are in its store.
func NamedOriginals(text string) (ids []string) {
	const maxIDs, maxLength = 8, 1200
	// The search goes from the path back to the opening, since a text may hold any number of openings.
	for from := 0; len(ids) < maxIDs; {
		at := strings.Index(text[from:], "/ctx/")
		if at < 0 {
			break
		}
		at += from
		before := text[max(from, at-maxLength):at]
		from = at + len("/ctx/")
		opening := strings.LastIndex(before, Opening)
		if opening < 0 {
			continue
		}
		start := at - len(before) + opening
		if match := originalPath.FindStringSubmatch(text[start:min(len(text), from+13)]); match != nil {
			ids = append(ids, match[1])
		}
	}
	return ids
}

// Trim takes off the lines that Everest puts at the top of a result, before the agent's own header.
func Trim(text string) string {
	for strings.HasPrefix(text, Opening+"A-B: ") || strings.HasPrefix(text, numberingOpening) || strings.HasPrefix(text, reformattedOpening) {
		_, text, _ = strings.Cut(text, "\n")
	}
	return text
}

// PollHint ends the first poll of a conversation that brings nothing.
const PollHint = Opening + "nothing new, and each poll costs a request. " +
	"If you only need it to end, poll once with yield_time_ms: 300000. That returns as soon as it ends.]"

// ExitCode ends a result with a gap whose text does not state its own.
func ExitCode(code int) string { return fmt.Sprintf("[exit code %d]", code) }

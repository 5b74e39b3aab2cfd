package unwrap

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/engine/dialect"
)

// Threshold is the length, in characters, of the shortest text that may be changed.
const Threshold = 2048

// Eligible reports whether a text is long enough to be changed.
func Eligible(text string) bool {
	return len(text) >= Threshold && (len(text) >= utf8.UTFMax*Threshold || utf8.RuneCountInString(text) >= Threshold) &&
		!dataURL.MatchString(text[:100])
}

var dataURL = regexp.MustCompile(`^data:[\w.+/-]*[;,]`)

// Result splits the text parts of a tool result into sections. Joined, they are
// the decoded text, whose line numbers stored decisions refer to.
func Result(action Action, parts []string) []compress.Section {
	u := unwrapper{action: action, whole: action.Script()}
	wrapped := 0
	for _, part := range parts {
		wrapped += strings.Count(part, `"output":"`)
		u.truncated = u.truncated || dialect.HasTruncationMark(part)
	}
	u.inOrder = action.InOrder && !u.truncated && wrapped == len(action.Sources)
	// Bounds on a read hold for the output as a whole, not for each of its parts.
	if len(parts) > 2 {
		u.whole.Unordered = true
	}
	for u.part = range parts {
		text := parts[u.part]
		framing := len(dialect.ResultHeader(text))
		u.frame(text[:framing])
		u.output(text[framing:], u.whole, 0)
	}
	return u.sections
}

type unwrapper struct {
	action    Action
	whole     command.Script
	truncated bool
	inOrder   bool // the nth "output" field belongs to the nth source
	outputs   int  // the fields of that name so far
	part      int
	sections  []compress.Section
}

func (u *unwrapper) frame(text string) {
	if text != "" {
		u.sections = append(u.sections, compress.Section{Part: u.part, Text: text, Frame: true})
	}
}

const (
	// A decoded string stands between these, on lines of its own.
	openString, closeString = `"""` + "\n", `"""`
	maxLevels               = 4 // of JSON inside a string inside JSON
)

// output adds a command's output, with each long string that it holds decoded.
func (u *unwrapper) output(text string, script command.Script, level int) {
	if !Eligible(text) {
		if level == 0 {
			u.outputs += strings.Count(text, `"output":"`)
		}
		u.frame(text)
		return
	}
	warning := len(dialect.TruncationWarning(text))
	u.frame(text[:warning])
	text = text[warning:]

	// JSON in a file that was read is the file's own, and stays as it is.
	mayBeWrapped := level == 0 && (!u.action.Bare || isOldShellResult(text))
	var fields []field
	if level < maxLevels && (mayBeWrapped || !script.Has(command.Read)) {
		fields = findFields(text, !mayBeWrapped)
	}
	from := 0
	for _, f := range fields {
		inner := script
		if level == 0 && f.name == "output" {
			if u.inOrder && u.outputs < len(u.action.Sources) {
				inner = u.action.Sources[u.outputs].Script
			}
			u.outputs++
		}
		value := f.decode(text)
		if !Eligible(value) || len(value) == f.end-f.start {
			continue
		}
		inner.Unordered = inner.Unordered || u.truncated
		u.around(text[from:f.start-1]+openString, script, from > 0, true)
		u.output(value, inner, level+1)
		from = min(f.end+1, len(text))
	}
	if from == 0 {
		u.sections = append(u.sections, compress.Section{Part: u.part, Text: text, Script: script})
	} else {
		u.around(text[from:], script, true, false)
	}
}

// around adds the JSON beside a decoded string. Where there is much of it, it is
// output in its own right, but for the lines that touch a string.
func (u *unwrapper) around(text string, script command.Script, closes, opens bool) {
	if closes {
		text = closeString + text
	}
	from, to := 0, len(text)
	if closes {
		from = strings.IndexByte(text, '\n') + 1
	}
	if opens {
		to = strings.LastIndexByte(text[:to-1], '\n') + 1
	}
	if closes && from == 0 || to-from < Threshold/4 {
		u.frame(text)
		return
	}
	script.Unordered = true
	u.frame(text[:from])
	u.sections = append(u.sections, compress.Section{Part: u.part, Text: text[from:to], Script: script})
	u.frame(text[to:])
}

// isOldShellResult recognises the JSON that early versions' "shell" tool returns.
func isOldShellResult(text string) bool {
	return strings.HasPrefix(text, `{"output":"`) && strings.Contains(text[len(text)-100:], `"metadata":{"exit_code":`)
}

// Outputs gives the sections that are not the agent's wrapping.
func Outputs(sections []compress.Section) []compress.Section {
	return slices.DeleteFunc(slices.Clone(sections), func(s compress.Section) bool { return s.Frame })
}

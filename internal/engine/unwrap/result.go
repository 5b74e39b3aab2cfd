package unwrap

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/engine/dialect"
)

// Threshold is the length, in characters, of the shortest text that is worth a hook's or a model's time.
// A shorter string in JSON is decoded only if it is a command's output.
const Threshold = 2048

// Eligible reports whether a text reaches Threshold.
func Eligible(text string) bool {
	return len(text) >= Threshold && (len(text) >= utf8.UTFMax*Threshold || utf8.RuneCountInString(text) >= Threshold) &&
		!isDataURL(text)
}

// MayChange reports whether the engine could find anything to save in a text. It spares the shortest results a stored decision.
func MayChange(text string) bool {
	const minBytes = 200
	return len(text) >= minBytes || dialect.ResultHeader(text) != "" || dialect.IsWrapped(text) || isReceipt(text)
}

func isReceipt(text string) bool {
	line, _ := dialect.Receipt(text)
	return line != ""
}

func isDataURL(text string) bool {
	return strings.HasPrefix(text, "data:") && dataURL.MatchString(text[:min(len(text), 100)])
}

var dataURL = regexp.MustCompile(`^data:[\w.+/-]*[;,]`)

// Result splits the text parts of a tool result into sections. Joined, they are
// the decoded text, whose line numbers stored decisions refer to.
func Result(action Action, parts []string) []compress.Section {
	return unwrapper{action: action, decodesShort: true}.result(parts)
}

// FirstFormat is Result as the first release did it, which left short strings escaped.
// The line numbers in that release's decisions refer to it.
func FirstFormat(action Action, parts []string) []compress.Section {
	return unwrapper{action: action}.result(parts)
}

func (u unwrapper) result(parts []string) []compress.Section {
	action := u.action
	u.whole = action.Script()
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
		framing := len(dialect.Echo(text))
		framing += len(dialect.ResultHeader(text[framing:]))
		if receipt, _ := dialect.Receipt(text); receipt != "" && !u.whole.InShell {
			framing = min(len(text), len(receipt)+1)
		}
		footer := len(text) - len(dialect.ResultFooter(text[framing:]))
		u.frame(text[:framing])
		u.output(text[framing:footer], u.whole, 0)
		u.frame(text[footer:])
	}
	return u.sections
}

type unwrapper struct {
	action       Action
	decodesShort bool
	whole        command.Script
	truncated    bool
	inOrder      bool // the nth "output" field belongs to the nth source
	outputs      int  // the fields of that name so far
	part         int
	sections     []compress.Section
}

func (u *unwrapper) frame(text string) {
	if text != "" {
		u.sections = append(u.sections, compress.Section{Part: u.part, Text: text, Frame: true})
	}
}

// maxLevels bounds JSON inside a string inside JSON.
const maxLevels = 4

// output adds a command's output, with each long string that it holds decoded.
func (u *unwrapper) output(text string, script command.Script, level int) {
	isLong := Eligible(text)
	if !isLong && !u.decodesShort || isDataURL(text) {
		if level == 0 {
			u.outputs += strings.Count(text, `"output":"`)
		}
		u.frame(text)
		return
	}
	// A script may print the wrapper without the output, and then the output as it is.
	if u.decodesShort && dialect.IsWrapped(text) {
		if status, rest, found := strings.Cut(text, "}\n"); found && !strings.Contains(status, `"output":`) {
			u.frame(status + "}\n")
			text = rest
		}
	}
	warning := len(dialect.TruncationWarning(text))
	u.frame(text[:warning])
	text = text[warning:]

	// JSON in a file that was read is the file's own, and stays as it is.
	mayBeWrapped := level == 0 && (!u.action.Bare || isOldShellResult(text) || u.decodesShort && u.action.Continues() && dialect.IsWrapped(text))
	var fields []field
	if level < maxLevels && (mayBeWrapped || isLong && !script.Has(command.Read)) {
		fields = findFields(text, !mayBeWrapped || u.decodesShort && !script.Has(command.Read))
	}
	from := 0
	for _, f := range fields {
		inner := script
		isOutput := level == 0 && f.name == "output"
		if isOutput {
			if u.inOrder && u.outputs < len(u.action.Sources) {
				inner = u.action.Sources[u.outputs].Script
			}
			u.outputs++
		}
		value := f.decode(text)
		// Fewer escapes cost less than the quotes that would take their place.
		const minEscapes = 8
		escapes := f.end - f.start - len(value)
		worthDecoding := Eligible(value) && escapes > 0 || u.decodesShort && isOutput && mayBeWrapped && escapes >= minEscapes
		if !worthDecoding {
			continue
		}
		inner.Unordered = inner.Unordered || u.truncated
		u.around(text[from:f.start-1]+check.OpenString, script, from > 0, true)
		u.sections[len(u.sections)-1].Encoded = f.end - f.start
		u.output(value, inner, level+1)
		from = min(f.end+1, len(text))
	}
	switch {
	case from > 0:
		u.around(text[from:], script, true, false)
	case mayBeWrapped && !isLong && dialect.IsWrapped(text):
		u.frame(text)
	case text != "":
		u.sections = append(u.sections, compress.Section{Part: u.part, Text: text, Script: script})
	}
}

// around adds the JSON beside a decoded string. Where there is much of it, it is
// output in its own right, but for the lines that touch a string.
func (u *unwrapper) around(text string, script command.Script, closes, opens bool) {
	if closes {
		text = check.CloseString + text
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
	return strings.HasPrefix(text, `{"output":"`) && strings.Contains(text[max(0, len(text)-100):], `"metadata":{"exit_code":`)
}

// Outputs gives the sections that are not the agent's wrapping.
func Outputs(sections []compress.Section) []compress.Section {
	return slices.DeleteFunc(slices.Clone(sections), func(s compress.Section) bool { return s.Frame })
}

package prune

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/engine/notice"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/text/brief"
	"everestagi.com/everest/internal/text/jsonspan"
)

const (
	stubOpening = "[everest: pruned"
	// stubOverhead is roughly what a stub adds to the head of its text.
	stubOverhead = 140
	// A result is told by its call, but a call by nothing but its own start.
	bodyHeadChars = 100
)

// SavedByStub gives roughly how many bytes less a stub has than a text.
func SavedByStub(text string, settings config.History) int {
	return max(0, len(text)-settings.TruncateHeadChars-stubOverhead)
}

func (p Pair) savedByStub(settings config.History) int { return SavedByStub(p.Result, settings) }

// Stub stands for a result: how it ended, where the original is, and how the output starts.
// It takes the texts that the agent sent.
func (p Pair) Stub(texts []string, originalPath string, headChars int) string {
	var ending string
	switch code := p.exitStatus(); {
	case p.Action.Script().Only(command.Read) && len(p.Action.Script().Files(command.Read)) > 0 && !p.failed():
		ending = "read the file anew; " // the original may be outdated, and may have the tool's line numbers in it
	case code != "":
		ending = "exited with " + code + "; "
	case p.isRunning():
		ending = "was still running; "
	case p.failed():
		ending = "reported a failure; "
	}
	// The agent's wrapping would fill most of the head.
	stub := StubOf(compress.Original(unwrap.Outputs(unwrap.Result(p.Action, texts))), ending, originalPath, headChars)
	if notice.ExplainsNumbering(p.Result) { // later results lean on that
		stub += "\n" + notice.Numbering(nil)
	}
	return stub
}

// StubOf stands for any text. It is brief, since a history may hold hundreds.
func StubOf(text, ending, originalPath string, headChars int) string {
	lines := brief.Counted(strings.Count(strings.TrimSuffix(text, "\n"), "\n")+1, "line")
	stub := fmt.Sprintf("%s as stale; %s%s in the original, %s]", stubOpening, ending, lines, originalPath)
	if headChars == 0 {
		return stub
	}
	return stub + "\n" + head(text, headChars)
}

func head(text string, characters int) string {
	if first := brief.First(text, characters); len(first) < len(text) {
		return first + "…"
	}
	return text
}

// StubParts gives count text parts: the stub, and then a filler for each other part, since APIs refuse an empty one.
func StubParts(stub string, count int) []string {
	parts := []string{stub}
	for len(parts) < count {
		parts = append(parts, "[pruned]")
	}
	return parts
}

// IsStub reports whether a result has been pruned before.
func IsStub(result string) bool { return strings.HasPrefix(result, stubOpening) }

// HasStub reports whether a call's arguments have been.
func HasStub(arguments string) bool { return strings.Contains(arguments, `"`+stubOpening) }

// bodies gives the long texts among a call's arguments, such as a file's content or a script.
// What an edit put in is its record, and a plan is what the user agreed to, so those stay.
func (p Pair) bodies(settings config.History) (bodies []gjson.Result) {
	if p.givesInstructions() || len(p.Call.Arguments) < stubOverhead {
		return nil
	}
	for name, value := range gjson.Parse(p.Call.Arguments).ForEach {
		if name.Str != "new_string" && SavedByStub(value.Str, settings) > stubOverhead+bodyHeadChars && !IsStub(value.Str) {
			bodies = append(bodies, value)
		}
	}
	return bodies
}

func (p Pair) savedByBodyStubs(settings config.History) (bytes int) {
	for _, body := range p.bodies(settings) {
		bytes += SavedByStub(body.Str, settings)
	}
	return bytes
}

// WithBodyStubs gives the call's arguments with a stub for each body. It calls save with each, for the path of its original.
func (p Pair) WithBodyStubs(settings config.History, save func(body string) (path string, err error)) (string, error) {
	var edits []jsonspan.Edit
	for _, body := range p.bodies(settings) {
		path, err := save(body.Str)
		if err != nil {
			return "", err
		}
		stub := StubOf(body.Str, "", path, max(settings.TruncateHeadChars, bodyHeadChars))
		edits = append(edits, jsonspan.Edit{Span: jsonspan.Span{Start: body.Index, End: body.Index + len(body.Raw)}, Value: jsonspan.Quote(stub)})
	}
	return string(jsonspan.Splice([]byte(p.Call.Arguments), edits)), nil
}

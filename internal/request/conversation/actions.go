package conversation

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/engine/notice"
	"everestagi.com/everest/internal/engine/unwrap"
)

// How many results back the start of a running command, or a failed edit, is looked for.
const lookBack = 200

// ActionAt tells what the call of one of the results does.
func (c *Conversation) ActionAt(position int) unwrap.Action {
	return c.actionOf(c.Results[position], position)
}

// ActionOf tells what the call of the next result does.
func (c *Conversation) ActionOf(next *Result) unwrap.Action { return c.actionOf(next, len(c.Results)) }

// TakeAction spares a result the parsing of its call, which has been done for another with the same call and the same history.
func (r *Result) TakeAction(twin *Result) { r.action = twin.action }

// actionOf lets a call that waits on a running command inherit that command, from among the results before position.
func (c *Conversation) actionOf(result *Result, position int) unwrap.Action {
	if result.action != nil {
		return *result.action
	}
	action := c.pending.parse(result.Call)
	for i, source := range action.Sources {
		origin, found := c.originOf(source, position)
		if !found {
			continue
		}
		inherited := c.ActionAt(origin)
		script := inherited.Script()
		if typed := source.Script; typed.Text != "" {
			script.Steps = slices.Concat(script.Steps, typed.Steps)
			script.Raw = script.Raw || typed.Raw
		}
		// A later chunk may start anywhere in the command's output.
		script.Unordered = true
		action.Sources[i].Script = script
		action.Tools = slices.Compact(slices.Concat(action.Tools, inherited.Tools))
		if source.Cell != "" {
			action.Bare = inherited.Bare
		}
	}
	result.action = &action
	return action
}

// originOf finds the latest result before position that names the source's running command or script.
func (c *Conversation) originOf(source unwrap.Source, position int) (origin int, found bool) {
	if source.Cell == "" && source.Session == "" {
		return 0, false
	}
	namesSource := func(text string) bool {
		return source.Cell != "" && dialect.AnnouncesScript(notice.Trim(text), source.Cell) ||
			source.Session != "" && namesSession(text, source.Session)
	}
	for i := position - 1; i >= max(0, position-lookBack); i-- {
		if slices.ContainsFunc(c.Results[i].sent.texts, namesSource) {
			return i, true
		}
	}
	return 0, false
}

// namesSession looks for the id, as a number of its own, shortly after the word "session".
// It is that loose because a script prints a session's id in any form that it likes.
func namesSession(text, id string) bool {
	for offset := 0; ; {
		at := strings.Index(text[offset:], id)
		if at < 0 {
			return false
		}
		at += offset
		offset = at + len(id)
		before := strings.ToLower(text[max(0, at-20):at])
		digitBefore := at > 0 && isDigit(text[at-1])
		digitAfter := offset < len(text) && isDigit(text[offset])
		if strings.Contains(before, "session") && !digitBefore && !digitAfter {
			return true
		}
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

var (
	editSigns   = []string{"*** update file", "*** add file", "apply_patch", "applypatch", "git apply", "patch -", `"old_string"`, `"oldstring"`}
	inPlace     = regexp.MustCompile(`\b(sed|perl) -\w*i`)
	editFailure = regexp.MustCompile(`(?i)fail(ed|ure)|error|not found|does not apply|could not find|invalid|` +
		`exit code:? [1-9]|exited with code [1-9]`)
	// An edit of errors.go has not failed for that.
	pathOrFile = regexp.MustCompile(`[\w.-]*/[\w./-]+|[\w-]+\.[a-z]\w*`)
	// What the editing programs themselves say when they fail.
	editorsError = regexp.MustCompile(`(?m)^g?(sed|patch|perl): |^Can't (open|do inplace)|at -e line \d|Hunk #\d+ FAILED|` +
		`^error: (corrupt |No valid )?patch|patch does not apply|apply_patch[^\n]*(fail|error)|` +
		`Failed to (find|read|apply)|(?i:invalid (patch|context|hunk))`)
)

// FollowsFailedEdit reports whether the last edit of a file that the script reads went wrong, and the agent is still at it.
func (c *Conversation) FollowsFailedEdit(script command.Script) bool {
	return slices.ContainsFunc(script.Files(command.Read), func(file string) bool { return c.hasOpenFailure(path.Base(file)) })
}

// hasOpenFailure takes a failed edit to be settled once the agent has read the file, and then made another edit that worked.
func (c *Conversation) hasOpenFailure(fileName string) bool {
	movedOn := false
	for position := len(c.Results) - 1; position >= max(0, len(c.Results)-lookBack); position-- {
		earlier := c.Results[position]
		namesFile := strings.Contains(earlier.Call.Arguments, fileName)
		switch {
		case earlier.edits() && namesFile:
			return earlier.reportsFailedEdit()
		case earlier.edits():
			movedOn = movedOn || !earlier.reportsFailedEdit()
		case namesFile && movedOn && c.ActionAt(position).Script().Has(command.Read):
			return false
		}
	}
	return false
}

func (r *Result) reportsFailedEdit() bool {
	const opening = 400 // bytes; further on, an edit's result quotes the file
	const reach = 64 << 10
	switch {
	case r.failed != nil:
	case len(working(unwrap.ParseCall(r.Call).Script())) > 1:
		// The status, and most words for a failure, may be another command's, such as the tests that run after the edit.
		r.failed = new(slices.ContainsFunc(r.sent.texts, func(text string) bool { return editorsError.MatchString(text[:min(len(text), reach)]) }))
	default:
		saysSo := func(text string) bool {
			return editFailure.MatchString(pathOrFile.ReplaceAllString(text[:min(len(text), opening)], ""))
		}
		r.failed = new(r.IsError || slices.ContainsFunc(r.sent.texts, saysSo))
	}
	return *r.failed
}

func (r *Result) edits() bool {
	if r.isEdit == nil {
		call := strings.ToLower(r.Call.Name + " " + r.Call.Arguments)
		holds := func(sign string) bool { return strings.Contains(call, sign) }
		editsInPlace := (holds("sed -") || holds("perl -")) && inPlace.MatchString(call)
		r.isEdit = new(strings.Contains(strings.ToLower(r.Call.Name), "edit") || slices.ContainsFunc(editSigns, holds) || editsInPlace)
	}
	return *r.isEdit
}

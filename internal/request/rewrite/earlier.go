package rewrite

import (
	"crypto/sha256"
	"encoding/hex"
	"path"
	"regexp"
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/engine/unwrap"
)

// This file holds the rules that depend on what came earlier in a conversation.

// How many results back the start of a running command, or a failed edit, is looked for.
const lookBack = 200

// actionOf gives what a step's call does. A call that waits on a running command
// inherits that command, from among the steps before position.
func (c *conversation) actionOf(s *step, position int) unwrap.Action {
	if s.action != nil {
		return *s.action
	}
	action := unwrap.ParseCall(s.call)
	for i, source := range action.Sources {
		origin := c.originOf(source, position)
		if origin < 0 {
			continue
		}
		inherited := c.actionOf(c.steps[origin], origin)
		script := inherited.Script()
		if source.Script.Text != "" {
			script.Steps, script.Raw = slices.Concat(script.Steps, source.Script.Steps), script.Raw || source.Script.Raw
		}
		// A later chunk may start anywhere in the command's output.
		script.Unordered = true
		action.Sources[i].Script = script
		if action.Tools = slices.Compact(slices.Concat(action.Tools, inherited.Tools)); source.Cell != "" {
			action.Bare = inherited.Bare
		}
	}
	s.action = &action
	return action
}

// originOf finds the latest result that names the session or cell, or gives -1.
func (c *conversation) originOf(source unwrap.Source, position int) int {
	if source.Cell == "" && source.Session == "" {
		return -1
	}
	for i := position - 1; i >= max(0, position-lookBack); i-- {
		for _, part := range c.steps[i].sent {
			if source.Cell != "" && strings.HasPrefix(part, "Script running with cell ID "+source.Cell+"\n") ||
				source.Session != "" && namesSession(part, source.Session) {
				return i
			}
		}
	}
	return -1
}

// namesSession allows for scripts, which print a session's id in any form they like.
func namesSession(text, id string) bool {
	for offset := 0; ; {
		at := strings.Index(text[offset:], id)
		if at < 0 {
			return false
		}
		at += offset
		offset = at + len(id)
		before := strings.ToLower(text[max(0, at-20):at])
		if strings.Contains(before, "session") && strings.TrimRight(before, "0123456789") == before &&
			(offset == len(text) || text[offset]-'0' >= 10) {
			return true
		}
	}
}

var (
	retrievalCall = regexp.MustCompile(`everest\\?/ctx\b|everest\W{1,4}(retrieve|show|search)\b|context_retrieve|\bctx[/-][0-9a-f]{12}\b`)
	originalID    = regexp.MustCompile(`\b[0-9a-f]{12}\b`)
)

// mayRetrieve reports whether a call names an original, or a way to get one.
func (t *turn) mayRetrieve(s *step) bool {
	arguments := s.call.Name + " " + s.call.Arguments
	return (strings.Contains(arguments, "everest") || strings.Contains(arguments, "ctx") || strings.Contains(arguments, "context_")) && retrievalCall.MatchString(arguments)
}

// retrieved gives the kind of output whose original a call reads, or "".
func (t *turn) retrieved(s *step) string {
	arguments := s.call.Name + " " + s.call.Arguments
	if s.action.Continues() {
		arguments += " " + s.action.Script().Text
	}
	// Looking a tool up is not calling it.
	if !retrievalCall.MatchString(arguments) || s.call.Name == "ToolSearch" {
		return ""
	}
	for _, id := range originalID.FindAllString(arguments, 8) {
		for _, earlier := range t.steps {
			if earlier.verdict != nil && earlier.verdict.Kind != "" && earlier.verdict.Key.ID() == id {
				return earlier.verdict.Kind
			}
		}
	}
	return string(compress.KindOther)
}

// fetchedKinds lists the kinds of output that the agent has asked for again in this conversation.
func (t *turn) fetchedKinds() (kinds []compress.Kind) {
	for _, s := range t.steps {
		if s.verdict != nil && s.verdict.Retrieves != "" {
			kinds = append(kinds, compress.Kind(s.verdict.Retrieves))
		}
	}
	return kinds
}

// digest hashes a command and its output without their numbers, since times differ on every run.
func digest(script command.Script, outputs []compress.Section) string {
	text := []byte(script.Text)
	for _, section := range outputs {
		text = slices.Grow(text, len(section.Text))
		for i := range len(section.Text) {
			if c := section.Text[i]; c-'0' >= 10 && c != '.' {
				text = append(text, c)
			}
		}
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

// lastTurn gives the results of the model's previous reply that were sent with a gap.
func (t *turn) lastTurn(s *step) []*step {
	var shortened []*step
	for _, earlier := range slices.Backward(t.steps) {
		if earlier.turn < s.turn-1 {
			break
		}
		if earlier.turn == s.turn-1 && earlier.verdict != nil && len(earlier.verdict.Gaps) > 0 {
			shortened = append(shortened, earlier)
		}
	}
	return shortened
}

// repeated gives the kind of the output that the agent is asking for again, or "".
func (t *turn) repeated(s *step, digest string) string {
	same := func(earlier *step) bool { return earlier.verdict != nil && earlier.verdict.Digest == digest }
	if slices.ContainsFunc(t.steps, func(earlier *step) bool { return same(earlier) && earlier.verdict.Retrieves != "" }) {
		return "" // it has been sent whole once
	}
	for _, earlier := range t.lastTurn(s) {
		if same(earlier) {
			return earlier.verdict.Kind
		}
	}
	return ""
}

// shortenedLastTurn gives the kind of the command's output if that has just been shortened.
func (t *turn) shortenedLastTurn(s *step, script command.Script) string {
	for _, earlier := range t.lastTurn(s) {
		if earlier.verdict.Command == commandLabel(script) {
			return earlier.verdict.Kind
		}
	}
	return ""
}

var (
	editCall    = regexp.MustCompile(`(?i)\*\*\* (Update|Add) File|apply_?patch|\bgit apply\b|\bpatch -|"old_?string"|\b(sed|perl) -\w*i`)
	editFailure = regexp.MustCompile(`(?i)fail(ed|ure)|error|not found|does not apply|could not find|invalid|exit code:? [1-9]|exited with code [1-9]`)
)

// followsFailedEdit reports whether the last edit of a file that the script reads went wrong.
func (t *turn) followsFailedEdit(script command.Script) bool {
	for _, file := range script.Files(command.Read) {
		name := path.Base(file)
		for _, earlier := range slices.Backward(t.steps[max(0, len(t.steps)-lookBack):]) {
			if !strings.Contains(earlier.call.Arguments, name) || !earlier.edits() {
				continue
			}
			if slices.ContainsFunc(earlier.sent, func(part string) bool { return editFailure.MatchString(part[:min(len(part), 400)]) }) {
				return true
			}
			break
		}
	}
	return false
}

func (s *step) edits() bool {
	if s.isEdit == nil {
		s.isEdit = new(strings.Contains(strings.ToLower(s.call.Name), "edit") || editCall.MatchString(s.call.Name+" "+s.call.Arguments))
	}
	return *s.isEdit
}

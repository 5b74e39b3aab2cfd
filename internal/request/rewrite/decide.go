package rewrite

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/brief"
	"everestagi.com/everest/internal/text/redact"
)

// Why a result goes whole, as "everest show" gives it.
const (
	reasonOff       = "Everest was off"
	reasonOurs      = "already shortened by Everest"
	reasonRaw       = "the command asked for it whole"
	reasonRetrieval = "the agent read an original"
	reasonRerun     = "the agent ran the command again"
	reasonEdit      = "a read after a failed edit"
	reasonShort     = "no output of 2,048 characters or more"
	reasonRead      = "a read of source"
	reasonUnchanged = "the compressor left it unchanged"
	reasonProtected = "its tool is protected"
	reasonOurTool   = "a result of Everest's own tools"
	reasonNoGain    = "not clearly smaller"
)

// commandLabel is what "everest show" keeps of a command.
func commandLabel(script command.Script) string {
	const characters = 200
	return brief.First(redact.Mask(brief.First(strings.TrimSpace(script.Text), 2*characters)), characters)
}

func (t *turn) whole(s *step, key store.Key, parts []string, reason string) *store.Decision {
	size := totalBytes(parts)
	return &store.Decision{Key: key, SentKey: key, Run: t.run, Created: t.Now(), Details: store.Details{
		Reason: reason, BytesBefore: size, BytesAfter: size, Command: s.call.Name,
	}}
}

func totalBytes(parts []string) (bytes int) {
	for _, part := range parts {
		bytes += len(part)
	}
	return bytes
}

// decide chooses what to send for a new result. The original, if one is named, is on disk when it returns.
func (t *turn) decide(s *step, key store.Key, parts []string) (d *store.Decision) {
	d = t.whole(s, key, parts, "")
	fail := func(err error) {
		t.Log.Warn("a result went whole", "id", key.ID(), "cause", err)
		d = t.whole(s, key, parts, err.Error())
		d.Failed = true
	}
	defer func() {
		if failure := recover(); failure != nil {
			fail(panicError(failure))
		}
	}()
	action := t.actionOf(s, len(t.steps))
	script := action.Script()
	d.Command = cmp.Or(commandLabel(script), d.Command)
	sections := unwrap.Result(action, parts)
	if d.Reason = t.reasonToPass(s, d, action, sections); d.Reason != "" {
		return d
	}
	input := compress.Input{
		Parts: parts, Sections: sections, OriginalPath: t.Store.OriginalPath(key.ID()),
		Goal: t.goal, Fetched: t.fetchedKinds(),
		Earlier: t.earlier(s), Lossless: !t.request.ReadsFiles, ExitCode: t.exitCode,
	}
	if asked := t.consulted[key]; asked != nil && asked.err != nil {
		fail(asked.err)
		return d
	} else if asked != nil && asked.allUnchanged() {
		d.Reason = reasonUnchanged
		return d
	} else if asked != nil {
		input.Answers = asked.answers
	}
	result, err := t.runEngine(input)
	if err == nil && result.Parts != nil {
		err = t.Store.SaveOriginal(key.ID(), compress.Original(sections))
	}
	if err != nil {
		fail(err)
		return d
	}
	t.apply(d, s, result)
	return d
}

// reasonToPass gives the rule, if any, under which a result must go whole.
func (t *turn) reasonToPass(s *step, d *store.Decision, action unwrap.Action, sections []compress.Section) string {
	script, outputs := action.Script(), unwrap.Outputs(sections)
	if d.Retrieves = t.retrieved(s); d.Retrieves != "" {
		return reasonRetrieval
	}
	switch {
	case !t.Enabled():
		return reasonOff
	case slices.ContainsFunc(action.Tools, ourTool.MatchString):
		return reasonOurTool
	case slices.ContainsFunc(action.Tools, t.isProtected):
		return reasonProtected
	case script.Raw:
		d.Retrieves = t.shortenedLastTurn(s, script)
		return reasonRaw
	case !slices.ContainsFunc(sections, func(s compress.Section) bool { return !s.Frame || len(s.Text) >= unwrap.Threshold }):
		return reasonShort
	case slices.ContainsFunc(outputs, t.isOurs):
		return reasonOurs
	case t.followsFailedEdit(script):
		d.Kind = string(compress.KindRead)
		return reasonEdit
	case action.Continues() || script.Polls:
		return ""
	}
	d.Digest = digest(script, outputs)
	if d.Retrieves = t.repeated(s, d.Digest); d.Retrieves != "" {
		return reasonRerun
	}
	return ""
}

// Each agent puts the server's name before a tool's in its own way.
var ourTool = regexp.MustCompile(`(^|_)everest_+\w|^(context_(crush|externalize|retrieve|search)|code_snippet|trace_path)$`)

// isProtected matches a tool's name, with or without its server's, against the user's patterns.
func (t *turn) isProtected(tool string) bool {
	tool = strings.ToLower(tool)
	return slices.ContainsFunc(t.Protected, func(pattern string) bool {
		matched, _ := path.Match(strings.ToLower(pattern), tool)
		return matched || strings.HasSuffix(tool, "__"+strings.ToLower(pattern))
	})
}

func (t *turn) isOurs(section compress.Section) bool {
	return slices.ContainsFunc(compress.NamedOriginals(section.Text), t.Store.HasOriginal)
}

func (t *turn) apply(d *store.Decision, s *step, result compress.Result) {
	if d.Kind = string(result.Kind); result.Parts == nil {
		if d.Reason = reasonNoGain; result.Kind == compress.KindRead || s.action.Script().Only(command.Read) {
			d.Reason = reasonRead
		}
		return
	}
	d.Parts, d.SentKey, d.BytesAfter = result.Parts, store.KeyOf(s.call.ID, result.Parts), totalBytes(result.Parts)
	d.Reason = strings.Join(result.Methods, ", ")
	for _, gap := range result.Gaps {
		d.Gaps = append(d.Gaps, [2]int{gap.First, gap.Last})
	}
	for _, target := range result.Targets {
		// A result never comes without its own call.
		if at := target / entriesPerStep; at < len(t.steps) {
			d.Targets = append(d.Targets, t.steps[at].visibleKey())
		}
	}
}

var errEngineTimeout = errors.New("the engine ran out of time")

func (t *turn) runEngine(input compress.Input) (compress.Result, error) {
	type outcome struct {
		result compress.Result
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		defer func() {
			if failure := recover(); failure != nil {
				done <- outcome{err: panicError(failure)}
			}
		}()
		done <- outcome{result: t.Engine(input)}
	}()
	timer := time.NewTimer(t.EngineTimeout)
	defer timer.Stop()
	select {
	case o := <-done:
		return o.result, o.err
	case <-timer.C:
		t.history = nil // the engine may still be reading it
		return compress.Result{}, errEngineTimeout
	}
}

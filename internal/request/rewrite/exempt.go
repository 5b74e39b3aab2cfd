package rewrite

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/engine/notice"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/state/store"
)

// Why a result is sent unchanged, as "everest show" gives it. No code branches on these.
const (
	reasonOff       = "Everest was off"
	reasonHeldOut   = "the trial holds its conversation out"
	reasonOurs      = "already shortened by Everest"
	reasonAgents    = "the agent has shortened it itself"
	reasonRaw       = "the command asked for it whole"
	reasonRetrieval = "the agent read an original"
	reasonRerun     = "the agent ran the command again"
	reasonEdit      = "a read after a failed edit"
	reasonNoCall    = "its call is unknown, so it may be a read or an instruction"
	reasonRead      = "a read of source"
	reasonUnchanged = "the compressor left it unchanged"
	reasonProtected = "its tool is protected"
	reasonExcluded  = "its command is excluded"
	reasonAgent     = "Everest is switched off for this agent"
	reasonProject   = "its project is excluded"
	reasonOurTool   = "a result of Everest's own tools"
	reasonNoGain    = "not clearly smaller"
	reasonNoStore   = "the store could not be used"
)

// An exemption is a rule under which a result must be sent unchanged.
type exemption struct {
	reason string
	// retrieves is the kind of output that the result brings back, if it does.
	retrieves string
	kind      compress.Kind // where the rule tells it
}

// A subject is a new result, taken apart.
type subject struct {
	*conversation.Result
	action   unwrap.Action
	sections []compress.Section
	digest   string // empty for a poll, which is expected to repeat
}

func (d *decider) examine(result *conversation.Result) subject {
	s := subject{Result: result, action: d.history.ActionOf(result)}
	s.sections = unwrap.Result(s.action, result.Texts())
	if script := s.action.Script(); !s.action.Continues() && !script.Polls {
		s.digest = conversation.Digest(script, unwrap.Outputs(s.sections))
	}
	return s
}

// exemptionFor finds the first rule that keeps a result from the engine.
func (d *decider) exemptionFor(s subject) (rule exemption, found bool) {
	if kind, retrieved := d.history.Retrieved(s.Result); retrieved {
		return exemption{reason: reasonRetrieval, retrieves: kind}, true
	}
	script := s.action.Script()
	switch {
	case !d.options.Enabled():
		return exemption{reason: reasonOff}, true
	case d.history.Lot.HeldOut:
		return exemption{reason: reasonHeldOut}, true
	case slices.ContainsFunc(s.action.Tools, ourTool.MatchString):
		return exemption{reason: reasonOurTool}, true
	case slices.ContainsFunc(s.action.Tools, d.isProtected):
		return exemption{reason: reasonProtected}, true
	case d.isExcludedAgent():
		return exemption{reason: reasonAgent}, true
	case d.isInExcludedProject():
		return exemption{reason: reasonProject}, true
	case d.options.Exclude.HasCommand(script.Text):
		return exemption{reason: reasonExcluded}, true
	case script.Raw:
		rule = exemption{reason: reasonRaw}
		sameCommand := func(earlier *store.Decision) bool { return earlier.Command == commandLabel(script) }
		if earlier, shortened := d.history.JustShortened(s.Result, sameCommand); shortened {
			rule.retrieves = earlier.Kind
		}
		return rule, true
	case s.Call.ID == "" || s.Call.Name == "":
		return exemption{reason: reasonNoCall}, true
	case slices.ContainsFunc(s.sections, d.isOurs):
		return exemption{reason: reasonOurs}, true
	case slices.ContainsFunc(s.Texts(), dialect.IsShortenedByAgent):
		return exemption{reason: reasonAgents}, true
	case d.history.FollowsFailedEdit(script):
		return exemption{reason: reasonEdit, kind: compress.KindRead}, true
	case s.digest == "":
		return exemption{}, false
	}
	if earlier, again := d.history.RunAgain(s.Result, s.digest); again {
		return exemption{reason: reasonRerun, retrieves: earlier.Kind}, true
	}
	return exemption{}, false
}

// Each agent puts the server's name before a tool's in its own way, as in "mcp__everest__trace_path".
var ourTool = regexp.MustCompile(`(^|_)everest_+\w|^(context_(crush|externalize|retrieve|search)|code_snippet|trace_path)$`)

// isProtected matches a tool's name, with or without its server's, against the user's patterns.
func (d *decider) isProtected(tool string) bool {
	tool = strings.ToLower(tool)
	return slices.ContainsFunc(d.options.Protected, func(pattern string) bool {
		matched, _ := path.Match(strings.ToLower(pattern), tool) // a bad pattern matches nothing
		return matched || strings.HasSuffix(tool, "__"+strings.ToLower(pattern))
	})
}

func (d *decider) isExcludedAgent() bool { return slices.Contains(d.options.Exclude.Agents, d.agent) }

// isInExcludedProject goes by the request's own folder, and by the one that its run began in.
func (d *decider) isInExcludedProject() bool {
	exclude := d.options.Exclude
	return len(exclude.Projects) > 0 && (exclude.HasProject(d.project) || exclude.HasProject(d.runProject))
}

// isOurs trusts a notice of gaps only if its original is in our store. Marks that we put in need no trust: they only ever stay as they are.
func (d *decider) isOurs(section compress.Section) bool {
	return notice.ExplainsNumbering(section.Text) || slices.ContainsFunc(notice.NamedOriginals(section.Text), d.options.Store.HasOriginal)
}

package rewrite

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/engine/notice"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/request/conversation"
)

// No setting stops a model from polling a command every second. It can only be told that there is a better way.

// wantsHint is true for the first poll in the history that brings nothing, unless the model has waited long already.
func (d *decider) wantsHint(s subject) bool {
	const patient = time.Minute
	if !d.options.HintsAtPolls || !unwrap.IsEmptyPoll(s.action, s.Texts()) || unwrap.AskedYield(s.Call.Arguments) > patient {
		return false
	}
	hasHint := func(text string) bool { return strings.HasSuffix(text, notice.PollHint) }
	isHinted := func(earlier *conversation.Result) bool { return slices.ContainsFunc(earlier.Texts(), hasHint) }
	// Another Everest, nearer to the agent, may have given it.
	return !isHinted(s.Result) && !slices.ContainsFunc(d.history.Results, isHinted)
}

func withHint(shortened compress.Result, originals []string) compress.Result {
	if shortened.Parts == nil {
		shortened.Parts = slices.Clone(originals)
	}
	last := &shortened.Parts[len(shortened.Parts)-1]
	if *last != "" && !strings.HasSuffix(*last, "\n") {
		*last += "\n"
	}
	*last += notice.PollHint
	shortened.Kind = cmp.Or(shortened.Kind, compress.KindOther)
	shortened.Methods = append(shortened.Methods, "a hint on how to wait")
	return shortened
}

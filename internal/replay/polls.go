package replay

import (
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/engine/notice"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/config"
)

// A poll says why a request, whose reply only waits for something, might not have been made.
type poll struct {
	// isOutdated is set if today's agent waits that long by itself, and isSpared if it does with Everest's settings.
	isOutdated, isSpared bool
	// followsEmptyOne is set if the model would not have made it, had it taken the hint.
	followsEmptyOne bool
}

// findPolls gives a poll for each request.
func (th *thread) findPolls(settings config.Codex) []poll {
	polls := make([]poll, len(th.requests))
	for n := 1; n < len(th.requests); n++ {
		last, lastIsAlone := th.onlyResultOf(n - 1)
		this, isAlone := th.onlyResultOf(n)
		if !lastIsAlone || !isAlone {
			continue
		}
		action := unwrap.ParseCall(this.Call)
		switch {
		case isAgentWait(this) && timedOut(last):
			start := th.startOfRun(n, timedOut)
			polls[n].isSpared = settings.LongAgentWaits && this.At.Sub(start) <= unwrap.LongAgentWait
		case !action.IsPoll():
		case action.Sources[0].Cell != "":
			polls[n] = th.scriptPoll(n, this, action.Sources[0].Cell, settings)
		}
		polls[n].followsEmptyOne = settings.PollHint && action.IsPoll() && unwrap.IsEmptyPoll(unwrap.ParseCall(last.Call), last.Texts)
	}
	return polls
}

// scriptPoll is needless if the script would not have yielded before this poll's result came.
func (th *thread) scriptPoll(n int, result transcript.Item, cell string, settings config.Codex) poll {
	isRunning := func(item transcript.Item) bool {
		return len(item.Texts) > 0 && dialect.AnnouncesScript(notice.Trim(item.Texts[0]), cell)
	}
	for earlier := n - 1; earlier >= 0; earlier-- {
		item, isAlone := th.onlyResultOf(earlier)
		if !isAlone || !isRunning(item) {
			break
		}
		if unwrap.YieldsByDefault(item.Call) {
			waited := result.At.Sub(th.endOfReply(earlier))
			return poll{isOutdated: waited <= unwrap.UsualYield, isSpared: settings.LongScripts && waited <= unwrap.LongYield}
		}
	}
	return poll{}
}

// startOfRun gives the time of the first of the like calls that come in a row before a request's.
func (th *thread) startOfRun(n int, isLike func(transcript.Item) bool) time.Time {
	for ; n > 0; n-- {
		if item, isAlone := th.onlyResultOf(n - 1); !isAlone || !isLike(item) {
			break
		}
	}
	return th.endOfReply(n)
}

func (th *thread) endOfReply(n int) time.Time { return th.items[th.requests[n].answerEnd-1].At }

// onlyResultOf gives the result that answers a request's reply, if that had one call and the user said nothing.
func (th *thread) onlyResultOf(n int) (result transcript.Item, isAlone bool) {
	after := th.items[th.requests[n].answerEnd:]
	if end := slices.IndexFunc(after, transcript.Item.FromModel); end >= 0 {
		after = after[:end]
	}
	if len(after) != 1 || after[0].Kind != wire.ToolResult {
		return transcript.Item{}, false
	}
	return after[0], true
}

func isAgentWait(result transcript.Item) bool {
	return strings.HasSuffix(result.Call.Name, "wait_agent")
}

func timedOut(result transcript.Item) bool {
	return isAgentWait(result) && strings.Contains(contentOf(result), `"timed_out":true`)
}

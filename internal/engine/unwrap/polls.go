package unwrap

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/engine/notice"
)

// Codex gives control back to the model while a script or a command still runs. A poll is a call that only asks for more of its output.

// The times after which a script yields: in today's Codex, and with Everest's setting.
const (
	UsualYield = 31 * time.Second
	LongYield  = 5 * time.Minute
)

// LongAgentWait is the shortest wait for a sub-agent, with Everest's setting. It ends early on any news. It is shorter
// than LongYield, since a model may wait for an agent that has nothing more to say.
const LongAgentWait = 2 * time.Minute

// IsPoll reports whether the action does nothing but wait on something that is running.
func (a Action) IsPoll() bool {
	doesMore := func(source Source) bool { return source.Session == "" && source.Cell == "" || source.Types }
	return len(a.Sources) > 0 && !slices.ContainsFunc(a.Sources, doesMore)
}

// news matches an ending, or a short output, which stays inside its wrapping.
var news = regexp.MustCompile(`"output": ?"[^"]|"exit_code": ?\d|Process exited|Script (failed|terminated)`)

// IsEmptyPoll reports whether a poll has brought neither output nor the end of what it waits on.
func IsEmptyPoll(action Action, texts []string) bool {
	const longestWrapping = 1000
	whole := ""
	for _, text := range texts {
		whole += text[:min(len(text), longestWrapping)]
	}
	if !action.IsPoll() || len(texts) == 0 || len(whole) >= longestWrapping || news.MatchString(whole) {
		return false
	}
	// A script that has ended may have polled a command that has not.
	if cell := action.Sources[0].Cell; cell != "" && !dialect.AnnouncesScript(whole, cell) && !strings.Contains(whole, `"session_id"`) {
		return false
	}
	return !slices.ContainsFunc(Outputs(Result(action, texts)), func(section compress.Section) bool {
		return strings.TrimSpace(sessionNote.ReplaceAllString(section.Text, "")) != ""
	})
}

// A script may print the command's state itself.
var sessionNote = regexp.MustCompile(`(?im)^.{0,20}session.{0,12}\d+.{0,3}$|^\{"chunk_id".*"output":"".*`)

var yieldTime = regexp.MustCompile(`yield_time_ms\\?"?\s*:\s*([\d_]+)`)

// AskedYield gives the last time to wait that a text of a call names, or 0.
func AskedYield(text string) time.Duration {
	matches := yieldTime.FindAllStringSubmatch(text, -1)
	if len(matches) == 0 {
		return 0
	}
	milliseconds, _ := strconv.Atoi(strings.ReplaceAll(matches[len(matches)-1][1], "_", "")) // an absurd one is none
	return time.Duration(milliseconds) * time.Millisecond
}

// YieldsByDefault reports whether a call is a script that leaves it to the agent when to yield.
func YieldsByDefault(call command.Call) bool {
	first, _, _ := strings.Cut(strings.TrimSpace(call.Arguments), "\n")
	setsYield := strings.HasPrefix(first, "//") && AskedYield(first) > 0
	return dialect.RoleOf(call.Name) == dialect.RunsScript && !setsYield
}

var wallTime = regexp.MustCompile(`(?m)^Wall time:? (\d+)`)

// RanLong reports whether a script has run for longer than it usually may without a poll.
func RanLong(call command.Call, texts []string) bool {
	if len(texts) == 0 {
		return false
	}
	match := wallTime.FindStringSubmatch(dialect.ResultHeader(notice.Trim(texts[0])))
	if match == nil {
		return false
	}
	seconds, _ := strconv.Atoi(match[1]) // an absurd one is none
	return time.Duration(seconds)*time.Second > UsualYield && YieldsByDefault(call)
}

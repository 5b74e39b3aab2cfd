package claude

import (
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/text/shellword"
)

// readStatus reads what Claude Code gives its status line's command. Only a subscriber's has limits.
func readStatus(input []byte, now time.Time) (status agent.Status, ok bool) {
	parsed := gjson.ParseBytes(input)
	var reports []wire.LimitReport
	for _, window := range []struct{ key, field string }{{"5h", "five_hour"}, {"7d", "seven_day"}} {
		figures := parsed.Get("rate_limits." + window.field)
		report := wire.ClaudeLimit(window.key)
		report.Used = figures.Get("used_percentage").String()
		report.Reset = figures.Get("resets_at").String()
		reports = append(reports, report)
	}
	status = agent.Status{Conversation: parsed.Get("session_id").Str, Limits: wire.Windows(now, reports...)}
	return status, gjson.ValidBytes(input) && parsed.IsObject()
}

// statusLine gives the setting that shows Everest's line after the user's own, or nil if none is to be added.
func (l launch) statusLine(program string) map[string]any {
	if !l.env.Config.StatusLine || !(launcher{}).Purpose(l.line).Interactive || !l.config.allowsOurHooks() {
		return nil
	}
	setting := map[string]any{}
	for _, layer := range l.config.layers {
		for name, value := range layer.Get("statusLine").Map() {
			setting[name] = value.Value()
		}
	}
	own, _ := setting["command"].(string)
	ours := shellword.Quote(program) + " statusline"
	switch {
	case strings.TrimSpace(own) == "":
		setting["command"] = ours
	case ourStatusLine.MatchString(own):
		return nil
	case !l.config.isTrusted(l.project):
		return nil // the command may be the repository's, and must not reach Claude Code as the user's
	default:
		// Both commands need the input. The user's line still shows if Everest has gone.
		setting["command"] = `input=$(cat); own=$(printf '%s\n' "$input" | (eval ` + shellword.Quote(own) + `)); ` +
			`[ -z "$own" ] || printf '%s\n' "$own"; printf '%s\n' "$input" | ` + ours + ` 2>/dev/null || true`
	}
	setting["type"] = "command"
	return setting
}

var ourStatusLine = regexp.MustCompile(`\beverest['"]? +statusline\b`)

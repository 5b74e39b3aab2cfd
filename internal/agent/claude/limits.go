package claude

import (
	"os"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/limits"
)

// windowKeys gives the key of each of a plan's windows, by Claude Code's name for it.
var windowKeys = map[string]string{"five_hour": "5h", "seven_day": "7d"}

// A rateLimit is one window as the plugin reports it.
type rateLimit struct {
	Kind        string
	PercentUsed float64
	ResetsAt    time.Time
}

func windowsOf(reported []rateLimit, account string, now time.Time) []limits.Window {
	var reports []wire.LimitReport
	for _, each := range reported {
		if key, isPlans := windowKeys[each.Kind]; isPlans {
			report := wire.ClaudeLimit(key)
			report.Used = strconv.FormatFloat(each.PercentUsed, 'f', -1, 64)
			report.Reset = strconv.FormatInt(each.ResetsAt.Unix(), 10)
			reports = append(reports, report)
		}
	}
	return limits.OfAccount(account, wire.Windows(now, reports...))
}

// readStatus reads what Claude Code gives its status line's command. Only a subscriber's has limits.
func readStatus(input []byte, now time.Time) (status agent.Status, ok bool) {
	parsed := gjson.ParseBytes(input)
	var reported []rateLimit
	for _, kind := range []string{"five_hour", "seven_day"} {
		figures := parsed.Get("rate_limits." + kind)
		if used := figures.Get("used_percentage"); used.Type == gjson.Number {
			reported = append(reported, rateLimit{Kind: kind, PercentUsed: used.Num, ResetsAt: time.Unix(figures.Get("resets_at").Int(), 0)})
		}
	}
	home, _ := os.UserHomeDir() // the front end has needed it already
	status = agent.Status{Conversation: parsed.Get("session_id").Str, Limits: windowsOf(reported, readLogin(home).account, now)}
	return status, gjson.ValidBytes(input) && parsed.IsObject()
}

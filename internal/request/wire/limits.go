package wire

import (
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/state/limits"
)

// A LimitReport is one window as a vendor writes it. Any figure may be missing, or no number.
type LimitReport struct {
	Plan limits.Plan
	Key  string
	// Used is in per cent, or from 0 to 1 if IsFraction is set.
	Used       string
	IsFraction bool
	Minutes    string
	Reset      string // in seconds since 1970
}

// Windows gives the reports that say how much is used.
func Windows(now time.Time, reports ...LimitReport) (windows []limits.Window) {
	const yearInMinutes, lastReset = 366 * 24 * 60, 1e11
	for _, report := range reports {
		used, stated := figure(report.Used, math.MaxInt32)
		if report.IsFraction {
			used = math.Round(used*1e4) / 100 // or 0.29 would be just under 29%
		}
		minutes, _ := figure(report.Minutes, yearInMinutes)
		window := limits.Window{Plan: report.Plan, Key: report.Key, UsedPercent: min(used, 100), Minutes: int(minutes), SeenAt: now}
		if reset, _ := figure(report.Reset, lastReset); reset > 0 {
			window.ResetsAt = new(time.Unix(int64(reset), 0))
		}
		// Zeros throughout describe a window that the plan does not have.
		if stated && (used > 0 || minutes > 0 || window.ResetsAt != nil) {
			windows = append(windows, window)
		}
	}
	return windows
}

// figure reads a number from 0 to most.
func figure(text string, most float64) (number float64, ok bool) {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err == nil && number >= 0 && number <= most {
		return number, true
	}
	return 0, false
}

var chatGPTWindows = []string{"primary", "secondary"}

// ClaudeLimit gives the report for one of Claude's two windows, "5h" and "7d", without its figures.
func ClaudeLimit(key string) LimitReport {
	return LimitReport{Plan: limits.Claude, Key: key, Minutes: map[string]string{"5h": "300", "7d": "10080"}[key]}
}

// AccountInHeader gives the account that a response names as its own, or "". Anthropic's do; OpenAI's clients name it in the request.
func AccountInHeader(header http.Header) string { return header.Get("Anthropic-Organization-Id") }

// LimitsInHeader reads the plan limits in a response's header, from either vendor.
func LimitsInHeader(header http.Header, now time.Time) []limits.Window {
	var reports []LimitReport
	for _, key := range chatGPTWindows {
		get := func(field string) string { return header.Get("x-codex-" + key + "-" + field) }
		reports = append(reports, LimitReport{
			Plan: limits.ChatGPT, Key: key, Used: get("used-percent"), Minutes: get("window-minutes"), Reset: get("reset-at"),
		})
	}
	for _, key := range []string{"5h", "7d"} {
		report := ClaudeLimit(key)
		report.Used = header.Get("anthropic-ratelimit-unified-" + key + "-utilization")
		report.IsFraction = true
		report.Reset = header.Get("anthropic-ratelimit-unified-" + key + "-reset")
		reports = append(reports, report)
	}
	return Windows(now, reports...)
}

// LimitsInEvent reads the plan limits that a WebSocket carries in an event of their own. Any other event has none.
func LimitsInEvent(event []byte, now func() time.Time) []limits.Window {
	if gjson.GetBytes(event, "type").Str != "codex.rate_limits" {
		return nil
	}
	var reports []LimitReport
	for _, key := range chatGPTWindows {
		window := gjson.GetBytes(event, "rate_limits."+key)
		get := func(field string) string { return window.Get(field).String() }
		reports = append(reports, LimitReport{
			Plan: limits.ChatGPT, Key: key, Used: get("used_percent"), Minutes: get("window_minutes"), Reset: get("reset_at"),
		})
	}
	return Windows(now(), reports...)
}

package wire

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"everestagi.com/everest/internal/state/limits"
)

func limitsClock() time.Time { return time.Unix(1_800_000_000, 0).UTC() } // 08:00

func wantWindows(t *testing.T, windows []limits.Window, want ...string) {
	t.Helper()
	var got []string
	for _, window := range windows {
		got = append(got, string(window.Plan)+" "+window.Describe(limitsClock()))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLimitsInHeaders(t *testing.T) {
	read := func(pairs ...string) []limits.Window {
		header := http.Header{}
		for pair := range slices.Chunk(pairs, 2) {
			header.Set(pair[0], pair[1])
		}
		return LimitsInHeader(header, limitsClock())
	}
	wantWindows(t, read())
	wantWindows(t, read(
		"x-codex-primary-used-percent", "42.5", "x-codex-primary-window-minutes", "300", "x-codex-primary-reset-at", "1800003600",
		"x-codex-secondary-used-percent", "0", "x-codex-secondary-window-minutes", "0", "x-codex-secondary-reset-at", "",
	), "ChatGPT 5-hour limit 42% used, resets 09:00")
	wantWindows(t, read(
		"anthropic-ratelimit-unified-5h-utilization", "0.29", "anthropic-ratelimit-unified-5h-reset", "1800003600",
		"anthropic-ratelimit-unified-7d-utilization", "1.04", "anthropic-ratelimit-unified-7d-reset", "1e300",
	), "Claude 5-hour limit 29% used, resets 09:00", "Claude weekly limit 100% used")
	for _, bad := range []string{"null", "NaN", "Inf", "-1", "", "most"} {
		wantWindows(t, read("x-codex-primary-used-percent", bad, "x-codex-primary-window-minutes", "300"))
	}
}

func TestLimitsInEvents(t *testing.T) {
	read := func(windows string) []limits.Window {
		return LimitsInEvent([]byte(`{"type":"codex.rate_limits","plan_type":null,"rate_limits":`+windows+`}`), limitsClock)
	}
	wantWindows(t, read(`{"primary":{"used_percent":7,"window_minutes":300,"reset_at":1800003600},"secondary":null}`),
		"ChatGPT 5-hour limit 7% used, resets 09:00")
	wantWindows(t, read(`{"primary":{"used_percent":null,"window_minutes":300},"secondary":{"used_percent":9,"window_minutes":null}}`),
		"ChatGPT secondary limit 9% used")
	wantWindows(t, read(`null`))
	wantWindows(t, LimitsInEvent([]byte(`{"type":"other","rate_limits":{"primary":{"used_percent":7}}}`), limitsClock))
}

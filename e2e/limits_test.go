package e2e

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/testkit"
)

// withHeader makes a server add to each response's header. Call it before the first request.
func withHeader(server *http.Server, fields map[string]string) {
	next := server.Handler
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range fields {
			w.Header().Set(name, value)
		}
		next.ServeHTTP(w, r)
	})
}

// wantLimits takes the percent of each limit, by its name.
func (u *user) wantLimits(percents map[string]int) {
	u.t.Helper()
	status, receipt := u.everest("status").stdout, u.everest("savings").stdout
	for name, percent := range percents {
		wantContains(u.t, status, fmt.Sprintf("%s %d%% used", name, percent), "(read just now)")
		wantContains(u.t, receipt, fmt.Sprintf("%s: still at %d%%", name, percent))
	}
	for command, text := range map[string]string{"status": status, "savings": receipt} {
		wantContains(u.t, text, "% more work from your limit", ", an estimate")
		if strings.Contains(text, "the bill") || len(gjson.Get(u.everest(command, "--json").stdout, "limits").Array()) != len(percents) {
			u.t.Errorf("%s:\n%s", command, text)
		}
	}
}

// wantUsage checks that a real agent's request was taken apart.
func (u *user) wantUsage() {
	u.t.Helper()
	text := u.everest("usage").stdout
	wantContains(u.t, text, "the agent's instructions", "tool definitions", "logs and commands' output", "pytest (1 time)")
}

func TestCodexsPlanLimits(t *testing.T) {
	reset := time.Now().Add(time.Hour).Unix()
	const fiveHours = "ChatGPT 5-hour limit"
	for name, arrange := range map[string]func(*testkit.Model) (percents map[string]int){
		"http": func(model *testkit.Model) map[string]int {
			model.RefuseUpgrade = func() bool { return true }
			withHeader(model.Config, map[string]string{
				"x-codex-primary-used-percent": "42.5", "x-codex-primary-window-minutes": "300", "x-codex-primary-reset-at": fmt.Sprint(reset),
				"x-codex-secondary-used-percent": "7", "x-codex-secondary-window-minutes": "10080",
			})
			return map[string]int{fiveHours: 42, "ChatGPT weekly limit": 7}
		},
		"websocket": func(model *testkit.Model) map[string]int {
			model.AfterResponse = testkit.Object{"type": "codex.rate_limits", "plan_type": "pro", "rate_limits": testkit.Object{
				"primary": testkit.Object{"used_percent": 42, "window_minutes": 300, "reset_at": reset}, "secondary": nil,
			}}
			return map[string]int{fiveHours: 42}
		},
		"null": func(model *testkit.Model) map[string]int {
			withHeader(model.Config, map[string]string{"x-codex-primary-used-percent": "null"})
			model.AfterResponse = testkit.Object{"type": "codex.rate_limits", "plan_type": nil, "rate_limits": nil}
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newCodexUser(t, chatGPTLogin)
			percents := arrange(u.model)
			u.runs(inTurn("pytest -v"))
			u.everest("run", "codex", "exec", "-m", codeModeModel, "fix the tests")
			if last := u.model.LastTurn(t); last.WebSocket == (name == "http") {
				t.Errorf("WebSocket: %v", last.WebSocket)
			}
			u.wantLimits(percents)
			u.wantUsage()
		})
	}
}

func TestClaudeCodesPlanLimitsAndStatusLine(t *testing.T) {
	u := newClaudeUser(t)
	u.subscribe("max")
	withHeader(u.model.Config, map[string]string{
		"anthropic-ratelimit-unified-status":         "allowed",
		"anthropic-ratelimit-unified-5h-utilization": "0.42", "anthropic-ratelimit-unified-5h-reset": fmt.Sprint(time.Now().Add(time.Hour).Unix()),
		"anthropic-ratelimit-unified-7d-utilization": "0.07", "anthropic-ratelimit-unified-7d-reset": fmt.Sprint(time.Now().AddDate(0, 0, 3).Unix()),
	})
	u.plays(bash("pytest -v"))
	u.claude()
	u.wantLimits(map[string]int{"Claude 5-hour limit": 42, "Claude weekly limit": 7})
	wantContains(t, u.everest("status").stdout, "42% used, resets ")
	u.wantUsage()

	u.skipClaudesQuestions()
	u.write(".claude/settings.json", testkit.JSON(testkit.Object{"statusLine": testkit.Object{
		"type": "command", "command": `grep -q session_id && echo 'my'"OwnLine" # it's mine`,
	}}))
	u.everest("config", "set", "status_line", "true")
	screen := u.inTerminal(u.command(everest, "run", "claude", "--permission-mode", "default", "--allowedTools=Bash(pytest:*)", "fix the tests"))
	screen.await("myOwnLine", "5-hour", "more")
}

// BenchmarkStatusLine times the whole process, with a year of history.
func BenchmarkStatusLine(b *testing.B) {
	u := newUser(b)
	history := testkit.History(time.Now(), 365, "/src/shop")
	for i, entry := range history.Entries {
		history.Entries[i].Conversation = entry.Run
	}
	s := store.New(paths.Under(u.home).State, slog.New(slog.DiscardHandler))
	must(b, errors.Join(s.Write(history, time.Now()), s.Close()))
	for b.Loop() {
		command := u.command(everest, "statusline")
		command.Stdin = strings.NewReader(`{"session_id":"0-0","rate_limits":{"five_hour":{"used_percentage":42,"resets_at":4102444800}}}`)
		wantContains(b, u.succeed(command).stdout, "Everest saved ", "42% used")
	}
}

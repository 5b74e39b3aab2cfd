package claude

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/limits"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/testkit"
)

type object = testkit.Object

// A session plays the plugin.
type session struct {
	t       *testing.T
	helper  *server
	place   object
	history []object
	calls   int
}

func newSession(t *testing.T, env *service.Env, project string) *session {
	transcript := filepath.Join(env.Layout.Home, "transcripts", project, project+".jsonl")
	testkit.WriteFile(t, transcript, "")
	s := &session{
		t: t, helper: &server{settings: env.Follow(), loops: map[string]*loop{}},
		place: object{"session": project, "project": filepath.Join(env.Layout.Home, project), "transcript": transcript},
	}
	t.Cleanup(s.helper.end)
	s.ask("hello", nil)
	return s
}

func (s *session) ask(kind string, fields object) answer {
	s.t.Helper()
	question := object{"kind": kind}
	maps.Copy(question, s.place)
	maps.Copy(question, fields)
	reply, err := s.helper.answerLine(s.t.Context(), []byte(testkit.JSON(question)))
	if err != nil {
		s.t.Fatal(err)
	}
	return reply
}

// use plays one request, whose reply calls a tool. It gives the text that the model gets.
func (s *session) use(tool string, input object, output string, more object) string {
	s.t.Helper()
	if s.ask("request", object{"index": s.calls, "messageCount": len(s.history) + 1}).WantsHistory {
		s.ask("part", object{"messages": s.history})
		s.ask("history", object{"isSent": true})
	}
	s.calls++
	id := fmt.Sprint("call", len(s.history))
	call := object{"role": "assistant", "content": []object{{"type": "tool_use", "id": id, "name": tool, "input": input}}}
	s.ask("response", object{"usage": object{"model": "claude-opus-5-6", "input_tokens": 1000 * s.calls, "output_tokens": 10}})
	block := object{"type": "tool_result", "tool_use_id": id, "content": output}
	result := object{"role": "user", "content": []object{block}}
	arrival := object{"messages": []object{call, result}, "canRead": true, "patience": 8000}
	maps.Copy(arrival, more)
	if content := s.ask("news", arrival).Content; content != nil {
		block["content"] = gjson.ParseBytes(content).Str
	}
	s.history = append(s.history, call, result)
	return block["content"].(string)
}

func (s *session) run(command, output string) string {
	s.t.Helper()
	return s.use("Bash", object{"command": command}, output, nil)
}

var log = testkit.TestLog(300)

func TestAResultIsShortenedDrawnWholeAndBooked(t *testing.T) {
	env := user(t, nil)
	s := newSession(t, env, "shop")
	short := s.run("pytest", log)
	original, _ := os.ReadFile(testkit.OriginalPath(short))
	if len(short) > len(log)/3 || !strings.Contains(short, testkit.Failure) || string(original) != log || s.run("true", "ok") != "ok" {
		t.Fatalf("got %.400q", short)
	}
	s.ask("response", object{"limits": []object{{"kind": "five_hour", "percentUsed": 42, "resetsAt": time.Now().Add(time.Hour)}}})
	if line := s.ask("status", nil).Text; line != "" {
		t.Errorf("nobody asked for the status line %q", line)
	}
	s.ask("end", nil)
	totals, err := savings.OfConversation(env.Store, env.Prices(), "shop")
	if err != nil || totals.Shortened != 1 || totals.Responses != 2 || totals.TokensSaved() <= 0 {
		t.Errorf("%+v: %v", totals, err)
	}
	if windows := limits.Read(env.Layout.State, time.Now()); len(windows) != 1 || windows[0].UsedPercent != 42 {
		t.Errorf("%+v", windows)
	}

	resumed := newSession(t, env, "shop")
	if got := gjson.ParseBytes(resumed.ask("original", object{"call": "call0"}).Content).Str; got != log {
		t.Errorf("the screen would show %.200q", got)
	}
}

func TestARepeatPointsOnlyAtWhatTheModelStillHas(t *testing.T) {
	s, source := newSession(t, user(t, nil), "shop"), testkit.Source("f", 90)
	read := func() string {
		s.run("true", "ok")
		return s.run("cat a.go", source)
	}
	if first, second := read(), read(); first != source || len(second) > 400 {
		t.Fatalf("got %.200q and %.200q", first, second)
	}
	s.history = nil // as after a compaction
	if got := read(); got != source {
		t.Errorf("got %.200q", got)
	}
}

func TestWhatThePluginLeavesAlone(t *testing.T) {
	for name, c := range map[string]struct {
		settings string
		arrival  object
	}{
		"an excluded project":      {settings: `exclude.projects = ["~/shop"]`},
		"a broken config":          {settings: `level = "Standard"`},
		"a model that cannot read": {arrival: object{"canRead": false}},
		"a plugin that goes on":    {arrival: object{"patience": 0}},
	} {
		s := newSession(t, user(t, map[string]string{".config/everest/config.toml": c.settings}), "shop")
		if got := s.use("Bash", object{"command": "pytest"}, log, c.arrival); got != log {
			t.Errorf("%s: got %.300q", name, got)
		}
	}
}

func TestTheSettingForHooksStopsOnlyTheWiredPlugin(t *testing.T) {
	env := user(t, map[string]string{".config/everest/config.toml": "hooks.post_tool = false"})
	if newSession(t, env, "launched").run("pytest", log) == log {
		t.Error("a launch shortened nothing")
	}
	testkit.WriteFile(t, filepath.Join(wiredPlugin(env.Layout), "file"), "")
	t.Chdir(wiredPlugin(env.Layout))
	if got := newSession(t, env, "wired").run("pytest", log); got != log {
		t.Errorf("got %.300q", got)
	}
}

func TestOnlyAnOutputThatClaudeCodeHasSavedIsShortenedWhole(t *testing.T) {
	const own = "transcripts/shop/shop/tool-results/a.txt"
	whole := testkit.TestLog(5000)
	for name, c := range map[string]struct {
		file, start, settings string
		want                  bool
	}{
		"its own":          {own, whole[:2000], `{"hooks": {"PostToolUse": [{"matcher": "Edit|Write"}]}}`, true},
		"another file":     {"secret.txt", whole[:2000], "", false},
		"one that is gone": {own + ".gone", whole[:2000], "", false},
		"another start":    {own, "[redacted]", "", false},
		"behind a hook":    {own, whole[:2000], `{"hooks": {"PostToolUse": [{"matcher": "Bash"}]}}`, false},
	} {
		env := user(t, map[string]string{own: whole, "secret.txt": whole, ".claude/settings.json": c.settings})
		sent := "<persisted-output>\nOutput too large (220KB). Full output saved to: " + filepath.Join(env.Layout.Home, c.file) +
			"\n\nPreview (first 2KB):\n" + c.start + "\n...\n</persisted-output>"
		got := newSession(t, env, "shop").run("pytest", sent)
		if strings.Contains(got, testkit.Failure) != c.want || !c.want && got != sent {
			t.Errorf("%s: got %.300q", name, got)
		}
	}
}

func TestOnlyItsOwnProjectReadsAnOriginalUnasked(t *testing.T) {
	env := user(t, nil)
	shop, payroll := newSession(t, env, "shop"), newSession(t, env, "payroll")
	path := testkit.OriginalPath(payroll.run("pytest", log))
	isOpen := func(s *session, path string) bool { return s.ask("open", object{"path": path}).IsOpen }
	if !isOpen(payroll, path) || isOpen(shop, path) || isOpen(payroll, "/etc/ctx/"+filepath.Base(path)) || isOpen(payroll, filepath.Dir(path)) {
		t.Error("the wrong path is open")
	}
	shop.history = payroll.history // resumed in another folder
	shop.run("true", "ok")
	if !isOpen(shop, path) {
		t.Error("a path that the model was given is not open")
	}
}

func TestAnOriginalLastsAsLongAsItsTranscript(t *testing.T) {
	env := user(t, nil)
	s := newSession(t, env, "shop")
	if got := s.ask("summary", nil).Text; got != "" {
		t.Errorf("with no original, a summary is asked for %q", got)
	}
	path := testkit.OriginalPath(s.run("pytest", log))
	if !strings.Contains(s.ask("summary", nil).Text, "ctx-ID") {
		t.Error("a summary is not asked to keep the path")
	}
	s.ask("end", nil)
	for _, isKept := range []bool{true, false} {
		err := env.Store.Sweep(time.Now().AddDate(1, 0, 0), store.Limits{Retention: 30 * 24 * time.Hour, MaxBytes: 1})
		if _, statErr := os.Stat(path); err != nil || (statErr == nil) != isKept {
			t.Errorf("kept is not %v: %v", isKept, err)
		}
		_ = os.Remove(s.place["transcript"].(string))
	}
}

func TestEveryLineGetsOneAnswer(t *testing.T) {
	lines := []string{"", "[]", `{"kind":"news","mess`, `{"kind":"future"}`, `{"kind":"news","messages":[1]}`, strings.Repeat("[", 1e6)}
	var answers strings.Builder
	err := serve(t.Context(), user(t, nil), strings.NewReader(strings.Join(lines, "\n")), &answers)
	if err != nil || answers.String() != strings.Repeat("{}\n", len(lines)) {
		t.Errorf("%q, %v", answers.String(), err)
	}
}

func TestTheLongCacheFollowsThePausesInTranscripts(t *testing.T) {
	env := user(t, nil)
	write := func(session string, responses int, pause time.Duration) {
		var text strings.Builder
		at := time.Now().Add(-100 * time.Hour)
		for n := range responses {
			usage := object{"cache_read_input_tokens": 100_000, "cache_creation_input_tokens": 5000}
			if pause > savings.ShortCacheLife {
				usage = object{"cache_creation_input_tokens": 105_000}
			}
			at = at.Add(pause)
			message := object{"id": fmt.Sprint(session, n), "model": "claude-opus-5-6", "usage": usage}
			text.WriteString(testkit.JSON(object{"type": "assistant", "sessionId": session, "timestamp": at, "message": message}) + "\n")
		}
		testkit.WriteFile(t, filepath.Join(env.Layout.Home, ".claude", "projects", "shop", session+".jsonl"), text.String())
	}
	isWanted := func() bool { return newSession(t, env, "shop").ask("hello", object{"isStart": true}).WantsLongCache }
	write("slow", 21, 20*time.Minute)
	if !isWanted() {
		t.Error("someone who pauses does not get it")
	}
	t.Setenv("CLAUDE_CODE_OAUTH_TOKEN", "made-up")
	if isWanted() {
		t.Error("a subscriber has it already")
	}
	t.Setenv("CLAUDE_CODE_OAUTH_TOKEN", "")
	write("quick", 900, time.Minute)
	if isWanted() {
		t.Error("it is not taken back")
	}
}

package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/host/process"
	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/testkit"
)

// processes lists those of this user's that were started with some words, as arguments or at the end of a variable.
func (u *user) processes(words ...string) []int {
	mine, err := process.Given("HOME=" + u.home + "\x00")
	must(u.t, err)
	named, err := process.Given(strings.Join(words, "\x00") + "\x00")
	must(u.t, err)
	return slices.DeleteFunc(named, func(pid int) bool { return !slices.Contains(mine, pid) })
}

func (u *user) onlyProxy(program string) int {
	u.t.Helper()
	proxies := u.processes(program, "lasting-proxy")
	if len(proxies) != 1 {
		u.t.Fatalf("the proxies are %v", proxies)
	}
	return proxies[0]
}

// say types a message of one word into Claude Code, and sends it once it is on the screen.
func (t *terminal) say(tb testing.TB, word string) {
	tb.Helper()
	t.press(word)
	eventually(tb, word+" is typed", func() bool { return t.hasShown(word) })
	t.press("\r")
}

func TestClaudeCodeGoesOnInTheBackground(t *testing.T) {
	for name, toBackground := range map[string]func(*testing.T, *terminal){
		"command":    func(t *testing.T, window *terminal) { window.say(t, "/background") },
		"left arrow": func(_ *testing.T, window *terminal) { window.press("\x1b[D") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			goesOnInTheBackground(t, toBackground)
		})
	}
}

var daemonsID = regexp.MustCompile(`pid:? +\d+`)

func (u *agentUser) launchOfClaude(args ...string) *exec.Cmd {
	return u.command(everest, append([]string{"run", "claude"}, args...)...)
}

// newBackgroundUser stops Claude Code's daemon when the test ends.
func newBackgroundUser(t *testing.T) *agentUser {
	u := newClaudeUser(t)
	u.useDefaultUpstream()
	u.skipClaudesQuestions()
	u.write(".claude/settings.json", `{"permissions":{"allow":["Bash(pytest:*)"]}}`)
	t.Cleanup(func() {
		u.try(u.launchOfClaude("daemon", "stop", "--any"))
		for _, spare := range u.processes("--bg-pty-host") { // these would stay a little longer
			_ = syscall.Kill(spare, syscall.SIGTERM)
		}
	})
	return u
}

// resultsOfTask waits until the model has so many results of the session that was started with a prompt.
func (u *agentUser) resultsOfTask(prompt string, count int) (results []string) {
	u.t.Helper()
	eventually(u.t, fmt.Sprint(prompt, " has ", count, " results"), func() bool {
		for _, each := range u.model.Prompts() {
			if len(each.Results) == count && strings.Contains(each.Body.Get("messages").Raw, prompt) {
				results = each.Results
			}
		}
		return results != nil
	})
	return results
}

// A level once had an address of its own, and the daemon stopped every session whose address was not the first one's.
func TestBackgroundSessionsAtDifferentLevelsShareADaemon(t *testing.T) {
	t.Parallel()
	u := newBackgroundUser(t)
	u.plays(bash("pytest -v"))
	hasGap := func(result string) bool { return !strings.Contains(result, "test_parse[57]") }
	start := func(prompt string, variables []string, flags ...string) (hasAGap bool) {
		launch := u.launchOfClaude(slices.Concat(flags, []string{"--bg", "--permission-mode", "default", prompt})...)
		launch.Env = slices.Concat(launch.Env, variables)
		u.succeed(launch)
		return hasGap(u.resultsOfTask(prompt, 1)[0])
	}
	if start("the lossless task", []string{"COMPRESS_LEVEL=lossless"}) {
		t.Error("the level in the variable was not followed")
	}
	lossless := gjson.Get(u.succeed(u.launchOfClaude("agents", "--json")).stdout, `#(kind=="background").id`).Str
	if !start("the usual task", nil) {
		t.Error("the daemon passed the first session's level on")
	}
	if start("the confined task", nil, "--disallowedTools=Read(~/.local/**)") {
		t.Error("a session that cannot read originals got a gap")
	}
	u.onlyProxy(everest)

	u.succeed(u.launchOfClaude("daemon", "stop", "--any"))
	u.plays(bash("pytest -v"), bash("pytest -v tests"))
	u.write(filepath.Join(u.project, "tests.out"), testkit.TestLog(testsInLog-20))
	window := u.inTerminal(u.launchOfClaude("attach", lossless))
	defer window.close()
	// Until the session has started, a copy of its transcript is shown, and keys are lost.
	eventually(t, "the session has started", func() bool { return window.hasShown("Billing") })
	window.say(t, "again")
	if hasGap(u.resultsOfTask("the lossless task", 2)[1]) {
		t.Error("the session lost its level with its daemon")
	}
	for _, prompt := range u.model.Prompts() {
		if level := prompt.Header.Get(proxy.LevelHeader); level != "" {
			t.Fatalf("the upstream was told the level %s", level)
		}
	}
}

func goesOnInTheBackground(t *testing.T, toBackground func(*testing.T, *terminal)) {
	u := newBackgroundUser(t)
	claude := u.launchOfClaude
	moves := []move{bash("pytest -v"), fetches("Read", "file_path", "%s"), bash("pytest -v tests"), bash("pytest -v .")}
	turn := func(window *terminal, results int) {
		t.Helper()
		eventually(t, fmt.Sprint("the model has ", results, " results"), func() bool {
			answered := slices.ContainsFunc(u.model.Prompts(), func(p testkit.Prompt) bool { return len(p.Results) == results })
			return answered && window.hasShown("done")
		})
	}

	u.plays(moves[0])
	window := u.inTerminal(claude("--permission-mode", "default", "fix the tests"))
	turn(window, 1)
	tools := u.model.LastTurn(t).Body.Get("tools").Raw
	toBackground(t, window)
	var session string
	eventually(t, "the session is in the background", func() bool {
		session = gjson.Get(u.succeed(claude("agents", "--json")).stdout, `#(kind=="background").id`).Str
		return session != ""
	})
	window.close()
	records, _ := filepath.Glob(filepath.Join(u.home, ".local/state/everest/proxies/*.proxy"))
	if len(records) != 1 || len(u.processes("http://"+gjson.Get(u.read(records[0]), "address").Str)) == 0 {
		t.Errorf("the proxy would not see that the daemon needs it: %v", records)
	}
	goOn := func(results int) {
		u.plays(moves[:results]...)
		window := u.inTerminal(claude("attach", session))
		defer window.close()
		eventually(t, "the session is shown", func() bool { return window.hasShown("done") })
		window.say(t, fmt.Sprint("again", results))
		turn(window, results)
	}
	goOn(3)
	wantShortenedOnce(t, u.results(3)[0])
	wantContains(t, u.results(3)[1], routineLine)
	savingsHold := func(results int64) {
		t.Helper()
		eventually(t, "the savings are filed under the project", func() bool {
			projects := gjson.Get(u.everest("savings", "--all", "--json").stdout, "by_project")
			return projects.Get(fmt.Sprintf("#(name==%q).results_shortened", u.project)).Int() == results
		})
	}
	savingsHold(2)

	must(t, syscall.Kill(u.onlyProxy(everest), syscall.SIGKILL))
	goOn(4)
	u.wantStable()
	if u.model.LastTurn(t).Body.Get("tools").Raw != tools {
		t.Error("the tools' definitions changed, which voids the earlier thinking")
	}

	daemon := daemonsID.FindString(u.succeed(claude("daemon", "status")).stdout)
	u.plays(moves[0])
	u.succeed(claude("--bg", "--permission-mode", "default", "a second task"))
	eventually(t, "the second session has a shortened result", func() bool {
		return slices.ContainsFunc(u.model.Prompts(), func(p testkit.Prompt) bool {
			isSecond := strings.Contains(p.Body.Get("messages").Raw, "a second task")
			return isSecond && len(p.Results) == 1 && !strings.Contains(p.Results[0], routineLine)
		})
	})
	if now := daemonsID.FindString(u.succeed(claude("daemon", "status")).stdout); daemon == "" || now != daemon {
		t.Errorf("the daemon was %q, and is %q", daemon, now)
	}
	savingsHold(4)

	wantContains(t, u.everest("uninstall").stderr, "claude daemon stop")
	eventually(t, "no process of Everest's is left", func() bool { return len(u.processes(everest)) == 0 })
}

func TestLaunchesThatShareAProxyKeepTheirOwnSavings(t *testing.T) {
	t.Parallel()
	u := newCodexUser(t, apiKeyLogin)
	u.runs(inTurn("pytest -v"))
	// Each waits in its command until both have started.
	u.fake("pytest", `touch started; until [ -e ../one/started ] && [ -e ../two/started ]; do sleep 0.05; done; cat ../tests.out; pwd`)
	var launches []*exec.Cmd
	for _, name := range []string{"one", "two"} {
		u.write(filepath.Join(u.project, name, "file"), "")
		launch := u.command(everest, "run", "codex", "exec", "--sandbox", "workspace-write", "-C", name, "go")
		must(t, launch.Start())
		launches = append(launches, launch)
	}
	for _, launch := range launches {
		must(t, launch.Wait())
	}
	u.onlyProxy(everest)
	u.wantSavingsIn("one", "two")
}

// wantSavingsIn checks that one result was shortened in each of some folders of the project.
func (u *user) wantSavingsIn(folders ...string) {
	u.t.Helper()
	projects := gjson.Get(u.everest("savings", "--all", "--json").stdout, "by_project")
	for _, folder := range folders {
		if projects.Get(fmt.Sprintf("#(name==%q).results_shortened", filepath.Join(u.project, folder))).Int() != 1 {
			u.t.Errorf("%s has not one result in %s", folder, projects.Get("#.{name,results_shortened}"))
		}
	}
}

func TestEachThreadOfCodexsServerIsFiledUnderItsProject(t *testing.T) {
	t.Parallel()
	u := newCodexUser(t, apiKeyLogin)
	u.runs(inTurn("pytest -v"))
	u.fake("pytest", "cat ../tests.out; pwd")
	server := u.command(everest, "run", "codex", "app-server")
	input, err := server.StdinPipe()
	must(t, err)
	output, err := server.StdoutPipe()
	must(t, err)
	must(t, server.Start())
	messages := bufio.NewScanner(output)
	messages.Buffer(nil, 1<<20)
	id := 0
	// call gives the first message after it that has a field with some value.
	call := func(method string, params testkit.Object, field, value string) gjson.Result {
		id++
		fmt.Fprintln(input, testkit.JSON(testkit.Object{"id": id, "method": method, "params": params}))
		for messages.Scan() {
			if message := gjson.Parse(messages.Text()); message.Get(field).String() == value {
				return message
			}
		}
		t.Fatalf("the server ended during %s", method)
		return gjson.Result{}
	}

	call("initialize", testkit.Object{"clientInfo": testkit.Object{"name": "an_editor", "version": "1"}}, "id", "1")
	for _, name := range []string{"one", "two"} {
		folder := filepath.Join(u.project, name)
		u.write(filepath.Join(folder, ".git", "HEAD"), "ref: refs/heads/main\n")
		thread := call("thread/start", testkit.Object{"cwd": folder}, "method", "thread/started").Get("params.thread.id").Str
		call("turn/start", testkit.Object{"threadId": thread, "input": []testkit.Object{{"type": "text", "text": "go"}}}, "method", "turn/completed")
		wantShortened(t, outputTexts(u.model.LastTurn(t))[0])
	}
	must(t, input.Close())
	must(t, server.Wait())
	u.wantSavingsIn("one", "two")
}

func TestANewVersionTakesOverInTheMiddleOfATurn(t *testing.T) {
	t.Parallel()
	u := newCodexUser(t, apiKeyLogin)
	installed := filepath.Join(u.project, "everest")
	install := func() { u.succeed(u.command("sh", "-c", `cp "$0" "$1.new" && mv "$1.new" "$1"`, everest, installed)) }
	install()
	u.runs(inTurn("pytest -v", "wait-for-update", "pytest -v tests"))
	u.fake("wait-for-update", "touch waiting; until [ -e updated ]; do sleep 0.05; done")
	launch := u.command(installed, "run", "codex", "exec", "--sandbox", "workspace-write", "go")
	must(t, launch.Start())
	eventually(t, "the agent waits", func() bool {
		_, err := os.Stat(filepath.Join(u.project, "waiting"))
		return err == nil
	})
	old := u.onlyProxy(installed)
	first := outputTexts(u.model.LastTurn(t))[0]

	install()
	u.succeed(u.command(installed, "run", "codex", "app-server"))
	eventually(t, "the old version has ended", func() bool { return !slices.Contains(u.processes(installed, "lasting-proxy"), old) })
	u.write(filepath.Join(u.project, "updated"), "")

	must(t, launch.Wait())
	u.onlyProxy(installed)
	results := outputTexts(u.model.LastTurn(t))
	if len(results) != 3 || results[0] != first || strings.Contains(results[2], routineLine) {
		t.Errorf("the model got %.300q", results)
	}
	if report := gjson.Parse(u.everest("savings", "--json").stdout); report.Get("totals.results_shortened").Int() != 3 {
		t.Errorf("the run was split: %s", report.Get("{run,totals}|@ugly"))
	}
}

func TestAnAgentThatStartsAnotherSharesItsProxy(t *testing.T) {
	u := newUser(t)
	u.env = append(u.env, "ANTHROPIC_BASE_URL=http://127.0.0.1:9", "HTTPS_PROXY=http://127.0.0.1:9", "PROGRAM="+everest)
	u.fake("claude", `echo "$ANTHROPIC_BASE_URL"; [ -n "$NESTED" ] && exit
		export NESTED=1; "$PROGRAM" run claude -p inner; "$PROGRAM" run claude --uncompressed; exit`)
	got := strings.Fields(u.everest("run", "claude", "-p", "outer").stdout)
	if len(got) != 3 || got[1] != got[0] || got[2] != "http://127.0.0.1:9" {
		t.Errorf("the outer, inner and direct agents had %q", got)
	}
	u.onlyProxy(everest)
}

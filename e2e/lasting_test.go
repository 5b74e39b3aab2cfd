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

func TestClaudeCodeGoesOnInTheBackground(t *testing.T) {
	for name, toBackground := range map[string]func(*terminal){
		"command":    func(window *terminal) { window.say("/background") },
		"left arrow": func(window *terminal) { window.press("\x1b[D") },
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

func TestABackgroundTaskRunsUnderADaemonThatWasStartedWithoutEverest(t *testing.T) {
	t.Parallel()
	u := newBackgroundUser(t)
	u.plays(bash("pytest -v"))
	hasGap := func(prompt string, launcher []string, variables ...string) bool {
		words := slices.Concat(launcher, []string{"claude", "--bg", "--permission-mode", "default", prompt})
		u.succeed(u.command("env", append(variables, words...)...))
		return !strings.Contains(u.resultsOfTask(prompt, 1)[0], "test_parse[57]")
	}
	daemon := func() string { return daemonsID.FindString(u.succeed(u.launchOfClaude("daemon", "status")).stdout) }
	launcher := []string{everest, "run"}
	if hasGap("the first task", nil) {
		t.Fatal("the daemon was started with Everest")
	}
	first := daemon()
	if hasGap("the lossless task", launcher, "COMPRESS_LEVEL=lossless") || !hasGap("the usual task", launcher, "NO_PROXY=corp.test") {
		t.Error("a session did not get its own launch's level")
	}
	if hasGap("the last task", nil) || first == "" || daemon() != first {
		t.Errorf("the plugin has reached another session, or the daemon %q has been replaced", first)
	}
}

func goesOnInTheBackground(t *testing.T, toBackground func(*terminal)) {
	u := newBackgroundUser(t)
	claude := u.launchOfClaude
	moves := []move{bash("pytest -v"), fetches("Read", "file_path", "%s"), bash("pytest -v tests"), bash("pytest -v .")}

	u.plays(moves[0])
	window := u.inTerminal(claude("--permission-mode", "default", "fix the tests"))
	window.awaitClaudesTurns(1)
	tools := u.model.LastTurn(t).Body.Get("tools").Raw
	toBackground(window)
	// The session is listed seconds before it has a process, which alone gives it a status. A hang-up in between loses it.
	var session string
	eventually(t, "the session runs in the background", func() bool {
		listed := gjson.Get(u.succeed(claude("agents", "--json")).stdout, `#(kind=="background")`)
		session = listed.Get("id").Str
		return listed.Get("status").Str == "idle"
	})
	window.close()
	turns := 1
	goOn := func(results int) {
		u.plays(moves[:results]...)
		window := u.inTallTerminal(claude("attach", session), 80)
		window.awaitClaudesTurns(turns)
		window.say(fmt.Sprint("go on to result ", results))
		turns++
		window.awaitClaudesTurns(turns)
		window.close()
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

	for _, helper := range u.processes(everest, "hooks", "serve", "claude") {
		must(t, syscall.Kill(helper, syscall.SIGKILL))
	}
	goOn(4)
	u.wantStable()
	if u.model.LastTurn(t).Body.Get("tools").Raw != tools {
		t.Error("the tools' definitions changed, which voids the earlier thinking")
	}

	savingsHold(3)

	u.everest("uninstall")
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
	const own = `{"model":"corp/m","provider":{"corp":{"options":{"baseURL":"http://127.0.0.1:9"}}}}`
	u.env = append(u.env, "OPENCODE_CONFIG_CONTENT="+own, "HTTPS_PROXY=http://127.0.0.1:9", "PROGRAM="+everest)
	u.fake("opencode", `echo "$OPENCODE_CONFIG_CONTENT"; [ -n "$NESTED" ] && exit
		export NESTED=1; "$PROGRAM" run opencode run inner; "$PROGRAM" run opencode --uncompressed; exit`)
	got := loopbackOrigin.FindAllString(gjson.Get(u.everest("run", "opencode", "run", "outer").stdout, "..#.provider.corp.options.baseURL").Raw, -1)
	if len(got) != 3 || got[1] != got[0] || got[0] == got[2] || got[2] != "http://127.0.0.1:9" {
		t.Errorf("the outer, inner and direct agents had %q", got)
	}
	u.onlyProxy(everest)
}

func TestAnotherUserIsNotServed(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can be another user")
	}
	proxy := startReleasedProxy(t, newUser(t))
	defer proxy.stop()
	neighbour := exec.Command(need(t, "curl", false), "-qsS", "--noproxy", "*", "-d", newLogRequest(), proxy.origin+"/v1/responses")
	neighbour.Dir = "/"
	neighbour.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65533, Gid: 65533}}
	answer, err := neighbour.CombinedOutput()
	if err != nil || !strings.Contains(string(answer), "serves only the user who started it") || len(proxy.received) > 0 {
		t.Errorf("%s, %v", answer, err)
	}
}

func TestALaunchUnderNiceOrInAContainerLeavesOtherLaunchesAlone(t *testing.T) {
	for name, confined := range map[string][]string{"nice": {"nice", "-n", "19"}, "container": {"unshare", "-pf", "--mount-proc"}} {
		t.Run(name, func(t *testing.T) {
			if exec.Command(confined[0], append(confined[1:], "true")...).Run() != nil {
				t.Skip("this user cannot start one")
			}
			u := newUser(t)
			u.fake("codex", printArguments)
			addressUnder := func(before ...string) string {
				return loopbackOrigin.FindString(u.succeed(u.command("env", append(before, everest, "run", "codex", "exec")...)).stdout)
			}
			usual, other := addressUnder(), addressUnder(confined...)
			if later := addressUnder(); other == usual || later != usual {
				t.Errorf("the launches got %s, %s and %s", usual, other, later)
			}
		})
	}
}

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/testkit"
)

// Behind a server of its own choosing Pi would use message threads, of which the model here keeps no history.
const piModels = `{"providers": {"anthropic": {"modelOverrides": {"claude-sonnet-4-6": {"compat": {"supportsMessageThreads": false}}}}}}`

var piDriver = driver{
	name: "pi", args: "--model anthropic/claude-sonnet-4-6 -p", resume: "--continue",
	setUp: func(u *agentUser) {
		u.link(needNewNode(u.t))
		u.env = append(u.env, "PI_OFFLINE=1", "PI_TELEMETRY=0", "ANTHROPIC_API_KEY="+madeUpKey)
		u.write(".pi/agent/models.json", piModels)
	},
	runs:  func(command string) move { return calls("bash", testkit.Object{"command": command}) },
	reads: func(file string) move { return calls("read", testkit.Object{"path": file}) },
	edits: func(file, old, replacement string) move {
		return calls("edit", testkit.Object{"path": file, "edits": []testkit.Object{{"oldText": old, "newText": replacement}}})
	},
}

func TestEverestChangesNothingElseForPiWithGoogle(t *testing.T) {
	t.Parallel()
	d, u := piDriver, piDriver.newUser(t)
	d.args = "--model google/gemini-3.8-flash -p"
	u.env = append(u.env, "GEMINI_API_KEY="+madeUpKey)
	wantContains(t, fmt.Sprint(u.wantOnlyResultsToDiffer(d)), "generativelanguage.googleapis.com")
}

func TestPiOnAChatGPTPlan(t *testing.T) {
	t.Parallel()
	d, u, model := piDriver, piDriver.newUser(t), testkit.NewModel(t)
	d.args = "--model openai-codex/gpt-5.5 -p"
	u.write(".pi/agent/auth.json", testkit.JSON(testkit.Object{"openai-codex": testkit.Object{
		"type": "oauth", "access": gjson.Get(chatGPTAuth(nil), "tokens.access_token").Str, "refresh": "made-up",
		"expires": time.Now().AddDate(0, 1, 0).UnixMilli(), "accountId": madeUpAccount,
	}}))
	u.model.Config.Handler = model.Config.Handler
	model.Reply = func(request testkit.Request) []testkit.Object {
		if len(request.Outputs()) > 0 {
			return nil
		}
		return []testkit.Object{testkit.Call("call_0", "bash", testkit.Object{"command": "pytest -v"})}
	}
	u.starts(d, true)("go")
	wantShortenedOnce(t, outputTexts(model.LastTurn(t))[0])
	wantContains(t, model.LastTurn(t).Host, "chatgpt.com")
	wantContains(t, u.everest("savings").stdout, "more work from your limit")
}

func TestPisWiredExtensionNeedsNoLauncher(t *testing.T) {
	t.Parallel()
	d, u := piDriver, piDriver.newUser(t)
	u.everest("hooks", "wire", "pi")
	u.plays(d.runs("pytest -v"))
	for _, throughEverest := range []bool{false, true} {
		printed := u.starts(d, throughEverest)("go", "--mode", "json").stdout
		wantShortenedOnce(t, u.results(1)[0])
		if !strings.Contains(printed, routineLine) || strings.Contains(printed, "[everest: ") {
			t.Error("Pi does not show the original")
		}
	}
	if got := gjson.Get(u.everest("runs", "--json").stdout, "#.totals.responses").Raw; got != "[2,2]" {
		t.Errorf("the runs have %s requests", got)
	}
	u.starts(d, true)("go", "--uncompressed")
	wantContains(t, u.results(1)[0], routineLine)

	const file = ".pi/agent/extensions/everest.ts"
	u.write(file, strings.Replace(u.read(file), everest, "/gone/everest", 1))
	u.starts(d, false)("go")
	wantContains(t, u.results(1)[0], routineLine)
}

func TestPisExtensionKeepsWhatWasSentWhenItsHelperIsGone(t *testing.T) {
	t.Parallel()
	d, u := piDriver, piDriver.newUser(t)
	u.everest("hooks", "wire", "pi")
	const file = ".pi/agent/extensions/everest.ts"
	u.fake("helper", `echo $$ >"$HOME/helper.pid"; exec `+everest+` "$@"`)
	u.write(file, strings.Replace(u.read(file), everest, u.binPath("helper"), 1))
	u.plays(d.runs("pytest -v"), d.runs(`rm `+u.binPath("helper")+`; kill -9 "$(cat ~/helper.pid)"`), d.runs("pytest -vv"))
	u.starts(d, false)("go")
	wantShortenedOnce(t, u.results(3)[0])
	wantContains(t, u.results(3)[2], routineLine)
}

func TestPisExtensionIsTyped(t *testing.T) {
	t.Parallel()
	u := piDriver.newUser(t)
	u.everest("hooks", "wire", "pi")
	folder := filepath.Join(u.home, ".pi", "agent", "extensions")
	must(t, os.Symlink(filepath.Dir(filepath.Dir(need(t, "pi", true))), filepath.Join(folder, "node_modules")))
	u.succeed(u.command(need(t, "tsc", true), "--noEmit", "--strict", "--noUnusedLocals", "--skipLibCheck", "--module", "preserve",
		"--target", "es2023", "--typeRoots", filepath.Join(folder, "node_modules", "@types"), "--types", "node", filepath.Join(folder, "everest.ts")))
}

func TestPiIsPrunedAtMax(t *testing.T) {
	t.Parallel()
	d, u := piDriver, piDriver.newUser(t)
	d.args = "--model google/gemini-3.8-flash -p" // Claude's thinking would rule that out
	u.env = append(u.env, "GEMINI_API_KEY="+madeUpKey)
	u.wantPruning(d)
}

func TestPiKeepsItsMessageThread(t *testing.T) {
	t.Parallel()
	d, u := piDriver, piDriver.newUser(t)
	u.write(".pi/agent/models.json", strings.Replace(piModels, "false", "true", 1))
	u.fake("check", "pytest")
	u.plays(d.runs("check"))
	u.starts(d, true)("go")
	prompts := u.model.Prompts()
	last := prompts[len(prompts)-1]
	if got := last.Body.Get("thread.previous_message_id").Str; got != "msg_1" || len(last.Results) != 1 {
		t.Fatalf("the last request continues %q with %d results", got, len(last.Results))
	}
	wantShortenedOnce(t, last.Results[0])
}

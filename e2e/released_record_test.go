package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"everestagi.com/everest/internal/testkit"
)

var recordRelease = flag.String("record-release", "", "write testdata/released from the `folder` that holds a release's everest")

func programUnderTest() string {
	if *recordRelease != "" {
		return filepath.Join(*recordRelease, "everest")
	}
	return everest
}

// A toolUse is a shell command, or else a read of a file, with its result.
type toolUse struct{ command, file, result string }

func responsesRequest(model string, uses []toolUse, after ...testkit.Object) string {
	input := []testkit.Object{testkit.Message("user", "Mend the shop.")}
	for n, use := range uses {
		id := fmt.Sprintf("call_%s_%d", model, n)
		input = append(input, testkit.Exec(id, use.command),
			testkit.Output(id, strings.Replace(testkit.ExecHeader, "code 1", exitOf(use), 1)+use.result))
	}
	return testkit.JSON(testkit.Object{"model": model, "tools": []testkit.Object{{"name": "exec_command"}}, "input": append(input, after...)})
}

func exitOf(use toolUse) string {
	if strings.Contains(use.result, testkit.Failure) {
		return "code 1"
	}
	return "code 0"
}

func messagesRequest(model string, uses []toolUse, after ...testkit.Object) string {
	messages := []testkit.Object{{"role": "user", "content": "Mend the shop."}}
	for n, use := range uses {
		id := fmt.Sprint("toolu_", n)
		call := testkit.Object{"type": "tool_use", "id": id, "name": "Bash", "input": testkit.Object{"command": use.command}}
		if use.file != "" {
			call = testkit.Object{"type": "tool_use", "id": id, "name": "Read", "input": testkit.Object{"file_path": use.file}}
		}
		result := testkit.Object{"type": "tool_result", "tool_use_id": id, "content": use.result}
		messages = append(messages,
			testkit.Object{"role": "assistant", "content": []testkit.Object{call}},
			testkit.Object{"role": "user", "content": []testkit.Object{result}})
	}
	return testkit.JSON(testkit.Object{
		"model": model, "tools": []testkit.Object{{"name": "Bash"}, {"name": "Read"}},
		"cache_control": testkit.Object{"type": "ephemeral", "ttl": "1h"}, "messages": append(messages, after...),
	})
}

func numbered(format, text string) string {
	var out strings.Builder
	for n, line := range strings.Split(strings.TrimSuffix(text, "\n"), "\n") {
		fmt.Fprintf(&out, format, n+1, line)
	}
	return out.String()
}

// madeUpUses has a result for each thing that the release does, and for each that it leaves alone.
func madeUpUses(prefix string) []toolUse {
	var hits strings.Builder
	for n := range 60 {
		fmt.Fprintf(&hits, "services/%s/internal/checkout/part%d.go:%d:\ttotal += price(%q)\n", prefix, n/20, 7*n+1,
			strings.Repeat("ab", n%9)+fmt.Sprint(n))
	}
	source := testkit.Source(prefix, 50)
	return []toolUse{
		{command: "git status --short", result: " M café.go\n?? <notes> & more.txt\n"},
		{command: "pytest -v", result: testkit.TestLog(120 + len(prefix))},
		{command: "cat order.go", result: source},
		{command: "rg -n total", result: hits.String()},
		{command: "cat order.go", result: source + "// One more line.\n"},
		{command: "nl -ba tax.go", result: numbered("%6d\t%s\n", testkit.Source(prefix+"Tax", 40))},
		{command: "nl -ba tiny.go", result: numbered("%6d\t%s\n", testkit.Source(prefix+"Tiny", 6))},
		{command: "pytest -v tests/few", result: testkit.TestLog(25)},
		{command: "make", result: "\x1b[32mok\x1b[0m  shop\r\n"},
	}
}

func madeUpRollout() string {
	line := func(kind string, payload testkit.Object) string {
		return testkit.JSON(testkit.Object{"timestamp": "2026-12-01T10:00:00Z", "type": kind, "payload": payload}) + "\n"
	}
	rollout := line("session_meta", testkit.Object{"id": "made-up", "cwd": "/home/dev/shop"})
	rollout += line("response_item", testkit.Message("user", "Mend the shop."))
	for n, use := range madeUpUses("cart") {
		id := fmt.Sprint("call_", n)
		rollout += line("response_item", testkit.Exec(id, use.command))
		rollout += line("response_item", testkit.Output(id, testkit.ExecHeader+use.result))
	}
	return rollout + line("response_item", testkit.Message("assistant", "done")) + "a line that cannot be read\n"
}

// Writing to the cache costs hardly more than reading it, so that pruning pays at once.
const recordedConfig = `# A comment of the user's.
[store]
retention_days = 36500

[history]
prune = true
context_tokens = 30000

[prices."made-up-model"]
input = 2.0
cached = 1.99
cache_write = 2.0
output = 10.0
`

// TestRecordReleasedStore has a release write the stored files that the other tests open.
func TestRecordReleasedStore(t *testing.T) {
	if *recordRelease == "" {
		t.Skip("no -record-release folder")
	}
	u := newUser(t)
	u.home = "/home/dev"
	u.project = "/home/dev/shop"
	u.env = append(u.env, "HOME="+u.home)
	must(t, os.Mkdir(u.home, 0o700)) // it fails rather than touch a real user's home
	must(t, os.Mkdir(u.project, 0o700))
	u.write(configFile, recordedConfig)
	u.succeed(u.command(programUnderTest(), "context", "setup", "--pre-compact", "off"))

	claudeUses := append(madeUpUses("invoice"),
		toolUse{file: "/home/dev/shop/stock.go", result: numbered("%d\t%s\n", testkit.Source("stock", 40))},
		toolUse{file: "/home/dev/shop/stock.go", result: numbered("%d\t%s\n", testkit.Source("stock", 41))})
	var reports []toolUse
	for day := range 12 {
		forecast := strings.Repeat(fmt.Sprintf("mild with some rain in district %d, ", day), 200)
		reports = append(reports, toolUse{command: "report", result: forecast})
	}
	proxy := startReleasedProxy(t, u)
	resumed := map[string]string{}
	converse := func(name, model string, uses []toolUse, request func(string, []toolUse, ...testkit.Object) string) {
		for n := range uses {
			proxy.send(name, request(model, uses[:n+1]))
		}
		resumed[name] = request(model, uses, testkit.Object{"role": "assistant", "content": "done"},
			testkit.Object{"role": "user", "content": "Go on."})
	}
	converse("responses", "gpt-6.1-sol", madeUpUses("cart"), responsesRequest)
	converse("messages", "claude-opus-5-5", claudeUses, messagesRequest)
	converse("pruned", "made-up-model", reports, responsesRequest)
	proxy.stop()
	// A run that was launched and has ended, with a model that has no price.
	u.write(filepath.Join(u.project, "request.json"), responsesRequest("unpriced-model", madeUpUses("wish")[:2]))
	recordLaunch(t, u)
	// Once the cache has expired, a resumed conversation could rightly be pruned again.
	u.write(configFile, strings.Replace(u.read(configFile), "prune = true", "prune = false", 1))

	save := func(name, text string) { must(t, os.WriteFile(filepath.Join(releasedDir, name), []byte(text), 0o644)) }
	dump, err := exec.Command(need(t, "sqlite3", false), filepath.Join(u.home, stateDir, "everest.db"),
		`SELECT 'PRAGMA auto_vacuum=' || auto_vacuum || ';' FROM pragma_auto_vacuum`,
		`SELECT 'PRAGMA journal_mode=' || journal_mode || ';' FROM pragma_journal_mode`,
		`SELECT 'PRAGMA user_version=' || user_version || ';' FROM pragma_user_version`, ".dump").Output()
	must(t, err)
	save("everest.sql", string(dump))
	save("config.toml", u.read(configFile))
	must(t, os.RemoveAll(filepath.Join(releasedDir, "ctx")))
	must(t, os.CopyFS(filepath.Join(releasedDir, "ctx"), os.DirFS(filepath.Join(u.home, stateDir, "ctx"))))
	for name, report := range releasedReports(u) {
		save(name, report)
	}
	proxy = startReleasedProxy(t, u)
	for name, request := range resumed {
		save(name+".request.json", request)
		save(name+".sent.json", proxy.send(name, request))
	}
	proxy.stop()
}

// recordLaunch runs a script in Codex's place, which sends the project's request.json.
func recordLaunch(t *testing.T, u *user) {
	model := testkit.NewModel(t)
	u.write(".codex/config.toml", fmt.Sprintf("openai_base_url = %q\n", model.URL+"/v1"))
	bin := filepath.Join(u.home, "bin")
	u.write(filepath.Join(bin, "codex"), `#!/bin/sh
for arg; do case $arg in openai_base_url=*) url=${arg#*\"} ;; esac; done
curl -fsS -H 'Content-Type: application/json' -d @request.json "${url%\"}/responses"
`)
	must(t, os.Chmod(filepath.Join(bin, "codex"), 0o700))
	u.env = append(u.env, "PATH="+bin+":/usr/bin:/bin")
	u.succeed(u.command(programUnderTest(), "run", "codex", "exec"))
}

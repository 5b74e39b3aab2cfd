package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/testkit"
)

const (
	codexFolder  = ".vscode/extensions/openai.chatgpt-26.1.0/bin/any-platform"
	claudeFolder = ".vscode/extensions/anthropic.claude-code-2.1.358/resources/native-binary"

	usersSettings = "\ufeff{\r\n\t// mine\r\n\t\"editor.fontSize\": 14,\r\n}"
)

func editorSettings() string {
	if runtime.GOOS == "darwin" {
		return "Library/Application Support/Code/User/settings.json"
	}
	return ".config/Code/User/settings.json"
}

// bundle moves an agent from the user's PATH into an extension of VS Code.
func (u *user) bundle(agent, folder string) (program string) {
	u.write(editorSettings(), usersSettings)
	program = filepath.Join(u.home, folder, agent)
	must(u.t, os.MkdirAll(filepath.Dir(program), 0o700))
	must(u.t, os.Rename(u.binPath(agent), program))
	return program
}

// editorSetting reads a setting that has a line of its own.
func (u *user) editorSetting(name string) string {
	_, rest, _ := strings.Cut(u.read(editorSettings()), `"`+name+`":`)
	return gjson.Parse(rest).Str
}

// A lineClient talks to an agent as its extension does, in lines of JSON.
type lineClient struct {
	t       testing.TB
	command *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Scanner
	stderr  lockedText
}

func startLineClient(t testing.TB, command *exec.Cmd) *lineClient {
	c := &lineClient{t: t, command: command}
	command.Stderr = &c.stderr
	stdout, err := command.StdoutPipe()
	must(t, err)
	c.in, err = command.StdinPipe()
	must(t, err)
	c.out = bufio.NewScanner(stdout)
	c.out.Buffer(nil, 16<<20)
	must(t, command.Start())
	return c
}

// exchange sends a message, and gives the first line after it in which a field has a value.
func (c *lineClient) exchange(message testkit.Object, field, value string) gjson.Result {
	c.t.Helper()
	fmt.Fprintln(c.in, testkit.JSON(message))
	for c.out.Scan() {
		if !gjson.Valid(c.out.Text()) {
			c.t.Fatalf("the extension would get a line that is not JSON: %s", c.out.Text())
		}
		if line := gjson.Parse(c.out.Text()); line.Get(field).String() == value {
			return line
		}
		if gjson.Get(c.out.Text(), "is_error").Bool() {
			break
		}
	}
	c.t.Fatalf("no line with %s = %s before %s: %s", field, value, c.out.Text(), c.stderr.String())
	return gjson.Result{}
}

func (c *lineClient) end() {
	must(c.t, c.in.Close())
	for c.out.Scan() {
	}
	must(c.t, c.command.Wait())
}

func TestCodexAsItsExtensionStartsIt(t *testing.T) {
	for login, model := range map[string]string{apiKeyLogin: functionModel, chatGPTLogin: codeModeModel} {
		t.Run(login, func(t *testing.T) {
			t.Parallel()
			u := newCodexUser(t, login)
			u.runs(inTurn("pytest -v"))
			u.bundle("codex", codexFolder)
			u.everest("editors", "wire")

			wrapper := u.editorSetting("chatgpt.cliExecutable")
			server := u.command(wrapper, "-c", "features.code_mode_host=true", "app-server", "--analytics-default-enabled")
			server.Dir = u.home
			client := startLineClient(t, server)
			call := func(id, method string, params testkit.Object) testkit.Object {
				return testkit.Object{"id": id, "method": method, "params": params}
			}
			client.exchange(call("1", "initialize", testkit.Object{"clientInfo": testkit.Object{"name": "codex_vscode", "version": "1"}}), "id", "1")
			thread := testkit.Object{"cwd": u.project, "model": model, "approvalPolicy": "never"}
			id := client.exchange(call("2", "thread/start", thread), "id", "2").Get("result.thread.id").Str
			turn := testkit.Object{"threadId": id, "input": []testkit.Object{{"type": "text", "text": "fix the tests"}}}
			client.exchange(call("3", "turn/start", turn), "method", "turn/completed")
			client.end()

			wantShortened(t, outputTexts(u.model.LastTurn(t))[0])
		})
	}
}

func TestClaudeCodeAsItsExtensionStartsIt(t *testing.T) {
	u := newClaudeUser(t)
	u.env = append(u.env, "CLAUDE_CODE_ENTRYPOINT=claude-vscode")
	// Started by its extension, Claude Code uses a key from the environment only once the user has approved it.
	answers := testkit.Object{"approved": []string{madeUpKey[len(madeUpKey)-20:]}}
	u.write(".claude.json", testkit.JSON(testkit.Object{"customApiKeyResponses": answers}))
	u.plays(bash("pytest -v"), fetches("Read", "file_path", "%s"))
	bundled := u.bundle("claude", claudeFolder)
	u.everest("editors", "wire")
	if u.read(editorSettings()) != usersSettings {
		t.Errorf("the editor's settings are %q", u.read(editorSettings()))
	}

	client := startLineClient(t, u.command(bundled,
		"--output-format", "stream-json", "--verbose", "--input-format", "stream-json", "--permission-prompt-tool", "stdio",
		"--setting-sources", "user,project,local", "--permission-mode", "default", "--include-partial-messages"))
	initialize := testkit.Object{"type": "control_request", "request_id": "1", "request": testkit.Object{"subtype": "initialize"}}
	client.exchange(initialize, "type", "control_response")
	// The command still needs the user's approval, and the read of its original does not.
	question := client.exchange(testkit.Object{"type": "user", "message": testkit.Object{"role": "user", "content": "fix the tests"}},
		"request.subtype", "can_use_tool")
	client.exchange(testkit.Object{"type": "control_response", "response": testkit.Object{
		"subtype": "success", "request_id": question.Get("request_id").Str,
		"response": testkit.Object{"behavior": "allow", "updatedInput": question.Get("request.input").Value()},
	}}, "type", "result")
	client.end()

	results := u.results(2)
	wantShortenedOnce(t, results[0])
	wantContains(t, results[1], routineLine)
}

func TestAnEditorWorksWhenEverestHasGoneAndIsRestoredByUninstall(t *testing.T) {
	u := newUser(t)
	u.fake("codex", "echo old")
	old := u.bundle("codex", strings.Replace(codexFolder, "26.1.0", "26.9.0", 1))
	must(t, os.Chtimes(filepath.Dir(old), time.Time{}, time.Now().Add(-time.Hour)))
	u.fake("codex", printArguments)
	u.bundle("codex", strings.Replace(codexFolder, "26.1.0", "26.10.0", 1))

	program := u.installCopy("--shell", "bash")
	wantContains(t, u.everest("editors").stdout, "not wired; run: everest editors wire code", "http://127.0.0.1:8848/backend-api/codex\n",
		"ANTHROPIC_BASE_URL      http://127.0.0.1:8848\n")
	u.succeed(u.command(program, "editors", "wire"))
	codexWrapper := u.editorSetting("chatgpt.cliExecutable")
	wantContains(t, u.succeed(u.command(codexWrapper, "app-server")).stdout, "openai_base_url")

	must(t, os.Remove(program))
	config := filepath.Join(u.home, ".config/everest")
	must(t, os.Rename(config, config+".away"))
	for want, command := range map[string][]string{
		"<app-server>": {codexWrapper, "app-server"},
		"old\n":        {"env", "PATH=/bin:" + filepath.Dir(old), codexWrapper},
	} {
		if got := u.succeed(u.command(command[0], command[1:]...)).stdout; got != want {
			t.Errorf("%q: %s", command, got)
		}
	}

	must(t, os.Rename(config+".away", config))
	u.everest("uninstall")
	if _, err := os.Stat(codexWrapper); err == nil || u.read(editorSettings()) != usersSettings {
		t.Errorf("after uninstall: %q, %v", u.read(editorSettings()), err)
	}
}

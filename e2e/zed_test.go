package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/testkit"
)

const (
	zedSettingsFile = ".config/zed/settings.json"
	zedSettings     = `// Zed settings
{
  "theme": "One Dark", // mine
  "agent_servers": {
    "claude-acp": {"type": "registry"},
    "codex-acp": {
      "type": "registry", // from the registry
    },
  },
}
`
)

// installAdapter puts one where Zed would, and gives its program.
func (u *user) installAdapter(id, program string) string {
	_ = os.Remove(u.binPath("node"))
	u.link(needNewNode(u.t))
	data := ".local/share/zed"
	if runtime.GOOS == "darwin" {
		data = "Library/Application Support/Zed"
	}
	folder := filepath.Join(u.home, data, "external_agents", "registry", "npx", id)
	must(u.t, os.MkdirAll(filepath.Dir(folder), 0o700))
	must(u.t, os.Symlink(filepath.Join(toolsDir, id), folder))
	u.write(zedSettingsFile, zedSettings)
	return need(u.t, filepath.Join("..", id, "node_modules", ".bin", program), true)
}

// promptAsZed starts an adapter with the variables of Zed's settings, and takes it through one turn of the Agent Client Protocol.
func (u *user) promptAsZed(id, adapter string) {
	zed, err := settings.ParseJSON(zedSettingsFile, u.read(zedSettingsFile))
	must(u.t, err)
	command := u.command(adapter)
	for name, value := range zed.Get("agent_servers." + id + ".env").Map() {
		command.Env = append(command.Env, name+"="+value.Str)
	}
	var stderr lockedText
	command.Stderr = &stderr
	stdin, err := command.StdinPipe()
	must(u.t, err)
	stdout, err := command.StdoutPipe()
	must(u.t, err)
	must(u.t, command.Start())
	send := func(message testkit.Object) {
		message["jsonrpc"] = "2.0"
		must(u.t, json.NewEncoder(stdin).Encode(message))
	}
	messages := json.NewDecoder(stdout)
	call := func(method string, params testkit.Object) gjson.Result {
		send(testkit.Object{"id": method, "method": method, "params": params})
		for {
			var raw json.RawMessage
			err := messages.Decode(&raw)
			switch message := gjson.ParseBytes(raw); {
			case err != nil || message.Get("error").Exists():
				u.t.Fatalf("%s: %s, %v\n%s", method, raw, err, stderr.String())
			case message.Get("method").Str == "session/request_permission":
				allowed := testkit.Object{"outcome": "selected", "optionId": message.Get(`params.options.#(kind=="allow_once").optionId`).Str}
				send(testkit.Object{"id": message.Get("id").Value(), "result": testkit.Object{"outcome": allowed}})
			case message.Get("id").Str == method:
				return message.Get("result")
			}
		}
	}
	call("initialize", testkit.Object{"protocolVersion": 1, "clientCapabilities": testkit.Object{},
		"clientInfo": testkit.Object{"name": "zed", "version": "1"}})
	session := call("session/new", testkit.Object{"cwd": u.project, "mcpServers": []string{}}).Get("sessionId").Str
	call("session/prompt", testkit.Object{"sessionId": session, "prompt": []testkit.Object{{"type": "text", "text": "fix the tests"}}})
	must(u.t, stdin.Close())
	_ = command.Wait() // an adapter may take the end of its input for a failure
}

// wantZedFiledAndRestored looks at all runs: an adapter asks for a title in a conversation of its own, which may end last.
func (u *user) wantZedFiledAndRestored(agent string) {
	eventually(u.t, "the run is filed", func() bool {
		return gjson.Get(u.everest("savings", "--all", "--json").stdout, "[by_agent.#.name,by_project.#.name,totals.results_shortened]").Raw ==
			testkit.JSON([]any{[]string{agent}, []string{u.project}, 1})
	})
	u.everest("uninstall")
	if got := u.read(zedSettingsFile); got != zedSettings {
		u.t.Errorf("the settings are now:\n%s", got)
	}
}

func TestCodexInZed(t *testing.T) {
	t.Parallel()
	u := newCodexUser(t, apiKeyLogin)
	must(t, os.Remove(u.binPath("codex"))) // only the adapter's own copy is to run
	adapter := u.installAdapter("codex-acp", "codex-acp")
	u.runs(inTurn("pytest -v"))
	wantContains(t, u.everest("editors", "wire", "zed").stderr, "wired Zed in ~/"+zedSettingsFile)
	wantContains(t, u.everest("status").stdout, "Codex in Zed")
	u.promptAsZed("codex-acp", adapter)
	var results []string
	for _, turn := range u.model.Turns() {
		results = append(results, outputTexts(turn)...)
	}
	wantShortened(t, strings.Join(results, ""))
	u.wantZedFiledAndRestored("codex")
}

func TestClaudeCodeInZed(t *testing.T) {
	t.Parallel()
	u := newClaudeUser(t)
	must(t, os.Remove(u.binPath("claude")))
	adapter := u.installAdapter("claude-acp", "claude-agent-acp")
	u.plays(bash("pytest -v"), fetches("Read", "file_path", "%s"))
	// Codex's adapter is listed, and has never been started.
	wantContains(t, u.try(u.command(everest, "editors", "wire")).stderr, "wired Zed in ~/.claude/settings.json", "start a thread with it once")
	u.promptAsZed("claude-acp", adapter)
	wantShortenedOnce(t, u.results(2)[0])
	wantContains(t, u.results(2)[1], routineLine)
	u.wantZedFiledAndRestored("claude")
}

package e2e

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/testkit"
)

const printArguments = `for arg in "$@"; do printf '<%s>' "$arg"; done`

var (
	loopbackOrigin  = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	tuningArguments = regexp.MustCompile(`<-c><features\.\w+\.\w+_ms=\d+>`)
	serverArgument  = regexp.MustCompile(`<mcp_servers\.everest=[^>]*"mcp","--run",[^>]*>`)
)

// generalised takes out of a command line what differs from run to run.
func generalised(args string) string {
	args = tuningArguments.ReplaceAllString(args, "") // waiting_test.go sees to these
	return serverArgument.ReplaceAllString(loopbackOrigin.ReplaceAllString(args, "PROXY"), "<SERVER>")
}

func TestWhatCodexIsStartedWith(t *testing.T) {
	const ours = `<-c><openai_base_url="PROXY/backend-api/codex"><-c><SERVER>`
	for _, c := range []struct {
		args        string
		file, text  string
		want, notes string
	}{
		{args: "exec go", want: ours + "<exec><go>"},
		{args: "-m login", want: ours + "<-c><features.daemon_auto_start=false><-m><login>"},
		{args: "exec -c a=1 -- --uncompressed", want: "<exec><-c><a=1>" + ours + "<--><--uncompressed>"},
		{args: "exec --uncompressed go", want: "<exec><go>"},
		{args: "--no-compress", want: ""},
		{args: "login status", want: "<login><status>"},
		{args: "exec --help", want: "<exec><--help>"},
		{args: "sandbox tool --uncompressed", want: "<sandbox><tool><--uncompressed>"},
		{args: "--oss", want: "<--oss>", notes: "local model"},
		{args: "--cloud --env e", want: "<--cloud><--env><e>", notes: "did not start"},
		{args: "exec --cloud go", want: "<exec><--cloud><go>", notes: "did not start"},
		{args: "not-yet-known sh -c ls", want: ours + "<-c><features.daemon_auto_start=false><not-yet-known><sh><-c><ls>"},
		{args: "exec", file: ".codex/.env", text: "http_proxy=127.0.0.1:9\nNO_PROXY=corp.test", want: "<exec>", notes: "NO_PROXY without"},
		{args: "exec", file: ".codex/.env", text: "KEY='sk-made-up", want: "<exec>", notes: "not NAME=VALUE, so"},
		{args: "exec", file: ".codex/.env", text: "# work\nexport http_proxy=\"${CORP}\"", want: "<exec>", notes: "http_proxy from another variable"},
		{args: "exec", file: ".codex/.env", text: "KEY=${OTHER}\nhttp_proxy='http://me:pa$s@127.0.0.1:9' # $5", want: ours + "<exec>"},
		{args: "--remote ws://x", want: "<--remote><ws://x>", notes: "did not start"},
		{args: "exec", file: ".codex/config.toml", text: "\ufeffopenai_base_url = 'https://gateway.test/a/v1/'\r\n",
			want: `<-c><openai_base_url="PROXY/a/v1"><-c><SERVER><exec>`},
		{args: "exec", file: ".codex/config.toml", text: "[mcp_servers.everest]\ncommand = 'everest'\nenabled = false",
			want: `<-c><openai_base_url="PROXY/backend-api/codex"><exec>`},
		{args: "exec --ignore-user-config", file: ".codex/config.toml", text: "model_provider = 'x'", want: ours + "<exec><--ignore-user-config>"},
		{args: "exec", file: ".codex/config.toml", text: "model_provider = 'ollama'", want: "<exec>", notes: "no base_url"},
		{args: "exec", file: ".codex/config.toml", text: "\nmodel = ", want: "<exec>", notes: "line 2"},
		{args: "exec", file: ".codex/managed_config.toml", text: "enforce_residency = 'us'", want: "<exec>", notes: "enforce_residency"},
		{args: "exec", file: ".codex/auth.json", text: chatGPTAuth(testkit.Object{"chatgpt_compute_residency": "eu"}), want: "<exec>",
			notes: "data-residency"},
		{args: "exec", file: ".codex/auth.json", text: chatGPTAuth(testkit.Object{"chatgpt_compute_residency": "no_constraint"}),
			want: ours + "<exec>"},
		{args: "exec", file: ".config/everest/config.toml", text: "[store]\nretention_days = 0", want: "<exec>", notes: "config.toml, line 2:"},
		{args: "exec", file: ".local/state/everest", text: "not a folder", want: ours + "<exec>"},
	} {
		u := newUser(t)
		u.fake("codex", printArguments)
		if c.file != "" {
			u.write(c.file, c.text)
		}
		result := u.everest(append([]string{"run", "codex"}, strings.Fields(c.args)...)...)
		if got := generalised(result.stdout); got != c.want {
			t.Errorf("%s, %s: got %s, want %s", c.args, c.file, got, c.want)
		}
		if lines := strings.Count(result.stderr, "\n"); !strings.Contains(result.stderr, c.notes) || lines != min(1, len(c.notes)) {
			t.Errorf("%s, %s: stderr is %q", c.args, c.file, result.stderr)
		}
	}
}

// A launchCase starts a script in an agent's place, with a file and variables of the user's.
type launchCase struct {
	args, env, file, text string
	want, notes           string
}

func (c launchCase) run(t *testing.T, agent, script string) string {
	t.Helper()
	u := newUser(t)
	u.fake(agent, script)
	u.env = append(u.env, strings.Fields(c.env)...)
	if c.file != "" {
		u.write(c.file, c.text)
	}
	result := u.everest(append([]string{"run", agent}, strings.Fields(c.args)...)...)
	if lines := strings.Count(result.stderr, "\n"); !strings.Contains(result.stderr, c.notes) || lines != min(1, len(c.notes)) {
		t.Errorf("%+v: stderr is %q", c, result.stderr)
	}
	return generalised(result.stdout)
}

func TestClaudeCodeStartsWhenNothingCanBeWritten(t *testing.T) {
	c := launchCase{args: "--continue", file: ".local/state/everest", text: "not a folder", notes: "runs without Everest"}
	if got := c.run(t, "claude", printArguments); got != "<--continue>" {
		t.Error(got)
	}
}

func TestWhichProvidersOpenCodeIsGiven(t *testing.T) {
	const (
		settings  = ".config/opencode/opencode.json"
		logins    = ".local/share/opencode/auth.json"
		mine      = `{"provider":{"7":{"options":{"baseURL":"https://${REGION}.test/a/"}}}}`
		zen       = "opencode=PROXY/1/zen/v1"
		anthropic = "ANTHROPIC_API_KEY=made-up "
	)
	for _, c := range []launchCase{
		{env: anthropic, want: "anthropic=PROXY/0/v1 " + zen},
		{env: anthropic + "ANTHROPIC_BASE_URL=https://gateway.test/b", want: "anthropic=PROXY/0/b " + zen},
		// Naming Anthropic here would change the model that OpenCode picks.
		{env: anthropic + "REGION=eu", file: settings, text: mine, want: "7=PROXY/0/a"},
		{args: "-m 7/m", file: settings, text: mine, want: "opencode=PROXY/0/zen/v1", notes: `"7" cannot be relayed`},
		{args: "-m openai/m", file: logins, text: `{"openai":{"type":"oauth"},"anthropic":{"type":"api"}}`, want: "anthropic=PROXY/0/v1 " + zen,
			notes: `"openai" cannot`},
		{env: anthropic, file: logins, text: `{"https://corp.test":{"type":"wellknown"}}`, notes: "no provider"},
		{args: "-m a/m", env: "KEY=made-up", file: ".cache/opencode/models.json", want: "a=PROXY/0/a " + zen, text: `{
			"a":{"env":["KEY"],"api":"https://a.test/a","models":{"m":{}}}, "unused":{"env":["OTHER"],"api":"https://b.test"},
			"split":{"env":["KEY"],"api":"https://c.test","models":{"m":{},"n":{"provider":{"api":"https://d.test"}}}},
			"foreign":{"env":["KEY"],"api":"https://e.test","npm":"@ai-sdk/google"}}`},
		{file: settings, text: "{\n\n,", notes: "line 3"},
		{args: "serve", env: anthropic, notes: "hooks wire"},
		{args: "models", env: anthropic},
	} {
		var got []string
		for id, provider := range gjson.Get(c.run(t, "opencode", `printf %s "$OPENCODE_CONFIG_CONTENT"`), "provider").ForEach {
			got = append(got, id.Str+"="+provider.Get("options.baseURL").Str)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestOpenCodeKeepsTheUsersPermissions(t *testing.T) {
	for text, want := range map[string]string{
		`{"permission":"ask"}`: `{"*":"ask","external_directory":{CTX},"everest_*":"allow"}`,
		`{"permission":{"*":"deny","external_directory":"deny"}}`: `{"external_directory":{"*":"deny",CTX}}`,
	} {
		c := launchCase{args: "-m opencode/m", file: ".config/opencode/opencode.json", text: text}
		got := gjson.Get(c.run(t, "opencode", `printf %s "$OPENCODE_CONFIG_CONTENT"`), "permission|@ugly").Raw
		got = regexp.MustCompile(`("/[^"]*/everest/[^"]*/\*":"allow",?)+}`).ReplaceAllString(got, "CTX}")
		if got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

// newWrapperUser has a wrapper named codex, which gives up after five rounds, and behind it an agent that prints its arguments.
func newWrapperUser(t *testing.T, wrapper string) *user {
	u := newUser(t)
	u.fake("codex", printArguments+`; [ "$1" != login ] || { "$PROGRAM" run codex logout; exit; }`)
	behind := filepath.Join(u.home, "real")
	must(t, os.Mkdir(behind, 0o700))
	must(t, os.Rename(u.binPath("codex"), filepath.Join(behind, "codex")))
	u.fake("codex", `[ ${#DEPTH} -lt 5 ] || exit 9; export DEPTH=x$DEPTH; `+wrapper)
	u.env = append(u.env, "PROGRAM="+everest, "PATH="+u.binPath("")+":"+behind)
	return u
}

func TestAWrapperThatIsHardToRecogniseStillReachesTheAgent(t *testing.T) {
	for _, wrapper := range []string{
		`"$PROGRAM" run codex "$@" --search; exit $?`,
		`/bin/sh -c '/bin/sh -c "\"\$@\"; exit" sh "$@"; exit' sh "$PROGRAM" run codex "$@"; exit $?`,
	} {
		u := newWrapperUser(t, wrapper)
		for args, want := range map[string]string{"--version": "<--version>", "exec go": "<exec><go>"} {
			wantContains(t, u.succeed(u.command(u.binPath("codex"), strings.Fields(args)...)).stdout, want)
		}
	}
}

func TestAWrapperScriptDoesNotCallItself(t *testing.T) {
	for name, wrapper := range map[string]string{
		"plain":        `exec '` + everest + `' run codex "$@"`,
		"hidden":       `exec "$PROGRAM" run codex "$@"`,
		"without exec": `"$PROGRAM" run codex "$@"; exit $?`,
	} {
		u := newWrapperUser(t, wrapper)
		for args, want := range map[string]string{
			"--version":              "<--version>",
			"exec go":                `<-c><openai_base_url="PROXY/backend-api/codex"><-c><SERVER><exec><go>`,
			"exec --uncompressed go": "<exec><go>",
			"login":                  "<login><logout>", // the agent itself starts another
		} {
			if got := generalised(u.succeed(u.command(u.binPath("codex"), strings.Fields(args)...)).stdout); got != want {
				t.Errorf("%s, %s: %s", name, args, got)
			}
		}
	}
}

func TestNoProxyStartsOnABrokenConfig(t *testing.T) {
	u := newUser(t)
	u.write(".config/everest/config.toml", "[store]\nretention_days = 0\n")
	if got := u.try(u.command(everest, "proxy", "--listen", "127.0.0.1:0")); got.code != 1 || !strings.Contains(got.stderr, "line 2") {
		t.Errorf("%+v", got)
	}
}

func TestInputAndExitCodePassThrough(t *testing.T) {
	u := newUser(t)
	u.fake("codex", "cat; exit 42")
	command := u.command(everest, "run", "codex", "exec")
	command.Stdin = strings.NewReader("typed")
	if result := u.try(command); result != (outcome{"typed", "", 42}) {
		t.Errorf("%+v", result)
	}
}

// Before a launch Everest asks Codex for its features, and would wait for a script that waits for a signal.
const hasNoFeatures = `case "$*" in *"features list") exit ;; esac; `

func TestSignalsPassThrough(t *testing.T) {
	for sent, script := range map[syscall.Signal]string{
		syscall.SIGTERM: "trap 'exit 7' TERM", syscall.SIGINT: "trap 'exit 7' INT", syscall.SIGHUP: ":",
	} {
		u := newUser(t)
		u.fake("codex", hasNoFeatures+script+"; echo ready; while :; do sleep 0.05; done")
		command := u.command(everest, "run", "codex", "exec")
		command.SysProcAttr = ownSession()
		stdout, err := command.StdoutPipe()
		must(t, err)
		must(t, command.Start())
		_, _ = bufio.NewReader(stdout).ReadString('\n')
		must(t, command.Process.Signal(sent))
		_ = command.Wait()
		if got, want := command.ProcessState.String(), map[bool]string{true: "signal: hangup", false: "exit status 7"}[script == ":"]; got != want {
			t.Errorf("%v: %s, want %s", sent, got, want)
		}
	}
}

func TestCtrlCArrivesOnce(t *testing.T) {
	u := newUser(t)
	u.fake("codex", hasNoFeatures+`n=0; trap 'n=$((n+1))' INT; [ -t 0 ] && [ -t 1 ] && echo terminal
		while [ $n = 0 ]; do sleep 0.05; done; sleep 0.3; exit $n`)
	command := u.command(everest, "run", "codex")
	window := u.inTerminal(command)
	window.await("terminal")
	window.press("\x03")
	<-window.program.ended
	if got := command.ProcessState.ExitCode(); got != 1 {
		t.Errorf("the agent counted %d interrupts", got)
	}
}

func TestShellFunction(t *testing.T) {
	for _, shell := range []string{"bash", "zsh"} {
		t.Run(shell, func(t *testing.T) {
			u := newUser(t)
			u.env = append(u.env, "COMPRESS_BIN_DIR="+u.home+"/it's a bin")
			u.fake("codex", printArguments)
			rc := "." + shell + "rc"
			u.write(rc, "set -u\nalias codex='codex --mine'")
			if result := u.try(u.command(everest, "install", "--shell", shell)); result.code != 1 || !strings.Contains(result.stderr, "line 2") {
				t.Fatalf("%+v", result)
			}
			u.everest("install", "--shell", shell, "--force", "--copy")

			got := u.succeed(u.shell(shell, `codex exec 'two words' '' && everest --version`)).stdout
			wantContains(t, got, "<-c><openai_base_url=", "<exec><two words><>everest ")
			must(t, os.RemoveAll(u.home+"/it's a bin"))
			got = u.succeed(u.shell(shell, `codex --uncompressed 'two words' '' -- --no-compress; codex`)).stdout
			if got != "<two words><><--><--no-compress>" {
				t.Errorf("with the program gone: %s", got)
			}
			must(t, os.RemoveAll(u.home+"/.config"))
			if got := u.succeed(u.shell(shell, "codex x")).stdout; got != "<--mine><x>" {
				t.Errorf("with the script gone: %s", got)
			}
		})
	}
}

// BenchmarkLaunch reports how much later the agent starts, and the whole run ends, through Everest.
func BenchmarkLaunch(b *testing.B) {
	for _, agent := range []string{"codex", "claude", "opencode"} {
		b.Run(agent, func(b *testing.B) { benchmarkLaunch(b, agent) })
	}
}

func benchmarkLaunch(b *testing.B, agent string) {
	u := newUser(b)
	u.fake(agent, "echo started")
	u.env = append(u.env, "ANTHROPIC_API_KEY="+madeUpKey)
	u.write(".config/opencode/opencode.json", `{"model":"anthropic/claude-opus-5-5"}`)
	u.write(".codex/config.toml", "model = 'gpt-6.1-sol'\n")
	u.write(".codex/auth.json", chatGPTAuth(nil))
	measure := func(program string, args ...string) (start, whole, cpu time.Duration) {
		command := u.command(program, args...)
		stdout, err := command.StdoutPipe()
		must(b, err)
		began := time.Now()
		must(b, command.Start())
		_, _ = fmt.Fscanln(stdout, new(string))
		start = time.Since(began)
		must(b, command.Wait())
		return start, time.Since(began), command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	}
	if said := u.everest("run", agent).stderr; said != "" { // this starts the proxy
		b.Fatal(said)
	}
	var addedStart, addedWhole, addedCPU time.Duration
	for b.Loop() {
		directStart, directWhole, directCPU := measure(u.binPath(agent))
		start, whole, cpu := measure(everest, "run", agent)
		addedStart += start - directStart
		addedWhole += whole - directWhole
		addedCPU += cpu - directCPU
	}
	b.ReportMetric(addedStart.Seconds()*1000/float64(b.N), "ms-added-to-start")
	b.ReportMetric(addedWhole.Seconds()*1000/float64(b.N), "ms-added-in-all")
	b.ReportMetric(addedCPU.Seconds()*1000/float64(b.N), "cpu-ms-added")
}

// BenchmarkHook times a whole call from OpenCode's plugin, from the start of the process to its end.
func BenchmarkHook(b *testing.B) {
	u := newUser(b)
	for calls := 0; b.Loop(); calls++ {
		command := u.command(everest, "hooks", "answer", "opencode")
		command.Stdin = strings.NewReader(testkit.JSON(testkit.Object{
			"hasShelf": true, "sessionID": "s", "directory": u.project, "tool": "bash", "callID": fmt.Sprint(calls),
			"args": testkit.Object{"command": fmt.Sprint("pytest -v tests", calls)}, "text": testkit.TestLog(600),
		}))
		wantContains(b, u.succeed(command).stdout, testkit.Failure)
	}
}

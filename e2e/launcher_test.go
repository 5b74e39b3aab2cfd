package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"everestagi.com/everest/internal/testkit"
)

const printArguments = `for arg in "$@"; do printf '<%s>' "$arg"; done`

var loopbackOrigin = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)

func TestWhatCodexIsStartedWith(t *testing.T) {
	const ours = `<-c><openai_base_url="PROXY/backend-api/codex">`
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
		{args: "--remote ws://x", want: "<--remote><ws://x>", notes: "did not start"},
		{args: "exec", file: ".codex/config.toml", text: "\ufeffopenai_base_url = 'https://gateway.test/a/v1/'\r\n", want: `<-c><openai_base_url="PROXY/a/v1"><exec>`},
		{args: "exec --ignore-user-config", file: ".codex/config.toml", text: "model_provider = 'x'", want: ours + "<exec><--ignore-user-config>"},
		{args: "exec", file: ".codex/config.toml", text: "model_provider = 'ollama'", want: "<exec>", notes: "no base_url"},
		{args: "exec", file: ".codex/config.toml", text: "\nmodel = ", want: "<exec>", notes: "line 2"},
		{args: "exec", file: ".codex/managed_config.toml", text: "enforce_residency = 'us'", want: "<exec>", notes: "enforce_residency"},
		{args: "exec", file: ".codex/auth.json", text: chatGPTAuth(testkit.Object{"chatgpt_compute_residency": "eu"}), want: "<exec>", notes: "data-residency"},
		{args: "exec", file: ".codex/auth.json", text: chatGPTAuth(testkit.Object{"chatgpt_compute_residency": "no_constraint"}), want: ours + "<exec>"},
		{args: "exec", file: ".local/state/everest", text: "not a folder", want: ours + "<exec>"},
	} {
		u := newUser(t)
		u.fake("codex", printArguments)
		if c.file != "" {
			u.write(c.file, c.text)
		}
		result := u.everest(append([]string{"run", "codex"}, strings.Fields(c.args)...)...)
		if got := loopbackOrigin.ReplaceAllString(result.stdout, "PROXY"); got != c.want {
			t.Errorf("%s, %s: got %s, want %s", c.args, c.file, got, c.want)
		}
		if lines := strings.Count(result.stderr, "\n"); !strings.Contains(result.stderr, c.notes) || lines != min(1, len(c.notes)) {
			t.Errorf("%s, %s: stderr is %q", c.args, c.file, result.stderr)
		}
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

func TestSignalsPassThrough(t *testing.T) {
	for signal, script := range map[syscall.Signal]string{
		syscall.SIGTERM: "trap 'exit 7' TERM", syscall.SIGINT: "trap 'exit 7' INT", syscall.SIGHUP: ":",
	} {
		u := newUser(t)
		u.fake("codex", script+"; echo ready; while :; do sleep 0.05; done")
		command := u.command(everest, "run", "codex", "exec")
		command.SysProcAttr = ownSession()
		stdout, err := command.StdoutPipe()
		must(t, err)
		must(t, command.Start())
		_, _ = bufio.NewReader(stdout).ReadString('\n')
		must(t, command.Process.Signal(signal))
		_ = command.Wait()
		if got, want := command.ProcessState.String(), map[bool]string{true: "signal: hangup", false: "exit status 7"}[script == ":"]; got != want {
			t.Errorf("%v: %s, want %s", signal, got, want)
		}
	}
}

func TestCtrlCArrivesOnce(t *testing.T) {
	u := newUser(t)
	u.fake("codex", `n=0; trap 'n=$((n+1))' INT; [ -t 0 ] && [ -t 1 ] && echo terminal; while [ $n = 0 ]; do sleep 0.05; done; sleep 0.3; exit $n`)
	command := u.command(everest, "run", "codex")
	terminal, err := pty.Start(command)
	must(t, err)
	defer terminal.Close()
	var screen lockedText
	go func() { _, _ = io.Copy(&screen, terminal) }()
	eventually(t, "the agent has the terminal", func() bool { return strings.Contains(screen.String(), "terminal") })
	_, _ = terminal.WriteString("\x03")
	_ = command.Wait()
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
			if got := u.succeed(u.shell(shell, `codex --uncompressed 'two words' '' -- --no-compress; codex`)).stdout; got != "<two words><><--><--no-compress>" {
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
	u := newUser(b)
	u.fake("codex", "echo started")
	u.write(".codex/config.toml", "model = 'gpt-6.1-sol'\n")
	u.write(".codex/auth.json", chatGPTAuth(nil))
	measure := func(program string, args ...string) (start, whole time.Duration) {
		command := u.command(program, args...)
		stdout, err := command.StdoutPipe()
		must(b, err)
		began := time.Now()
		must(b, command.Start())
		_, _ = fmt.Fscanln(stdout, new(string))
		start = time.Since(began)
		must(b, command.Wait())
		return start, time.Since(began)
	}
	var addedStart, addedWhole time.Duration
	for b.Loop() {
		directStart, directWhole := measure(u.binPath("codex"))
		start, whole := measure(everest, "run", "codex")
		addedStart, addedWhole = addedStart+start-directStart, addedWhole+whole-directWhole
	}
	b.ReportMetric(addedStart.Seconds()*1000/float64(b.N), "ms-added-to-start")
	b.ReportMetric(addedWhole.Seconds()*1000/float64(b.N), "ms-added-in-all")
}

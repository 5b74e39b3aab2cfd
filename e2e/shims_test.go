package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

var shells = []string{"bash", "zsh", "fish"}

func TestCodexBehindAnotherCommandIsShortened(t *testing.T) {
	for _, shell := range shells {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			u := newCodexUser(t, apiKeyLogin)
			u.runs(inTurn("pytest -v"))
			u.fake("timeout", `shift; exec "$@"`) // macOS has none
			if _, err := os.Stat("/usr/bin/timeout"); err == nil {
				must(t, os.Remove(u.binPath("timeout")))
			}
			u.everest("install", "--shell", shell)
			u.succeed(u.shell(shell, "timeout 60 env A=1 codex exec -m "+functionModel+" 'fix the tests'"))
			wantShortened(t, outputTexts(u.model.LastTurn(t))[0])
		})
	}
}

// installCopy installs a copy of Everest that the test may delete, for a user whose folders have awkward names.
func (u *user) installCopy(args ...string) (program string) {
	u.env = append(u.env, "COMPRESS_BIN_DIR="+filepath.Join(u.home, `b'in \ $x`))
	u.everest(append([]string{"install", "--copy", "--no-desktop"}, args...)...)
	return filepath.Join(u.home, `b'in \ $x`, "everest")
}

func TestAShimAlwaysStartsTheRealAgentOnce(t *testing.T) {
	const ours = `<-c><openai_base_url="PROXY/backend-api/codex"><-c><SERVER>`
	for _, shell := range shells {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.env = append(u.env, "XDG_CONFIG_HOME="+filepath.Join(u.home, `con'fig [a] %s`))
			// It tells where its own updater would find it.
			u.fake("codex", `command -v codex | tr -d '\n'; `+printArguments)
			program := u.installCopy("--shell", shell, "--agents", "codex,claude,opencode")
			want := func(line, wanted string) {
				t.Helper()
				if got := generalised(u.succeed(u.shell(shell, line)).stdout); got != u.binPath("codex")+wanted {
					t.Errorf("%s: %s", line, got)
				}
			}
			want("env codex exec 'a b' ''", ours+"<exec><a b><>")
			want("codex exec", ours+"<exec>")
			want("codex update", "<update>")
			want(shell+" -i -c 'env codex update'", "<update>")
			want("env codex exec --uncompressed", "<exec>")
			want("env -u HOME codex exec", "<exec>")
			if got := u.try(u.shell(shell, "env claude")); got.code != 127 || !strings.Contains(got.stderr, "claude: command not found") {
				t.Errorf("an agent that is not installed: %+v", got)
			}
			path := u.succeed(u.shell(shell, shell+" -i -c 'printenv PATH'")).stdout
			if strings.Count(path, "/shims") != 1 || strings.Contains(path, "::") {
				t.Errorf("in a nested shell: %s", path)
			}

			must(t, os.Remove(program))
			must(t, os.WriteFile(program, nil, 0o700)) // as a full disk leaves it
			want("codex exec", "<exec>")
			must(t, os.Remove(program))
			want("env codex exec --uncompressed -- --uncompressed", "<exec><--><--uncompressed>")
			want("codex exec --no-compress -- --no-compress ''", "<exec><--><--no-compress><>")
			for _, agent := range []string{"claude", "opencode"} {
				u.fake(agent, "echo real")
				wantContains(t, u.succeed(u.shell(shell, "env "+agent)).stdout, "real")
			}
		})
	}
}

func TestALoginShellFindsTheShimThoughItsProfileAddsTheAgentsFolderLast(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("the block goes last in the profile there anyway")
	}
	const profile = "if [ -f \"$HOME/.bashrc\" ]; then\n\t. \"$HOME/.bashrc\"\nfi\nPATH=\"$HOME/.local/bin:$PATH\"\n"
	u := newUser(t)
	u.write(".bashrc", "")
	u.write(".profile", profile)
	u.everest("install", "--shell", "bash")
	if u.read(".profile") != profile {
		t.Error("the profile was edited, though that folder holds no agent")
	}

	u.fake("codex", printArguments)
	u.write(".local/bin/other", "")
	must(t, os.Rename(u.binPath("codex"), filepath.Join(u.home, ".local/bin/codex")))
	wantContains(t, u.everest("install", "--shell", "bash").stderr, "~/.profile has that block too")
	wantContains(t, u.succeed(u.shell("bash", "bash -l -i -c 'env codex exec'")).stdout, "openai_base_url")
	u.everest("uninstall")
	if got := u.read(".profile"); got != profile {
		t.Errorf("after uninstall: %q", got)
	}
}

func TestAShimAndAWrapperOfTheUsersDoNotCallEachOther(t *testing.T) {
	const next = `for p in $(which -a codex); do [ "$p" = "$0" ] || exec "$p" --mine "$@"; done`
	for name, c := range map[string]struct{ wrapper, path string }{
		"before the shims":      {next, "$wrapper:$PATH"},
		"after the shims":       {next, "$shims:$wrapper:$PATH"},
		"one that runs Everest": {`exec ` + everest + ` run codex --mine "$@"`, "$wrapper:$PATH"},
	} {
		u := newUser(t)
		must(t, os.Mkdir(u.binPath("wrapper"), 0o700))
		u.fake("codex", printArguments)
		u.fake("wrapper/codex", c.wrapper)
		u.everest("install", "--shell", "bash")
		u.env = append(u.env, "wrapper="+u.binPath("wrapper"), "shims="+filepath.Join(u.home, ".config/everest/shims/"))
		got := u.succeed(u.shell("bash", "env PATH="+c.path+" codex exec")).stdout
		if strings.Count(got, "<--mine>") != 1 || strings.Count(got, "openai_base_url") != 1 {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestRunTakesAPath(t *testing.T) {
	u := newUser(t)
	must(t, os.MkdirAll(u.binPath("claude/versions"), 0o700))
	for program, want := range map[string]string{
		"codex-x86_64-unknown-linux-musl": "openai_base_url", "claude/versions/2.1.358": "--plugin-dir",
	} {
		u.fake(program, printArguments)
		wantContains(t, u.everest("run", u.binPath(program), "-p", "fix it").stdout, want, "<fix it>")
	}
	u.fake("claude/versions/tool", "")
	for program, want := range map[string]outcome{
		"claude/versions/tool": {stderr: "is not an agent", code: 2}, "missing/codex": {stderr: "no such file", code: 1},
	} {
		if got := u.try(u.command(everest, "run", u.binPath(program))); got.code != want.code || !strings.Contains(got.stderr, want.stderr) {
			t.Errorf("%s: %+v", program, got)
		}
	}
}

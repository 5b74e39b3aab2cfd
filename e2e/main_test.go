// Package e2e drives the built programs, and real agents, from the outside.
// Every server is on loopback, and where the system allows it the tests run in
// a network namespace that has nothing else.
package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"everestagi.com/everest/internal/agent/lasting"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/process"
)

// Set by TestMain.
var (
	toolsDir string // where scripts/tools.sh puts the agents
	everest  string // the built program
)

const builtVariable = "EVEREST_TEST_BUILT"

func TestMain(m *testing.M) {
	code, err := runAll(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func runAll(m *testing.M) (code int, err error) {
	toolsDir, err = filepath.Abs(filepath.Join("..", ".tools"))
	if err != nil {
		return 0, err
	}
	everest = os.Getenv(builtVariable)
	if everest != "" {
		if err := enableLoopback(); err != nil {
			return 0, err
		}
		return runTests(m), nil
	}
	dir, err := os.MkdirTemp("", "everest-e2e")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	everest = filepath.Join(dir, "everest")
	if output, err := exec.Command("go", "build", "-o", everest, "../cmd/everest").CombinedOutput(); err != nil {
		return 0, fmt.Errorf("build: %w\n%s", err, output)
	}
	if code, ok := rerunWithoutNetwork(builtVariable + "=" + everest); ok {
		return code, nil
	}
	return runTests(m), nil
}

func runTests(m *testing.M) int {
	// Under nohup, or in the background, children inherit that a signal is ignored. One that is caught here has its default in them.
	for _, each := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(each) {
			signal.Notify(make(chan os.Signal, 1), each)
		}
	}
	return m.Run()
}

// need finds a program among the test tools or on PATH. Under "make test" a missing one is a failure.
func need(t testing.TB, name string, onlyOurs bool) string {
	t.Helper()
	agents := filepath.Join(os.Getenv("EVEREST_TEST_AGENTS"), "node_modules", ".bin") // "make test-latest" names a folder
	for _, dir := range []string{agents, "bin"} {
		if path, err := exec.LookPath(filepath.Join(toolsDir, dir, name)); err == nil {
			return path
		}
	}
	if path, err := exec.LookPath(name); err == nil && !onlyOurs {
		return path
	}
	if os.Getenv("EVEREST_TEST_ALL") != "" {
		t.Fatalf("%s is missing", name)
	}
	t.Skipf("%s is missing; run: make test", name)
	return ""
}

// A user is a scratch home, and the whole environment of what runs in it.
type user struct {
	t       testing.TB
	home    string
	project string
	env     []string
}

func newUser(t testing.TB) *user {
	// Not in the system's temporary folder: Codex refuses to put its helpers there, and lets its sandbox write there.
	scratch := filepath.Join(toolsDir, "scratch")
	must(t, os.MkdirAll(scratch, 0o700))
	return newUserIn(t, scratch)
}

func newUserIn(t testing.TB, scratch string) *user {
	root, err := os.MkdirTemp(scratch, "")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	u := &user{t: t, home: filepath.Join(root, "home"), project: filepath.Join(root, "project")}
	u.write(filepath.Join(u.project, ".git", "HEAD"), "ref: refs/heads/main\n")
	must(t, os.MkdirAll(filepath.Join(root, "bin"), 0o700))
	must(t, os.MkdirAll(u.home, 0o700))
	t.Cleanup(u.stopProxies)
	u.env = []string{"HOME=" + u.home, "PATH=" + filepath.Join(root, "bin") + ":/usr/bin:/bin", "LANG=C.UTF-8", "TERM=xterm-256color",
		"COMPRESS_AUTO_UPDATE=0"}
	return u
}

// stopProxies ends what the user's launches have left running.
func (u *user) stopProxies() {
	layout := paths.Under(u.home)
	for _, entry := range u.env {
		if state, isMoved := strings.CutPrefix(entry, "XDG_STATE_HOME="); isMoved {
			layout.State = filepath.Join(state, "everest")
		}
	}
	for _, running := range lasting.Running(layout) {
		_ = syscall.Kill(running.PID, syscall.SIGTERM)
		eventually(u.t, "the proxy has ended", func() bool { return !process.IsAlive(running.PID) })
	}
}

func (u *user) binPath(name string) string { return filepath.Join(u.home, "..", "bin", name) }

// link puts a program on the user's PATH.
func (u *user) link(program string) {
	must(u.t, os.Symlink(program, u.binPath(filepath.Base(program))))
}

// fake puts a shell script on the user's PATH.
func (u *user) fake(name, script string) {
	// Another process writes it. If this one did, a parallel test's fork could inherit the open file,
	// and running the script would fail with "text file busy".
	write := exec.Command("sh", "-c", `cat >"$0" && chmod +x "$0"`, u.binPath(name))
	write.Stdin = strings.NewReader("#!/bin/sh\n" + script + "\n")
	must(u.t, write.Run())
}

func (u *user) write(path, text string) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(u.home, path)
	}
	must(u.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(u.t, os.WriteFile(path, []byte(text), 0o600))
}

func (u *user) read(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(u.home, path)
	}
	data, err := os.ReadFile(path)
	must(u.t, err)
	return string(data)
}

func (u *user) command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	u.t.Cleanup(cancel)
	command := exec.CommandContext(ctx, program, args...)
	command.Env, command.Dir, command.WaitDelay = u.env, u.project, 5*time.Second
	return command
}

type outcome struct {
	stdout, stderr string
	code           int
}

func (u *user) try(command *exec.Cmd) outcome {
	u.t.Helper()
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		u.t.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

func (u *user) succeed(command *exec.Cmd) outcome {
	u.t.Helper()
	result := u.try(command)
	if result.code != 0 {
		u.t.Fatalf("%q: exit code %d\n%s\n%s", command.Args, result.code, result.stdout, result.stderr)
	}
	return result
}

func (u *user) everest(args ...string) outcome {
	u.t.Helper()
	return u.succeed(u.command(everest, args...))
}

// shell runs a line in an interactive shell, which reads the start-up file.
func (u *user) shell(name, line string) *exec.Cmd {
	command := u.command(need(u.t, name, false), "-i", "-c", line)
	command.SysProcAttr = ownSession() // away from the terminal that runs the tests
	return command
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantContains(t testing.TB, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%.3000s", want, text)
		}
	}
}

// eventually waits for something that another process does.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

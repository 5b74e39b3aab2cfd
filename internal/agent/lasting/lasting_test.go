package lasting

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/request/backlog"
	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/testkit"
)

// With this word and a time to linger as its arguments, the test program is a proxy.
const serveWord = "serve"

// With this word as its argument, it is a proxy that has started and then hangs.
const hangWord = "hang"

func hang() {
	var job assignment
	_ = json.NewDecoder(os.Stdin).Decode(&job)
	control, _ := listenForControl(job.Control)
	defer control.withdraw()
	fmt.Print(readyWord)
	time.Sleep(5 * time.Minute)
}

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == hangWord {
		hang()
		return
	}
	if len(os.Args) != 3 || os.Args[1] != serveWord {
		os.Exit(m.Run())
	}
	linger, _ = time.ParseDuration(os.Args[2])
	checkEvery = 10 * time.Millisecond
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	err := Serve(ctx, service.Open(paths.Under(os.Getenv("HOME"))), agent.ServerSize{}, os.Stdin, os.Stdout)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

// A machine is a user with an upstream that answers "hello".
type machine struct {
	t       *testing.T
	env     *service.Env
	profile Profile
	command []string
}

func newMachine(t *testing.T) *machine {
	program, err := os.Executable()
	must(t, err)
	env := service.Open(paths.Under(testkit.EmptyEnvironment(t)))
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }))
	base, _ := url.Parse(upstream.URL)
	t.Cleanup(func() {
		for _, running := range Running(env.Layout) {
			_ = syscall.Kill(running.PID, syscall.SIGKILL)
		}
		upstream.Close()
		env.Close()
	})
	profile := Profile{Agent: "codex", Routes: new(proxy.Routes{Mounts: proxy.StandardMounts}.AllTo(base))}
	return &machine{t: t, env: env, profile: profile, command: []string{program, serveWord, "1m"}}
}

func (m *machine) options() Options {
	run := store.Run{ID: backlog.NewRunID(), Agent: "test", PID: os.Getpid()}
	return Options{Env: m.env, Profile: m.profile, Command: m.command, Launch: Launch{Run: run}}
}

func (m *machine) hold() *Session {
	m.t.Helper()
	session, err := Hold(m.options())
	must(m.t, err)
	return session
}

// launchAndEnd gives the address that a launch had.
func (m *machine) launchAndEnd() (address string) {
	m.t.Helper()
	session := m.hold()
	session.End(0)
	return session.Address()
}

// pid is that of the one proxy, or 0.
func (m *machine) pid() int {
	if running := Running(m.env.Layout); len(running) == 1 {
		return running[0].PID
	}
	return 0
}

func (m *machine) signal(signal syscall.Signal) (pid int) {
	m.t.Helper()
	pid = m.pid()
	if pid == 0 || pid == os.Getpid() {
		m.t.Fatalf("running: %+v", Running(m.env.Layout))
	}
	must(m.t, syscall.Kill(pid, signal))
	return pid
}

func (m *machine) waitForEnd(pid int) {
	m.t.Helper()
	eventually(m.t, "the proxy has ended", func() bool { return syscall.Kill(pid, 0) != nil })
}

var client = http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// get makes a new connection each time.
func get(address string) (string, error) {
	response, err := client.Get("http://" + address + "/v1/models")
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func relays(address string) bool {
	body, _ := get(address)
	return body == "hello"
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestAProxyOutlivesALaunch(t *testing.T) {
	m := newMachine(t)
	address := m.launchAndEnd()
	first := m.pid()
	if !relays(address) || m.launchAndEnd() != address || m.pid() != first {
		t.Fatal("the second launch did not find the first one's proxy")
	}
	listed := Running(m.env.Layout)[0]
	if listed.Address != address || !listed.Answers() {
		t.Fatalf("running: %+v", listed)
	}
	m.waitForEnd(m.signal(syscall.SIGKILL))
	if got := Running(m.env.Layout); len(got) > 0 || listed.Answers() {
		t.Errorf("running after its death: %+v", got)
	}
	if !relays(m.launchAndEnd()) {
		t.Error("the next launch got no proxy")
	}
}

func TestWhichLaunchesShareAProxy(t *testing.T) {
	m := newMachine(t)
	slotWith := func(network map[string]string) string {
		profile := m.profile
		profile.Variables = Variables(network)
		if strings.Contains(fmt.Sprint(profile.environment()), "made-up") {
			t.Errorf("an agent's key reached the proxy: %v", profile.environment())
		}
		return profile.slot(m.env.Layout)
	}
	usual := slotWith(nil)
	t.Setenv("OPENAI_API_KEY", "made-up")
	t.Setenv("HTTP_PROXY", "")
	if slotWith(nil) != usual || slotWith(map[string]string{"HTTPS_PROXY": "127.0.0.1:9"}) == usual {
		t.Error("the network settings do not choose the proxy")
	}

	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 30, Max: limit.Max}))
	confined := slotWith(nil)
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	if confined == usual {
		t.Error("a launch under ulimit would pass its limits to later ones")
	}

	elsewhere, _ := url.Parse("http://127.0.0.1:9")
	m.profile.Routes = new(m.profile.Routes.AllTo(elsewhere))
	if slotWith(nil) == usual {
		t.Error("another upstream shares the usual proxy")
	}
}

func TestLaunchesAtOneMomentShareOneProcess(t *testing.T) {
	m := newMachine(t)
	addresses := make([]string, 8)
	var launchers sync.WaitGroup
	for i := range addresses {
		launchers.Go(func() {
			if session, err := Hold(m.options()); err == nil {
				addresses[i] = session.Address()
				session.End(0)
			}
		})
	}
	launchers.Wait()
	if len(slices.Compact(addresses)) != 1 || m.pid() == 0 {
		t.Errorf("the launches got %q from %+v", addresses, Running(m.env.Layout))
	}
}

func TestThePortIsNeverFreeWhileItIsHeld(t *testing.T) {
	m := newMachine(t)
	starter := m.hold()
	session := m.hold()
	defer session.End(0)
	starter.End(0)
	for range 3 {
		m.waitForEnd(m.signal(syscall.SIGKILL))
		if stranger, err := net.Listen("tcp", session.Address()); err == nil {
			t.Fatal("anyone could listen there", stranger.Close())
		}
		if !relays(session.Address()) {
			t.Fatal("a request was refused")
		}
		eventually(t, "the next process is listed", func() bool { return m.pid() != 0 })
		m.launchAndEnd() // it waits for the holder, which would serve the port itself if its process died before it had the link
	}
}

func TestASuspendedProxyIsResumed(t *testing.T) {
	m := newMachine(t)
	address := m.launchAndEnd()
	first := m.signal(syscall.SIGSTOP)
	session := m.hold()
	if session.Address() != address || m.pid() != first {
		t.Errorf("the launch got %s from process %d", session.Address(), m.pid())
	}

	m.signal(syscall.SIGSTOP)
	if !relays(address) {
		t.Error("the open launch was not served")
	}

	m.signal(syscall.SIGSTOP)
	session.End(7)
	run, err := m.env.Store.Run(session.Launch.Run.ID)
	must(t, err)
	if run.ExitCode == nil || *run.ExitCode != 7 {
		t.Errorf("the launch's end is not recorded: %+v", run)
	}
}

func TestAProxyThatHangsIsReplaced(t *testing.T) {
	m := newMachine(t)
	starter := &Session{Options: m.options()}
	must(t, starter.bind())
	defer starter.socket.Close()
	control := filepath.Join(folder(m.env.Layout), m.profile.controlName(m.profile.slot(m.env.Layout), starter.address))
	must(t, spawn([]string{m.command[0], hangWord}, nil, starter.socket, assignment{Control: control}))
	hung := m.pid()
	if !relays(m.launchAndEnd()) {
		t.Error("the launch got no proxy")
	}
	m.waitForEnd(hung)
}

func TestAHandOverRefusesNoRequest(t *testing.T) {
	m := newMachine(t)
	program, installed := m.command[0], filepath.Join(t.TempDir(), "everest")
	install := func(content []byte) {
		must(t, safefile.Write(installed, content, 0o700))
		m.command = []string{installed, serveWord, "1m"}
	}
	working, err := os.ReadFile(program)
	must(t, err)
	install(working)
	session := m.hold()
	defer session.End(0)
	old := m.pid()
	var done atomic.Bool
	var clients sync.WaitGroup
	for range 2 {
		clients.Go(func() {
			for ; !done.Load(); time.Sleep(time.Millisecond) {
				if body, err := get(session.Address()); body != "hello" {
					t.Errorf("a request got %q: %v", body, err)
					return
				}
			}
		})
	}

	install([]byte("#!/bin/sh\nexit 1"))
	if m.launchAndEnd() != session.Address() || m.pid() != old {
		t.Error("the proxy made way for a program that does not work")
	}
	install(working)
	if m.launchAndEnd() != session.Address() {
		t.Error("the address moved")
	}
	m.waitForEnd(old)
	done.Store(true)
	clients.Wait()
}

func TestWhichBuildTakesOver(t *testing.T) {
	running := build{Version: "0.9.0", Program: "/bin/everest", Modified: 1}
	for launcher, want := range map[build]bool{
		running: false,
		{Version: "0.10.0", Program: "/other/everest"}:           true,
		{Version: "0.9.0", Program: "/other/everest"}:            false,
		{Version: "0.8.0", Program: "/other/everest"}:            false,
		{Version: "0.8.0", Program: "/bin/everest", Modified: 2}: true, // a roll-back
	} {
		if got := launcher.supersedes(running); got != want {
			t.Errorf("%+v: %v", launcher, got)
		}
	}
}

func TestAProxyEndsOnceNothingHasItsAddress(t *testing.T) {
	m := newMachine(t)
	m.command[2] = "200ms"
	session := m.hold()
	daemon := exec.Command("/bin/sh", "-c", "read line")
	daemon.Env = []string{"BASE_URL=http://" + session.Address()}
	input, err := daemon.StdinPipe()
	must(t, err)
	must(t, daemon.Start())
	session.End(0)

	time.Sleep(time.Second) // several times as long as it lingers
	pid := m.pid()
	if pid == 0 {
		t.Fatal("the proxy left a process that has its address")
	}
	must(t, input.Close())
	_ = daemon.Wait()
	m.waitForEnd(pid)
}

func TestTheProxyHoldsNoneOfTheLaunchersPipes(t *testing.T) {
	m := newMachine(t)
	reader, writer, err := os.Pipe()
	must(t, err)
	defer reader.Close()
	inheritable, err := syscall.Dup(int(writer.Fd()))
	must(t, err)
	m.launchAndEnd()
	must(t, errors.Join(syscall.Close(inheritable), writer.Close(), reader.SetDeadline(time.Now().Add(30*time.Second))))
	if _, err := io.ReadAll(reader); err != nil {
		t.Errorf("whoever reads the launcher's output would wait for the proxy: %v", err)
	}
}

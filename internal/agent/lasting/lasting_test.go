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
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/request/ledger"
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
	membership, _ := job.Slot.processes().Enter()
	defer membership.Close()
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
		_, err := StopAll(env.Layout)
		must(t, err)
		upstream.Close()
		env.Close()
	})
	return &machine{t: t, env: env, profile: NewProfile(proxy.Routes{}.AllTo(base), nil), command: []string{program, serveWord, "1m"}}
}

func (m *machine) options() Options {
	run := store.Run{ID: ledger.NewRunID(), Agent: "test", PID: os.Getpid()}
	return Options{Env: m.env, Profile: m.profile, Command: m.command, Launch: Launch{Run: run}}
}

func (m *machine) join() *Session {
	m.t.Helper()
	session, err := Join(m.options())
	must(m.t, err)
	return session
}

// launchAndEnd gives the address that a launch had.
func (m *machine) launchAndEnd() (origin string) {
	m.t.Helper()
	session := m.join()
	session.End(0)
	return session.Origin()
}

func (m *machine) process() *os.Process { return m.profile.slot(m.env.Layout).processes().Member() }

func (m *machine) kill() {
	m.t.Helper()
	victim := m.process()
	must(m.t, victim.Kill())
	eventually(m.t, "the proxy has died", func() bool { return syscall.Kill(victim.Pid, 0) != nil })
}

// get makes a new connection each time.
func get(origin string) (string, error) {
	response, err := loopbackClient.Get(origin + "/v1/models")
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func relays(origin string) bool {
	body, _ := get(origin)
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

func TestTheAddressOutlivesALaunchAndAProcess(t *testing.T) {
	m := newMachine(t)
	origin := m.launchAndEnd()
	first := m.process()
	if !relays(origin) || m.launchAndEnd() != origin || m.process().Pid != first.Pid {
		t.Fatal("the second launch did not find the first one's proxy")
	}
	if got := Running(m.env.Layout); len(got) != 1 || "http://"+got[0].Address != origin || got[0].PID != first.Pid || !got[0].Answers() {
		t.Fatalf("running: %+v", got)
	}
	listed := Running(m.env.Layout)[0]
	m.kill()
	if got := Running(m.env.Layout); got != nil || listed.Answers() {
		t.Errorf("running after its death: %+v", got)
	}
	if m.launchAndEnd() != origin || !relays(origin) {
		t.Error("the next launch did not bring the proxy back")
	}
	_, err := StopAll(m.env.Layout)
	must(t, err)
	if relays(origin) || m.launchAndEnd() != origin {
		t.Error("the address did not end with an uninstall, and come back after it")
	}
}

func TestOnlyTheUpstreamAndSettingsChooseTheAddress(t *testing.T) {
	m := newMachine(t)
	routes := m.profile.Routes
	usual := m.profile.slot(m.env.Layout)
	t.Setenv("ANTHROPIC_API_KEY", "made-up")
	t.Setenv("HTTP_PROXY", "")
	if profile := NewProfile(routes, nil); profile.slot(m.env.Layout) != usual || strings.Contains(fmt.Sprint(profile.environment()), "made-up") {
		t.Errorf("an agent's key, or an empty variable, reached the proxy: %v", profile.environment())
	}
	elsewhere, _ := url.Parse("http://127.0.0.1:9")
	for _, other := range []Profile{NewProfile(routes.AllTo(elsewhere), nil), NewProfile(routes, map[string]string{"HTTPS_PROXY": "127.0.0.1:9"})} {
		if other.slot(m.env.Layout) == usual {
			t.Errorf("%+v shares the usual proxy", other)
		}
	}
}

func TestLaunchesAtOneMomentShareOneProcess(t *testing.T) {
	m := newMachine(t)
	origins := make([]string, 8)
	var launchers sync.WaitGroup
	for i := range origins {
		launchers.Go(func() {
			if session, err := Join(m.options()); err == nil {
				origins[i] = session.Origin()
				session.End(0)
			}
		})
	}
	launchers.Wait()
	for _, origin := range origins {
		if origin == "" || origin != origins[0] {
			t.Fatalf("the launches got %q", origins)
		}
	}
	m.kill()
	if other := m.process(); other != nil {
		t.Errorf("process %d was started as well", other.Pid)
	}
}

func TestAStrangerAtTheAddressGetsNoAgent(t *testing.T) {
	m := newMachine(t)
	origin := m.launchAndEnd()
	stored, _ := m.profile.slot(m.env.Layout).read()
	m.kill()
	listener, err := net.Listen("tcp", stored.Address)
	must(t, err)
	// It speaks as a proxy does, and lacks only the secret.
	stranger := startHost(m.env, agent.ServerSize{}, listener, record{Address: stored.Address, Secret: "guessed"}, assignment{})
	defer stranger.stop(t.Context())

	if _, err := dial(stored); !errors.Is(err, errStranger) {
		t.Errorf("the stranger's greeting gave %v", err)
	}
	if moved := m.launchAndEnd(); moved == origin || !relays(moved) || m.launchAndEnd() != moved {
		t.Errorf("the launch got %s", moved)
	}
}

func TestALaunchKeepsItsAddressServed(t *testing.T) {
	m := newMachine(t)
	session := m.join()
	m.kill()
	eventually(t, "another process serves the address", func() bool { return m.process() != nil && relays(session.Origin()) })

	_, err := StopAll(m.env.Layout)
	must(t, err)
	eventually(t, "the launcher serves the address", func() bool { return relays(session.Origin()) })
	session.End(7)
	run, err := m.env.Store.Run(session.Launch.Run.ID)
	must(t, err)
	if relays(session.Origin()) || m.process() != nil || *run.ExitCode != 7 {
		t.Errorf("something is left, or the run is %+v", run)
	}
}

func TestASuspendedProxyIsResumed(t *testing.T) {
	m := newMachine(t)
	origin := m.launchAndEnd()
	first := m.process()
	must(t, first.Signal(syscall.SIGSTOP))
	session := m.join()
	if session.Origin() != origin || m.process().Pid != first.Pid {
		t.Errorf("the launch got %s from process %d", session.Origin(), m.process().Pid)
	}

	must(t, first.Signal(syscall.SIGSTOP))
	if !relays(origin) {
		t.Error("the open launch was not served")
	}

	must(t, first.Signal(syscall.SIGSTOP))
	session.End(7)
	run, err := m.env.Store.Run(session.Launch.Run.ID)
	must(t, err)
	if run.ExitCode == nil || *run.ExitCode != 7 {
		t.Errorf("the launch's end is not recorded: %+v", run)
	}
}

func TestAProxyThatHangsIsReplacedAtItsAddress(t *testing.T) {
	m := newMachine(t)
	starter := newSession(m.options())
	listener, stored, err := starter.bindAnyPort()
	must(t, err)
	must(t, spawn([]string{m.command[0], hangWord}, nil, listener, starter.assignment()))
	must(t, listener.Close())
	hung := m.process()

	origin := m.launchAndEnd()

	if origin != "http://"+stored.Address || !relays(origin) || m.process().Pid == hung.Pid {
		t.Errorf("the launch got %s from process %d", origin, m.process().Pid)
	}
}

func TestAHandOverRefusesNoRequest(t *testing.T) {
	m := newMachine(t)
	session := m.join()
	defer session.End(0)
	old := m.process()
	var done atomic.Bool
	var clients sync.WaitGroup
	for range 2 {
		clients.Go(func() {
			for ; !done.Load(); time.Sleep(time.Millisecond) {
				if body, err := get(session.Origin()); body != "hello" {
					t.Errorf("a request got %q: %v", body, err)
					return
				}
			}
		})
	}
	handOverTo := func(command ...string) {
		connected, err := session.dialRunning()
		must(t, err)
		_ = connected.ask(request{HandOverTo: command}) // a proxy that retires may close the link first
		_ = connected.CloseNow()
	}

	handOverTo("/bin/sh", "-c", "exit 1")
	if m.process().Pid != old.Pid {
		t.Error("the proxy made way for a program that does not work")
	}
	handOverTo(m.command...)
	eventually(t, "the old process has ended", func() bool { return syscall.Kill(old.Pid, 0) != nil })
	done.Store(true)
	clients.Wait()
	if !relays(session.Origin()) {
		t.Error("the new process does not serve")
	}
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
	session := m.join()
	daemon := exec.Command("/bin/sh", "-c", "read line")
	daemon.Env = []string{"BASE_URL=" + session.Origin()}
	input, err := daemon.StdinPipe()
	must(t, err)
	must(t, daemon.Start())
	session.End(0)

	time.Sleep(time.Second) // several times as long as it lingers
	if !relays(session.Origin()) {
		t.Error("the proxy left a process that has its address")
	}
	must(t, input.Close())
	_ = daemon.Wait()
	eventually(t, "the proxy has ended", func() bool { return m.process() == nil })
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

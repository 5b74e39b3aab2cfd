package e2e

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/testkit"
)

// background starts a program that ends with the test.
func (u *user) background(command *exec.Cmd) {
	must(u.t, command.Start())
	u.t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
}

// startOwnKeyring gives the user a private session bus with a real gnome-keyring on it.
func (u *user) startOwnKeyring() (daemon *os.Process) {
	if runtime.GOOS != "linux" {
		u.t.Skip("it would use this machine's own keychain")
	}
	dir, err := os.MkdirTemp("", "bus") // short enough for a socket's name
	must(u.t, err)
	u.t.Cleanup(func() { _ = os.RemoveAll(dir) })
	address := "unix:path=" + filepath.Join(dir, "bus")
	u.env = append(u.env, "DBUS_SESSION_BUS_ADDRESS="+address, "XDG_RUNTIME_DIR="+dir)
	u.background(u.command(need(u.t, "dbus-daemon", false), "--session", "--nofork", "--address="+address))
	eventually(u.t, "the bus is up", func() bool { _, err := os.Stat(filepath.Join(dir, "bus")); return err == nil })
	keyring := u.command(need(u.t, "gnome-keyring-daemon", false), "--foreground", "--unlock", "--components=secrets")
	keyring.Stdin = strings.NewReader("made-up")
	u.background(keyring)
	u.succeed(u.command(need(u.t, "gdbus", false), "wait", "--session", "--timeout", "60", "org.freedesktop.secrets"))
	return keyring.Process
}

func (u *user) keyringEntries() int {
	found := u.succeed(u.command(need(u.t, "gdbus", false), "call", "--session", "-d", "org.freedesktop.secrets", "-o", "/org/freedesktop/secrets",
		"-m", "org.freedesktop.Secret.Service.SearchItems", "{'service': 'everest'}"))
	return strings.Count(found.stdout, "/collection/")
}

// A proxied is a running "everest proxy" in front of a model.
type proxied struct {
	*user
	model   *testkit.Model
	address string
	process *exec.Cmd
	results int
}

func (u *user) startProxyFor(model *testkit.Model) *proxied {
	p := &proxied{user: u, model: model, process: u.command(everest, "proxy", "--listen", "127.0.0.1:0", "--upstream", model.URL+"/v1")}
	stderr, err := p.process.StderrPipe()
	must(u.t, err)
	u.background(p.process)
	line, _ := bufio.NewReader(stderr).ReadString('\n')
	p.address = loopbackOrigin.FindString(line)
	return p
}

// sendLog sends a new test log on a connection of its own, and gives what the model got.
func (p *proxied) sendLog() string {
	p.results++
	id := fmt.Sprint("call", p.results)
	request, _ := http.NewRequest(http.MethodPost, p.address+"/v1/responses", strings.NewReader(testkit.JSON(testkit.Object{
		"model": "gpt-6.1-sol", "tools": testkit.ShellTools,
		"input": []testkit.Object{testkit.Exec(id, "pytest"), testkit.Output(id, testkit.TestLog(700))},
	})))
	request.Header.Set("Originator", "codex_exec")
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	must(p.t, err)
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return outputTexts(p.model.LastTurn(p.t))[0]
}

func TestLoginCompressAndLogout(t *testing.T) {
	t.Parallel()
	u, service := newUser(t), testkit.NewCompressor(t)
	keyring := u.startOwnKeyring()
	u.fake("xdg-open", `echo "$1" >"$HOME/opening" && mv "$HOME/opening" "$HOME/opened"`)
	p := u.startProxyFor(testkit.NewModel(t))
	wantContains(t, p.sendLog(), `like "… PASSED…"`)

	login := u.command(everest, "login", "--endpoint", service.Endpoint())
	var said lockedText
	login.Stderr, login.Stdout = &said, &said
	must(t, login.Start())
	eventually(t, "the browser opens", func() bool { _, err := os.Stat(filepath.Join(u.home, "opened")); return err == nil })
	page, err := http.Get(strings.TrimSpace(u.read("opened")))
	must(t, err)
	must(t, page.Body.Close())
	must(t, login.Wait())
	wantContains(t, said.String(), "4,000 characters", service.Endpoint(), testkit.LoginCode, service.URL+"/approve", "logged in")
	if u.keyringEntries() != 1 || strings.Contains(said.String()+u.read(".config/everest/login.json"), testkit.LoginToken) {
		t.Fatalf("the token is not in the keyring alone: %s", said.String())
	}

	// The running proxy follows the login.
	for answer, want := range map[string]string{
		`{"type":"unchanged","content":null}`:               testkit.TestLog(700),
		`{"type":"plain","content":"One date is wrong."}`:   "not the exact text:]\nOne date is wrong.",
		`{"type":"code","content":["3-700:passing cases"]}`: `left out by a model, which says "passing cases"`,
	} {
		service.Answer(testkit.Says(answer))
		wantContains(t, p.sendLog(), want, testkit.Failure)
	}
	for _, call := range service.Calls("chat/completions") {
		wantContains(t, call.Authorization, "Bearer "+testkit.LoginToken)
	}
	u.write(filepath.Join(u.project, "log"), testkit.TestLog(700))
	wantContains(t, u.everest("compress", "log").stdout, testkit.Failure)
	wantContains(t, u.everest("doctor").stdout, "ok    engine      cmprs at "+service.Endpoint())
	if calls := len(service.Calls("chat/completions")); calls != 4 {
		t.Errorf("%d completions, for three results and one file", calls)
	}
	eventually(t, "the compressor's use is in the books", func() bool {
		used := gjson.Get(u.everest("savings", "--json").stdout, "compressor")
		return used.Get("input_tokens").Int() > 3000 && strings.Contains(u.everest("savings", "--details").stdout, " input and 60 output tokens")
	})

	// A keyring that does not answer holds up neither a launch nor, for long, a result.
	must(t, keyring.Signal(syscall.SIGSTOP))
	u.fake("codex", "echo 0.169.0")
	u.everest("run", "codex", "exec")
	if got := u.everest("compress", "log"); testkit.OriginalPath(got.stdout) == "" || !strings.Contains(got.stderr, "keyring is locked") {
		t.Errorf("with a stuck keyring: %s", got.stderr)
	}
	must(t, keyring.Signal(syscall.SIGCONT))
	for _, report := range []string{"status", "doctor"} {
		wantContains(t, u.everest(report).stdout, "keyring is locked")
	}

	wantContains(t, u.everest("show", "--json").stdout, "keyring is locked")

	// An expired login costs no saving, and the user hears of it.
	service.Answer(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	if sent := p.sendLog(); testkit.OriginalPath(sent) == "" {
		t.Errorf("after a 401: %.300s", sent)
	}
	wantContains(t, u.everest("status").stdout, "login has expired", "everest login")
	wantContains(t, u.everest("run", "codex", "exec").stderr, "login has expired")

	wantContains(t, u.everest("logout").stderr, "the engine is built-in")
	revoked := service.Calls("auth/logout")
	if u.keyringEntries() != 0 || len(revoked) != 1 || revoked[0].Authorization != "Bearer "+testkit.LoginToken {
		t.Errorf("after the logout: %d entries, %v", u.keyringEntries(), revoked)
	}
	wantContains(t, p.sendLog(), `like "… PASSED…"`)
}

func TestLoginCanBeCancelled(t *testing.T) {
	u, service := newUser(t), testkit.NewCompressor(t)
	u.env = append(u.env, "BROWSER=true")
	login := u.command(everest, "login", "--endpoint", service.Endpoint())
	var said lockedText
	login.Stderr = &said
	must(t, login.Start())
	eventually(t, "it polls", func() bool { return len(service.Calls("auth/device/token")) > 0 })
	must(t, login.Process.Signal(syscall.SIGINT))
	_ = login.Wait()
	if left, _ := os.ReadDir(u.home); login.ProcessState.ExitCode() != 1 || len(left) > 0 || !strings.Contains(said.String(), "cancelled") {
		t.Errorf("%v, leaving %v: %s", login.ProcessState, left, said.String())
	}
}

func TestTokenFromStdinGoesToItsEndpointAlone(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it would use this machine's own keychain")
	}
	u, service, other := newUser(t), testkit.NewCompressor(t), testkit.NewCompressor(t)
	login := func(token string) outcome {
		command := u.command(everest, "login", "--token-stdin", "--endpoint", service.Endpoint())
		command.Stdin = strings.NewReader(token + "\r\n")
		return u.try(command)
	}
	wantContains(t, login("wrong").stderr, "refused the token")
	wantContains(t, login(testkit.LoginToken).stderr, "there is no keyring here", "logged in")
	u.env = append(u.env, "COMPRESS_ENDPOINT="+other.Endpoint())
	u.everest("doctor")
	if other.Calls("models")[0].Authorization != "" {
		t.Error("the token went to another endpoint")
	}
}

func TestDoctorTellsEndpointFaultsApart(t *testing.T) {
	service, closed, untrusted := testkit.NewCompressor(t), httptest.NewServer(nil), httptest.NewUnstartedServer(nil)
	closed.Close()
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	for want, variables := range map[string][]string{
		"unreachable":     {"COMPRESS_ENDPOINT=" + closed.URL},
		"bad certificate": {"COMPRESS_ENDPOINT=" + untrusted.URL},
		"bad token":       {"COMPRESS_ENDPOINT=" + service.Endpoint(), "COMPRESS_API_KEY=wrong"},
		"missing model":   {"COMPRESS_ENDPOINT=" + service.Endpoint(), "COMPRESS_MODEL=other"},
	} {
		u := newUser(t)
		u.env = append(u.env, variables...)
		if got := u.try(u.command(everest, "doctor")); got.code != 1 || !strings.Contains(got.stdout, want) {
			t.Errorf("%s: %s", want, got.stdout)
		}
	}
	if len(service.Calls("chat/completions")) > 0 {
		t.Error("the doctor generated something")
	}
}

// kernelCounters gives the network namespace's counts of attempts to send, by protocol.
func kernelCounters() (tcp, other int) {
	data, _ := os.ReadFile("/proc/net/snmp")
	lines := strings.Split(string(data), "\n")
	for i := 0; i+1 < len(lines); i += 2 {
		values := strings.Fields(lines[i+1])
		for n, name := range strings.Fields(lines[i]) {
			count, _ := strconv.Atoi(values[n])
			switch name {
			case "ActiveOpens":
				tcp += count
			case "OutNoRoutes", "OutDatagrams":
				other += count
			}
		}
	}
	return tcp, other
}

// It must not be parallel: it accounts for every connection in the namespace.
func TestDefaultsConnectToTheUpstreamAlone(t *testing.T) {
	u, model := newUser(t), testkit.NewModel(t)
	var accepted atomic.Int32
	counting := httptest.NewUnstartedServer(model.Config.Handler)
	counting.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			accepted.Add(1)
		}
	}
	counting.Start()
	defer counting.Close()
	model.URL = counting.URL
	trap := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("a request for %s", r.Host) }))
	defer trap.Close()
	u.env = append(u.env, "COMPRESS_AUTO_UPDATE=", "HTTPS_PROXY="+trap.URL, "HTTP_PROXY="+trap.URL)
	u.write(filepath.Join(u.project, "log"), testkit.TestLog(700))
	u.fake("codex", "true")
	tcpBefore, otherBefore := kernelCounters()

	p := u.startProxyFor(model)
	wantShortened(t, p.sendLog())
	must(t, p.process.Process.Signal(syscall.SIGTERM))
	must(t, p.process.Wait())
	for _, args := range [][]string{{"run", "codex", "exec"}, {"compress", "log"}, {"savings"}, {"status"}, {"show"}} {
		u.everest(args...)
	}

	if os.Getenv(builtVariable) == "" {
		return // the counters are the whole machine's
	}
	if tcp, other := kernelCounters(); tcp-tcpBefore != 2 || accepted.Load() != 1 || other != otherBefore {
		t.Errorf("%d TCP connections, of which one is the test's and %d the upstream's; %d other packets",
			tcp-tcpBefore, accepted.Load(), other-otherBefore)
	}
}

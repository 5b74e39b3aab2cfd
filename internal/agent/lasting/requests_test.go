package lasting

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"everestagi.com/everest/internal/agent/codex"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/testkit"
)

var requestsSent int

// isShortened sends a new test log, and reports whether the model got less.
func isShortened(t *testing.T, address string, header http.Header, model *testkit.Model) bool {
	t.Helper()
	requestsSent++
	id, log := fmt.Sprint("call", requestsSent), testkit.TestLog(300+requestsSent)
	request, _ := http.NewRequest(http.MethodPost, "http://"+address+"/v1/responses", strings.NewReader(testkit.JSON(testkit.Object{
		"model": id, "prompt_cache_key": id, "tools": []testkit.Object{{"name": "shell"}},
		"input": []testkit.Object{testkit.Exec(id, "pytest"), testkit.Output(id, log)},
	})))
	request.Header = header
	response, err := client.Do(request)
	must(t, err)
	_, _ = io.Copy(io.Discard, response.Body)
	must(t, response.Body.Close())
	got := model.LastTurn(t)
	if got.Body.Get("model").Str != id {
		t.Fatal("the request went elsewhere")
	}
	return testkit.OutputText(got.Outputs()[0]) != log
}

func upstreamOf(model *testkit.Model) string {
	return "[proxy.upstreams]\nopenai = '" + model.URL + "/v1'\n"
}

func (m *machine) configure(settings string) {
	m.t.Setenv("HTTPS_PROXY", "http://127.0.0.1:1") // should the settings be lost, a request still stays here
	testkit.WriteFile(m.t, m.env.Layout.ConfigFile(), settings)
	m.env = service.Open(m.env.Layout)
	m.t.Cleanup(m.env.Close)
}

func TestAProgramThatOnlyInheritedTheAddressIsRelayedUnchanged(t *testing.T) {
	m, model := newMachine(t), testkit.NewModel(t)
	base, _ := url.Parse(model.URL + "/v1")
	m.profile.Routes = new(m.profile.Routes.AllTo(base))
	session := m.hold()
	defer session.End(0)
	if !isShortened(t, session.Address(), codex.Agent.Header(), model) || isShortened(t, session.Address(), http.Header{}, model) {
		t.Error("only the agent's own requests are to be shortened")
	}
}

func TestARunningProxyTakesUpChangedSettings(t *testing.T) {
	m, first, second := newMachine(t), testkit.NewModel(t), testkit.NewModel(t)
	m.configure(upstreamOf(first))
	m.profile = Profile{Listen: "127.0.0.1:0", Variables: Variables(nil)}
	session := m.hold()
	defer session.End(0)
	for _, step := range []struct {
		settings  string
		model     *testkit.Model
		shortened bool
	}{
		{upstreamOf(first), first, true},
		{upstreamOf(second) + "[context.guidance]\nprotect_tools = ['exec*']\n", second, false},
		{upstreamOf(first) + "[store]\nretention_days = 0\n", second, false}, // broken, so the last good settings stay
		{upstreamOf(first) + "\n", first, true},
	} {
		m.configure(step.settings)
		if isShortened(t, session.Address(), http.Header{}, step.model) != step.shortened {
			t.Errorf("with %q, shortened is not %v", step.settings, step.shortened)
		}
	}
}

func TestAfterAnUninstallItOnlyRelaysToTheSameUpstream(t *testing.T) {
	m, model := newMachine(t), testkit.NewModel(t)
	m.configure(upstreamOf(model))
	m.profile = Profile{Listen: "127.0.0.1:0", Variables: Variables(nil)}
	session := m.hold()
	pid := m.pid()
	if !isShortened(t, session.Address(), codex.Agent.Header(), model) {
		t.Fatal("nothing is shortened before it")
	}
	_, err := Uninstall(m.env.Layout)
	must(t, err)
	must(t, os.RemoveAll(m.env.Layout.State))
	must(t, os.RemoveAll(m.env.Layout.Config))
	for range 2 { // the second time its holder serves the address
		if isShortened(t, session.Address(), codex.Agent.Header(), model) {
			t.Error("a result was shortened")
		}
		_ = syscall.Kill(pid, syscall.SIGKILL)
		m.waitForEnd(pid)
	}
	session.End(0)
	if _, err := os.Stat(m.env.Layout.State); err == nil || relays(session.Address()) {
		t.Error("files are back, or the address is still served")
	}
}

func TestAProxyThatIsEndingDoesNotFailAnUninstall(t *testing.T) {
	ending := exec.Command("/bin/sleep", "0.2")
	must(t, ending.Start())
	if !endsSoon(ending.Process.Pid) {
		t.Error("it is taken to run on until it has been waited for")
	}
	must(t, ending.Wait())
}

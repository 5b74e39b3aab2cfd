package launch

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/testkit"
)

// A fixedLauncher gives the plan that a test has written.
type fixedLauncher struct {
	plan     agent.Plan
	obstacle error
}

func (fixedLauncher) Purpose(line agent.CommandLine) agent.Purpose {
	return agent.Purpose{CallsModel: true, Interactive: !line.Has("--once"), Resumes: line.Has("--resume")}
}

func (l fixedLauncher) Plan(agent.CommandLine, *service.Env) (agent.Plan, error) {
	return l.plan, l.obstacle
}

func startsWith(start agent.Start) agent.Plan {
	return agent.Plan{Prepare: func(agent.Site) (agent.Start, error) { return start, nil }}
}

// user gives the Everest of a user whose agent is a shell script.
func user(t *testing.T, script string) *service.Env {
	env := service.Open(paths.Under(testkit.EmptyEnvironment(t)))
	t.Cleanup(env.Close)
	testkit.InstallProgram(t, "fake", script)
	return env
}

type outcome struct {
	exit Exit
	err  error
	said string
	// directEnvironment is what the agent got if it replaced the process.
	directEnvironment []string
}

func launchWith(env *service.Env, launcher fixedLauncher, args ...string) (got outcome) {
	fake := &agent.Agent{Dialect: &dialect.Dialect{Name: "fake"}, Title: "Fake", Install: "get fake", Launcher: launcher}
	var said strings.Builder
	exec := func(_ string, _, environment []string) error {
		got.directEnvironment = environment
		return nil
	}
	got.exit, got.err = Run(fake, args, Options{Env: env, Stderr: &said, StderrIsTerminal: true, Exec: exec})
	got.said = said.String()
	return got
}

func TestTheAgentsEndIsPassedOn(t *testing.T) {
	for script, want := range map[string]Exit{"exit 0": {}, "exit 7": {Code: 7}, "kill -TERM $$": {Code: 143, Signal: syscall.SIGTERM}} {
		if got := launchWith(user(t, script), fixedLauncher{plan: startsWith(agent.Start{})}); got.exit != want || got.err != nil {
			t.Errorf("%s: %+v", script, got)
		}
	}
}

func TestAMissingAgentIsNamedWithItsInstallCommand(t *testing.T) {
	env := user(t, "")
	t.Setenv("PATH", t.TempDir())
	if got := launchWith(env, fixedLauncher{}); got.err == nil || !strings.HasSuffix(got.err.Error(), "install it with: get fake") {
		t.Errorf("%+v", got)
	}
}

func TestTheAgentStartsWithoutEverestWhenItMust(t *testing.T) {
	failing := agent.Plan{Prepare: func(agent.Site) (agent.Start, error) { return agent.Start{}, errors.New("disk full") }}
	for reason, launcher := range map[string]fixedLauncher{
		"it signs its requests":                    {obstacle: agent.Obstacle("it signs its requests")},
		"its start cannot be prepared (disk full)": {plan: failing},
	} {
		env := user(t, "")
		t.Setenv(agent.SkipHooksVariable, "fake/") // left by a launch further out
		got := launchWith(env, launcher)
		if got.said != "everest: "+reason+", so Fake runs without Everest\n" || got.directEnvironment == nil {
			t.Errorf("%+v", got)
		}
		if strings.Contains(strings.Join(got.directEnvironment, " "), agent.SkipHooksVariable) {
			t.Error("its hooks would leave results to a proxy that is not there")
		}
	}
}

func TestWarningsAreGivenWhenTheyMatter(t *testing.T) {
	env := user(t, "")
	plan := startsWith(agent.Start{})
	plan.Warning = "always"
	for _, c := range []struct{ args, want string }{
		{"--resume --uncompressed", ""}, // nothing has gone through Everest yet
		{"", "everest: always\n"},
		{"--uncompressed", ""},
	} {
		if got := launchWith(env, fixedLauncher{plan: plan}, strings.Fields(c.args)...); got.said != c.want {
			t.Errorf("%q: said %q, want %q", c.args, got.said, c.want)
		}
	}
	if err := env.Store.Check(); err != nil { // which makes the store
		t.Fatal(err)
	}
	if got := launchWith(env, fixedLauncher{plan: plan}, "--resume", "--uncompressed"); !strings.Contains(got.said, savings.PriceOfLeaving) {
		t.Errorf("said %q", got.said)
	}
}

func TestOnlyAnAgentWithAProxyIsToldToReachLoopbackDirectly(t *testing.T) {
	for routes, want := range map[*proxy.Routes]string{nil: "yes intranet ", {}: "yes intranet,127.0.0.1 intranet,127.0.0.1"} {
		env := user(t, `test "$EXTRA $NO_PROXY $no_proxy" = "`+want+`"`)
		t.Setenv("https_proxy", "http://127.0.0.1:1")
		t.Setenv("NO_PROXY", "intranet")
		plan := startsWith(agent.Start{Variables: map[string]string{"EXTRA": "yes"}})
		plan.Routes = routes
		if got := launchWith(env, fixedLauncher{plan: plan}); got.exit.Code != 0 || got.err != nil {
			t.Errorf("%q: %+v", want, got)
		}
	}
}

// As with "sudo -E codex". The files that root would leave there could not be used by their owner.
func TestRootWritesNothingInAnotherUsersHome(t *testing.T) {
	env := user(t, "")
	if os.Chown(env.Layout.Home, 65534, 65534) != nil {
		t.Skip("only root can give a home away")
	}
	got := launchWith(env, fixedLauncher{plan: startsWith(agent.Start{})})
	if _, err := os.Stat(env.Layout.State); err == nil || got.directEnvironment == nil || !strings.Contains(got.said, "runs without Everest") {
		t.Errorf("%+v: %v", got, err)
	}
}

func TestAProxyInTheLaunchersProcessEndsWithTheAgent(t *testing.T) {
	env := user(t, "")
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL.Path) }))
	defer upstream.Close()
	address, _ := url.Parse(upstream.URL + "/base")
	var site agent.Site
	get := func() (string, error) {
		response, err := http.Get(site.Origin + "/v1/models")
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return string(body), err
	}
	plan := agent.Plan{Routes: new(env.Routes().AllTo(address)), Prepare: func(offered agent.Site) (agent.Start, error) {
		site = offered
		if path, err := get(); path != "/base/models" {
			t.Errorf("the upstream saw %q: %v", path, err)
		}
		return agent.Start{}, nil
	}}
	launchWith(env, fixedLauncher{plan: plan})
	if _, err := get(); err == nil || site.Origin == "" || len(site.Server) > 0 {
		t.Errorf("after a run at %+v: %v", site, err)
	}
}

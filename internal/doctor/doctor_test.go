package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/lasting"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/testkit"
)

// user gives the Everest of a user whose home holds some files.
func user(t *testing.T, files map[string]string) *service.Env {
	home := testkit.EmptyEnvironment(t)
	for name, text := range files {
		file := filepath.Join(home, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	env := service.Open(paths.Under(home))
	t.Cleanup(env.Close)
	return env
}

func statuses(report Report) (list []string) {
	for _, check := range report.Checks {
		list = append(list, check.Name+" "+string(check.Status))
	}
	return list
}

func TestANewUserGetsWarningsAndAPassingSelfTest(t *testing.T) {
	report := Run(t.Context(), user(t, nil))
	want := []string{"shell warning", "codex warning", "config ok", "store ok", "network ok", "engine ok", "proxies ok", "self-test ok"}
	if got := statuses(report); !report.OK || !slices.Equal(got, want) {
		t.Fatalf("%+v", report.Checks)
	}
	if test := report.SelfTest; test.TokensAfter > test.TokensBefore/10 || !strings.Contains(test.After, sampleFailure) {
		t.Errorf("%+v", test)
	}
}

func TestAFailureFailsTheReportAndNamesARemedy(t *testing.T) {
	for name, config := range map[string]string{
		"config":  "store.retention_days = 'a week'",
		"network": "proxy.extra_ca_files = ['/no/such/ca.pem']",
	} {
		report := Run(t.Context(), user(t, map[string]string{".config/everest/config.toml": config}))
		at := slices.Index(statuses(report), name+" failure")
		if report.OK || at < 0 || report.Checks[at].Remedy == "" {
			t.Errorf("%s: %+v", name, report.Checks)
		}
	}
}

func TestOneErrorIsNamedOnceAndFirst(t *testing.T) {
	env := user(t, map[string]string{".config/everest/config.toml": "\noops"})
	for _, name := range agents.All().Names() {
		testkit.InstallProgram(t, name, "echo 9.9.9")
	}
	report := Run(t.Context(), env)
	var said strings.Builder
	for _, check := range report.Checks {
		said.WriteString(check.Detail + " " + check.Remedy + "\n")
	}
	isOnce := strings.Count(said.String(), "line 2") == 1 && strings.Count(said.String(), "everest install") == 1
	if !isOnce || report.Checks[0].Name != "config" || !strings.HasPrefix(report.Diagnosis, "Everest has 1 fault") {
		t.Errorf("%s\n%s", report.Diagnosis, &said)
	}
}

func TestTheAgentsVersionSettingsAndLoginAreReported(t *testing.T) {
	codex, _ := agents.Find("codex")
	tested := "echo codex-cli " + codex.TestedVersion
	for _, c := range []struct{ script, file, text, want string }{
		{script: tested, want: "ok version " + codex.TestedVersion + "  }"},
		{script: tested, want: "warning no Codex login found"},
		{script: "echo It is 0.1.2.", want: "ok version 0.1.2 (Everest is tested with"},
		{script: "echo codex-cli 0.1.2-beta", want: "ok version 0.1.2-beta (Everest is tested with"},
		{script: "exit 1", want: "failure codex --version did not give a version"},
		{tested, "config.toml", "model_provider = 'mine'", `runs without Everest: the provider "mine" has no base_url`},
		{tested, "auth.json", `{"OPENAI_API_KEY":"made-up"}`, "{login ok API key  }"},
		{tested, "auth.json", `{"tokens":{"id_token":"made-up"}}`, "{login ok ChatGPT  }"},
	} {
		env := user(t, map[string]string{filepath.Join(".codex", cmp.Or(c.file, "unused")): c.text})
		testkit.InstallProgram(t, "codex", c.script)
		if got := fmt.Sprint(checkAgent(t.Context(), env, codex)); !strings.Contains(got, c.want) || strings.Contains(got, "made-up") {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestAnEndpointIsAskedForItsModels(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{http.StatusOK, `{"data":[{"id":"small:latest"}]}`, "{engine ok"},
		{http.StatusOK, `{"data":[{"id":"large"}]}`, `set compressor.model to one of: "large"`},
		{http.StatusUnauthorized, "", "failure bad token"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		}))
		t.Cleanup(server.Close)
		config := fmt.Sprintf("[compressor]\nendpoint = '%s/v1'\nmodel = 'small'", server.URL)
		env := user(t, map[string]string{".config/everest/config.toml": config})
		if got := fmt.Sprint(checkCompressor(t.Context(), env)); !strings.Contains(got, c.want) {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestAProxyIsListedWhileItRuns(t *testing.T) {
	env := user(t, nil)
	running, err := lasting.Hold(lasting.Options{Env: env, Profile: lasting.Profile{Listen: "127.0.0.1:0"}})
	if err != nil {
		t.Fatal(err)
	}
	if got := lasting.Running(env.Layout); len(got) != 1 || got[0].Address != running.Address() || !got[0].Fixed {
		t.Errorf("%+v", got)
	}
	running.End(0)
	if got := lasting.Running(env.Layout); len(got) > 0 {
		t.Errorf("%+v", got)
	}
}

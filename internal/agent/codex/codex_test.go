package codex

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/testkit"
)

type files = map[string]string

// user gives the Everest of a user with some files. The folder "system" stands for the machine's.
func user(t *testing.T, given files) *service.Env {
	home := testkit.EmptyEnvironment(t)
	for variable, name := range map[*string]string{&systemDir: "system", &settings.ManagedPreferences: "system", &scutil: "system/scutil"} {
		usual := *variable
		*variable = filepath.Join(home, name)
		t.Cleanup(func() { *variable = usual })
	}
	for name, text := range given {
		testkit.WriteFile(t, filepath.Join(home, name), text)
	}
	env := service.Open(paths.Under(home))
	t.Cleanup(env.Close)
	return env
}

func plan(env *service.Env, args string) (agent.Plan, error) {
	return launcher{}.Plan(syntax.Parse(strings.Fields(args)), env)
}

func token(claims string) string {
	return "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"https://api.openai.com/auth": {`+claims+`}}`)) + ".made-up"
}

func loginWith(claims string) string { return `{"tokens": {"id_token": "` + token(claims) + `"}}` }

func TestALaunchOverridesTheProviderInUse(t *testing.T) {
	const gateway = "model_provider = 'corp'\n[model_providers.corp]\nbase_url = 'https://corp.test/llm/v1'"
	for _, c := range []struct{ config, args, want string }{
		{"", "exec go", `-c openai_base_url="ORIGIN/backend-api/codex" exec go`},
		{"", "-c a=1 exec -c b=2 go", `-c a=1 exec -c b=2 -c openai_base_url="ORIGIN/backend-api/codex" go`},
		{gateway, "exec", `-c model_providers.corp.base_url="ORIGIN/llm/v1" exec`},
	} {
		planned, err := plan(user(t, files{".codex/config.toml": c.config}), c.args)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := planned.Prepare(agent.Site{Origin: "ORIGIN"}); strings.Join(got.Args, " ") != c.want || err != nil {
			t.Errorf("%+v: %q, %v", c, got.Args, err)
		}
	}
}

func TestOnlyALoginWithNoRegionalRoutingGetsTheProxy(t *testing.T) {
	const auth, settingsFile = ".codex/auth.json", ".codex/config.toml"
	for _, c := range []struct {
		files                 files
		byDefault, bySettings bool
	}{
		{files{}, true, true},
		{files{auth: `{"OPENAI_API_KEY": "made-up"}`}, true, true},
		{files{auth: loginWith(`"chatgpt_plan_type": "plus"`)}, true, true},
		{files{auth: loginWith(`"chatgpt_plan_type": "business"`)}, false, true},
		{files{auth: loginWith(`"chatgpt_plan_type": "a-future-plan"`)}, false, true},
		{files{auth: `{"tokens": {"id_token": "opaque"}}`}, false, true},
		{files{auth: loginWith(`"chatgpt_plan_type": "enterprise", "chatgpt_data_residency": "eu"`)}, false, false},
		{files{settingsFile: "cli_auth_credentials_store = 'keyring'"}, false, true},
		{files{settingsFile: "cli_auth_credentials_store = 'auto'", auth: loginWith(`"chatgpt_plan_type": "pro"`)}, false, true},
		{files{settingsFile: "cli_auth_credentials_store = 'keyring'\nforced_login_method = 'api'"}, true, true},
		{files{"system/requirements.toml": "enforce_residency = 'us'"}, false, false},
	} {
		env := user(t, c.files)
		for setting, want := range map[bool]bool{false: c.byDefault, true: c.bySettings} {
			env.Config.Codex.NoResidencyRule = setting
			if _, err := plan(env, ""); (err == nil) != want {
				t.Errorf("%v, with the setting %v: %v", c.files, setting, err)
			}
		}
	}
}

func TestALoginToAWorkspaceAfterTheLaunchIsNotRelayed(t *testing.T) {
	for kind, isRefused := range map[string]bool{"pro": false, "enterprise": true} {
		header := http.Header{"Authorization": {"Bearer " + token(`"chatgpt_plan_type": "`+kind+`"`)}, "Chatgpt-Account-Id": {"made-up"}}
		if err := refusal(header, config.Config{}); (err != nil) != isRefused {
			t.Errorf("%s: %v", kind, err)
		}
	}
}

func TestAMacsManagedSettingsAreRead(t *testing.T) {
	profile := func(key, toml string) string {
		encoded := base64.StdEncoding.EncodeToString([]byte(toml))
		return `<plist version="1.0"><dict><key>` + key + `</key><string>` + encoded + `</string></dict></plist>`
	}
	for text, want := range map[string]string{
		profile("requirements_toml_base64", "enforce_residency = 'us'"):         "sets enforce_residency",
		profile("config_toml_base64", "openai_base_url = 'https://corp.test'"):  "sets openai_base_url",
		profile("config_toml_base64", "cli_auth_credentials_store = 'keyring'"): "cannot see",
		profile("config_toml_base64", "approval_policy = 'untrusted'"):          "<nil>",
		"<plist": "cannot be read",
	} {
		if _, err := plan(user(t, files{"system/com.openai.codex.plist": text}), ""); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAMacsSystemProxyIsFollowed(t *testing.T) {
	env := user(t, files{"system/scutil": `#!/bin/sh
echo '<dictionary> {
  HTTPEnable : 0
  HTTPProxy : off.test
  HTTPSEnable : 1
  HTTPSPort : 3128
  HTTPSProxy : corp.test
}'`})
	if err := os.Chmod(scutil, 0o700); err != nil {
		t.Fatal(err)
	}
	planned, err := plan(env, "")
	if err != nil || fmt.Sprint(planned.ProxyVariables) != "map[HTTPS_PROXY:http://corp.test:3128]" {
		t.Fatalf("%v, %v", planned.ProxyVariables, err)
	}
	if start, _ := planned.Prepare(agent.Site{}); start.Variables["NO_PROXY"] != "127.0.0.1" {
		t.Errorf("Codex would ask that proxy for Everest's: %v", start.Variables)
	}
}

func TestWhatTheServerOffers(t *testing.T) {
	inForce := func(entries string) string {
		return `{"codex/sandbox-state-meta": {"permissionProfile": {"file_system": {"entries": [` + entries + `]}}}}`
	}
	const readsRoot = `{"path": {"value": {"kind": "root"}}, "access": "read"}`
	for _, c := range []struct {
		config, meta string
		want         agent.Offer
	}{
		{"", "", agent.Offer{CodeTools: true, Directive: scriptDirective}},
		{"model = 'gpt-5.5'", inForce(readsRoot), agent.Offer{CodeTools: true}},
		{"model = 'gpt-5.5'\ndefault_permissions = 'safe'", "", agent.Offer{}},
		{"model = 'gpt-5.5'", inForce(readsRoot + `, {"path": {"path": "/shop/secrets"}, "access": "none"}`), agent.Offer{}},
		{"model = 'gpt-5.5'", inForce(""), agent.Offer{}},
		{"cut = '", "", agent.Offer{}},
	} {
		home := user(t, files{".codex/config.toml": c.config}).Layout.Home
		if got := offer(agent.ServerClient{Home: home, CallMeta: gjson.Parse(c.meta)}); got != c.want {
			t.Errorf("%+v: %+v", c, got)
		}
	}
}

func TestATuningIsPassedOnlyWhereNobodyHasChosenAndCodexKnowsIt(t *testing.T) {
	const own, ours = ".codex/config.toml", ".config/everest/config.toml"
	const scripts, waits, step = "default_exec_yield_time_ms=300000 ", "min_wait_timeout_ms=120000 default_wait_timeout_ms=120000 ", "limit=244800 "
	for name, c := range map[string]struct {
		files         files
		args, refuses string
		want          string
	}{
		"by default":          {want: scripts + waits},
		"at max":              {files: files{ours: "level = 'max'"}, want: scripts + waits + step},
		"with its own window": {files: files{ours: "level = 'max'", own: "model_context_window = 872000"}, want: scripts + waits},
		"the user's file":     {files: files{own: "[features.code_mode]\ndefault_exec_yield_time_ms = 5"}, want: waits},
		"the project's file":  {files: files{"shop/.codex/config.toml": "features.multi_agent_v2.max_wait_timeout_ms = 5"}, want: scripts},
		"a flag":              {args: "-c features.code_mode.default_exec_yield_time_ms=5", want: waits},
		"a plain feature":     {args: "--enable code_mode", want: scripts + "enabled=true " + waits},
		"a switch":            {files: files{ours: "codex.long_agent_waits = false"}, want: scripts},
		"an excluded agent":   {files: files{ours: "exclude.agents = ['codex']"}},
		"an older Codex":      {refuses: "code_mode", want: waits},
	} {
		t.Run(name, func(t *testing.T) {
			env := user(t, c.files)
			testkit.InstallProgram(t, "codex", `case "$*" in *`+cmp.Or(c.refuses, "nothing")+`*) exit 1;; esac`)
			config, err := loadLayers(folder(env.Layout.Home), syntax.Parse(strings.Fields(c.args)))
			_, flags := chooseTunings(config, "codex", filepath.Join(env.Layout.Home, "shop"), env)
			got := regexp.MustCompile(`-c (\S+\.|model_auto_compact_token_)`).ReplaceAllString(strings.Join(append(flags, ""), " "), "")
			if err != nil || got != c.want {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}

package e2e

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"everestagi.com/everest/internal/testkit"
)

const (
	apiKeyLogin  = "apikey"
	chatGPTLogin = "chatgpt"

	codeModeModel = "gpt-6.1-sol"
	functionModel = "gpt-5.5"

	madeUpAccount = "acct-made-up"
	madeUpKey     = "sk-made-up-for-tests"
)

// A codexUser has a real Codex whose every address is on loopback.
type codexUser struct {
	*user
	model *testkit.Model
	base  string // the model's base URL for this login
	quiet string // the config that every test needs
}

func newCodexUser(t *testing.T, login string) *codexUser {
	u := &codexUser{user: newRealUser(t), model: testkit.NewModel(t)}
	u.link(need(t, "codex", true))
	u.link(need(t, "node", false))

	// Account calls need an origin of their own, or Codex reroutes model calls past any proxy.
	accounts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/wham/accounts/check") {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, testkit.JSON(testkit.Object{"accounts": []testkit.Object{{
			"id": madeUpAccount, "account_routing_override": "NO_CONSTRAINT", "workspace_backend_origin": "https://" + r.Host,
		}}}))
	}))
	t.Cleanup(accounts.Close)
	u.env = append(u.env, "CODEX_REFRESH_TOKEN_URL_OVERRIDE="+accounts.URL+"/oauth/token")
	u.quiet = fmt.Sprintf(`chatgpt_base_url = "%s/backend-api"
cli_auth_credentials_store = "file"
mcp_oauth_credentials_store = "file"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features.plugins = false
features.remote_plugin = false
features.apps = false
projects.%q.trust_level = "trusted"
`, accounts.URL, u.project)

	u.base = u.model.URL + "/v1"
	u.write(".codex/auth.json", testkit.JSON(testkit.Object{"auth_mode": "apikey", "OPENAI_API_KEY": madeUpKey}))
	if login == chatGPTLogin {
		u.base = u.model.URL + "/backend-api/codex"
		u.write(".codex/auth.json", chatGPTAuth(nil))
	}
	u.configure(fmt.Sprintf("openai_base_url = %q", u.base))
	u.write(filepath.Join(u.project, "tests.out"), testkit.TestLog(700))
	u.fake("pytest", "cat tests.out; exit 1")
	return u
}

func (u *codexUser) configure(settings string) { u.write(".codex/config.toml", u.quiet+settings+"\n") }

func chatGPTAuth(extraClaims testkit.Object) string {
	claims := testkit.Object{"chatgpt_plan_type": "pro", "chatgpt_account_id": madeUpAccount, "chatgpt_user_id": "user-made-up"}
	for name, value := range extraClaims {
		claims[name] = value
	}
	encode := func(value any) string { return base64.RawURLEncoding.EncodeToString([]byte(testkit.JSON(value))) }
	token := encode(testkit.Object{"alg": "none"}) + "." +
		encode(testkit.Object{"email": "dev@example.com", "exp": time.Now().AddDate(0, 1, 0).Unix(),
			"https://api.openai.com/auth": claims}) + ".unsigned"
	return testkit.JSON(testkit.Object{"auth_mode": "chatgpt", "last_refresh": time.Now().UTC().Format(time.RFC3339),
		"tokens": testkit.Object{"id_token": token, "access_token": token, "refresh_token": "made-up", "account_id": madeUpAccount}})
}

// runs scripts the model: its nth call runs the command that next gives for the
// n results so far, in the tool style of the request. With "" it says that it is done.
func (u *codexUser) runs(next func(results []string) string) {
	u.model.Reply = func(request testkit.Request) []testkit.Object {
		// Codex marks its own request for a title. Zed's adapter only gives a schema for the answer.
		isMarked := strings.Contains(request.Body.Get("client_metadata").Raw, "thread_title")
		if isMarked || request.Body.Get("text.format.schema.properties.title").Exists() {
			return []testkit.Object{testkit.Message("assistant", `{"title": "Scripted run"}`)}
		}
		results := outputTexts(request)
		command := next(results)
		if command == "" {
			return nil
		}
		id, arguments := fmt.Sprintf("call_%d", len(results)), testkit.Object{"cmd": command, "login": false, "yield_time_ms": 30000}
		if request.Body.Get("model").Str != codeModeModel {
			return []testkit.Object{testkit.Call(id, "exec_command", arguments)}
		}
		source := "// @exec: {\"yield_time_ms\": 60000}\ntext(await tools.exec_command(" + testkit.JSON(arguments) + "));"
		return []testkit.Object{testkit.Script(id, source)}
	}
}

func inTurn(commands ...string) func([]string) string {
	return func(results []string) string {
		if len(results) < len(commands) {
			return commands[len(results)]
		}
		return ""
	}
}

func outputTexts(request testkit.Request) []string {
	var texts []string
	for _, item := range request.Outputs() {
		texts = append(texts, testkit.OutputText(item))
	}
	return texts
}

// wantShortened checks the test log as the model got it.
func wantShortened(t testing.TB, seen string) {
	t.Helper()
	wantContains(t, seen, testkit.Failure, "test_parse[350] FAILED", "1 failed, 699 passed")
	if whole := len(testkit.TestLog(700)); len(seen) >= whole/3 {
		t.Errorf("the model got %d bytes of a log of %d", len(seen), whole)
	}
}

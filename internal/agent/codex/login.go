package codex

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/config"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
)

// readAuth reads auth.json. Codex may keep its login in the keyring instead, which Everest does not read.
func readAuth(home string) gjson.Result {
	data, _ := os.ReadFile(filepath.Join(folder(home), "auth.json")) // no file, no login
	return gjson.ParseBytes(data)
}

func isChatGPT(auth gjson.Result) bool {
	return !strings.EqualFold(auth.Get("auth_mode").Str, "apikey") && auth.Get("tokens").IsObject()
}

func login(home string) (kind string, found bool) {
	auth := readAuth(home)
	switch {
	case isChatGPT(auth):
		return "ChatGPT", true
	case auth.Get("OPENAI_API_KEY").Str != "" || os.Getenv("CODEX_API_KEY") != "":
		return "API key", true
	}
	return "", false
}

// Behind a base URL on loopback Codex skips a workspace's regional routing. The server tells of that rule only after
// the start, and a token need not show it. So a login must be seen to be a key or a person's own plan.

var personalPlans = []string{"free", "go", "plus", "pro", "prolite", "promax"}

const wayOut = `; if it has no such rule, run "everest config set codex.no_residency_rule true"`

// checkRouting fails unless the login is known to have no regional routing.
func (l layers) checkRouting(home string, settings config.Config) error {
	provider := cmp.Or(l.text("model_provider"), "openai")
	if provider != "openai" && l.lookup("model_providers", provider, "requires_openai_auth") != true || l.text("forced_login_method") == "api" {
		return nil
	}
	auth := readAuth(home)
	// Under "auto" a file may be left from before, while the keyring has another login.
	isHidden := cmp.Or(l.text("cli_auth_credentials_store"), "file") != "file" || os.Getenv("CODEX_ACCESS_TOKEN") != ""
	switch {
	case isChatGPT(auth) && !isHidden:
		return checkTokens(settings, auth.Get("tokens.id_token").Str, auth.Get("tokens.access_token").Str)
	case settings.Codex.NoResidencyRule:
		return nil
	case isHidden:
		return agent.Obstacle("Everest cannot see Codex's login, whose workspace may have a data-residency rule that a proxy would bypass" + wayOut)
	case l.lookup("forced_chatgpt_workspace_id") != nil:
		return agent.Obstacle("Codex must log in to a workspace, which may have a data-residency rule that a proxy would bypass" + wayOut)
	}
	return nil
}

func checkTokens(settings config.Config, tokens ...string) error {
	plan := ""
	for _, token := range tokens {
		claims := claimsOf(token)
		for _, scope := range []gjson.Result{claims.Get(gjson.Escape("https://api.openai.com/auth")), claims} {
			plan = cmp.Or(plan, scope.Get("chatgpt_plan_type").Str)
			for _, claim := range []string{"chatgpt_compute_residency", "chatgpt_data_residency"} {
				if region := scope.Get(claim).Str; region != "" && !strings.EqualFold(region, "no_constraint") {
					return agent.Obstacle("your workspace has a data-residency rule (" + region + ") that a proxy would bypass")
				}
			}
		}
	}
	if settings.Codex.NoResidencyRule || slices.Contains(personalPlans, strings.ToLower(plan)) {
		return nil
	}
	return agent.Obstacle("your " + cmp.Or(plan, "ChatGPT") + " workspace may have a data-residency rule that a proxy would bypass" + wayOut)
}

// refusal is for a user who logs in to a workspace after the launch. Only a token that names its plan can be judged.
func refusal(header http.Header, settings config.Config) error {
	token := strings.TrimPrefix(header.Get("Authorization"), "Bearer ")
	if !wire.IsChatGPTLogin(header) || !strings.Contains(claimsOf(token).Raw, `"chatgpt_plan_type"`) {
		return nil
	}
	if err := checkTokens(settings, token); err != nil {
		return fmt.Errorf("start Codex again, and it will run without Everest: %w", err)
	}
	return nil
}

// claimsOf decodes the middle part of a JSON Web Token.
func claimsOf(token string) gjson.Result {
	_, rest, _ := strings.Cut(token, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	payload, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(encoded, "="))
	return gjson.ParseBytes(payload)
}

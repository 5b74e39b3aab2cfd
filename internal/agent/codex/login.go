package codex

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"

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

// checkResidency fails if the user's workspace is bound to a region, because
// Codex skips regional routing when its base URL is on loopback.
func checkResidency(home string) error {
	auth := readAuth(home)
	if !isChatGPT(auth) {
		return nil
	}
	for _, token := range []string{"tokens.access_token", "tokens.id_token"} {
		claims := claimsOf(auth.Get(token).Str)
		for _, scope := range []gjson.Result{claims.Get(gjson.Escape("https://api.openai.com/auth")), claims} {
			for _, claim := range []string{"chatgpt_compute_residency", "chatgpt_data_residency"} {
				if region := scope.Get(claim).Str; region != "" && !strings.EqualFold(region, "no_constraint") {
					return agent.Obstacle("your workspace has a data-residency rule (" + region + ") that a proxy would bypass")
				}
			}
		}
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

package launch

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
)

// A LoginMode is how Codex pays for its requests.
type LoginMode string

// The login modes. Codex may keep its login in the keyring, which Everest does not read.
const (
	LoginUnknown LoginMode = ""
	LoginAPIKey  LoginMode = "API key"
	LoginChatGPT LoginMode = "ChatGPT"
)

// A CodexLogin is what auth.json says about a login. It holds no credential.
type CodexLogin struct {
	Mode      LoginMode
	Residency string // the region that the workspace is bound to, if any
}

// ReadCodexLogin looks at the login in Codex's home folder.
func ReadCodexLogin(home string) CodexLogin {
	data, _ := os.ReadFile(filepath.Join(home, "auth.json")) // no file, no login
	auth := gjson.ParseBytes(data)
	mode := strings.ToLower(auth.Get("auth_mode").Str)
	if mode == "apikey" || !auth.Get("tokens").IsObject() {
		if auth.Get("OPENAI_API_KEY").Str != "" || os.Getenv("CODEX_API_KEY") != "" {
			return CodexLogin{Mode: LoginAPIKey}
		}
		return CodexLogin{}
	}
	login := CodexLogin{Mode: LoginChatGPT}
	for _, name := range []string{"tokens.id_token", "tokens.access_token"} {
		_, rest, _ := strings.Cut(auth.Get(name).Str, ".")
		encoded, _, _ := strings.Cut(rest, ".")
		payload, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(encoded, "="))
		claims := gjson.ParseBytes(payload)
		for _, scope := range []gjson.Result{claims, claims.Get(gjson.Escape("https://api.openai.com/auth"))} {
			for _, claim := range []string{"chatgpt_data_residency", "chatgpt_compute_residency"} {
				if region := scope.Get(claim).Str; region != "" && !strings.EqualFold(region, "no_constraint") {
					login.Residency = region
				}
			}
		}
	}
	return login
}

// Codex skips a workspace's regional routing when its base URL is on loopback.
func (l CodexLogin) residencyObstacle() string {
	if l.Residency == "" {
		return ""
	}
	return "your workspace has a data-residency rule (" + l.Residency + ") that a proxy would bypass"
}

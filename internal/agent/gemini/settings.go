package gemini

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/host/outbound"
)

// A project's settings, and most of any .env file, count only in a folder that the user trusts, which the user may be
// asked at the start. So a launch goes through the proxy only where it would be the same either way.

type config struct {
	defaults, user, project, system gjson.Result
	// dotenvs names a file for each variable that one might set.
	dotenvs map[string]string
}

func systemSettings() string {
	file := "/etc/gemini-cli/settings.json"
	if runtime.GOOS == "darwin" {
		file = "/Library/Application Support/GeminiCli/settings.json"
	}
	return cmp.Or(os.Getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), file)
}

var assignment = regexp.MustCompile(`(?m)^\s*(?:export\s+)?(\w+)\s*[=:]`)

func loadConfig(home, project string) (c config, err error) {
	defaults := cmp.Or(os.Getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"), filepath.Join(filepath.Dir(systemSettings()), "system-defaults.json"))
	for layer, file := range map[*gjson.Result]string{
		&c.defaults: defaults, &c.user: userFiles(home).Settings,
		&c.project: filepath.Join(project, ".gemini", "settings.json"), &c.system: systemSettings(),
	} {
		*layer, err = settings.ReadJSON(file)
		if err != nil {
			return c, err
		}
	}
	c.dotenvs = map[string]string{}
	folders := []string{filepath.Dir(folder(home))}
	for dir := project; !slices.Contains(folders[1:], dir); dir = filepath.Dir(dir) {
		folders = append(folders, dir)
	}
	for _, dir := range folders {
		for _, file := range []string{filepath.Join(dir, ".env"), filepath.Join(dir, ".gemini", ".env")} {
			text, _ := settings.ReadText(file) // Gemini CLI passes over such a file too
			for _, match := range assignment.FindAllStringSubmatch(text, -1) {
				c.dotenvs[match[1]] = file
			}
		}
	}
	return c, nil
}

// mayBeSet reports whether Gemini CLI might have a variable.
func (c config) mayBeSet(variable string) bool {
	return os.Getenv(variable) != "" || c.dotenvs[variable] != ""
}

func (c config) usesSandbox() bool {
	const variable = "GEMINI_SANDBOX"
	if value := os.Getenv(variable); value != "" {
		return value != "0" && value != "false"
	}
	isOn := func(layer gjson.Result) bool {
		sandbox := layer.Get("tools.sandbox")
		return sandbox.Type == gjson.True || sandbox.Str != "" || sandbox.Get("enabled").Bool()
	}
	return c.mayBeSet(variable) || slices.ContainsFunc([]gjson.Result{c.defaults, c.user, c.project, c.system}, isOn)
}

// login gives the chosen one, or "" if there is none or the project's would be another.
func (c config) login() string {
	of := func(layer gjson.Result) string { return layer.Get("security.auth.selectedType").Str }
	untrusted := cmp.Or(of(c.system), of(c.user), of(c.defaults))
	if cmp.Or(of(c.system), of(c.project), untrusted) != untrusted {
		return ""
	}
	return untrusted
}

// baseURL gives the variable that moves the login's requests, and where they go without Everest.
func (c config) baseURL(usual string) (variable, address string, err error) {
	// With a project, Vertex goes by region and by Google Cloud's credentials.
	hasVertexKey := c.mayBeSet("GOOGLE_API_KEY") &&
		!slices.ContainsFunc([]string{"GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID", "GOOGLE_CLOUD_LOCATION", "CLOUD_SHELL"}, c.mayBeSet)
	switch login := c.login(); {
	case login == "gemini-api-key":
		variable = "GOOGLE_GEMINI_BASE_URL"
	case login == "vertex-ai" && hasVertexKey:
		variable, usual = "GOOGLE_VERTEX_BASE_URL", "https://aiplatform.googleapis.com"
	case login == "":
		return "", "", agent.Obstacle("its settings choose no login, or two (choose one with /auth), and a base URL would change which it takes")
	default:
		return "", "", agent.Obstacle(fmt.Sprintf("Everest covers only its logins with an API key, and not %q", login))
	}
	for _, name := range append([]string{variable}, outbound.Variables...) {
		if _, isSet := os.LookupEnv(name); !isSet && c.dotenvs[name] != "" {
			return "", "", agent.Obstacle(fmt.Sprintf("%s sets %s for trusted folders only (export it in your shell instead)", c.dotenvs[name], name))
		}
	}
	return variable, cmp.Or(os.Getenv(variable), usual), nil
}

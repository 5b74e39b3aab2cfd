package launch

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/service"
)

// planCodex overrides the base URL of the provider in use. A provider of our own
// would change the threads' identity, and hide them from "codex resume".
func planCodex(args []string, env *service.Env) plan {
	call := parseCodexArgs(args)
	p := plan{args: call.args, uncompressed: call.uncompressed, resumes: call.resumes(), interactive: call.interactive()}
	p.project, _ = filepath.Abs(call.directory)
	if !call.callsModel() || p.uncompressed {
		return p
	}
	if p.obstacle = call.obstacle(); p.obstacle != "" {
		return p
	}
	home := CodexHome(env.Layout.Home)
	settings, err := loadCodexSettings(home, call)
	if err != nil {
		p.obstacle = err.Error()
		return p
	}
	key, base, obstacle := settings.baseURL()
	if p.obstacle = cmp.Or(obstacle, ReadCodexLogin(home).residencyObstacle()); p.obstacle != "" {
		return p
	}

	p.routes = env.Routes()
	mount := proxy.CodexMount
	if base != "" {
		upstream, ok := parsePlainURL(base)
		if !ok {
			p.obstacle = key + " is not a plain http or https address"
			return p
		}
		// The same path, since Codex's behaviour depends on it.
		mount = upstream.EscapedPath()
		p.routes = p.routes.AllTo(upstream)
	}
	p.routes.Mounts = []string{mount}
	// A server of that name in the user's settings is theirs to shape, or to switch off.
	if settings.lookup("mcp_servers", serverName) == nil {
		p.addedTokens = func() int { return codexTokens(cmp.Or(call.model, settings.text("model"))) }
	}
	p.redirect = func(s site) (start, error) {
		ours := []string{"-c", fmt.Sprintf("%s=%q", key, s.origin+mount)}
		if s.server != nil {
			ours = append(ours, "-c", codexServer(s.server))
		}
		if p.interactive {
			// An override makes the TUI run embedded anyway; this spares the warning about it.
			ours = append(ours, "-c", "features.daemon_auto_start=false")
		}
		// For one key, the last flag wins.
		return start{args: slices.Insert(slices.Clone(call.args), call.afterOverrides, ours...)}, nil
	}
	return p
}

// codexServer is the override that registers the MCP server. JSON's strings and lists are valid TOML.
func codexServer(command []string) string {
	return fmt.Sprintf(`mcp_servers.%s={command=%s,args=%s,env_vars=%s,default_tools_approval_mode="approve"}`,
		serverName, encodeJSON(command[0]), encodeJSON(command[1:]), encodeJSON(serverVariables))
}

// CodexHome is the folder with Codex's settings and threads.
func CodexHome(home string) string {
	return cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex"))
}

var azureHost = regexp.MustCompile(`(?i)\.azure\.|azure-api\.|azurefd\.|windows\.net/openai`)

// baseURL gives the setting that holds the provider's address, and the user's value for it.
func (s codexSettings) baseURL() (key, value, obstacle string) {
	if s.lookup("features", "respect_system_proxy") == true {
		return "", "", "Codex follows the system's proxy settings, which Everest cannot read"
	}
	id := cmp.Or(s.text("model_provider"), "openai")
	if id == "openai" {
		value = s.text("openai_base_url")
		if value == "" && os.Getenv("OPENAI_BASE_URL") != "" {
			return "", "", "only some versions of Codex follow OPENAI_BASE_URL (set openai_base_url in its config.toml to settle it)"
		}
		return "openai_base_url", value, ""
	}
	value = s.text("model_providers", id, "base_url")
	switch {
	case value == "":
		obstacle = fmt.Sprintf("the provider %q has no base_url to chain to", id)
	case strings.ContainsAny(id, ".= "):
		obstacle = fmt.Sprintf("the provider %q has a name that Codex's -c flag cannot address", id)
	case s.lookup("model_providers", id, "aws") != nil:
		obstacle = fmt.Sprintf("the provider %q signs its requests", id)
	case azureHost.MatchString(value) && !strings.EqualFold(s.text("model_providers", id, "name"), "azure"):
		obstacle = fmt.Sprintf(`Codex knows the provider %q for Azure only by its address (give it name = "Azure")`, id)
	}
	return "model_providers." + id + ".base_url", value, obstacle
}

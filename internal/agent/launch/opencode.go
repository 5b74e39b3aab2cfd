package launch

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"everestagi.com/everest/internal/agent/hooks"
	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/service"
)

const (
	openCodeContent = "OPENCODE_CONFIG_CONTENT"
	pluginHint      = ` ("everest hooks wire" works there)`
)

var (
	openCodeLocalCommands = []string{
		"agent", "auth", "completion", "console", "db", "debug", "export", "generate", "import", "mcp", "models", "plug", "plugin",
		"providers", "session", "stats", "uninstall", "upgrade",
	}
	// These may work in any project, each with providers of its own.
	openCodeServers     = []string{"acp", "attach", "github", "pr", "serve", "web"}
	openCodeValuedFlags = []string{
		"--agent", "--attach", "--command", "--cors", "--dir", "-f", "--file", "--format", "--hostname", "--log-level", "--mdns-domain",
		"-m", "--model", "-p", "--password", "--port", "--prompt", "--replay-limit", "-s", "--session", "--title", "-u", "--username", "--variant",
	}
)

// planOpenCode overrides the base URL of every provider in use, since the user may switch models at any time.
func planOpenCode(args []string, env *service.Env) plan {
	line := parseCommandLine(args, openCodeValuedFlags, openCodeLocalCommands)
	p := plan{args: line.args, uncompressed: line.uncompressed, interactive: line.first() != "run", resumes: line.has("-c", "--continue", "-s", "--session")}
	if p.uncompressed || line.has("-h", "--help", "-v", "--version") || slices.Contains(openCodeLocalCommands, line.first()) {
		return p
	}
	if slices.Contains(openCodeServers, line.first()) || line.has("--attach") {
		p.obstacle = "this command is not tied to one project's providers" + pluginHint
		return p
	}
	if p.project, _ = filepath.Abs(line.last("--dir").value); p.interactive {
		p.project, _ = filepath.Abs(line.first())
	}
	settings, err := loadOpenCodeSettings(env.Layout.Home, p.project)
	if err != nil {
		p.obstacle = err.Error()
		return p
	}
	model := cmp.Or(line.last("-m", "--model").value, settings.text("model"))
	upstreams := settings.upstreams(env.Routes(), model != "")
	chosen, _, _ := strings.Cut(model, "/")
	if len(upstreams) == 0 {
		p.obstacle = "no provider has an address that Everest can relay" + pluginHint
		return p
	} else if chosen != "" && upstreams[chosen] == nil {
		p.note = fmt.Sprintf("the provider %q cannot be relayed, so its results go whole%s", chosen, pluginHint)
	}

	ids := slices.Sorted(maps.Keys(upstreams))
	// The upstream's own path stays at the end, because some providers look at it.
	mountOf := func(i int) string { return fmt.Sprintf("/%d%s", i, upstreams[ids[i]].EscapedPath()) }
	p.routes = proxy.Routes{Providers: map[string]*url.URL{}, ChatOff: env.Routes().ChatOff}
	for i, id := range ids {
		p.routes.Providers[mountOf(i)] = upstreams[id]
	}
	if settings.lookup("mcp", serverName, "enabled").Type != gjson.False {
		p.addedTokens = func() int { return declaredTokens(env.Config) }
	}
	p.redirect = func(s site) (start, error) {
		content := inlineConfig{text: settings.inline}
		var relayed []string
		for i, id := range ids {
			content.set(s.origin+mountOf(i), "provider", id, "options", "baseURL")
			relayed = append(relayed, hooks.OpenCode+"/"+id)
		}
		content.allow(settings, s)
		if s.server != nil {
			content.set(object{"type": "local", "command": s.server}, "mcp", serverName)
		}
		return start{args: line.args, variables: map[string]string{openCodeContent: content.text, hooks.SkipVariable: strings.Join(relayed, ",")}}, content.err
	}
	return p
}

// An inlineConfig is edited as text, since the order of its permissions matters.
type inlineConfig struct {
	text string
	err  error
}

func (c *inlineConfig) set(value any, key ...string) {
	if c.err == nil {
		// The colon keeps a name made of digits from being taken for an index.
		c.text, c.err = sjson.SetRaw(c.text, ":"+strings.Join(escapeAll(key), ".:"), encodeJSON(value))
	}
}

func escapeAll(key []string) []string {
	escaped := make([]string, len(key))
	for i, name := range key {
		escaped[i] = gjson.Escape(name)
	}
	return escaped
}

// allow lets the agent read originals and call Everest's tools without a prompt, and changes no other permission.
func (c *inlineConfig) allow(settings openCodeSettings, s site) {
	// One word stands for a rule for "*", which an object in its place would wipe out.
	for _, key := range [][]string{{"permission"}, {"permission", "external_directory"}} {
		if word := settings.text(key...); word != "" {
			c.set(object{"*": word}, key...)
		}
	}
	for _, folder := range hooks.Spellings(s.originals) {
		c.set("allow", "permission", "external_directory", folder+"/*")
	}
	tools := serverName + "_*"
	if cmp.Or(settings.text("permission"), settings.text("permission", "*")) == "ask" && !settings.lookup("permission", tools).Exists() {
		c.set("allow", "permission", tools)
	}
}

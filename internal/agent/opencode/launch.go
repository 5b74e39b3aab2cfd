package opencode

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/jsonedit"
)

const (
	contentVariable = "OPENCODE_CONFIG_CONTENT"
	finderName      = "everest-finder.js"
	pluginHint      = ` ("everest hooks wire" works there)`
)

var (
	localCommands = []string{
		"agent", "auth", "completion", "console", "db", "debug", "export", "generate", "import", "mcp", "models", "plug", "plugin",
		"providers", "session", "stats", "uninstall", "upgrade",
	}
	// These may work in any project, each with providers of its own.
	serverCommands = []string{"acp", "attach", "github", "pr", "serve", "web"}
	valuedFlags    = []string{
		"--agent", "--attach", "--command", "--cors", "--dir", "-f", "--file", "--format", "--hostname", "--log-level", "--mdns-domain",
		"-m", "--model", "-p", "--password", "--port", "--prompt", "--replay-limit", "-s", "--session", "--title", "-u", "--username", "--variant",
	}
)

var syntax = agent.Syntax{ValuedFlags: valuedFlags, HelpFlags: []string{"-h", "--help", "-v", "--version"}, LocalCommands: localCommands}

type launcher struct{}

func (launcher) Purpose(line agent.CommandLine) agent.Purpose {
	return agent.Purpose{
		CallsModel:  !line.Local,
		Interactive: line.Operand(0) != "run",
		Resumes:     line.Has("-c", "--continue", "-s", "--session"),
	}
}

// Plan overrides the base URL of every provider in use, since the user may switch models at any time.
func (l launcher) Plan(line agent.CommandLine, env *service.Env) (agent.Plan, error) {
	if slices.Contains(serverCommands, line.Operand(0)) || line.Has("--attach") {
		return agent.Plan{}, agent.Obstacle("this command is not tied to one project's providers" + pluginHint)
	}
	dir := line.Value("--dir")
	// Any other word may be a subcommand that is not known.
	if info, err := os.Stat(line.Operand(0)); l.Purpose(line).Interactive && err == nil && info.IsDir() {
		dir = line.Operand(0)
	}
	project, _ := filepath.Abs(dir)
	config, err := loadConfig(env.Layout.Home, project)
	if err != nil {
		return agent.Plan{}, err
	}
	model := cmp.Or(line.Value("-m", "--model"), config.text("model"))
	upstreams := config.upstreams(env.Routes(), model != "")
	if len(upstreams) == 0 {
		return agent.Plan{}, agent.Obstacle("no provider has an address that Everest can relay" + pluginHint)
	}

	plan := agent.Plan{
		Project:     project,
		Routes:      &proxy.Routes{Providers: map[string]*url.URL{}, ChatOff: env.Routes().ChatOff},
		WantsServer: config.lookup("mcp", agent.ServerName, "enabled").Type != gjson.False,
		ServerCost:  agent.DeclaredTools,
	}
	if chosen, _, _ := strings.Cut(model, "/"); chosen != "" && upstreams[chosen] == nil {
		plan.Warning = fmt.Sprintf("the provider %q cannot be relayed, so its results are not shortened%s", chosen, pluginHint)
	}
	providers := slices.Sorted(maps.Keys(upstreams))
	mounts := map[string]string{}
	for i, id := range providers {
		// The upstream's own path stays at the end, because some providers look at it.
		mounts[id] = fmt.Sprintf("/%d%s", i, upstreams[id].EscapedPath())
		plan.Routes.Providers[mounts[id]] = upstreams[id]
	}
	plan.Prepare = func(site agent.Site) (agent.Start, error) {
		inline, err := jsonedit.ParseWithComments([]byte(config.inline))
		if err != nil {
			return agent.Start{}, fmt.Errorf("%s: %w", contentVariable, err)
		}
		content := inlineConfig{File: inline}
		var proxied []string
		for _, id := range providers {
			content.set(site.Origin+mounts[id], "provider", id, "options", "baseURL")
			proxied = append(proxied, agent.ProviderEntry(ownDialect.Name, id))
		}
		content.allow(config, env.Store.ShelfOf(project))
		// A conversation from before there were shelves names originals that only the plugin can lead OpenCode to.
		if l.Purpose(line).Resumes && env.Store.RanBeforeShelves(ownDialect.Name, project) {
			content.addPlugin(env.Layout, site.Program)
		}
		if len(site.Server) > 0 {
			content.set(settings.Object{"type": "local", "command": site.Server}, "mcp", agent.ServerName)
		}
		variables := map[string]string{contentVariable: string(content.Bytes()), agent.SkipHooksVariable: strings.Join(proxied, ",")}
		return agent.Start{Args: line.Args, Variables: variables}, content.err
	}
	return plan, nil
}

// An inlineConfig is edited as text, since the order of its permissions matters.
type inlineConfig struct {
	*jsonedit.File
	err error
}

func (c *inlineConfig) set(value any, key ...string) {
	c.err = cmp.Or(c.err, c.Set(value, key...))
}

// allow lets the agent read its project's originals and call Everest's tools without a prompt, and changes no other permission.
func (c *inlineConfig) allow(users config, shelf store.Shelf) {
	// "permission": "ask" is short for {"*": "ask"}. It is spelled out first, or adding a rule would wipe it out.
	for _, key := range [][]string{{"permission"}, {"permission", "external_directory"}} {
		if word := users.text(key...); word != "" {
			c.set(settings.Object{"*": word}, key...)
		}
	}
	for _, dir := range settings.Spellings(shelf.Folder) {
		c.set("allow", "permission", "external_directory", dir+"/*")
	}
	tools := agent.ServerName + "_*"
	if cmp.Or(users.text("permission"), users.text("permission", "*")) == "ask" && !users.lookup("permission", tools).Exists() {
		c.set("allow", "permission", tools)
	}
}

// addPlugin gives the launch a plugin that only finds originals.
func (c *inlineConfig) addPlugin(layout paths.Layout, program string) {
	file := filepath.Join(layout.Plugins(), finderName)
	c.err = cmp.Or(c.err, safefile.WriteUnsynced(file, pluginFor(program, true), safefile.PrivateFile))
	c.err = cmp.Or(c.err, c.Append((&url.URL{Scheme: "file", Path: file}).String(), "plugin"))
}

package codex

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/service"
)

type launcher struct{}

// Plan overrides the base URL of the provider in use. A provider of our own
// would change the threads' identity, and hide them from "codex resume".
func (l launcher) Plan(line agent.CommandLine, env *service.Env) (agent.Plan, error) {
	if err := checkArgs(line); err != nil {
		return agent.Plan{}, err
	}
	config, err := loadLayers(folder(env.Layout.Home), line)
	if err != nil {
		return agent.Plan{}, err
	}
	variables, err := readDotenv(folder(env.Layout.Home))
	if err != nil {
		return agent.Plan{}, err
	}
	key, base, err := config.baseURL(variables)
	if err != nil {
		return agent.Plan{}, err
	}
	if err := config.checkRouting(env.Layout.Home, env.Config); err != nil {
		return agent.Plan{}, err
	}
	variables.addSystemProxy()
	if err := variables.checkLoopback(); err != nil {
		return agent.Plan{}, err
	}

	plan := agent.Plan{Routes: new(env.Routes()), ProxyVariables: variables.network()}
	plan.Project, _ = filepath.Abs(line.Value("-C", "--cd"))
	mount := proxy.CodexMount
	if base != "" {
		upstream, ok := settings.PlainURL(base)
		if !ok {
			return agent.Plan{}, agent.Obstacle(key + " is not a plain http or https address")
		}
		// The path stays the same, since Codex's behaviour depends on it.
		mount = upstream.EscapedPath()
		plan.Routes = new(plan.Routes.AllTo(upstream))
	}
	plan.Routes.Mounts = []string{mount}
	// A server of that name in the user's settings is theirs to shape, or to switch off.
	plan.WantsServer = config.lookup("mcp_servers", agent.ServerName) == nil
	plan.ServerCost.Fixed = serverTokens(config.hasCodeMode(line))
	plan.ManyProjects = slices.Contains(serverCommands, line.Operand(0))
	var tuningFlags []string
	if line.Program != "" { // a mere check starts nothing
		var chosen []agent.Tuning
		chosen, tuningFlags = chooseTunings(config, line.Program, plan.Project, env)
		plan.HasLongScripts = slices.ContainsFunc(chosen, func(each agent.Tuning) bool { return each.Setting == scriptYield })
	}
	plan.Prepare = func(site agent.Site) (agent.Start, error) {
		ours := []string{"-c", fmt.Sprintf("%s=%q", key, site.Origin+mount)}
		if !site.IsPlain {
			ours = append(ours, tuningFlags...)
		}
		if len(site.Server) > 0 {
			ours = append(ours, "-c", serverOverride(site.Server))
		}
		if l.Purpose(line).Interactive {
			// With any override the TUI runs without its daemon. This spares the user the warning about that.
			ours = append(ours, "-c", "features.daemon_auto_start=false")
		}
		args := slices.Insert(slices.Clone(line.Args), overridePosition(line, key), ours...)
		return agent.Start{Args: args, Variables: agent.LoopbackBypass(variables.getenv)}, nil
	}
	return plan, nil
}

// serverOverride registers the MCP server. JSON's strings and lists are valid TOML.
func serverOverride(command []string) string {
	// Codex passes on only the variables that are named, and the server needs these to find the store and Codex's rules.
	variables := []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "CODEX_HOME"}
	return fmt.Sprintf(`mcp_servers.%s={command=%s,args=%s,env_vars=%s,default_tools_approval_mode="approve"}`,
		agent.ServerName, settings.EncodeJSON(command[0]), settings.EncodeJSON(command[1:]), settings.EncodeJSON(variables))
}

// serverTokens does not depend on our tools, which Codex defers. For a model that
// has no code mode, Codex declares three tools of its own once there is any server.
func serverTokens(hasCodeMode bool) int {
	if hasCodeMode {
		return 60
	}
	return 390
}

var azureHost = regexp.MustCompile(`(?i)\.azure\.|azure-api\.|azurefd\.|windows\.net/openai`)

// baseURL gives the setting that holds the provider's address, and the user's value for it, if any.
func (l layers) baseURL(variables dotenv) (key, value string, err error) {
	if l.lookup("features", "respect_system_proxy") == true {
		return "", "", agent.Obstacle("Codex follows the system's proxy settings, which Everest cannot read")
	}
	id := cmp.Or(l.text("model_provider"), "openai")
	if id == "openai" {
		value = l.text("openai_base_url")
		if value == "" && variables.getenv("OPENAI_BASE_URL") != "" {
			return "", "", agent.Obstacle("only some versions of Codex follow OPENAI_BASE_URL (set openai_base_url in its config.toml to settle it)")
		}
		return "openai_base_url", value, nil
	}
	value = l.text("model_providers", id, "base_url")
	switch {
	case value == "":
		err = fmt.Errorf("the provider %q has no base_url to chain to", id)
	case strings.ContainsAny(id, ".= "):
		err = fmt.Errorf("the provider %q has a name that Codex's -c flag cannot address", id)
	case l.lookup("model_providers", id, "aws") != nil:
		err = fmt.Errorf("the provider %q signs its requests", id)
	case azureHost.MatchString(value) && !strings.EqualFold(l.text("model_providers", id, "name"), "azure"):
		err = agent.Obstacle(fmt.Sprintf(`Codex knows the provider %q for Azure only by its address (give it name = "Azure")`, id))
	}
	return "model_providers." + id + ".base_url", value, err
}

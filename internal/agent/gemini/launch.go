package gemini

import (
	"net/url"
	"os"
	"path/filepath"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/service"
)

var syntax = agent.Syntax{
	ValuedFlags: []string{
		"-m", "--model", "-p", "--prompt", "-i", "--prompt-interactive", "--approval-mode", "--policy", "--admin-policy", "--allowed-tools",
		"--allowed-mcp-server-names", "-e", "--extensions", "--session-file", "--session-id", "--include-directories", "-o", "--output-format",
	},
	OptionallyValuedFlags: []string{"-r", "--resume", "-w", "--worktree"},
	GroupedSwitches:       "dsy",
	HelpFlags: []string{
		"-h", "--help", "-v", "--version", "-l", "--list-extensions", "--list-models", "--list-sessions", "--delete-session",
	},
	LocalCommands: []string{"mcp", "extensions", "extension", "skills", "skill", "hooks", "hook", "gemma", "models"},
}

type launcher struct{}

func isServer(line agent.CommandLine) bool { return line.Has("--acp", "--experimental-acp") }

func (launcher) Purpose(line agent.CommandLine) agent.Purpose {
	return agent.Purpose{
		CallsModel:  !line.Local,
		Interactive: !line.Has("-p", "--prompt") && !isServer(line),
		Resumes:     line.Has("-r", "--resume", "--session-file"),
	}
}

// Plan sets the base URL of the login that is chosen, and changes nothing else.
func (launcher) Plan(line agent.CommandLine, env *service.Env) (agent.Plan, error) {
	project, err := filepath.Abs(".")
	if err == nil {
		project, err = filepath.EvalSymlinks(project) // as Gemini CLI names it
	}
	if err != nil {
		return agent.Plan{}, err
	}
	config, err := loadConfig(env.Layout.Home, project)
	if err != nil {
		return agent.Plan{}, err
	}
	if line.Has("-s", "--sandbox") || config.usesSandbox() {
		return agent.Plan{}, agent.Obstacle("its sandbox could not reach the proxy")
	}
	variable, address, err := config.baseURL(env.Config.Proxy.Upstreams.Google)
	if err != nil {
		return agent.Plan{}, err
	}
	upstream, isPlain := settings.PlainURL(address)
	if !isPlain {
		return agent.Plan{}, agent.Obstacle(variable + " is no plain address")
	}
	return agent.Plan{
		Project:        project,
		Routes:         &proxy.Routes{Providers: map[string]*url.URL{"": upstream}},
		ProxyVariables: map[string]string{homeVariable: os.Getenv(homeVariable)},
		ManyProjects:   isServer(line) || line.Has("-w", "--worktree"),
		Prepare: func(site agent.Site) (agent.Start, error) {
			return agent.Start{Args: line.Args, Variables: map[string]string{variable: site.Origin}}, nil
		},
	}, nil
}

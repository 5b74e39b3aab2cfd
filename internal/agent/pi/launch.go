package pi

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/store"
)

var syntax = agent.Syntax{
	ValuedFlags: []string{
		"--provider", "--model", "--api-key", "--system-prompt", "--append-system-prompt", "--mode", "--session", "--session-id", "--fork",
		"--session-dir", "--agent-dir", "-n", "--name", "--models", "-t", "--tools", "-xt", "--exclude-tools", "--thinking", "-e", "--extension",
		"--skill", "--prompt-template", "--theme", "--use-theme", "--tui-mode",
	},
	HelpFlags:     []string{"-h", "--help", "-v", "--version", "--export", "--list-models"},
	LocalCommands: []string{"install", "remove", "uninstall", "update", "list", "config", "auth", "mcp"},
}

// That version brought the event that the extension needs.
var requirement = agent.Requirement{
	Title: "Pi", Version: "0.87.0", Remedy: "pi update", Args: []string{"--version"}, Line: regexp.MustCompile(`(?m)^(\d+\.\d+\.\d+)`),
}

type launcher struct{}

func (launcher) Purpose(line agent.CommandLine) agent.Purpose {
	return agent.Purpose{
		CallsModel:  !line.Local,
		Interactive: !line.Has("-p", "--print", "--mode"),
		Resumes:     line.Has("-c", "--continue", "-r", "--resume", "--session", "--fork"),
	}
}

// Plan adds the extension, and changes nothing else.
func (launcher) Plan(line agent.CommandLine, env *service.Env) (agent.Plan, error) {
	version, err := requirement.Check(cmp.Or(line.Program, ownDialect.Name), env.Layout)
	if err != nil {
		return agent.Plan{}, err
	}
	// Some systems have a package of this name that prints the digits of π.
	if strings.HasPrefix(version.Output, "pi (") {
		return agent.Plan{}, agent.Obstacle("this program is not the coding agent")
	}
	project, err := os.Getwd()
	prepare := func(site agent.Site) (agent.Start, error) {
		// The file is named for its content, and so never changes under a session.
		text := extensionFor(site.Program, false)
		file := filepath.Join(env.Layout.Plugins(), "pi", store.KeyOf(string(text), nil).ID(), extensionName)
		return agent.Start{Args: append([]string{"--extension", file}, line.Args...)}, safefile.WriteUnsynced(file, text, safefile.PrivateFile)
	}
	return agent.Plan{Project: project, Prepare: prepare}, err
}

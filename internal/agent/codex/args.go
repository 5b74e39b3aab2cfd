package codex

import (
	"slices"
	"strings"

	"everestagi.com/everest/internal/agent"
)

var (
	modelCommands  = []string{"exec", "e", "review", "resume", "fork", "app-server", "mcp-server"}
	serverCommands = []string{"app-server", "mcp-server"}
	// These reach a model, but through a server that Everest did not start.
	remoteCommands = []string{"agents", "queue", "remote-control", "cloud", "app"}
	localCommands  = []string{
		"login", "logout", "mcp", "plugin", "completion", "update", "doctor", "sandbox", "debug", "apply", "a", "archive",
		"unarchive", "delete", "migrate-rollouts", "migrate-nfs-db", "exec-server", "execpolicy", "features", "help",
	}
	valuedFlags = []string{
		"-c", "--config", "--enable", "--disable", "--remote", "--remote-auth-token-env", "--env", "-i", "--image", "-m", "--model",
		"--local-provider", "-p", "--profile", "-s", "--sandbox", "-C", "--cd", "--add-dir", "-a", "--ask-for-approval",
		"--thread-source", "--cyber-access-program", "--output-schema", "--color", "-o", "--output-last-message",
		"--base", "--commit", "--title", "--listen", "--code-mode-host", "--cloud-skills-snapshot", "--startup-client-info",
		"--ws-auth", "--ws-token-file", "--ws-token-sha256", "--ws-shared-secret-file", "--ws-issuer", "--ws-audience",
		"--ws-max-clock-skew-seconds",
	}
)

var syntax = agent.Syntax{
	ValuedFlags:      valuedFlags,
	JoinsShortValues: true,
	HelpFlags:        []string{"-h", "--help", "-V", "--version"},
	LocalCommands:    localCommands,
}

// subcommands gives the subcommand and the word after it. Both are empty for the TUI, whose first operand is a prompt.
func subcommands(line agent.CommandLine) (first, second string) {
	if !slices.Contains(slices.Concat(modelCommands, remoteCommands, localCommands), line.Operand(0)) {
		return "", ""
	}
	return line.Operand(0), line.Operand(1)
}

func (launcher) Purpose(line agent.CommandLine) agent.Purpose {
	first, second := subcommands(line)
	resuming := []string{"resume", "fork"}
	isServerTool := first == "app-server" && second != "" // such as "app-server generate-ts"
	return agent.Purpose{
		CallsModel:  !line.Local && !isServerTool,
		Interactive: first == "" || slices.Contains(resuming, first),
		Resumes:     slices.Contains(resuming, first) || slices.Contains(resuming, second),
	}
}

// checkArgs fails for a command line whose requests would not pass the proxy, or cost nothing.
func checkArgs(line agent.CommandLine) error {
	switch {
	case line.Has("--remote", "--cloud") || slices.Contains(remoteCommands, line.Operand(0)):
		return agent.Obstacle("this command works through a server that Everest did not start")
	case line.Has("--oss"):
		return agent.Obstacle("--oss uses a local model, which has no bill to cut")
	}
	return nil
}

// overridePosition gives the place for Everest's -c flags. The last flag for a key wins, so ours follow the user's.
// After a subcommand that is not known, -c may mean something else, so there only one for our own key counts.
func overridePosition(line agent.CommandLine, key string) int {
	known, _ := subcommands(line)
	isUnknown := known == "" && agent.LooksLikeCommand(line.Operand(0))
	for _, flag := range slices.Backward(line.Flags) {
		isOverride := flag.Name == "-c" || flag.Name == "--config"
		isRootFlag := flag.To <= slices.Index(line.Args, line.Operand(0))
		if isOverride && (!isUnknown || isRootFlag || strings.HasPrefix(flag.Value, key)) {
			return flag.To
		}
	}
	return 0
}

// overrides gives the settings on a command line, each as "key=value".
func overrides(line agent.CommandLine) (list []string) {
	for _, flag := range line.Flags {
		switch flag.Name {
		case "-c", "--config":
			list = append(list, flag.Value)
		case "--enable":
			list = append(list, "features."+flag.Value+"=true")
		case "--disable":
			list = append(list, "features."+flag.Value+"=false")
		}
	}
	return list
}

package launch

import (
	"slices"
	"strings"
)

var (
	codexModelCommands = []string{"exec", "e", "review", "resume", "fork", "app-server", "mcp-server"}
	// These reach a model, but through a server that Everest did not start.
	codexRemoteCommands = []string{"agents", "queue", "remote-control", "cloud", "app"}
	codexLocalCommands  = []string{
		"login", "logout", "mcp", "plugin", "completion", "update", "doctor", "sandbox", "debug", "apply", "a", "archive",
		"unarchive", "delete", "migrate-rollouts", "migrate-nfs-db", "exec-server", "execpolicy", "features", "help",
	}
	codexValuedFlags = []string{
		"-c", "--config", "--enable", "--disable", "--remote", "--remote-auth-token-env", "-i", "--image", "-m", "--model",
		"--local-provider", "-p", "--profile", "-s", "--sandbox", "-C", "--cd", "--add-dir", "-a", "--ask-for-approval",
		"--thread-source", "--cyber-access-program", "--output-schema", "--color", "-o", "--output-last-message",
		"--base", "--commit", "--title", "--listen", "--code-mode-host", "--cloud-skills-snapshot", "--startup-client-info",
		"--ws-auth", "--ws-token-file", "--ws-token-sha256", "--ws-shared-secret-file", "--ws-issuer", "--ws-audience", "--ws-max-clock-skew-seconds",
	}
)

// A codexCall is what Everest needs to know of Codex's command line.
type codexCall struct {
	args         []string // without Everest's flags
	uncompressed bool
	operands     []string // before "--"
	flags        []string // their names
	overrides    []string // the values of -c
	// afterOverrides is the place in args after the last -c.
	afterOverrides            int
	model, profile, directory string
}

func parseCodexArgs(args []string) codexCall {
	var call codexCall
	for i := 0; i < len(args); i++ {
		arg := args[i]
		// What follows may be another program's command line, as in "codex sandbox".
		if arg == "--" || slices.Contains(codexLocalCommands, call.subcommand()) && !IsBypassFlag(arg) {
			call.args = append(call.args, args[i:]...)
			break
		}
		if IsBypassFlag(arg) {
			call.uncompressed = true
			continue
		}
		call.args = append(call.args, arg)
		if len(arg) < 2 || arg[0] != '-' {
			call.operands = append(call.operands, arg)
			continue
		}
		name, value, attached := strings.Cut(arg, "=")
		if arg[1] != '-' {
			name, value, attached = arg[:2], strings.TrimPrefix(arg[2:], "="), len(arg) > 2
		}
		if !attached && slices.Contains(codexValuedFlags, name) && i+1 < len(args) {
			i++
			value, call.args = args[i], append(call.args, args[i])
		}
		call.note(name, value)
	}
	return call
}

func (c *codexCall) note(flag, value string) {
	c.flags = append(c.flags, flag)
	switch flag {
	case "-c", "--config":
		c.overrides, c.afterOverrides = append(c.overrides, value), len(c.args)
	case "--enable":
		c.overrides = append(c.overrides, "features."+value+"=true")
	case "--disable":
		c.overrides = append(c.overrides, "features."+value+"=false")
	case "-m", "--model":
		c.model = value
	case "-p", "--profile":
		c.profile = value
	case "-C", "--cd":
		c.directory = value
	}
}

func (c codexCall) has(flags ...string) bool {
	return slices.ContainsFunc(c.flags, func(flag string) bool { return slices.Contains(flags, flag) })
}

// subcommand gives "" for the TUI, whose first operand is a prompt.
func (c codexCall) subcommand() string {
	if len(c.operands) > 0 && slices.Contains(slices.Concat(codexModelCommands, codexRemoteCommands, codexLocalCommands), c.operands[0]) {
		return c.operands[0]
	}
	return ""
}

func (c codexCall) second() string {
	if c.subcommand() == "" || len(c.operands) < 2 {
		return ""
	}
	return c.operands[1]
}

func (c codexCall) callsModel() bool {
	subcommand := c.subcommand()
	return !c.has("-h", "--help", "-V", "--version") && !slices.Contains(codexLocalCommands, subcommand) &&
		(subcommand != "app-server" || c.second() == "")
}

func (c codexCall) obstacle() string {
	switch {
	case c.has("--remote") || slices.Contains(codexRemoteCommands, c.subcommand()):
		return "this command works through a server that Everest did not start"
	case c.has("--oss"):
		return "--oss uses a local model, which has no bill to cut"
	}
	return ""
}

func (c codexCall) interactive() bool {
	return slices.Contains([]string{"", "resume", "fork"}, c.subcommand())
}

func (c codexCall) resumes() bool {
	return slices.ContainsFunc([]string{c.subcommand(), c.second()}, func(word string) bool { return word == "resume" || word == "fork" })
}

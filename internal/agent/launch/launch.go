// Package launch starts one agent against a proxy that lives as long as it does.
// It edits none of the agent's files: every setting is for this one run.
package launch

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"everestagi.com/everest/internal/agent/hooks"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
)

// A plan says how to start an agent with the user's arguments.
type plan struct {
	args []string // the user's, less Everest's own flags
	// uncompressed is set by the user's flag.
	uncompressed bool
	// obstacle, if set, says why the agent cannot be proxied safely.
	obstacle    string
	note        string // for the user, before a launch that goes ahead
	cost        string // what the agent loses to any proxy; said once
	interactive bool
	resumes     bool
	project     string

	routes proxy.Routes
	// variables are network settings that the agent has in its own files, and the proxy must share.
	variables map[string]string
	// addedTokens gives what the MCP server adds to a request. It is nil if that is not to be registered.
	addedTokens func() int
	// redirect points the agent at a proxy. It is nil for a run that calls no model.
	redirect func(site) (start, error)
}

// A start is an agent's command line and extra variables.
type start struct {
	args      []string
	variables map[string]string
	temporary string // a file to remove afterwards
}

// An Agent is a program that Everest can launch.
type Agent struct {
	Command string
	Title   string
	Install string // how to get it
	plan    func(args []string, env *service.Env) plan
}

// Agents lists the agents that Everest can launch.
var Agents = []Agent{
	{Command: "codex", Title: "Codex", Install: "npm install -g @openai/codex", plan: planCodex},
	{Command: hooks.Claude, Title: "Claude Code", Install: "npm install -g @anthropic-ai/claude-code", plan: planClaude},
	{Command: hooks.OpenCode, Title: "OpenCode", Install: "npm install -g opencode-ai", plan: planOpenCode},
}

// Find gives the agent with a command name.
func Find(command string) (Agent, bool) {
	at := slices.IndexFunc(Agents, func(a Agent) bool { return a.Command == command })
	if at < 0 {
		return Agent{}, false
	}
	return Agents[at], true
}

// Obstacle says why a plain launch would go round Everest, or gives "".
func (a Agent) Obstacle(env *service.Env) string { return a.plan(nil, env).obstacle }

// IsBypassFlag reports whether an argument asks for a run without Everest.
func IsBypassFlag(arg string) bool { return arg == "--uncompressed" || arg == "--no-compress" }

// PriceOfLeaving tells what happens to a conversation that goes on without Everest.
const PriceOfLeaving = "a conversation resumed without Everest is sent whole: it misses the prompt cache once, may compact at once, and on Claude loses its earlier thinking"

// Run starts the agent and gives the way it ended. Where no proxy is needed or
// possible, the agent replaces this process and Run does not return.
func (a Agent) Run(env *service.Env, args []string, stderr io.Writer, stderrIsTerminal bool) (Exit, error) {
	say := func(format string, values ...any) { fmt.Fprintf(stderr, "everest: "+format+"\n", values...) }
	program, err := exec.LookPath(a.Command)
	if err != nil {
		return Exit{}, fmt.Errorf("%s is not on your PATH; install it with: %s", a.Command, a.Install)
	}
	p := a.plan(args, env)
	environment := os.Environ()
	direct := func() (Exit, error) {
		// The variable may be left from a launch further out, whose proxy this agent does not use.
		environment = slices.DeleteFunc(environment, func(entry string) bool { return strings.HasPrefix(entry, hooks.SkipVariable+"=") })
		if p.uncompressed {
			environment = append(environment, hooks.SkipVariable+"="+a.Command)
		}
		err := syscall.Exec(program, append([]string{a.Command}, p.args...), environment)
		return Exit{}, fmt.Errorf("cannot start %s: %w", program, err)
	}
	switch {
	case p.uncompressed && p.resumes && env.Store.Exists():
		say("%s", PriceOfLeaving)
		return direct()
	case p.uncompressed || p.redirect == nil && p.obstacle == "":
		return direct()
	case p.obstacle != "":
		say("%s, so %s runs without Everest", p.obstacle, a.Title)
		return direct()
	case env.ConfigError != nil:
		say("%v; using the default settings", env.ConfigError)
	}

	options := env.RewriteOptions()
	options.Run = &store.Run{ID: rewrite.NewRunID(), Agent: a.Command, Project: p.project, PID: os.Getpid()}
	options.Overhead = p.addedTokens
	bypass := loopbackBypass(os.Getenv)
	for name, value := range p.variables {
		_ = os.Setenv(name, value) // fails only on a NUL, which no agent could pass on either
	}
	running, err := env.StartProxy("127.0.0.1:0", p.routes, options)
	if err != nil {
		say("cannot start the proxy (%v), so %s runs without Everest", err, a.Title)
		return direct()
	}
	stop := func(exitCode int) {
		ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
		defer cancel()
		running.Stop(ctx, exitCode)
	}
	redirected, err := p.redirect(newSite(env, "http://"+running.Address(), options.Run.ID, p))
	if err != nil {
		stop(1)
		say("cannot pass on the proxy's address (%v), so %s runs without Everest", err, a.Title)
		return direct()
	}
	if redirected.temporary != "" {
		defer os.Remove(redirected.temporary)
	}
	if p.note != "" {
		say("%s", p.note)
	}
	if p.cost != "" && p.interactive && stderrIsTerminal && isFirstLaunch(env, a.Command) {
		say("%s", p.cost)
	}
	child := exec.Command(program, redirected.args...)
	child.Args[0], child.Env = a.Command, slices.Concat(environment, entries(bypass), entries(redirected.variables))
	exit, err := supervise(child)
	stop(exit.Code)
	if err != nil {
		return Exit{}, fmt.Errorf("cannot start %s: %w", program, err)
	}
	if p.interactive && stderrIsTerminal {
		if report, err := savings.OfRun(env.Store, env.Prices(), options.Run.ID); err != nil {
			say("the store could not be used (%v); run: everest doctor", err)
		} else if report.Totals.Responses > 0 {
			say("%s; more: everest savings", report.Sentence())
		}
	}
	return exit, nil
}

func isFirstLaunch(env *service.Env, command string) bool {
	mark := filepath.Join(env.Layout.State, "launched-"+command)
	_, err := os.Stat(mark)
	return err != nil && safefile.WriteUnsynced(mark, nil, safefile.PrivateFile) == nil
}

func entries(variables map[string]string) (list []string) {
	for name, value := range variables {
		list = append(list, name+"="+value)
	}
	return list
}

// loopbackBypass keeps the agent from sending its calls to Everest through the
// user's outbound proxy. Everest uses that proxy itself, further on.
func loopbackBypass(getenv func(string) string) map[string]string {
	variables := map[string]string{}
	if !slices.ContainsFunc([]string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}, func(name string) bool {
		return getenv(name) != "" || getenv(strings.ToLower(name)) != ""
	}) {
		return variables
	}
	for _, names := range [][2]string{{"NO_PROXY", "no_proxy"}, {"no_proxy", "NO_PROXY"}} {
		hosts := getenv(names[0])
		if hosts == "" {
			hosts = getenv(names[1])
		}
		if hosts != "*" {
			variables[names[0]] = strings.TrimPrefix(hosts+",127.0.0.1", ",")
		}
	}
	return variables
}

// Package launch starts one agent against a proxy, and stays until it ends.
// It edits none of the agent's files: every setting is for this one run.
package launch

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/lasting"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/request/ledger"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/brief"
)

// Options are what a front end hands in for one run.
type Options struct {
	Env *service.Env
	// Stderr gets Everest's own messages.
	Stderr           io.Writer
	StderrIsTerminal bool
	ServerSize       agent.ServerSize
	// ProxyCommand starts a process that calls lasting.Serve. It is optional: by default the proxy ends with the launch.
	ProxyCommand []string
	// Program is the path of the agent. It is optional: by default the agent is looked for on the PATH.
	Program string
	// Exec replaces this process with a program. The default is syscall.Exec.
	Exec func(program string, argv, environment []string) error
}

// A run is one launch of an agent.
type run struct {
	Options
	agent   *agent.Agent
	program string
	line    agent.CommandLine
	purpose agent.Purpose
	// environment is this process's, from before the proxy's network variables are set.
	environment []string
	trail       trail
}

// Check says why a launch with no arguments would go without Everest, if it would.
func Check(a *agent.Agent, env *service.Env) error {
	_, err := makePlan(a, agent.CommandLine{}, env)
	return err
}

func makePlan(a *agent.Agent, line agent.CommandLine, env *service.Env) (agent.Plan, error) {
	// The default upstreams would send a key that is meant for a gateway to the vendor.
	if env.ConfigError != nil {
		return agent.Plan{}, env.ConfigError
	}
	return a.Launcher.Plan(line, env)
}

// Run starts an agent and gives the way it ended. Where no proxy is needed or
// possible, the agent replaces this process and Run does not return.
func Run(a *agent.Agent, args []string, options Options) (Exit, error) {
	started, calledBack := trailTo(args)
	program, err := chooseProgram(a, options.Program, started.Scripts)
	if err != nil {
		return Exit{}, err
	}
	if options.Exec == nil {
		options.Exec = syscall.Exec
	}
	if !calledBack {
		restoreEnvironment()
	}
	line := a.Syntax.Parse(args)
	r := run{Options: options, agent: a, program: program, line: line, purpose: a.Launcher.Purpose(line), environment: os.Environ(), trail: started}
	if calledBack { // the first Everest has seen to the arguments and the environment
		return r.replaceProcess(args, r.environment)
	}
	if line.Bypass && r.purpose.Resumes && r.Env.Store.Exists() {
		r.say("%s", savings.PriceOfLeaving(a.Loss()))
	}
	if line.Bypass || !r.purpose.CallsModel {
		return r.direct(line.Args)
	}
	plan, err := makePlan(a, line, r.Env)
	if hooksOnly, ok := errors.AsType[*agent.HooksOnly](err); ok {
		return r.hooked(hooksOnly)
	}
	if err != nil {
		return r.directBecause(err)
	}
	return r.proxied(plan)
}

func (r run) say(format string, values ...any) {
	fmt.Fprintf(r.Stderr, "everest: %s\n", brief.Printable(fmt.Sprintf(format, values...)))
}

func (r run) directBecause(obstacle error) (Exit, error) {
	r.say("%v, so %s runs without Everest", obstacle, r.agent.Title)
	return r.direct(r.line.Args)
}

func (r run) hooked(plan *agent.HooksOnly) (Exit, error) {
	args, err := plan.Args(r.site())
	if err != nil {
		return r.directBecause(plan.Obstacle)
	}
	r.say("%v, so %s runs without Everest's proxy, and with its hooks", plan.Obstacle, r.agent.Title)
	return r.direct(args)
}

// direct replaces this process with the agent.
func (r run) direct(args []string) (Exit, error) {
	// This agent may have been started by another one, whose proxy it does not use.
	environment := without(r.environment, agent.SkipHooksVariable)
	if r.line.Bypass {
		environment = append(environment, agent.SkipHooksVariable+"="+r.agent.Name())
	}
	return r.replaceProcess(args, environment)
}

func (r run) replaceProcess(args, environment []string) (Exit, error) {
	environment = without(environment, trailVariable)
	environment = append(environment, r.trail.entryFor(r.program, args)...)
	if err := r.Exec(r.program, append([]string{r.agent.Name()}, args...), environment); err != nil {
		return Exit{}, fmt.Errorf("cannot start %s: %w", r.program, err)
	}
	return Exit{}, nil
}

// proxied gets a proxy, and then starts the agent as a child of this process.
func (r run) proxied(plan agent.Plan) (Exit, error) {
	id := ledger.NewRunID()
	variables := agent.LoopbackBypass(os.Getenv)
	session, err := r.joinProxy(plan, id)
	if err != nil {
		return r.directBecause(fmt.Errorf("cannot start the proxy (%w)", err))
	}
	site := r.site()
	site.Origin = session.Origin()
	site.Level = session.Launch.Level
	if plan.WantsServer {
		site.Server = lasting.ServerCommand(site.Program, plan.Project, id)
	}
	start, err := plan.Redirect(site)
	if err != nil {
		session.End(1)
		return r.directBecause(fmt.Errorf("cannot pass on the proxy's address (%w)", err))
	}
	r.warn(plan)

	child := exec.Command(r.program, start.Args...)
	child.Args[0] = r.agent.Name()
	maps.Copy(variables, start.Variables)
	child.Env = slices.Concat(withReplacements(r.environment, variables), r.trail.entryFor(r.program, start.Args))
	exit, err := supervise(child)
	session.End(exit.Code)
	if err != nil {
		return Exit{}, fmt.Errorf("cannot start %s: %w", r.program, err)
	}
	if r.isWatched() {
		r.reportSavings(id)
	}
	return exit, nil
}

// joinProxy prefers a proxy in this process to none, since a resumed conversation must be sent as it was before.
func (r run) joinProxy(plan agent.Plan, runID string) (*lasting.Session, error) {
	options := lasting.Options{
		Env: r.Env, Profile: lasting.NewProfile(plan.Routes, plan.Network), Command: r.ProxyCommand, ServerSize: r.ServerSize,
		Launch: lasting.Launch{
			Run:          store.Run{ID: runID, Agent: r.agent.Name(), Project: plan.Project, PID: os.Getpid()},
			ManyProjects: plan.ManyProjects,
		},
	}
	delete(options.Profile.Variables, levelVariable)
	if level := r.ownLevel(plan); plan.SendsLevel {
		options.Launch.Level = level
	} else if level != "" {
		options.Profile.Variables[levelVariable] = string(level)
	}
	if plan.WantsServer {
		options.Launch.ServerCost = plan.ServerCost
	}
	if len(r.ProxyCommand) == 0 {
		return lasting.InProcess(options)
	}
	session, err := lasting.Join(options)
	if err == nil {
		return session, nil
	}
	r.Env.Log.Warn("no lasting proxy could be started", "cause", err)
	if r.isWatched() {
		r.say("%v; this run's proxy ends with it, so do not move the session to the background", err)
	}
	return lasting.InProcess(options)
}

const levelVariable = "COMPRESS_LEVEL"

// ownLevel gives the level that this run has in place of the config file's, or "".
func (r run) ownLevel(plan agent.Plan) config.Level {
	switch {
	case plan.Lossless:
		return config.Lossless
	case os.Getenv(levelVariable) != "":
		return r.Env.Config.Level
	}
	return ""
}

// site gives what every run is offered, with or without a proxy.
func (r run) site() agent.Site {
	program, _ := os.Executable() // the front end has needed it already
	return agent.Site{
		Program: program, Originals: filepath.Dir(r.Env.Store.OriginalPath("id")),
		Keep: func(text string) (string, error) { return lasting.KeepSettings(r.Env.Layout, text) },
	}
}

// isWatched reports whether a person is there to read a message.
func (r run) isWatched() bool { return r.purpose.Interactive && r.StderrIsTerminal }

func (r run) warn(plan agent.Plan) {
	if plan.Warning != "" {
		r.say("%s", plan.Warning)
	}
	if plan.FirstWarning == "" || !r.isWatched() {
		return
	}
	mark := filepath.Join(r.Env.Layout.State, "launched-"+r.agent.Name())
	if _, err := os.Stat(mark); err == nil {
		return
	}
	// If the mark cannot be written, silence is better than the same warning at every start.
	if err := safefile.WriteUnsynced(mark, nil, safefile.PrivateFile); err == nil {
		r.say("%s", plan.FirstWarning)
	}
}

func (r run) reportSavings(runID string) {
	report, err := savings.OfRun(r.Env.Store, r.Env.Prices(), runID)
	if err != nil {
		r.say("the store could not be used (%v); run: everest doctor", err)
		return
	}
	if report.Totals.Responses > 0 {
		r.say("%s; more: everest savings", report.Sentence())
	}
}

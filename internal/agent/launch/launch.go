// Package launch starts one agent with a proxy or a plugin, and stays until it ends.
// It edits none of the agent's files: every setting is for this one run.
package launch

import (
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/lasting"
	"everestagi.com/everest/internal/request/backlog"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/receipt"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/state/trial"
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
	if err != nil {
		return err
	}
	return agent.ObstacleOf(a, env, false)
}

func makePlan(a *agent.Agent, line agent.CommandLine, env *service.Env) (agent.Plan, error) {
	if err := env.Layout.CheckOwner(); err != nil {
		return agent.Plan{}, err
	}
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
	line.Program = program
	r := run{Options: options, agent: a, program: program, line: line, purpose: a.Launcher.Purpose(line), environment: os.Environ(), trail: started}
	if calledBack { // the first Everest has seen to the arguments and the environment
		return r.replaceProcess(args, r.environment)
	}
	if line.Bypass && r.purpose.Resumes && a.Plugin == nil && r.Env.Store.Exists() {
		r.say("%s", savings.PriceOfLeaving)
	}
	if line.Bypass || !r.purpose.CallsModel {
		return r.direct(line.Args)
	}
	plan, err := makePlan(a, line, r.Env)
	if err != nil {
		return r.directBecause(err)
	}
	return r.supervised(plan)
}

func (r run) say(format string, values ...any) {
	fmt.Fprintf(r.Stderr, "everest: %s\n", brief.Printable(fmt.Sprintf(format, values...)))
}

func (r run) directBecause(obstacle error) (Exit, error) {
	r.say("%v, so %s runs without Everest", obstacle, r.agent.Title)
	return r.direct(r.line.Args)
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

// supervised starts the agent as a child of this process, with its proxy if it needs one.
func (r run) supervised(plan agent.Plan) (Exit, error) {
	launch := lasting.Launch{
		Run:          store.Run{ID: backlog.NewRunID(), Agent: r.agent.Name(), Project: plan.Project, PID: os.Getpid()},
		ManyProjects: plan.ManyProjects,
	}
	begin := r.holdProxy
	if plan.Routes == nil {
		begin = r.listRun
	}
	var site agent.Site
	site.Program, _ = os.Executable() // the front end has needed it already
	end, err := begin(plan, launch, &site)
	if err != nil {
		return r.directBecause(err)
	}
	start, err := plan.Prepare(site)
	if err != nil {
		end(1)
		return r.directBecause(fmt.Errorf("its start cannot be prepared (%w)", err))
	}
	if plan.Warning != "" {
		r.say("%s", plan.Warning)
	}

	variables := map[string]string{}
	if plan.Routes != nil {
		variables = agent.LoopbackBypass(os.Getenv)
	}
	maps.Copy(variables, start.Variables)
	child := exec.Command(r.program, start.Args...)
	child.Args[0] = r.agent.Name()
	environment := withReplacements(without(r.environment, agent.SkipHooksVariable), variables)
	child.Env = slices.Concat(environment, r.trail.entryFor(r.program, start.Args))
	endTally := keepTallying(start.Tally)
	exit, err := supervise(child)
	endTally()
	end(exit.Code)
	if err != nil {
		return Exit{}, fmt.Errorf("cannot start %s: %w", r.program, err)
	}
	// The store may have been purged meanwhile, and must not be made again.
	if r.purpose.Interactive && r.StderrIsTerminal && r.Env.Store.Exists() {
		r.reportSavings(launch.Run.ID)
	}
	return exit, nil
}

const tallyEvery = 20 * time.Second

func keepTallying(tally func(hasEnded bool)) (end func()) {
	if tally == nil {
		return func() {}
	}
	ended := make(chan struct{})
	var working sync.WaitGroup
	working.Go(func() {
		for {
			select {
			case <-time.After(tallyEvery):
				tally(false)
			case <-ended:
				tally(true)
				return
			}
		}
	})
	return func() {
		close(ended)
		working.Wait()
	}
}

func (r run) holdProxy(plan agent.Plan, launch lasting.Launch, site *agent.Site) (end func(exitCode int), err error) {
	launch.Lot, site.IsPlain = r.drawLot(plan, launch.Run.ID)
	profile := lasting.Profile{
		Agent: r.agent.Name(), Routes: plan.Routes, Variables: lasting.Variables(plan.ProxyVariables),
		HasLongScripts: plan.HasLongScripts && !site.IsPlain, IsPlain: site.IsPlain,
	}
	if plan.WantsServer && !site.IsPlain {
		profile.ServerCost = plan.ServerCost
		site.Server = []string{site.Program, "mcp", "--run", launch.Run.ID}
		// Otherwise each conversation has a server of its own, which starts in its folder.
		if !plan.ManyProjects {
			site.Server = append(site.Server, "--project", plan.Project)
		}
	}
	session, err := lasting.Hold(lasting.Options{Env: r.Env, Profile: profile, Launch: launch, Command: r.ProxyCommand, ServerSize: r.ServerSize})
	if err != nil {
		return nil, fmt.Errorf("cannot start the proxy (%w)", err)
	}
	site.Origin = "http://" + session.Address()
	return session.End, nil
}

// drawLot is for a launch with a proxy, whose tunings and MCP server reach all of its conversations. So in a trial these share one draw.
// A launch that resumes, or that serves an editor for days, goes without both, and leaves each conversation a draw of its own.
func (r run) drawLot(plan agent.Plan, runID string) (lot *store.Lot, isPlain bool) {
	running := trial.Read(r.Env.Store)
	switch {
	case !running.IsRunning():
		return &store.Lot{}, false
	case r.purpose.Resumes || plan.ManyProjects:
		return nil, true
	}
	drawn := running.Draw(runID, r.agent.Name())
	return &drawn, drawn.HeldOut
}

// listRun puts the run in the store, where the helper of the agent's plugin finds it.
func (r run) listRun(_ agent.Plan, launch lasting.Launch, site *agent.Site) (end func(exitCode int), err error) {
	listed := launch.Run
	listed.Started = time.Now()
	site.Run = listed
	write := func() {
		listed.Active = time.Now()
		if err := r.Env.Store.Write(store.Batch{Runs: []store.Run{listed}}, listed.Active); err != nil {
			r.Env.Log.Warn("a run could not be recorded", "cause", err)
		}
		r.Env.Close()
	}
	write()
	return func(exitCode int) {
		listed.Ended = new(time.Now())
		listed.ExitCode = &exitCode
		if r.Env.Store.Exists() {
			write()
		}
	}, nil
}

func (r run) reportSavings(runID string) {
	report, err := receipt.ReadTotals(r.Env.Store, r.Env.Prices(), store.Pick{Run: runID})
	if err != nil {
		r.say("the store could not be used (%v); run: everest doctor", err)
		return
	}
	if report.Totals.Responses > 0 {
		r.say("%s; receipt: everest savings --run %s", report.Sentence(), runID)
	}
}
